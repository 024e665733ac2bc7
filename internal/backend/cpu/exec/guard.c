/* Runs a kernel under a guard, so that a fault or an interrupt ends only the launch. The guard is a
 * sigsetjmp, to which the signal handler jumps back. This has to be C: Go's own handler treats any fault in
 * C code as fatal. */
#define _GNU_SOURCE
#include "guard.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "arrays.h"
#include "fpmode.h"
#include "heap.h"
#include "locks.h"
#include "tripwire.h"

/* The state of one guarded run of a kernel. */
typedef struct {
  sigjmp_buf exit;
  /* Written after sigsetjmp and read after the jump back. */
  volatile int signal;
  void *volatile address;
  char *volatile message;
  char *volatile deferred; /* see zecpu_fail_after_group */
  zecpu_control *control;
  zecpu_checker *checker;
  zecpu_arrays arrays;
  zecpu_trace *trace;
  volatile int locking; /* set during a call that takes a lock, which must not be interrupted */
  /* The text so far of a write that the kernel makes in several parts. */
  char *volatile output;
  size_t output_size;
} guard;

/* The guard of the kernel that this thread is running, or NULL. A signal handler reads it, so it uses a TLS
 * model that never allocates. */
static __thread guard *volatile active __attribute__((tls_model("initial-exec")));

/* The handlers that ours replaced. The array's address also identifies our interrupts. */
static struct sigaction previous[NSIG];

static void leave(guard *g) { siglongjmp(g->exit, 1); }

/* Makes the thread jump out of its kernel after all the signal's handlers have returned. Jumping straight
 * from our handler would skip the rest of any handler that chained to it, and Intel's driver counts entries
 * to and exits from its handler. */
static void leave_on_return(guard *g, ucontext_t *context) {
  enum { PAST_FRAME = 4 << 10 }; /* clears the frame that holds g; the frames below it are no longer needed */
  uintptr_t stack = ((uintptr_t)g - PAST_FRAME) & ~(uintptr_t)15;
  mcontext_t *state = &context->uc_mcontext;
#if defined(__x86_64__)
  state->gregs[REG_RIP] = (greg_t)leave;
  state->gregs[REG_RDI] = (greg_t)g;
  state->gregs[REG_RSP] = (greg_t)stack - sizeof(greg_t); /* as after a call */
#else
  state->pc = (uintptr_t)leave;
  state->regs[0] = (uintptr_t)g;
  state->sp = stack;
#endif
}

static uintptr_t pc_of(const ucontext_t *context) {
#if defined(__x86_64__)
  return context->uc_mcontext.gregs[REG_RIP];
#else
  return context->uc_mcontext.pc;
#endif
}

/* Ends the launch for a fault in a kernel or an interrupt from zecpu_interrupt. Passes any other signal to
 * the previous handler, unless it is from a tripwire. */
static void on_fault(int number, siginfo_t *info, void *context) {
  if (number == SIGSEGV && info->si_code == SEGV_ACCERR && zecpu_trip((uintptr_t)info->si_addr, pc_of(context))) return;
  if (info->si_code > 0) zecpu_end_trace();
  guard *g = active;
  int interrupt = info->si_code == SI_QUEUE && info->si_value.sival_ptr == previous;
  if (interrupt) {
    int can_stop = g && !g->locking && __atomic_load_n(&g->control->stop, __ATOMIC_SEQ_CST);
    if (!can_stop) return;
  }
  if (g && (interrupt || info->si_code > 0)) { /* a positive code means a real fault, not a signal from kill */
    active = NULL;
    g->signal = number;
    g->address = info->si_addr;
    zecpu_trace_signal(g->trace, info, context);
    leave_on_return(g, context);
    return;
  }
  const struct sigaction *next = &previous[number];
  if (next->sa_handler == SIG_DFL || next->sa_handler == SIG_IGN) {
    sigaction(number, next, NULL);
    raise(number);
  } else if (next->sa_flags & SA_SIGINFO) {
    next->sa_sigaction(number, info, context);
  } else {
    next->sa_handler(number);
  }
}

void zecpu_catch_faults(void) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
  /* Go requires SA_ONSTACK, and its handler expects every signal blocked. */
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigfillset(&action.sa_mask);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigaction(faults[i], &action, &previous[faults[i]]);
}

int zecpu_interrupt(zecpu_control *control) {
  __atomic_store_n(&control->stop, 1, __ATOMIC_SEQ_CST);
  uint32_t thread = __atomic_load_n(&control->thread, __ATOMIC_SEQ_CST);
  /* The value distinguishes this signal from any other SIGILL. If it arrives after the kernel has ended, the
   * handler ignores it. */
  siginfo_t info = {.si_signo = SIGILL, .si_code = SI_QUEUE};
  info.si_value.sival_ptr = previous;
  if (!thread) return 0;
  return syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, SIGILL, &info) == 0;
}

/* Touches the next 16 KiB of stack, so that a nearly full stack overflows now, where the guard can catch it.
 * An overflow in the call that follows would leave a lock held, or would happen while the guard is disabled. */
