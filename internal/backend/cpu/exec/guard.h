#ifndef ZECPU_GUARD_H
#define ZECPU_GUARD_H

#include <stddef.h>
#include <stdint.h>

#include "check.h"
#include "stack.h"
#include "trace.h"

/* Installs the handlers by which a kernel's fault ends only its launch. */
void zecpu_catch_faults(void);

/* A run of work-groups for one worker, numbered with x fastest. */
typedef struct {
  zecpu_kernel kernel;
  uint32_t group_count[3], group_size[3], global_offset[3];
  uint32_t lanes; /* work-items in a strand: the kernel's, or 1 */
  uint64_t first, end;
  char *local, *frames;
  uint64_t local_size, frames_size;
  zecpu_checker *checker; /* or NULL */
  zecpu_trace *trace;     /* for a failure, or NULL */
} zecpu_work;

/* How other threads see and stop a worker. The fields are atomic. */
typedef struct {
  uintptr_t structor; /* the last constructor or destructor that it entered, or 0 */
  uintptr_t output;   /* the handle of the launch's Output, or 0 */
  uint32_t thread; /* the id of the one that is running them, or 0 */
  uint32_t stop;
  uint32_t owner; /* after a run that ended early: whose locks are to be abandoned; see locks.h */
} zecpu_control;

/* Runs the work-groups of the zecpu_work at an address. Returns NULL, or the reason for a failure, to be freed. */
char *zecpu_run(uintptr_t work, const char *args, zecpu_control *control);

/* The same without a guard. */
void zecpu_run_groups(const zecpu_work *work, const char *args, const zecpu_environment *env);

/* Ends the launch that this thread is in. It takes the message, which is from malloc. */
__attribute__((noreturn)) void zecpu_fail_with(char *message);

/* The same with a format. */
__attribute__((noreturn, format(printf, 1, 2))) void zecpu_fail(const char *format, ...);

/* Returns a number, from 1 up, that no other thread has. */
uint32_t zecpu_thread_number(void);

/* Calls a function with the guard down, as a jump must never cross Go's frames. It is as ZECPU_ON_THREAD_STACK. */
#define ZECPU_IN_GO(...) ({ void *guard_ = zecpu_swap_guard(NULL); uintptr_t result_ = ZECPU_ON_THREAD_STACK(__VA_ARGS__); zecpu_swap_guard(guard_); result_; })
void *zecpu_swap_guard(void *guard);

/* Asks a zecpu_run to return, and tells whether one was under way. It may have
 * to be asked again, as it can't be stopped inside an allocator. */
int zecpu_interrupt(zecpu_control *control);

#endif
