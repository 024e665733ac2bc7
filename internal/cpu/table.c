/* The driver's entry points, by name. */
#include "table.h"

#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"

static __thread char last_error[2048];

void zecpu_set_last_error(const char *text) { snprintf(last_error, sizeof last_error, "%s", text); }

static ze_result_t zecpuDriverGetLastErrorDescription(ze_driver_handle_t driver, const char **text) {
  if (!driver) return ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
  if (!text) return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
  *text = last_error;
  return ZE_RESULT_SUCCESS;
}

#define ENTRY(name) {"ze" #name, (void *)zecpu##name}

static const struct {
  const char *name;
  void *function;
} entries[] = {
    ENTRY(Init),
    ENTRY(DriverGet),
    ENTRY(DriverGetLastErrorDescription),
    ENTRY(DeviceGet),
    ENTRY(DeviceGetProperties),
    ENTRY(DeviceGetComputeProperties),
    ENTRY(DeviceGetCommandQueueGroupProperties),
    ENTRY(ContextCreate),
    ENTRY(ContextDestroy),
    ENTRY(MemAllocDevice),
    ENTRY(MemAllocHost),
    ENTRY(MemAllocShared),
    ENTRY(MemFree),
    ENTRY(ModuleCreate),
    ENTRY(ModuleDestroy),
    ENTRY(ModuleBuildLogGetString),
    ENTRY(ModuleBuildLogDestroy),
    ENTRY(ModuleGetNativeBinary),
    ENTRY(ModuleGetGlobalPointer),
    ENTRY(ModuleGetKernelNames),
    ENTRY(KernelCreate),
    ENTRY(KernelDestroy),
    ENTRY(KernelGetProperties),
    ENTRY(KernelSetGroupSize),
    ENTRY(KernelSetArgumentValue),
    ENTRY(KernelSetIndirectAccess),
    ENTRY(CommandListCreateImmediate),
    ENTRY(CommandListDestroy),
    ENTRY(CommandListAppendBarrier),
    ENTRY(CommandListAppendMemoryCopy),
    ENTRY(CommandListAppendLaunchKernel),
    ENTRY(EventPoolCreate),
    ENTRY(EventPoolDestroy),
    ENTRY(EventCreate),
    ENTRY(EventDestroy),
    ENTRY(EventHostSynchronize),
    ENTRY(EventHostReset),
};

void *zecpu_lookup(const char *name) {
  for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
    if (strcmp(entries[i].name, name) == 0) return entries[i].function;
  return NULL;
}
