/* The layout of the tables through which a loader calls a driver. They grow with
 * the API, and the system's header knows only one version's, so it is here. */
#ifndef ZEOFFLOAD_DDI_H
#define ZEOFFLOAD_DDI_H

#include <stdio.h>
#include <stdlib.h>

/* The newest minor version of the API that the list covers, and room for any table of it. */
enum { ZO_DDI_MINOR = 17, ZO_DDI_SLOTS = 64 };

/* X(getter less "ProcAddrTable", the prefix of its calls, its slots). A slot is
 * a name, or a count of calls that we neither make nor serve. A version, as in
 * "1.6", comes before the slots that it added. */
#define ZO_DDI_TABLES(X) \
  X(zeGetGlobal, "ze", "Init 1.10 InitDrivers") \
  X(zeGetDriver, "zeDriver", \
    "Get GetApiVersion GetProperties GetIpcProperties GetExtensionProperties 1.1 GetExtensionFunctionAddress 1.6 " \
    "GetLastErrorDescription 1.13 1 1.14 1") \
  X(zeGetDevice, "zeDevice", \
    "Get GetSubDevices GetProperties GetComputeProperties GetModuleProperties GetCommandQueueGroupProperties " \
    "GetMemoryProperties GetMemoryAccessProperties GetCacheProperties GetImageProperties " \
    "GetExternalMemoryProperties GetP2PProperties CanAccessPeer GetStatus 1.1 GetGlobalTimestamps 1.2 2 1.3 1 " \
    "1.7 GetRootDevice 1.12 2 1.13 1 1.14 1 1.15 1 1.16 3 1.17 1") \
  X(zeGetContext, "zeContext", "Create Destroy GetStatus SystemBarrier MakeMemoryResident EvictMemory 2 1.1 CreateEx") \
  X(zeGetCommandQueue, "zeCommandQueue", \
    "Create Destroy ExecuteCommandLists Synchronize 1.9 GetOrdinal GetIndex 1.17 3") \
  X(zeGetCommandList, "zeCommandList", \
    "Create CreateImmediate Destroy Close Reset AppendWriteGlobalTimestamp AppendBarrier AppendMemoryRangesBarrier " \
    "AppendMemoryCopy AppendMemoryFill AppendMemoryCopyRegion AppendMemoryCopyFromContext 4 AppendMemoryPrefetch " \
    "AppendMemAdvise AppendSignalEvent AppendWaitOnEvents AppendEventReset AppendQueryKernelTimestamps " \
    "AppendLaunchKernel AppendLaunchCooperativeKernel AppendLaunchKernelIndirect AppendLaunchMultipleKernelsIndirect " \
    "1.3 2 1.6 HostSynchronize " \
    "1.9 GetDeviceHandle GetContextHandle GetOrdinal ImmediateGetIndex IsImmediate 1.12 2 1.14 2 1.16 3 1.17 11") \
  X(zeGetMem, "zeMem", \
    "AllocShared AllocDevice AllocHost Free GetAllocProperties GetAddressRange 3 1.3 FreeExt 1.6 1 1.9 1 1.15 1") \
  X(zeGetFence, "zeFence", "Create Destroy HostSynchronize QueryStatus Reset") \
  X(zeGetEventPool, "zeEventPool", "Create Destroy 3 1.6 1 1.9 GetContextHandle GetFlags") \
  X(zeGetEvent, "zeEvent", \
    "Create Destroy HostSignal HostSynchronize QueryStatus HostReset QueryKernelTimestamp 1.6 " \
    "QueryKernelTimestampsExt 1.9 GetEventPool GetSignalScope GetWaitScope 1.15 5 1.17 1") \
  X(zeGetModule, "zeModule", \
    "Create Destroy DynamicLink GetNativeBinary GetGlobalPointer GetKernelNames GetProperties GetFunctionPointer 1.3 " \
    "InspectLinkageExt") \
  X(zeGetModuleBuildLog, "zeModuleBuildLog", "Destroy GetString") \
  X(zeGetKernel, "zeKernel", \
    "Create Destroy SetCacheConfig SetGroupSize SuggestGroupSize SuggestMaxCooperativeGroupCount SetArgumentValue SetIndirectAccess " \
    "GetIndirectAccess GetSourceAttributes GetProperties GetName") \
  X(zeGetKernelExp, "zeKernel", "1.1 SetGlobalOffsetExp 1.2 1 1.11 1 1.14 1") \
  X(zeGetRTASBuilder, "", "1.13 5") \
  X(zeGetRTASBuilderExp, "", "1.7 4") \
  X(zeGetRTASParallelOperation, "", "1.13 4") \
  X(zeGetRTASParallelOperationExp, "", "1.7 4") \
  X(zeGetDriverExp, "", "1.7 1") \
  X(zeGetDeviceExp, "", "1.4 1") \
  X(zeGetCommandListExp, "", "1.9 6 1.10 2 1.17 1") \
  X(zeGetImage, "", "3 1.3 1 1.5 1") \
  X(zeGetImageExp, "", "1.2 2 1.9 1") \
  X(zeGetMemExp, "", "1.6 2 1.7 2") \
  X(zeGetEventExp, "", "1.2 1") \
  X(zeGetSampler, "", "2") \
  X(zeGetPhysicalMem, "", "2 1.15 1") \
  X(zeGetVirtualMem, "", "7") \
  X(zeGetFabricVertexExp, "", "1.4 4") \
  X(zeGetFabricEdgeExp, "", "1.4 3") \
  X(zeGetGraph, "", "1.17 7") \
  X(zeGetExecutableGraph, "", "1.17 2") \
  X(zetGetMetricProgrammableExp, "", "1.9 4") \
  X(zetGetMetricTracerExp, "", "1.10 6") \
  X(zetGetMetricDecoderExp, "", "1.10 3") \
  X(zetGetDevice, "", "1") \
  X(zetGetDeviceExp, "", "1.10 2 1.13 2") \
  X(zetGetContext, "", "1") \
  X(zetGetCommandList, "", "4") \
  X(zetGetCommandListExp, "", "1.13 1") \
  X(zetGetModule, "", "1") \
  X(zetGetKernel, "", "1") \
  X(zetGetMetric, "", "2") \
  X(zetGetMetricExp, "", "1.9 2 1.11 1") \
  X(zetGetMetricGroup, "", "3") \
  X(zetGetMetricGroupExp, "", "1.2 1 1.5 1 1.6 2 1.9 5") \
  X(zetGetMetricStreamer, "", "3") \
  X(zetGetMetricQueryPool, "", "2") \
  X(zetGetMetricQuery, "", "4") \
  X(zetGetTracerExp, "", "5") \
  X(zetGetDebug, "", "11 1.5 1") \
  X(zesGetGlobal, "", "1.5 1") \
  X(zesGetDevice, "", "25 1.4 4 1.5 7 1.7 1 1.15 1") \
  X(zesGetDeviceExp, "", "1.9 2 1.10 1") \
  X(zesGetDriver, "", "1 1.1 1 1.5 1 1.8 2") \
  X(zesGetDriverExp, "", "1.9 1") \
  X(zesGetOverclock, "", "1.5 9") \
  X(zesGetScheduler, "", "8") \
  X(zesGetPerformanceFactor, "", "3") \
  X(zesGetPower, "", "8 1.16 3") \
  X(zesGetFrequency, "", "17") \
  X(zesGetEngine, "", "1 1.7 2") \
  X(zesGetStandby, "", "3") \
  X(zesGetFirmware, "", "2 1.8 1 1.9 1") \
  X(zesGetFirmwareExp, "", "1.9 2") \
  X(zesGetMemory, "", "3") \
  X(zesGetFabricPort, "", "6 1.7 2") \
  X(zesGetTemperature, "", "4") \
  X(zesGetPsu, "", "2") \
  X(zesGetFan, "", "6") \
  X(zesGetLed, "", "4") \
  X(zesGetRas, "", "4") \
  X(zesGetRasExp, "", "2 1.16 4") \
  X(zesGetDiagnostics, "", "3") \
  X(zesGetVFManagementExp, "", "1.9 5 1.10 3 1.12 1") \
  X(zerGetGlobal, "", "1.14 4")

/* Calls visit for each slot that a table has at API 1.minor. The name is "" for a counted slot. */
static inline void zo_ddi_walk(const char *prefix, const char *slots, unsigned minor,
                               void (*visit)(void *data, int slot, const char *name), void *data) {
  char word[64], name[96];
  unsigned since;
  for (int slot = 0, length; sscanf(slots, "%63s%n", word, &length) == 1; slots += length) {
    if (sscanf(word, "1.%u", &since) == 1) {
      if (since > minor) return;
    } else if (atoi(word)) {
      for (int n = atoi(word); n > 0; n--) visit(data, slot++, "");
    } else {
      snprintf(name, sizeof name, "%s%s", prefix, word);
      visit(data, slot++, name);
    }
  }
}

#endif
