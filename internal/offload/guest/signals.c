/* Leaves the program's signals to the program. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#include "internal.h"

const int zeoffload_faults[FAULT_COUNT] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

/* The actions for faults: the program's from before Go started, and Go's. */
static struct sigaction of_program[NSIG], of_go[NSIG];

static int is_named(const go_signal *entry, const char *name) { return strncmp(entry->name, name, strlen(name)) == 0; }

/* Following runtime.sigtable, Go takes over SIGPIPE and SIGURG, adds SA_ONSTACK to the program's handlers,
 * and unblocks SIGCHLD and SIGPROF in every thread, where sigwait would then miss them. It has
 * no setting for any of that, but it passes over a signal whose entry has no flags. */
int zeoffload_hide_signals(go_signal *signals) {
  enum { FIRST_OF_LIBC = 32 }; /* up to SIGRTMIN, the C library's own, which no thread may block */
  if (!is_named(&signals[0], "SIGNONE") || !is_named(&signals[SIGCHLD], "SIGCHLD")) return 0;
  for (int number = 1; number < NSIG; number++) {
    int is_kept = number >= FIRST_OF_LIBC && number < SIGRTMIN;
    for (int i = 0; i < FAULT_COUNT; i++) is_kept |= number == zeoffload_faults[i];
    if (is_kept) sigaction(number, NULL, &of_program[number]);
    else signals[number].flags = 0;
  }
  return 1;
}

static int is_in_this_library(const ucontext_t *context) {
  extern const char __ehdr_start[] __attribute__((visibility("hidden"))), __etext[] __attribute__((visibility("hidden")));
#if defined(__x86_64__)
  uintptr_t instruction = context->uc_mcontext.gregs[REG_RIP];
#else
  uintptr_t instruction = context->uc_mcontext.pc;
#endif
  return instruction >= (uintptr_t)__ehdr_start && instruction < (uintptr_t)__etext;
}

static int has_handler(const struct sigaction *action) { return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN; }

/* Does what Linux would have done with the program's action. */
static void deliver(int number, siginfo_t *info, ucontext_t *context) {
  struct sigaction action = of_program[number];
  int was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (!has_handler(&action)) {
    signal(number, SIG_DFL);
    if (was_sent || number == SIGTRAP) raise(number); /* any other comes again, with its address, when we return */
    return;
  }
  if (action.sa_flags & SA_RESETHAND) of_program[number].sa_handler = SIG_DFL;
  if (!(action.sa_flags & SA_NODEFER)) sigaddset(&action.sa_mask, number);
  sigorset(&action.sa_mask, &action.sa_mask, &context->uc_sigmask);
  pthread_sigmask(SIG_SETMASK, &action.sa_mask, NULL);
  if (action.sa_flags & SA_SIGINFO) action.sa_sigaction(number, info, context);
  else action.sa_handler(number);
}

/* A program may protect a page so that its handler learns when the page is touched, perhaps by one of our copies. */
static int is_watched_page(int number, const siginfo_t *info) {
  return number == SIGSEGV && info->si_code == SEGV_ACCERR && has_handler(&of_program[number]);
}

static void on_fault(int number, siginfo_t *info, void *context) {
  /* In a library, Go takes only the faults that can be panics. */
  int go_handles_it = number != SIGILL && number != SIGTRAP && !is_watched_page(number, info);
  if (go_handles_it && info->si_code > 0 && is_in_this_library(context)) of_go[number].sa_sigaction(number, info, context);
  else deliver(number, info, context);
}

/* Go would pass on the faults that aren't its own, but without the handler's mask and flags. */
void zeoffload_share_faults(void) {
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int i = 0; i < FAULT_COUNT; i++) sigaction(zeoffload_faults[i], &action, &of_go[zeoffload_faults[i]]);
}

#if defined(__aarch64__)
/* Go keeps a frame pointer just below the stack pointer here, where Linux puts a signal's frame.
 * So no handler may run on a goroutine's stack, however large. Nothing tells us of a new handler,
 * and looking costs a system call for each signal, so we look once in each tick of the coarse clock. */
void zeoffload_move_handlers(void) {
  static _Atomic long last_tick;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  long tick = now.tv_sec * 1000000000 + now.tv_nsec;
  if (last_tick == tick) return;
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0) continue;
    if (!has_handler(&action) || action.sa_flags & SA_ONSTACK) continue;
    action.sa_flags |= SA_ONSTACK;
    sigaction(number, &action, NULL);
  }
  last_tick = tick;
}
#endif
