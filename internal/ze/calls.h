/* The Level Zero calls that we make, each listed once. The types come from the
 * system's header; the code comes from a loader or a driver at run time. */
#ifndef ZEOFFLOAD_CALLS_H
#define ZEOFFLOAD_CALLS_H

#include <level_zero/ze_api.h>

/* Device addresses are integers, so that Go never holds one as a pointer. */
typedef uintptr_t zo_address;

#define ZO_EVENTS ze_event_handle_t signal, uint32_t wait_count, ze_event_handle_t *waits

/* X(name, parameters, arguments) */
#define ZO_CALLS(X)                                                                                                   \
  X(Init, (ZO_T, ze_init_flags_t a), (a))                                                                             \
  X(DriverGet, (ZO_T, uint32_t *a, ze_driver_handle_t *b), (a, b))                                                    \
  X(DeviceGet, (ZO_T, ze_driver_handle_t a, uint32_t *b, ze_device_handle_t *c), (a, b, c))                           \
  X(DriverGetApiVersion, (ZO_T, ze_driver_handle_t a, ze_api_version_t *b), (a, b))                                   \
  X(DriverGetProperties, (ZO_T, ze_driver_handle_t a, ze_driver_properties_t *b), (a, b))                             \
  X(DriverGetExtensionProperties, (ZO_T, ze_driver_handle_t a, uint32_t *b, ze_driver_extension_properties_t *c),     \
    (a, b, c))                                                                                                        \
  X(DriverGetExtensionFunctionAddress, (ZO_T, ze_driver_handle_t a, const char *b, void **c), (a, b, c))              \
  X(DeviceGetGlobalTimestamps, (ZO_T, ze_device_handle_t a, uint64_t *b, uint64_t *c), (a, b, c))                     \
  X(DeviceGetSubDevices, (ZO_T, ze_device_handle_t a, uint32_t *b, ze_device_handle_t *c), (a, b, c))                 \
  X(DeviceGetModuleProperties, (ZO_T, ze_device_handle_t a, ze_device_module_properties_t *b), (a, b))                \
  X(DeviceGetMemoryProperties, (ZO_T, ze_device_handle_t a, uint32_t *b, ze_device_memory_properties_t *c), (a, b, c)) \
  X(DeviceGetProperties, (ZO_T, ze_device_handle_t a, ze_device_properties_t *b), (a, b))                             \
  X(DeviceGetComputeProperties, (ZO_T, ze_device_handle_t a, ze_device_compute_properties_t *b), (a, b))              \
  X(DeviceGetCommandQueueGroupProperties,                                                                             \
    (ZO_T, ze_device_handle_t a, uint32_t *b, ze_command_queue_group_properties_t *c), (a, b, c))                     \
  X(DeviceCanAccessPeer, (ZO_T, ze_device_handle_t a, ze_device_handle_t b, ze_bool_t *c), (a, b, c))                 \
  X(ContextCreate, (ZO_T, ze_driver_handle_t a, const ze_context_desc_t *b, ze_context_handle_t *c), (a, b, c))       \
  X(ContextDestroy, (ZO_T, ze_context_handle_t a), (a))                                                               \
  X(MemAllocDevice,                                                                                                   \
    (ZO_T, ze_context_handle_t a, const ze_device_mem_alloc_desc_t *b, size_t c, size_t d, ze_device_handle_t e,      \
     zo_address *f), (a, b, c, d, e, (void **)f))                                                                     \
  X(MemAllocHost, (ZO_T, ze_context_handle_t a, const ze_host_mem_alloc_desc_t *b, size_t c, size_t d, zo_address *e), \
    (a, b, c, d, (void **)e))                                                                                         \
  X(MemAllocShared,                                                                                                   \
    (ZO_T, ze_context_handle_t a, const ze_device_mem_alloc_desc_t *b, const ze_host_mem_alloc_desc_t *c, size_t d,   \
     size_t e, ze_device_handle_t f, zo_address *g), (a, b, c, d, e, f, (void **)g))                                  \
  X(MemFree, (ZO_T, ze_context_handle_t a, zo_address b), (a, (void *)b))                                             \
  X(ModuleCreate,                                                                                                     \
    (ZO_T, ze_context_handle_t a, ze_device_handle_t b, const ze_module_desc_t *c, ze_module_handle_t *d,             \
     ze_module_build_log_handle_t *e), (a, b, c, d, e))                                                               \
  X(ModuleDestroy, (ZO_T, ze_module_handle_t a), (a))                                                                 \
  X(ModuleGetProperties, (ZO_T, ze_module_handle_t a, ze_module_properties_t *b), (a, b))                             \
  X(ModuleDynamicLink, (ZO_T, uint32_t a, ze_module_handle_t *b, ze_module_build_log_handle_t *c), (a, b, c))         \
  X(ModuleBuildLogGetString, (ZO_T, ze_module_build_log_handle_t a, size_t *b, char *c), (a, b, c))                   \
  X(ModuleBuildLogDestroy, (ZO_T, ze_module_build_log_handle_t a), (a))                                               \
  X(ModuleGetNativeBinary, (ZO_T, ze_module_handle_t a, size_t *b, uint8_t *c), (a, b, c))                            \
  X(ModuleGetGlobalPointer, (ZO_T, ze_module_handle_t a, const char *b, size_t *c, zo_address *d),                    \
    (a, b, c, (void **)d))                                                                                            \
  X(ModuleGetKernelNames, (ZO_T, ze_module_handle_t a, uint32_t *b, const char **c), (a, b, c))                       \
  X(KernelCreate, (ZO_T, ze_module_handle_t a, const ze_kernel_desc_t *b, ze_kernel_handle_t *c), (a, b, c))          \
  X(KernelDestroy, (ZO_T, ze_kernel_handle_t a), (a))                                                                 \
  X(KernelGetProperties, (ZO_T, ze_kernel_handle_t a, ze_kernel_properties_t *b), (a, b))                             \
  X(KernelSuggestGroupSize, (ZO_T, ze_kernel_handle_t a, const uint32_t *b, uint32_t *c),                             \
    (a, b[0], b[1], b[2], &c[0], &c[1], &c[2]))                                                                       \
  X(KernelSetGroupSize, (ZO_T, ze_kernel_handle_t a, uint32_t b, uint32_t c, uint32_t d), (a, b, c, d))               \
  X(KernelSetArgumentValue, (ZO_T, ze_kernel_handle_t a, uint32_t b, size_t c, const void *d), (a, b, c, d))          \
  X(KernelSetIndirectAccess, (ZO_T, ze_kernel_handle_t a, ze_kernel_indirect_access_flags_t b), (a, b))               \
  X(CommandListCreateImmediate,                                                                                       \
    (ZO_T, ze_context_handle_t a, ze_device_handle_t b, const ze_command_queue_desc_t *c, ze_command_list_handle_t *d), \
    (a, b, c, d))                                                                                                     \
  X(CommandListReset, (ZO_T, ze_command_list_handle_t a), (a))                                                        \
  X(CommandListDestroy, (ZO_T, ze_command_list_handle_t a), (a))                                                      \
  X(CommandListAppendBarrier, (ZO_T, ze_command_list_handle_t a, ZO_EVENTS), (a, signal, wait_count, waits))          \
  X(CommandListAppendMemoryCopy, (ZO_T, ze_command_list_handle_t a, zo_address b, zo_address c, size_t d, ZO_EVENTS), \
    (a, (void *)b, (void *)c, d, signal, wait_count, waits))                                                          \
  X(CommandListAppendMemoryCopyFromContext,                                                                           \
    (ZO_T, ze_command_list_handle_t a, zo_address b, ze_context_handle_t c, zo_address d, size_t e),                  \
    (a, (void *)b, c, (void *)d, e, NULL, 0, NULL))                                                                   \
  X(CommandListAppendMemoryFill, (ZO_T, ze_command_list_handle_t a, zo_address b, const void *c, size_t d, size_t e), \
    (a, (void *)b, c, d, e, NULL, 0, NULL))                                                                           \
  X(CommandListAppendMemoryPrefetch, (ZO_T, ze_command_list_handle_t a, zo_address b, size_t c), (a, (void *)b, c))   \
  X(CommandListAppendWriteGlobalTimestamp, (ZO_T, ze_command_list_handle_t a, zo_address b),                          \
    (a, (uint64_t *)b, NULL, 0, NULL))                                                                                \
  X(CommandListAppendLaunchKernel,                                                                                    \
    (ZO_T, ze_command_list_handle_t a, ze_kernel_handle_t b, const ze_group_count_t *c, ZO_EVENTS),                   \
    (a, b, c, signal, wait_count, waits))                                                                             \
  X(EventPoolCreate,                                                                                                  \
    (ZO_T, ze_context_handle_t a, const ze_event_pool_desc_t *b, uint32_t c, ze_device_handle_t *d,                   \
     ze_event_pool_handle_t *e), (a, b, c, d, e))                                                                     \
  X(EventPoolDestroy, (ZO_T, ze_event_pool_handle_t a), (a))                                                          \
  X(EventCreate, (ZO_T, ze_event_pool_handle_t a, const ze_event_desc_t *b, ze_event_handle_t *c), (a, b, c))         \
  X(EventDestroy, (ZO_T, ze_event_handle_t a), (a))                                                                   \
  X(EventHostSynchronize, (ZO_T, ze_event_handle_t a, uint64_t b), (a, b))                                            \
  X(EventHostSignal, (ZO_T, ze_event_handle_t a), (a))                                                                \
  X(EventHostReset, (ZO_T, ze_event_handle_t a), (a))

