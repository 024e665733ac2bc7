/* The end of a profile. */
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>

#include "shim.h"

atomic_int has_profile;

static void *finish(void *unused) {
  zeoffload_call call = zeoffload_enter(ZEOFFLOAD_RUNTIME);
  if (!call.refusal) zeo_omp_finish_profile();
  zeoffload_leave(&call);
  return unused;
}

/* This library is never unloaded, so this runs at exit, after the exit handlers and destructors of all that depend on it.
 *
 * If a signal handler has called exit in the middle of a call, this thread can't enter Go, so another does.
 * The wait for that one is limited, because the interrupted call may hold a lock that it needs. */
__attribute__((destructor)) static void finish_at_exit(void) {
  enum { PATIENCE = 2 }; /* in seconds */
  if (!has_profile || zeoffload_is_forked()) return;
  if (!zeoffload_is_interrupted()) {
    flush_output();
    finish(NULL);
    return;
  }
  pthread_t thread;
  int error = pthread_create(&thread, NULL, finish, NULL);
  if (error) return;
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += PATIENCE;
  pthread_timedjoin_np(thread, NULL, &deadline);
}
