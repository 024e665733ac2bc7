/* The C library has no call that takes the dynamic loader's lock. But dlsym holds it
 * while it calls the resolver of an indirect function, and a resolver can do any work. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>

#include "_cgo_export.h"

typedef struct {
  void (*work)(uintptr_t);
  uintptr_t argument;
} job;

/* It is volatile as the C library declares that dlsym calls nothing of ours. */
static __thread job *volatile waiting __attribute__((tls_model("initial-exec")));

static void nothing(void) {}

static void (*run_waiting_job(void))(void) {
  job *j = waiting;
  waiting = NULL;
  if (j) j->work(j->argument);
  return nothing;
}

void zeoffload_under_loader_lock(void) __attribute__((ifunc("run_waiting_job")));

/* Signals wait until the work is done: a handler that called exit would find a driver half constructed. */
void zeoffload_hold_loader(void (*work)(uintptr_t), uintptr_t argument) {
  sigset_t deferred, mask;
  sigfillset(&deferred);
  for (int i = 0; i < FAULT_COUNT; i++) sigdelset(&deferred, zeoffload_faults[i]);
  pthread_sigmask(SIG_BLOCK, &deferred, &mask);
  job j = {work, argument};
  waiting = &j;
  dlsym(RTLD_DEFAULT, "zeoffload_under_loader_lock"); /* the search covers the caller's own library */
  run_waiting_job();                                  /* in case a tool has replaced dlsym */
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void zeoffload_hold_loader_for_go(uintptr_t handle) { zeoffload_hold_loader(zeoffloadRunHandle, handle); }
