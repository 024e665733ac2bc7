/* The C half of the binding. calls_gen.h has a wrapper for each call. This file adds sequences
 * of calls for the hot paths, so that a launch or a wait is one crossing from Go into C. */
#ifndef ZEOFFLOAD_CALLS_H
#define ZEOFFLOAD_CALLS_H

#include "calls_gen.h"

/* Returns an entry point of a driver from its dispatch tables, as a loader would get it, or NULL. */
void *zo_driver_entry(void *library, const char *name);

/* Which call of a sequence failed. */
typedef enum {
  ZO_BARRIER, ZO_GROUP_SIZE, ZO_INDIRECT, ZO_ARGUMENT, ZO_LAUNCH, ZO_COPY, ZO_FILL, ZO_TIMESTAMP, ZO_SYNCHRONIZE, ZO_RESET,
  ZO_FINISH
} zo_step;

typedef struct {
  ze_result_t result;
  zo_step step;
  uint32_t argument; /* for ZO_ARGUMENT */
  char *detail;      /* the driver's description, to be freed, or NULL */
} zo_outcome;

/* One zeKernelSetArgumentValue. */
typedef struct {
  uint32_t index;
  int32_t offset; /* into the launch's values, or -1 for a null pointer or work-group memory */
  size_t size;
} zo_argument;

typedef struct {
  ze_group_count_t groups;
  uint32_t group_size[3];                     /* zeros leave it as it is */
  ze_kernel_indirect_access_flags_t indirect; /* zero leaves them as they are */
  uint32_t argument_count;
  uintptr_t arguments, values; /* the addresses of the zo_arguments, and of the bytes that they refer to */
  uintptr_t signal;            /* an event that is reset first, or zero */
} zo_launch;

/* A list or an event, with what its calls need. These are integers, as cgo would check each pointer on every call. */
typedef struct {
  uintptr_t table, driver, handle;
} zo_object;

/* With after set, a command waits for the list's earlier ones. */
zo_outcome zo_append_launch(zo_object list, int after, uintptr_t kernel, uintptr_t launch);
zo_outcome zo_append_copy(zo_object list, int after, uintptr_t dst, uintptr_t src, size_t size);
zo_outcome zo_append_fill(zo_object list, int after, uintptr_t dst, size_t size, char *pattern, size_t pattern_size);

/* Resets an event, and appends a barrier that signals it. Unless stamp is zero,
 * the device first writes its time there. */
zo_outcome zo_append_signal(zo_object list, int after, uintptr_t event, uintptr_t stamp);
zo_outcome zo_append_wait(zo_object list, uintptr_t event);

zo_outcome zo_wait(zo_object event, uint64_t timeout);
zo_outcome zo_finish(zo_object list);

#endif