#define ZO_FIELD(name, parameters, arguments) __typeof__(ze##name) *name;

typedef struct {
  ZO_CALLS(ZO_FIELD)
  /* Newer than API 1.4, whose header we must build with. */
  ze_result_t (*DriverGetLastErrorDescription)(ze_driver_handle_t, const char **);
  ze_result_t (*CommandListHostSynchronize)(ze_command_list_handle_t, uint64_t);
  ze_result_t (*DeviceGetRootDevice)(ze_device_handle_t, ze_device_handle_t *);
  /* The loader's own, for calls that bypass it. */
  ze_result_t (*lLoaderTranslateHandle)(int kind, void *handle, void **drivers);
} zo_table;

/* The names of zo_table's fields, in order, then NULL. */
const char *const *zo_names(void);

/* cgo can't call through a pointer, so each call gets a function, zoName. */
#define ZO_T const zo_table *t
#define ZO_WRAPPER(name, parameters, arguments) \
  static inline ze_result_t zo##name parameters { return t->name ? t->name arguments : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE; }
ZO_CALLS(ZO_WRAPPER)

/* An extension of Intel's, for a list's descriptor: its copies may go to a copy engine. */
#define ZO_COPY_OFFLOAD_NAME "ZEX_intel_experimental_queue_copy_operations_offload_hint"
enum { ZO_STRUCTURE_TYPE_COPY_OFFLOAD = 0x0003001B };
typedef struct {
  uint32_t stype;
  const void *pNext;
  ze_bool_t enabled;
} zo_copy_offload_desc;

