#define _GNU_SOURCE
#include "signals.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>

zocl_signals *zocl_save_signals(int block) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
  zocl_signals *saved = calloc(1, sizeof *saved);
  if (!saved) return NULL;
  for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &saved->actions[number]);
  sigaltstack(NULL, &saved->stack);
  sigset_t others;
  sigfillset(&others);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&others, faults[i]);
  pthread_sigmask(SIG_BLOCK, block ? &others : NULL, &saved->mask);
  return saved;
}

/* Returns the address of the program or library that holds an address, or NULL. */
static void *object_of(const void *address) {
  Dl_info info;
  return dladdr(address, &info) ? info.dli_fbase : NULL;
}

/* Tells a runtime's handler from one that the program, Go or the CPU device has set on another thread meanwhile. */
static int is_foreign(const void *handler) {
  void *object = object_of(handler);
  return object && object != object_of(is_foreign) && object != object_of((void *)getauxval(AT_PHDR));
}

void zocl_restore_signals(zocl_signals *saved) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction now, *before = &saved->actions[number];
    if (sigaction(number, NULL, &now) != 0) continue;
    if (now.sa_handler != before->sa_handler && is_foreign(now.sa_handler)) sigaction(number, before, NULL);
  }
  sigaltstack(&saved->stack, NULL);
  pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
  free(saved);
}
