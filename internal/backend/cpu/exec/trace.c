/* Records a kernel's stack trace, before the longjmp out of the kernel. */
#define _GNU_SOURCE
#include "trace.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <setjmp.h>
#include <ucontext.h>

static __thread sigjmp_buf *volatile walking __attribute__((tls_model("initial-exec")));

void zecpu_prepare_traces(void) {
  void *frame;
  backtrace(&frame, 1);
}

uintptr_t zecpu_load_address(void *handle) {
  struct link_map *map;
  return dlinfo(handle, RTLD_DI_LINKMAP, &map) ? 0 : map->l_addr;
}

void zecpu_end_trace(void) {
  if (walking) siglongjmp(*walking, 1);
}

#if defined(__x86_64__)
static uintptr_t instruction_of(const mcontext_t *m) { return m->gregs[REG_RIP]; }
/* Rewinds the machine state to the call instruction, after a call through a bad pointer. */
static void undo_call(mcontext_t *m) {
  m->gregs[REG_RIP] = *(greg_t *)m->gregs[REG_RSP] - 1;
  m->gregs[REG_RSP] += sizeof(greg_t);
}
#elif defined(__aarch64__)
static uintptr_t instruction_of(const mcontext_t *m) { return m->pc; }
static void undo_call(mcontext_t *m) { m->pc = m->regs[30] - 4; }
#else
#error "the CPU device runs on x86-64 and AArch64"
#endif

/* Fills frames with as much of the stack as can be read. After a call through a bad pointer, the unwinder
 * can't start from the faulting address. wild is then the machine state, and is otherwise NULL. */
__attribute__((noinline)) static void walk(void **frames, mcontext_t *wild) {
  sigjmp_buf exit;
  sigset_t faults, before;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &faults, &before);
  if (!sigsetjmp(exit, 0)) {
    walking = &exit;
    if (wild) undo_call(wild);
    backtrace(frames, ZECPU_TRACE_DEPTH);
  }
  walking = NULL;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A return address is just after its call, and may belong to the next line, so this subtracts one. */
static void add_calls(zecpu_trace *trace, void **frames, int first) {
  for (int i = first; i < ZECPU_TRACE_DEPTH && frames[i]; i++) {
    trace->stack[trace->depth] = (uintptr_t)frames[i] - 1;
    trace->depth++;
  }
}

void zecpu_trace_caller(zecpu_trace *trace) {
  if (!trace) return;
  void *frames[ZECPU_TRACE_DEPTH] = {0};
  walk(frames, NULL);
  trace->cause = ZECPU_TRACE_CALL;
  trace->depth = 0;
  add_calls(trace, frames, 0);
}

void zecpu_trace_signal(zecpu_trace *trace, const siginfo_t *info, void *context) {
  if (!trace) return;
  mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
  int is_access = info->si_signo == SIGSEGV || info->si_signo == SIGBUS;
  int is_wild = is_access && (uintptr_t)info->si_addr == instruction_of(state);
  void *frames[ZECPU_TRACE_DEPTH] = {0};
  walk(frames, is_wild ? state : NULL);
  trace->cause = is_access && !is_wild ? ZECPU_TRACE_ACCESS : ZECPU_TRACE_CALL;
  trace->stack[0] = instruction_of(state);
  trace->depth = 1;
  int own = 0; /* the handler's frames come first */
  while (own < ZECPU_TRACE_DEPTH && (uintptr_t)frames[own] != trace->stack[0]) own++;
  add_calls(trace, frames, own + 1);
}
