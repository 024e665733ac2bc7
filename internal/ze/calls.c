#include "calls.h"

#include <string.h>

#define NAME(name, parameters, arguments) "ze" #name,

const char *const *zo_names(void) {
  static const char *const names[] = {ZO_CALLS(NAME) "zeDriverGetLastErrorDescription", "zeDeviceGetRootDevice",
                                      "zelLoaderTranslateHandle", NULL};
  _Static_assert(sizeof names == sizeof(zo_table) + sizeof(void *), "one name for each field");
  return names;
}

/* The description is per thread, so it is read before Go can move the caller. */
static zo_outcome described(ZO_T, ze_driver_handle_t driver, zo_outcome o) {
  const char *text = NULL;
  if (o.result != ZE_RESULT_SUCCESS && o.result != ZE_RESULT_NOT_READY && t->DriverGetLastErrorDescription &&
      t->DriverGetLastErrorDescription(driver, &text) == ZE_RESULT_SUCCESS && text && *text)
    o.detail = strdup(text);
  return o;
}

#define TRY(what, call) \
  if (o.step = (what), (o.result = (call)) != ZE_RESULT_SUCCESS) return o

zo_outcome zo_append_launch(ZO_T, ze_driver_handle_t driver, ze_command_list_handle_t list, int after,
                            ze_kernel_handle_t kernel, zo_launch l, const zo_argument *arguments, const char *values) {
  zo_outcome o = {0};
  if (l.group_size[0]) TRY(ZO_GROUP_SIZE, zoKernelSetGroupSize(t, kernel, l.group_size[0], l.group_size[1], l.group_size[2]));
  for (uint32_t i = 0; i < l.argument_count; i++) {
    const zo_argument *a = &arguments[i];
    o.argument = a->index;
    TRY(ZO_ARGUMENT, zoKernelSetArgumentValue(t, kernel, a->index, a->size, a->offset < 0 ? NULL : values + a->offset));
  }
  if (after) TRY(ZO_BARRIER, zoCommandListAppendBarrier(t, list, NULL, 0, NULL));
  o.step = ZO_LAUNCH;
  o.result = zoCommandListAppendLaunchKernel(t, list, kernel, &l.groups, NULL, 0, NULL);
  return described(t, driver, o);
}

zo_outcome zo_append_copy(ZO_T, ze_command_list_handle_t list, int after, zo_address dst, zo_address src, size_t size) {
  zo_outcome o = {0};
  if (after) TRY(ZO_BARRIER, zoCommandListAppendBarrier(t, list, NULL, 0, NULL));
  TRY(ZO_COPY, zoCommandListAppendMemoryCopy(t, list, dst, src, size, NULL, 0, NULL));
  return o;
}

zo_outcome zo_append_fill(ZO_T, ze_command_list_handle_t list, int after, zo_address dst, size_t size, const void *pattern,
                          size_t pattern_size) {
  zo_outcome o = {0};
  if (after) TRY(ZO_BARRIER, zoCommandListAppendBarrier(t, list, NULL, 0, NULL));
  TRY(ZO_FILL, zoCommandListAppendMemoryFill(t, list, dst, pattern, pattern_size, size));
  return o;
}

zo_outcome zo_append_signal(ZO_T, ze_command_list_handle_t list, int after, ze_event_handle_t event, zo_address stamp) {
  zo_outcome o = {0};
  TRY(ZO_RESET, zoEventHostReset(t, event));
  if (stamp && after) TRY(ZO_BARRIER, zoCommandListAppendBarrier(t, list, NULL, 0, NULL));
  if (stamp) TRY(ZO_TIMESTAMP, zoCommandListAppendWriteGlobalTimestamp(t, list, stamp));
  TRY(ZO_BARRIER, zoCommandListAppendBarrier(t, list, event, 0, NULL));
  return o;
}

zo_outcome zo_append_wait(ZO_T, ze_command_list_handle_t list, ze_event_handle_t event) {
  return (zo_outcome){.step = ZO_BARRIER, .result = zoCommandListAppendBarrier(t, list, NULL, 1, &event)};
}

zo_outcome zo_wait(ZO_T, ze_driver_handle_t driver, ze_event_handle_t event, uint64_t timeout) {
  return described(t, driver, (zo_outcome){.step = ZO_SYNCHRONIZE, .result = zoEventHostSynchronize(t, event, timeout)});
}