__attribute__((noinline)) static void probe_stack(void) {
  enum { ROOM = 16 << 10, PAGE = 4 << 10 };
  volatile char room[ROOM] __attribute__((unused));
  for (int at = ROOM - PAGE; at >= 0; at -= PAGE) room[at] = 0;
}

/* Evaluates a call with interrupts deferred, so that it is never left half done. */
#define LOCKING(call)            \
  ({                             \
    probe_stack();               \
    active->locking = 1;         \
    __auto_type result = (call); \
    active->locking = 0;         \
    result;                      \
  })

void *zecpu_swap_guard(void *next) {
  guard *g = active;
  if (g) probe_stack();
  active = next;
  return g;
}

void zecpu_fail_with(char *message) {
  active->locking = 1;
  if (active->deferred) { /* which came first, and may be the cause */
    free(message);
    zecpu_end_group();
  }
  active->message = message;
  zecpu_trace_caller(active->trace);
  siglongjmp(active->exit, 1);
}

int zecpu_will_fail(void) { return active->deferred != NULL; }

void zecpu_fail_after_group(char *message) {
  active->locking = 1;
  active->deferred = message;
  zecpu_trace_caller(active->trace);
  active->locking = 0;
}

void zecpu_end_group(void) {
  if (!active->deferred) return;
  active->locking = 1;
  active->message = active->deferred;
  active->deferred = NULL;
  siglongjmp(active->exit, 1);
}

void zecpu_fail_instead(char *message) {
  active->locking = 1;
  free(active->deferred);
  active->deferred = NULL;
  zecpu_fail_with(message);
}

void zecpu_fail(const char *format, ...) {
  char message[1024];
  va_list args;
  probe_stack();
  active->locking = 1;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  zecpu_fail_with(strdup(message));
}

static zecpu_u32 on_stack(char *address) { return zecpu_near_stack(address, 0); }

static zecpu_u32 print(char *format, char *args, zecpu_u32 count) {
  uintptr_t output = active->control->output;
  int status = (int)ZECPU_IN_GO(zecpuPrintf, output, format, (zecpu_printf_arg *)args, count);
  if (status == -2) zecpu_fail("invalid memory access: printf was given a bad string");
  return (zecpu_u32)status;
}

/* Writes text to a stream, or only buffers it if more is set. The text is copied here in C, under the guard,
 * so that a bad pointer ends only the launch. */
static void write_output(zecpu_u32 descriptor, char *text, zecpu_u64 size, zecpu_u32 more) {
  guard *g = active;
  probe_stack();
  g->locking = 1;
  char *grown = size < SIZE_MAX / 2 ? realloc(g->output, g->output_size + size + 1) : NULL;
  if (!grown) zecpu_fail("no memory to write %zu bytes", (size_t)size);
  g->output = grown;
  g->locking = 0;
  if (size) memcpy(grown + g->output_size, text, size);
  g->output_size += size;
  if (more) return;
  ZECPU_IN_GO(zecpuWrite, g->control->output, descriptor, grown, g->output_size);
  g->output_size = 0;
}

uint32_t zecpu_thread_number(void) {
  static __thread uint32_t number __attribute__((tls_model("initial-exec")));
  static uint32_t count;
  if (!number) number = __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
  return number;
}

static char *allocate_aligned(uint64_t size, uint64_t alignment) {
  if (alignment < ZECPU_HEAP_ALIGNMENT) alignment = ZECPU_HEAP_ALIGNMENT;
  if (active->checker) return zecpu_check_malloc(size, alignment);
  return LOCKING(zecpu_heap_allocate(size, alignment));
}

static char *allocate(zecpu_u64 size) { return allocate_aligned(size, ZECPU_HEAP_ALIGNMENT); }

/* Fails the launch if a block that the kernel frees or resizes was not live. */
static void require_live(const char *block, zecpu_block_state state) {
  if (state == ZECPU_BLOCK_FREED) zecpu_fail("second free of the heap block at %p", block);
  if (state == ZECPU_BLOCK_UNKNOWN) zecpu_fail("free of %p, which malloc did not return, or which was freed already", block);
}

static uint64_t usable_size(char *block) {
  uint64_t size = 0;
  require_live(block, LOCKING(zecpu_heap_size(block, &size)));
  return size;
}

static void release(char *block) {
  if (active->checker) zecpu_check_free(active->checker, block);
  else if (block) require_live(block, LOCKING(zecpu_heap_free(block)));
}

static char *push_array(char *previous, zecpu_u64 length, zecpu_u64 element_size, zecpu_u64 alignment) {
  char *array = LOCKING(zecpu_push_array(&active->arrays, previous, length, element_size, alignment));
  if (!array) zecpu_fail("no memory for a variable-length array of %zu elements of %zu bytes", (size_t)length, (size_t)element_size);
  return array;
}

static char *pop_arrays(char *newest, char *keep) { return LOCKING(zecpu_pop_arrays(&active->arrays, newest, keep)); }

static zecpu_u32 in_arrays(char *address) { return zecpu_in_arrays(&active->arrays, address); }

/* A block grows by at least half, so that many small reallocations take linear time in total. With checks
 * on, it always moves and gets no spare room, which exposes stale pointers. */