/* The sequences below are one crossing from Go each. */

typedef enum {
  ZO_BARRIER, ZO_GROUP_SIZE, ZO_INDIRECT, ZO_ARGUMENT, ZO_LAUNCH, ZO_COPY, ZO_FILL, ZO_TIMESTAMP, ZO_SYNCHRONIZE, ZO_RESET,
  ZO_FINISH
} zo_step;

typedef struct {
  ze_result_t result;
  zo_step step;      /* that failed */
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
  uint32_t group_size[3]; /* zeros leave it as it is */
  ze_kernel_indirect_access_flags_t indirect; /* zero leaves them as they are */
  uint32_t argument_count;
  uintptr_t arguments, values; /* the addresses of the zo_arguments, and of the bytes that they refer to */
  uintptr_t signal; /* an event that is reset first, or zero */
} zo_launch;

/* What a list's or an event's calls need. They are integers, as Go would check
 * each pointer on every call. */
typedef struct {
  uintptr_t table, driver, handle;
} zo_object;

/* With after set, a command waits for the list's earlier ones. */
zo_outcome zo_append_launch(zo_object list, int after, uintptr_t kernel, uintptr_t launch);
zo_outcome zo_append_copy(zo_object list, int after, zo_address dst, zo_address src, size_t size);
zo_outcome zo_append_fill(zo_object list, int after, zo_address dst, size_t size, const char *pattern, size_t pattern_size);

/* Resets an event, and appends a barrier that signals it. Unless stamp is zero,
 * the device first writes its time there. */
zo_outcome zo_append_signal(zo_object list, int after, uintptr_t event, zo_address stamp);
zo_outcome zo_append_wait(zo_object list, uintptr_t event);

zo_outcome zo_wait(zo_object event, uint64_t timeout);
zo_outcome zo_finish(zo_object list);

static inline void *zo_unwrap(ZO_T, int kind, void *handle) {
  void *own;
  return t->lLoaderTranslateHandle && t->lLoaderTranslateHandle(kind, handle, &own) == ZE_RESULT_SUCCESS ? own : handle;
}

static inline ze_result_t zo_call_extension(void *function, void *handle) {
  return function ? ((ze_result_t(*)(void *))function)(handle) : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

#endif
