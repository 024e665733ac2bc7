#include "calls.h"

#include <string.h>

/* Adds the driver's description of a failure. That is per thread, so it has to be read before Go can move
 * the caller. Drivers leave an old description in place for the results that speak for themselves. */
static zo_outcome described(zo_object of, zo_outcome o) {
  int speaks_for_itself = o.result == ZE_RESULT_SUCCESS || o.result == ZE_RESULT_NOT_READY ||
                          o.result == ZE_RESULT_ERROR_DEVICE_LOST || o.result == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  if (speaks_for_itself) return o;
  const char *text = NULL;
  ze_result_t result = zoDriverGetLastErrorDescription(of.table, of.driver, &text);
  if (result == ZE_RESULT_SUCCESS && text && *text) o.detail = strdup(text);
  return o;
}

/* Makes a call through the table of the object "of", and returns the outcome "o" if it fails. */
#define TRY(what, name, ...)                     \
  do {                                           \
    o.step = (what);                             \
    o.result = zo##name(of.table, __VA_ARGS__);  \
    if (o.result != ZE_RESULT_SUCCESS) return o; \
  } while (0)
#define BARRIER(signal) TRY(ZO_BARRIER, CommandListAppendBarrier, of.handle, signal, 0, NULL)

zo_outcome zo_append_launch(zo_object of, int after, uintptr_t kernel, uintptr_t launch) {
  zo_launch *l = (void *)launch;
  const zo_argument *arguments = (void *)l->arguments;
  char *values = (void *)l->values;
  zo_outcome o = {0};
  if (l->group_size[0]) TRY(ZO_GROUP_SIZE, KernelSetGroupSize, kernel, l->group_size[0], l->group_size[1], l->group_size[2]);
  if (l->indirect) TRY(ZO_INDIRECT, KernelSetIndirectAccess, kernel, l->indirect);
  for (uint32_t i = 0; i < l->argument_count; i++) {
    const zo_argument *a = &arguments[i];
    o.argument = a->index;
    TRY(ZO_ARGUMENT, KernelSetArgumentValue, kernel, a->index, a->size, a->offset < 0 ? NULL : values + a->offset);
  }
  if (l->signal) TRY(ZO_RESET, EventHostReset, l->signal);
  if (after) BARRIER(0);
  o.step = ZO_LAUNCH;
  o.result = zoCommandListAppendLaunchKernel(of.table, of.handle, kernel, &l->groups, l->signal, 0, NULL);
  return described(of, o);
}

zo_outcome zo_append_copy(zo_object of, int after, uintptr_t dst, uintptr_t src, size_t size) {
  zo_outcome o = {0};
  if (after) BARRIER(0);
  TRY(ZO_COPY, CommandListAppendMemoryCopy, of.handle, dst, src, size, 0, 0, NULL);
  return o;
}

zo_outcome zo_append_fill(zo_object of, int after, uintptr_t dst, size_t size, char *pattern, size_t pattern_size) {
  zo_outcome o = {0};
  if (after) BARRIER(0);
  TRY(ZO_FILL, CommandListAppendMemoryFill, of.handle, dst, pattern, pattern_size, size, 0, 0, NULL);
  return o;
}

zo_outcome zo_append_signal(zo_object of, int after, uintptr_t event, uintptr_t stamp) {
  zo_outcome o = {0};
  TRY(ZO_RESET, EventHostReset, event);
  if (stamp && after) BARRIER(0);
  if (stamp) TRY(ZO_TIMESTAMP, CommandListAppendWriteGlobalTimestamp, of.handle, stamp, 0, 0, NULL);
  BARRIER(event);
  return o;
}

zo_outcome zo_append_wait(zo_object of, uintptr_t event) {
  ze_event_handle_t awaited = (void *)event;
  zo_outcome o = {0};
  TRY(ZO_BARRIER, CommandListAppendBarrier, of.handle, 0, 1, &awaited);
  return o;
}

zo_outcome zo_wait(zo_object of, uint64_t timeout) {
  ze_result_t result = zoEventHostSynchronize(of.table, of.handle, timeout);
  return described(of, (zo_outcome){.step = ZO_SYNCHRONIZE, .result = result});
}

zo_outcome zo_finish(zo_object of) {
  ze_result_t result = zoCommandListHostSynchronize(of.table, of.handle, UINT64_MAX);
  return described(of, (zo_outcome){.step = ZO_FINISH, .result = result});
}
