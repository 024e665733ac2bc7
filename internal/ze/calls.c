#include "calls.h"

#include <string.h>

#define NAME(name, parameters, arguments) "ze" #name,

const char *const *zo_names(void) {
  static const char *const names[] = {ZO_CALLS(NAME) "zeDriverGetLastErrorDescription", "zeCommandListHostSynchronize",
                                      "zeDeviceGetRootDevice", "zelLoaderTranslateHandle", NULL};
  _Static_assert(sizeof names == sizeof(zo_table) + sizeof(void *), "one name for each field");
  return names;
}

/* The description is per thread, so it is read before Go can move the caller.
 * Drivers leave an old one in place for the results that speak for themselves. */
static zo_outcome described(zo_object of, zo_outcome o) {
  const zo_table *t = (void *)of.table;
  const char *text = NULL;
  int plain = o.result == ZE_RESULT_SUCCESS || o.result == ZE_RESULT_NOT_READY || o.result == ZE_RESULT_ERROR_DEVICE_LOST ||
              o.result == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  if (!plain && t->DriverGetLastErrorDescription &&
      t->DriverGetLastErrorDescription((void *)of.driver, &text) == ZE_RESULT_SUCCESS && text && *text)
    o.detail = strdup(text);
  return o;
}

/* Makes a call on a handle, through the table of the object "of". */
#define CALL(name, handle, ...) zo##name((void *)of.table, (void *)(handle), ##__VA_ARGS__)
#define TRY(what, call) \
  if (o.step = (what), (o.result = (call)) != ZE_RESULT_SUCCESS) return o
#define BARRIER(signal) TRY(ZO_BARRIER, CALL(CommandListAppendBarrier, of.handle, (void *)(signal), 0, NULL))

zo_outcome zo_append_launch(zo_object of, int after, uintptr_t kernel, uintptr_t launch) {
  const zo_launch *l = (void *)launch;
  const zo_argument *arguments = (void *)l->arguments;
  const char *values = (void *)l->values;
  zo_outcome o = {0};
  if (l->group_size[0]) TRY(ZO_GROUP_SIZE, CALL(KernelSetGroupSize, kernel, l->group_size[0], l->group_size[1], l->group_size[2]));
  if (l->indirect) TRY(ZO_INDIRECT, CALL(KernelSetIndirectAccess, kernel, l->indirect));
  for (uint32_t i = 0; i < l->argument_count; i++) {
    const zo_argument *a = &arguments[i];
    o.argument = a->index;
    TRY(ZO_ARGUMENT, CALL(KernelSetArgumentValue, kernel, a->index, a->size, a->offset < 0 ? NULL : values + a->offset));
  }
  if (l->signal) TRY(ZO_RESET, CALL(EventHostReset, l->signal));
  if (after) BARRIER(NULL);
  o.step = ZO_LAUNCH;
  o.result = CALL(CommandListAppendLaunchKernel, of.handle, (void *)kernel, &l->groups, (void *)l->signal, 0, NULL);
  return described(of, o);
}

zo_outcome zo_append_copy(zo_object of, int after, zo_address dst, zo_address src, size_t size) {
  zo_outcome o = {0};
  if (after) BARRIER(NULL);
  TRY(ZO_COPY, CALL(CommandListAppendMemoryCopy, of.handle, dst, src, size, NULL, 0, NULL));
  return o;
}

zo_outcome zo_append_fill(zo_object of, int after, zo_address dst, size_t size, const char *pattern, size_t pattern_size) {
  zo_outcome o = {0};
  if (after) BARRIER(NULL);
  TRY(ZO_FILL, CALL(CommandListAppendMemoryFill, of.handle, dst, pattern, pattern_size, size));
  return o;
}

zo_outcome zo_append_signal(zo_object of, int after, uintptr_t event, zo_address stamp) {
  zo_outcome o = {0};
  TRY(ZO_RESET, CALL(EventHostReset, event));
  if (stamp && after) BARRIER(NULL);
  if (stamp) TRY(ZO_TIMESTAMP, CALL(CommandListAppendWriteGlobalTimestamp, of.handle, stamp));
  BARRIER(event);
  return o;
}

zo_outcome zo_append_wait(zo_object of, uintptr_t event) {
  ze_event_handle_t awaited = (void *)event;
  return (zo_outcome){.step = ZO_BARRIER, .result = CALL(CommandListAppendBarrier, of.handle, NULL, 1, &awaited)};
}

zo_outcome zo_wait(zo_object of, uint64_t timeout) {
  return described(of, (zo_outcome){.step = ZO_SYNCHRONIZE, .result = CALL(EventHostSynchronize, of.handle, timeout)});
}

zo_outcome zo_finish(zo_object of) {
  const zo_table *t = (void *)of.table;
  return described(of, (zo_outcome){.step = ZO_FINISH, .result = t->CommandListHostSynchronize((void *)of.handle, UINT64_MAX)});
}
