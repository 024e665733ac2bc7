/* The program's threads, on their way into Go and out. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "_cgo_export.h"

static __thread struct {
  volatile zeoffload_layer layer; /* that it is in now */
  char is_adopted;
  char blocks_faults; /* it did when it was adopted */
} thread __attribute__((tls_model("initial-exec")));

/* Go gives a thread that has no signal stack one of 32 KiB. The program's handlers
 * with SA_ONSTACK would move there from the thread's own, so we supply a large one. */
enum { SIGNAL_STACK = 2 << 20, GUARD = 64 << 10 };
static pthread_key_t signal_stack_key;

static void free_signal_stack(void *block) {
  stack_t current;
  sigaltstack(NULL, &current);
  if (current.ss_sp == (char *)block + GUARD && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0) return; /* we are on it */
  munmap(block, GUARD + SIGNAL_STACK);
  thread.is_adopted = 0; /* a later destructor may call us again */
}

static void make_signal_stack_key(void) { pthread_key_create(&signal_stack_key, free_signal_stack); }

static int provide_signal_stack(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  stack_t current;
  if (sigaltstack(NULL, &current) == 0 && !(current.ss_flags & SS_DISABLE)) return 1;
  char *block = mmap(NULL, GUARD + SIGNAL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (block == MAP_FAILED) return 0;
  mprotect(block, GUARD, PROT_NONE);
  pthread_once(&once, make_signal_stack_key);
  pthread_setspecific(signal_stack_key, block);
  return sigaltstack(&(stack_t){.ss_sp = block + GUARD, .ss_size = SIGNAL_STACK}, NULL) == 0;
}

static uint32_t faults_in(const sigset_t *mask) {
  uint32_t bits = 0;
  for (int i = 0; i < FAULT_COUNT; i++) bits |= (uint32_t)sigismember(mask, zeoffload_faults[i]) << i;
  return bits;
}

/* Blocks or unblocks some faults, and returns those that were blocked before. */
static uint32_t mask_faults(int how, uint32_t bits) {
  sigset_t faults, before;
  sigemptyset(&faults);
  for (int i = 0; i < FAULT_COUNT; i++)
    if (bits >> i & 1) sigaddset(&faults, zeoffload_faults[i]);
  pthread_sigmask(how, &faults, &before);
  return faults_in(&before);
}

/* Go changes a thread's mask only at its first call, so the mask is put back after that. */
static const char *adopt_thread(void) {
  const char *failure = zeoffload_start();
  if (failure) return failure;
  sigset_t all, mask;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  thread.blocks_faults = faults_in(&mask) != 0;
  thread.is_adopted = provide_signal_stack();
  if (thread.is_adopted) zeoffloadAdoptThread();
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  return thread.is_adopted ? NULL : "out of host memory";
}

zeoffload_call zeoffload_enter(zeoffload_layer layer) {
  zeoffload_call call = {.outer = thread.layer, .fpmode = zecpu_enter_go_fpmode()};
  if (zeoffload_is_forked()) {
    call.refusal = "the child of a fork can't offload until it calls exec, as its parent had already begun to";
    return call;
  }
  if (call.outer >= layer) {
    call.refusal = "this thread is still in an earlier call, which a signal handler has interrupted or jumped out of";
    return call;
  }
  thread.layer = layer;
  if (!thread.is_adopted) call.refusal = adopt_thread();
  zeoffload_move_handlers();
  /* A fault that is blocked ends the process, whoever could have handled it. */
  if (thread.blocks_faults) call.unblocked = mask_faults(SIG_UNBLOCK, ~0u);
  return call;
}

void zeoffload_leave(const zeoffload_call *call) {
  if (call->unblocked) mask_faults(SIG_BLOCK, call->unblocked);
  thread.layer = call->outer;
  zecpu_leave_go_fpmode(call->fpmode);
}

int zeoffload_is_interrupted(void) { return thread.layer != ZEOFFLOAD_NO_LAYER; }

zeoffload_layer zeoffload_begin_callback(void) {
  zeoffload_layer layer = thread.layer;
  thread.layer = ZEOFFLOAD_NO_LAYER;
  return layer;
}

void zeoffload_end_callback(zeoffload_layer layer) { thread.layer = layer; }
