#include "exit.h"

#include <pthread.h>
#include <stdatomic.h>

/* The Itanium ABI's calls. Unlike atexit, they can take a handler off the list again, by running it early. */
int __cxa_atexit(void (*handler)(void *), void *argument, void *owner);
void __cxa_finalize(void *owner);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* its address also stands for the handler's owner */
static __thread int is_withdrawing;
static atomic_int has_ended;
static void (*_Atomic last_call)(void);

static void end(void *unused) {
  (void)unused;
  if (is_withdrawing) return;
  void (*function)(void) = atomic_exchange(&last_call, NULL);
  if (function) function();
  has_ended = 1;
}

void zocl_watch_exit(void) {
  pthread_mutex_lock(&lock);
  is_withdrawing = 1;
  __cxa_finalize(&lock);
  is_withdrawing = 0;
  __cxa_atexit(end, NULL, &lock);
  pthread_mutex_unlock(&lock);
}

int zocl_has_ended(void) { return has_ended; }

void zeo_before_opencl_ends(void (*function)(void)) { last_call = function; }