static char *reallocate(char *block, zecpu_u64 size, zecpu_u64 alignment) {
  if (!block) return allocate_aligned(size, alignment);
  int checked = active->checker != NULL;
  uint64_t room = checked ? zecpu_check_size(block) : usable_size(block);
  uint64_t roomier = room + room / 2;
  int fits_well = size <= room && (size >= room / 2 || room == ZECPU_HEAP_ALIGNMENT);
  if (!checked && fits_well && (uintptr_t)block % alignment == 0) return block;
  char *moved = !checked && size > room && size < roomier ? allocate_aligned(roomier, alignment) : NULL;
  if (!moved) moved = allocate_aligned(size, alignment);
  if (!moved) return NULL;
  memcpy(moved, block, size < room ? size : room);
  if (checked) zecpu_check_moved(moved, block, size < room ? size : room);
  release(block);
  return moved;
}

static void enter(char *function) { active->control->structor = (uintptr_t)function; }

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Calls an extension's C function. The block holds the result, followed by the arguments. */
static void call(char *function, char *block, char *name) {
  uint64_t *words = (uint64_t *)block;
  const char *(*import)(const uint64_t *, uint64_t *) = (void *)function; /* it may be written in Go */
  const char *failure = (const char *)LOCKING(ZECPU_ON_THREAD_STACK(import, words + 1, words));
  if (failure) zecpu_fail("the import %s failed: %s", name, failure);
}

static const zecpu_environment environment = {
    .fail = zecpu_fail, .printf = print, .malloc = allocate, .free = release, .on_stack = on_stack, .time = seconds, .call = call,
    .push_array = push_array, .pop_arrays = pop_arrays, .in_arrays = in_arrays,
    .reallocate = reallocate, .write = write_output, .thread = zecpu_thread_number,
    .try_lock = zecpu_try_lock, .acquire_guard = zecpu_acquire_guard,
    .enter = enter,
    .check_load = zecpu_check_load, .check_store = zecpu_check_store, .check_atomic = zecpu_check_atomic,
    .check_copy = zecpu_check_copy, .check_fill = zecpu_check_fill, .check_order = zecpu_check_order,
    .check_undefined = zecpu_check_undefined, .check_failed = zecpu_check_failed};

/* Returns the reason why a guarded run ended early, in memory from malloc. */
static char *explain(guard *g) {
  char text[80];
  if (!g->signal) {
    if (!g->message) abort(); /* there was no memory even for the message */
    return g->message;
  }
  int is_access = g->signal == SIGSEGV || g->signal == SIGBUS;
  int overflows = is_access && zecpu_near_stack(g->address, 1 << 16);
  if (overflows && g->trace) g->trace->cause = ZECPU_TRACE_OVERFLOW;
  if (!is_access)
    snprintf(text, sizeof text, "stopped by a trap (%s)", strsignal(g->signal));
  else if (overflows)
    snprintf(text, sizeof text, "stack overflow");
  else
    snprintf(text, sizeof text, "invalid memory access at address %#zx", (size_t)g->address);
  char *message = strdup(text);
  if (!message) abort();
  return message;
}

static void run_groups(void *data) {
  const zecpu_work *work = data;
  zecpu_run_groups(work, (const char *)work->args, &environment);
}

static void *run_guarded(void *data) {
  const zecpu_work *work = data;
  zecpu_control *control = (zecpu_control *)work->control;
  static __thread uint32_t thread __attribute__((tls_model("initial-exec")));
  if (!thread) thread = syscall(SYS_gettid);
  guard g;
  g.signal = 0;
  g.deferred = NULL;
  g.locking = 0;
  g.control = control;
  g.checker = work->checker;
  g.arrays = (zecpu_arrays){.checker = work->checker};
  g.trace = work->trace;
  g.output = NULL;
  g.output_size = 0;
  const zecpu_fpmode host_mode = zecpu_enter_default_fpmode();
  if (sigsetjmp(g.exit, 0)) { /* saving the signal mask would add a system call to every launch */
    active = NULL;
    zecpu_restore_fpmode(host_mode);
    __atomic_store_n(&control->thread, 0, __ATOMIC_RELEASE);
    control->owner = zecpu_disown_locks();
    zecpu_free_arrays(&g.arrays);
    free(g.output);
    free(g.deferred);
    return explain(&g);
  }
  active = &g;
  __atomic_store_n(&control->thread, thread, __ATOMIC_SEQ_CST);
  if (!__atomic_load_n(&control->stop, __ATOMIC_SEQ_CST)) zecpu_leave_base(run_groups, data);
  active = NULL;
  zecpu_restore_fpmode(host_mode);
  __atomic_store_n(&control->thread, 0, __ATOMIC_RELEASE);
  zecpu_free_arrays(&g.arrays);
  free(g.output);
  return NULL;
}

char *zecpu_run(uintptr_t work) {
  if (zecpu_provide_stack()) return zecpu_on_kernel_stack(run_guarded, (void *)work);
  char *message = strdup("no memory for the kernel's stack");
  if (!message) abort();
  return message;
}
