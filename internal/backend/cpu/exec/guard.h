#ifndef ZECPU_GUARD_H
#define ZECPU_GUARD_H

#include <stddef.h>
#include <stdint.h>

#include "check.h"
#include "stack.h"
#include "trace.h"

/* Installs the signal handlers that make a kernel's fault end only its launch. */
void zecpu_catch_faults(void);

/* A range of work-groups for one worker to run. Groups are numbered with x varying fastest. */
typedef struct {
  zecpu_kernel kernel;
  uint32_t group_count[3], group_size[3], global_offset[3];
  uint32_t lanes; /* the work-items in a SIMD batch: the kernel's vector width, or 1 */
  uint64_t first, end;
  uintptr_t args, control; /* the addresses of the arguments and of a zecpu_control, in Go's heap */
  char *local, *frames;
  uint64_t local_size, frames_size, cache_lines;
  zecpu_checker *checker; /* or NULL */
  zecpu_trace *trace;     /* where to record the stack after a failure, or NULL */
} zecpu_work;

/* The state through which other threads watch and stop a worker. The fields are accessed atomically. */
typedef struct {
  uintptr_t structor; /* the last constructor or destructor that it entered, or 0 */
  uintptr_t output;   /* the handle of the launch's Output, or 0 */
  uint32_t thread; /* the id of the thread that is running the groups, or 0 */
  uint32_t stop;
  uint32_t owner; /* after a run that ended early, the owner number whose locks must be abandoned; see locks.h */
} zecpu_control;

/* Runs the work-groups of the zecpu_work at the address work, under a guard. Returns NULL on success, or the
 * reason for the failure, which the caller must free. */
char *zecpu_run(uintptr_t work);

/* Runs the work-groups with no guard. */
void zecpu_run_groups(const zecpu_work *work, const char *args, const zecpu_environment *env);

/* Fails the launch that this thread is running. It takes ownership of the message, which must come from
 * malloc. */
__attribute__((noreturn)) void zecpu_fail_with(char *message);

/* The same with a format. */
__attribute__((noreturn, format(printf, 1, 2))) void zecpu_fail(const char *format, ...);

/* Defers a failure until zecpu_end_group, so that the rest of the group may show a better reason, for
 * zecpu_fail_instead. Call it only if zecpu_will_fail is false. It takes ownership of the message. */
void zecpu_fail_after_group(char *message);
int zecpu_will_fail(void);
void zecpu_end_group(void);
__attribute__((noreturn)) void zecpu_fail_instead(char *message);

/* Returns a positive number that is unique to this thread. */
uint32_t zecpu_thread_number(void);

/* Calls a function as ZECPU_ON_THREAD_STACK does, with the guard disabled. A longjmp must never cross Go's frames. */
#define ZECPU_IN_GO(...)                                    \
  ({                                                        \
    void *guard_ = zecpu_swap_guard(NULL);                  \
    uintptr_t result_ = ZECPU_ON_THREAD_STACK(__VA_ARGS__); \
    zecpu_swap_guard(guard_);                               \
    result_;                                                \
  })
void *zecpu_swap_guard(void *guard);

/* Asks a zecpu_run to return, and tells whether one was in progress. A run can't be stopped while it is
 * inside an allocator, so call this repeatedly until it returns 0. */
int zecpu_interrupt(zecpu_control *control);

#endif
