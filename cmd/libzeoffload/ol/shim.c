/* libLLVMOffload.so: the names of LLVM 22's OffloadAPI.h, over libzeoffload.so. */
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>

#include "bridge.h"

#define EXPORT __attribute__((visibility("default")))

static int is_child;

static void note_child(void) { is_child = 1; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_child); }

/* Returns the reason that no call can be made, if there is one. */
static zeo_ol_error *prepare(void) {
  enum { UNSUPPORTED = 13 };
  static zeo_ol_error forked = {UNSUPPORTED, "the child of a fork can't offload until it calls exec"};
  /* A device prints straight to the descriptor, and must come after what the host has printed. */
  if (__fpending(stdout)) fflush(stdout);
  return is_child ? &forked : NULL;
}

#define LIST(...) __VA_ARGS__

/* LLVM uses the caller's location for its trace alone. */
#define DEFINE(name, parameters, located, arguments)                                                   \
  EXPORT zeo_ol_error *ol##name parameters { return prepare() ?: zeo_ol##name arguments; }             \
  EXPORT zeo_ol_error *ol##name##WithCodeLoc located { return (void)location, ol##name arguments; }
#define FORWARD(name, parameters, arguments) DEFINE(name, parameters, (LIST parameters, void *location), arguments)

ZEO_OL_FUNCTIONS(FORWARD)
DEFINE(Init, (void), (void *location), ())
DEFINE(ShutDown, (void), (void *location), ())
