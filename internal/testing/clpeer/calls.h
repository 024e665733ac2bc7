/* The few OpenCL calls that we make. Every OpenCL object starts with a pointer
   to its vendor's table of functions, whose order cl_khr_icd fixes. Calling
   through it needs neither OpenCL's headers nor its loader. */
#include <stddef.h>
#include <stdint.h>

/* Opens a vendor's library for good. Returns NULL and its first platform, or a message. */
const char *ocl_platform(const char *path, void **platform);

#define OCL_CALL(name, slot, result, parameters, arguments) \
  static inline result ocl##name parameters { return ((result(*) parameters)(*(void ***)self)[slot])arguments; }

OCL_CALL(GetDeviceIDs, 2, int32_t, (void *self, uint64_t type, uint32_t n, void **ids, uint32_t *count), (self, type, n, ids, count))
OCL_CALL(GetDeviceInfo, 3, int32_t, (void *self, uint32_t what, size_t n, void *out, size_t *size), (self, what, n, out, size))
OCL_CALL(ReleaseContext, 7, int32_t, (void *self), (self))
OCL_CALL(CreateCommandQueue, 9, void *, (void *self, void *device, uint64_t flags, int32_t *status), (self, device, flags, status))
OCL_CALL(ReleaseCommandQueue, 11, int32_t, (void *self), (self))
OCL_CALL(CreateBuffer, 14, void *, (void *self, uint64_t flags, size_t n, void *host, int32_t *status), (self, flags, n, host, status))
OCL_CALL(ReleaseMemObject, 18, int32_t, (void *self), (self))
OCL_CALL(ReleaseProgram, 29, int32_t, (void *self), (self))
OCL_CALL(BuildProgram, 30, int32_t, (void *self, uint32_t n, void **devices, const char *options, void *notify, void *user),
         (self, n, devices, options, notify, user))
OCL_CALL(GetProgramBuildInfo, 33, int32_t, (void *self, void *device, uint32_t what, size_t n, void *out, size_t *size),
         (self, device, what, n, out, size))
OCL_CALL(CreateKernel, 34, void *, (void *self, const char *name, int32_t *status), (self, name, status))
OCL_CALL(ReleaseKernel, 37, int32_t, (void *self), (self))
OCL_CALL(SetKernelArg, 38, int32_t, (void *self, uint32_t index, size_t n, const void *value), (self, index, n, value))
OCL_CALL(Finish, 47, int32_t, (void *self), (self))
OCL_CALL(EnqueueReadBuffer, 48, int32_t,
         (void *self, void *buffer, uint32_t block, size_t at, size_t n, void *host, uint32_t waits, void *list, void *event),
         (self, buffer, block, at, n, host, waits, list, event))
OCL_CALL(EnqueueWriteBuffer, 49, int32_t,
         (void *self, void *buffer, uint32_t block, size_t at, size_t n, void *host, uint32_t waits, void *list, void *event),
         (self, buffer, block, at, n, host, waits, list, event))
OCL_CALL(EnqueueNDRangeKernel, 59, int32_t,
         (void *self, void *kernel, uint32_t dims, const size_t *at, const size_t *global, const size_t *local, uint32_t waits, void *list, void *event),
         (self, kernel, dims, at, global, local, waits, list, event))
OCL_CALL(CreateProgramWithIL, 138, void *, (void *self, const void *il, size_t n, int32_t *status), (self, il, n, status))

void *ocl_context(void *device, int32_t *status);
void *ocl_program(void *context, const char *source, int32_t *status);

/* By value, so that a launch makes no Go allocation. A local[0] of 0 lets the runtime choose. */
typedef struct {
  uint32_t dims;
  size_t global[3], local[3];
} ocl_range;

int32_t ocl_launch(void *queue, void *kernel, ocl_range r);
