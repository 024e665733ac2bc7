/* The OpenCL calls that we make, declared from the specification so that building needs no headers. */
#include <stddef.h>
#include <stdint.h>

/* A row has a call's name without "cl", its result, its parameters, and their names again.
 * Every handle is a void pointer. An address in shared memory is an integer, as it is in Go. */

/* The ICD loader exports these. */
#define ZOCL_CORE(row) \
  row(GetPlatformIDs, int32_t, (uint32_t n, void **ids, uint32_t *count), (n, ids, count)) \
  row(GetPlatformInfo, int32_t, (void *platform, uint32_t what, size_t n, void *out, size_t *size), (platform, what, n, out, size)) \
  row(GetExtensionFunctionAddressForPlatform, void *, (void *platform, const char *name), (platform, name)) \
  row(GetDeviceIDs, int32_t, (void *platform, uint64_t type, uint32_t n, void **ids, uint32_t *count), (platform, type, n, ids, count)) \
  row(GetDeviceInfo, int32_t, (void *device, uint32_t what, size_t n, void *out, size_t *size), (device, what, n, out, size)) \
  row(CreateContext, void *, (void *properties, uint32_t n, void **devices, void *notify, void *user, int32_t *status), \
      (properties, n, devices, notify, user, status)) \
  row(ReleaseContext, int32_t, (void *context), (context)) \
  row(CreateCommandQueue, void *, (void *context, void *device, uint64_t flags, int32_t *status), (context, device, flags, status)) \
  row(ReleaseCommandQueue, int32_t, (void *queue), (queue)) \
  row(Finish, int32_t, (void *queue), (queue)) \
  row(WaitForEvents, int32_t, (uint32_t n, void **events), (n, events)) \
  row(ReleaseEvent, int32_t, (void *event), (event)) \
  row(CreateBuffer, void *, (void *context, uint64_t flags, size_t n, void *host, int32_t *status), (context, flags, n, host, status)) \
  row(ReleaseMemObject, int32_t, (void *buffer), (buffer)) \
  row(EnqueueReadBuffer, int32_t, (void *queue, void *buffer, uint32_t block, size_t at, size_t n, void *host, uint32_t waits, void *list, void *event), \
      (queue, buffer, block, at, n, host, waits, list, event)) \
  row(EnqueueWriteBuffer, int32_t, (void *queue, void *buffer, uint32_t block, size_t at, size_t n, void *host, uint32_t waits, void *list, void *event), \
      (queue, buffer, block, at, n, host, waits, list, event)) \
  row(CreateImage, void *, (void *context, uint64_t flags, const void *format, const void *desc, void *host, int32_t *status), \
      (context, flags, format, desc, host, status)) \
  row(EnqueueReadImage, int32_t, \
      (void *queue, void *image, uint32_t block, size_t *at, size_t *size, size_t row, size_t slice, void *host, uint32_t waits, void *list, void *event), \
      (queue, image, block, at, size, row, slice, host, waits, list, event)) \
  row(CreateSampler, void *, (void *context, uint32_t normalized, uint32_t addressing, uint32_t filter, int32_t *status), \
      (context, normalized, addressing, filter, status)) \
  row(ReleaseSampler, int32_t, (void *sampler), (sampler)) \
  row(SVMAlloc, uintptr_t, (void *context, uint64_t flags, size_t n, uint32_t align), (context, flags, n, align)) \
  row(SVMFree, void, (void *context, uintptr_t address), (context, address)) \
  row(EnqueueSVMMemcpy, int32_t, (void *queue, uint32_t block, uintptr_t dst, uintptr_t src, size_t n, uint32_t waits, void *list, void *event), \
      (queue, block, dst, src, n, waits, list, event)) \
  row(CreateProgramWithSource, void *, (void *context, uint32_t n, char **texts, size_t *lengths, int32_t *status), (context, n, texts, lengths, status)) \
  row(CreateProgramWithIL, void *, (void *context, const void *il, size_t n, int32_t *status), (context, il, n, status)) \
  row(BuildProgram, int32_t, (void *program, uint32_t n, void **devices, const char *options, void *notify, void *user), \
      (program, n, devices, options, notify, user)) \
  row(GetProgramBuildInfo, int32_t, (void *program, void *device, uint32_t what, size_t n, void *out, size_t *size), (program, device, what, n, out, size)) \
  row(ReleaseProgram, int32_t, (void *program), (program)) \
  row(CreateKernel, void *, (void *program, const char *name, int32_t *status), (program, name, status)) \
  row(GetKernelWorkGroupInfo, int32_t, (void *kernel, void *device, uint32_t what, size_t n, void *out, size_t *size), (kernel, device, what, n, out, size)) \
  row(GetKernelSubGroupInfo, int32_t, (void *kernel, void *device, uint32_t what, size_t in_size, const void *in, size_t n, void *out, size_t *size), \
      (kernel, device, what, in_size, in, n, out, size)) \
  row(SetKernelArg, int32_t, (void *kernel, uint32_t index, size_t n, const void *value), (kernel, index, n, value)) \
  row(SetKernelArgSVMPointer, int32_t, (void *kernel, uint32_t index, uintptr_t address), (kernel, index, address)) \
  row(SetKernelExecInfo, int32_t, (void *kernel, uint32_t what, size_t n, const void *value), (kernel, what, n, value)) \
  row(ReleaseKernel, int32_t, (void *kernel), (kernel)) \
  row(EnqueueNDRangeKernel, int32_t, \
      (void *queue, void *kernel, uint32_t dims, const size_t *at, const size_t *global, const size_t *local, uint32_t waits, void *list, void **event), \
      (queue, kernel, dims, at, global, local, waits, list, event))

