/* The driver's entry points, by name. */
#include "table.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"

/* Not a __thread array: a Go library's thread-locals must all fit the few
 * hundred bytes that the C library keeps for those that come by dlopen. */
static pthread_key_t last_error;
static int has_last_error;

__attribute__((constructor)) static void make_last_error(void) { has_last_error = pthread_key_create(&last_error, free) == 0; }

void zecpu_set_last_error(const char *text) {
  if (!has_last_error) return;
  char *old = pthread_getspecific(last_error), *copy = strdup(text);
  free(pthread_setspecific(last_error, copy) == 0 ? old : copy);
}

static ze_result_t zecpuDriverGetLastErrorDescription(ze_driver_handle_t driver, const char **text) {
  if (!driver) return ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
  if (!text) return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
  *text = has_last_error ? pthread_getspecific(last_error) : NULL;
  if (!*text) *text = "";
  return ZE_RESULT_SUCCESS;
}

#define ENTRY(name) {"ze" #name, (void *)zecpu##name}

static const struct {
  const char *name;
  void *function;
} entries[] = {
    ENTRY(CommandListAppendBarrier),
    ENTRY(CommandListAppendEventReset),
    ENTRY(CommandListAppendLaunchCooperativeKernel),
    ENTRY(CommandListAppendLaunchKernel),
    ENTRY(CommandListAppendLaunchKernelIndirect),
    ENTRY(CommandListAppendMemAdvise),
    ENTRY(CommandListAppendMemoryCopy),
    ENTRY(CommandListAppendMemoryCopyFromContext),
    ENTRY(CommandListAppendMemoryCopyRegion),
    ENTRY(CommandListAppendMemoryFill),
    ENTRY(CommandListAppendMemoryPrefetch),
    ENTRY(CommandListAppendMemoryRangesBarrier),
    ENTRY(CommandListAppendQueryKernelTimestamps),
    ENTRY(CommandListAppendSignalEvent),
    ENTRY(CommandListAppendWaitOnEvents),
    ENTRY(CommandListAppendWriteGlobalTimestamp),
    ENTRY(CommandListClose),
    ENTRY(CommandListCreate),
    ENTRY(CommandListCreateImmediate),
    ENTRY(CommandListDestroy),
    ENTRY(CommandListGetContextHandle),
    ENTRY(CommandListGetDeviceHandle),
    ENTRY(CommandListGetOrdinal),
    ENTRY(CommandListHostSynchronize),
    ENTRY(CommandListImmediateGetIndex),
    ENTRY(CommandListIsImmediate),
    ENTRY(CommandListReset),
    ENTRY(CommandQueueCreate),
    ENTRY(CommandQueueDestroy),
    ENTRY(CommandQueueExecuteCommandLists),
    ENTRY(CommandQueueSynchronize),
    ENTRY(ContextCreate),
    ENTRY(ContextCreateEx),
    ENTRY(ContextDestroy),
    ENTRY(ContextEvictMemory),
    ENTRY(ContextGetStatus),
    ENTRY(ContextMakeMemoryResident),
    ENTRY(ContextSystemBarrier),
    ENTRY(DeviceCanAccessPeer),
    ENTRY(DeviceGet),
    ENTRY(DeviceGetCacheProperties),
    ENTRY(DeviceGetCommandQueueGroupProperties),
    ENTRY(DeviceGetComputeProperties),
    ENTRY(DeviceGetExternalMemoryProperties),
    ENTRY(DeviceGetGlobalTimestamps),
    ENTRY(DeviceGetImageProperties),
    ENTRY(DeviceGetMemoryAccessProperties),
    ENTRY(DeviceGetMemoryProperties),
    ENTRY(DeviceGetModuleProperties),
    ENTRY(DeviceGetP2PProperties),
    ENTRY(DeviceGetProperties),
    ENTRY(DeviceGetStatus),
    ENTRY(DeviceGetSubDevices),
    ENTRY(DriverGet),
    ENTRY(DriverGetApiVersion),
    ENTRY(DriverGetExtensionFunctionAddress),
    ENTRY(DriverGetExtensionProperties),
    ENTRY(DriverGetIpcProperties),
    ENTRY(DriverGetLastErrorDescription),
    ENTRY(DriverGetLoaded),
    ENTRY(DriverGetProperties),
    ENTRY(DriverGetStrict),
    ENTRY(EventCreate),
    ENTRY(EventDestroy),
    ENTRY(EventHostReset),
    ENTRY(EventHostSignal),
    ENTRY(EventHostSynchronize),
    ENTRY(EventPoolCreate),
    ENTRY(EventPoolDestroy),
    ENTRY(EventQueryKernelTimestamp),
    ENTRY(EventQueryStatus),
    ENTRY(FenceCreate),
    ENTRY(FenceDestroy),
    ENTRY(FenceHostSynchronize),
    ENTRY(FenceQueryStatus),
    ENTRY(FenceReset),
    ENTRY(Init),
    ENTRY(InitDrivers),
    ENTRY(KernelCreate),
    ENTRY(KernelDestroy),
    ENTRY(KernelGetIndirectAccess),
    ENTRY(KernelGetName),
    ENTRY(KernelGetProperties),
    ENTRY(KernelSetArgumentValue),
    ENTRY(KernelSetCacheConfig),
    ENTRY(KernelSetGlobalOffsetExp),
    ENTRY(KernelSetGroupSize),
    ENTRY(KernelSetIndirectAccess),
    ENTRY(KernelSuggestGroupSize),
    ENTRY(KernelSuggestMaxCooperativeGroupCount),
    ENTRY(MemAllocDevice),
    ENTRY(MemAllocHost),
    ENTRY(MemAllocShared),
    ENTRY(MemFree),
    ENTRY(MemGetAddressRange),
    ENTRY(MemGetAllocProperties),
    ENTRY(ModuleBuildLogDestroy),
    ENTRY(ModuleBuildLogGetString),
    ENTRY(ModuleCreate),
    ENTRY(ModuleDestroy),
    ENTRY(ModuleDynamicLink),
    ENTRY(ModuleGetGlobalPointer),
    ENTRY(ModuleGetKernelNames),
    ENTRY(ModuleGetNativeBinary),
    ENTRY(ModuleGetProperties),
    {"zeoffloadCommandListAbort", (void *)zecpuCommandListAbort},
    {"zeoffloadContextEnableChecks", (void *)zecpuContextEnableChecks},
    {"zeoffloadContextReportFaultsOnce", (void *)zecpuContextReportFaultsOnce},
};

void *zecpu_lookup(const char *name) {
  for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
    if (strcmp(entries[i].name, name) == 0) return entries[i].function;
  return NULL;
}
