/* The registration of images, and the entry into Go that every other call passes through.
 *
 * A program registers its image before main, which is too early to start Go. So images
 * wait in a list, and the next call that enters Go registers them there. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "shim.h"

/* Guards the list. A thread that needs the dynamic loader's lock too takes that one first. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void **waiting;
static size_t waiting_count;
static atomic_int has_news = 1; /* the list may have images, or the runtime is not open yet */

/* The number of calls into Go that are in progress: on all threads, and on this one. */
static atomic_int calls;
static __thread int own_calls __attribute__((tls_model("initial-exec")));

static __thread int is_exiting __attribute__((tls_model("initial-exec")));
static atomic_int is_destructing; /* the exiting thread is running destructors, so other threads must not enter */

static void note_exit(void) {
  is_exiting = 1;
  zeo_omp_note_exit();
}

static void destruct_early(void);

/* Registers the waiting images with Go. The caller holds the loader's lock, which keeps each library mapped while its image is read. */
static void pass_on_images(uintptr_t unused) {
  (void)unused;
  pthread_mutex_lock(&lock);
  if (has_news) {
    has_profile = zeo_omp_open();
    for (size_t i = 0; i < waiting_count; i++) zeo_omp_register(waiting[i]);
    waiting_count = 0;
    atexit(note_exit); /* handlers run in reverse, so this one runs before those that unregister these images */
    zeo_before_opencl_ends(destruct_early);
    has_news = 0;
  }
  pthread_mutex_unlock(&lock);
}

static zeoffload_call enter_go(void) {
  zeoffload_call call = zeoffload_enter(ZEOFFLOAD_RUNTIME);
  if (call.refusal) fail(call.refusal);
  own_calls++;
  calls++;
  return call;
}

zeoffload_call begin_call(void) {
  zeoffload_call call = enter_go();
  while (is_destructing && !is_exiting) sched_yield();
  if (has_news && !is_in_tool()) zeoffload_hold_loader(pass_on_images, 0); /* a callback may be under one of Go's locks */
  return call;
}

void end_call(const zeoffload_call *call) {
  calls--;
  own_calls--;
  zeoffload_leave(call);
}

/* A tool needs Go before the program has given atexit the handler that unregisters the image. note_exit
 * must run before that handler, so the next call has to give it to atexit again. */
static void tell_tool(void) {
  int may_have_entered = tell_tool_of_registration();
  if (may_have_entered) has_news = 1;
}

EXPORT void __tgt_register_lib(void *descriptor) {
  if (zeoffload_is_forked()) return;
  pthread_mutex_lock(&lock);
  waiting = reallocate(waiting, (waiting_count + 1) * sizeof *waiting);
  waiting[waiting_count] = descriptor;
  waiting_count++;
  has_news = 1;
  pthread_mutex_unlock(&lock);
  tell_tool();
}

/* Removes an image from the waiting list, and returns whether it was there. */
static int withdraw(void *descriptor) {
  pthread_mutex_lock(&lock);
  size_t i = 0;
  while (i < waiting_count && waiting[i] != descriptor) i++;
  int found = i < waiting_count;
  if (found) {
    waiting_count--;
    memmove(waiting + i, waiting + i + 1, (waiting_count - i) * sizeof *waiting);
  }
  pthread_mutex_unlock(&lock);
  return found;
}

/* Runs an image's destructors, at dlclose or at exit.
 *
 * An exit must not wait for a region, which may never end, nor destroy objects that the region is using.
 * So the destructors are skipped if at exit another thread is in a call. */
static void unregister(void *descriptor) {
  int was_waiting = withdraw(descriptor);
  if (was_waiting) return; /* Go never saw it */
  flush_output();
  zeoffload_call call = enter_go();
  if (is_exiting) is_destructing = 1;
  if (!is_exiting || calls == own_calls) zeo_omp_unregister(descriptor);
  if (is_exiting) is_destructing = 0;
  end_call(&call);
}

/* Returns whether this thread may run destructors. It may not in the middle of a call, where a signal
 * handler or a tool's callback has called exit. The child of a fork leaves them to its parent. */
static int may_destruct(void) { return !zeoffload_is_forked() && !zeoffload_is_interrupted() && !is_in_tool(); }

EXPORT void __tgt_unregister_lib(void *descriptor) {
  if (!may_destruct()) return;
  unregister(descriptor);
  tell_tool_of_unregistration();
}

/* A program that has no image calls these to start and stop LLVM's library. This one starts at its first use, so only a tool notices. */
EXPORT void __tgt_rtl_init(void) {
  if (!zeoffload_is_forked()) tell_tool();
}

EXPORT void __tgt_rtl_deinit(void) {
  if (may_destruct()) tell_tool_of_unregistration();
}

EXPORT void __tgt_init_all_rtls(void) {}

/* An OpenCL runtime is loaded after the images were registered, so at exit it shuts down before they are
 * unregistered. Their destructors must run before that. Unregistering an image again does nothing. */
static void destruct_early(void) {
  if (!may_destruct()) return;
  note_exit();
  flush_output();
  zeoffload_call call = enter_go();
  is_destructing = 1;
  if (calls == own_calls) zeo_omp_unregister_all();
  is_destructing = 0;
  end_call(&call);
}