/* A platform gives these out by name, if it has their extensions. */
#define ZOCL_EXTENSIONS(row) \
  row(CreateProgramWithILKHR, void *, (void *context, const void *il, size_t n, int32_t *status), (context, il, n, status)) \
  row(HostMemAllocINTEL, uintptr_t, (void *context, void *properties, size_t n, uint32_t align, int32_t *status), (context, properties, n, align, status)) \
  row(DeviceMemAllocINTEL, uintptr_t, (void *context, void *device, void *properties, size_t n, uint32_t align, int32_t *status), \
      (context, device, properties, n, align, status)) \
  row(MemBlockingFreeINTEL, int32_t, (void *context, uintptr_t address), (context, address)) \
  row(SetKernelArgMemPointerINTEL, int32_t, (void *kernel, uint32_t index, uintptr_t address), (kernel, index, address)) \
  row(EnqueueMemcpyINTEL, int32_t, (void *queue, uint32_t block, uintptr_t dst, uintptr_t src, size_t n, uint32_t waits, void *list, void *event), \
      (queue, block, dst, src, n, waits, list, event))

/* The calls of one platform. */
#define ZOCL_FIELD(name, result, parameters, arguments) result(*name) parameters;
typedef struct {
  ZOCL_CORE(ZOCL_FIELD)
  ZOCL_EXTENSIONS(ZOCL_FIELD)
} zocl_table;

/* Go can't call a function pointer, so each row gets a function: zoclFinish(table, queue). */
#define ZOCL_UNWRAP(...) __VA_ARGS__
#define ZOCL_CALL(name, result, parameters, arguments) \
  static inline result zocl##name(const zocl_table *table, ZOCL_UNWRAP parameters) { return table->name arguments; }
ZOCL_CORE(ZOCL_CALL)
ZOCL_EXTENSIONS(ZOCL_CALL)

/* Opens the ICD loader for good, and fills in the core calls. Returns NULL, or a message that lasts until the thread's next dlopen. */
const char *zocl_open(const char *path, zocl_table *table);

/* Fills in the calls of a platform's extensions. Those that it lacks are NULL. */
void zocl_extend(zocl_table *table, void *platform);

/* It is passed by value, so that a launch makes no Go allocation. */
typedef struct {
  uint32_t dims;
  size_t offset[3], global[3], local[3];
} zocl_range;

typedef struct {
  int32_t status;
  void *event;
} zocl_launched;

/* Enqueues a kernel, with an event if one is asked for. If local[0] is zero, the runtime chooses the size of a group. */
zocl_launched zocl_launch(const zocl_table *table, void *queue, void *kernel, zocl_range range, int with_event);
