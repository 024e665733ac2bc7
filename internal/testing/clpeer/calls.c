#include "calls.h"

#include <dlfcn.h>

const char *ocl_platform(const char *path, void **platform) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return dlerror();
  void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
  int32_t (*platforms)(uint32_t, void **, uint32_t *) = find ? find("clIcdGetPlatformIDsKHR") : NULL;
  if (!platforms) return "not an installable OpenCL driver";
  return platforms(1, platform, NULL) ? "it offers no platform" : NULL;
}

void *ocl_context(void *device, int32_t *status) {
  void *(*create)(const void *, uint32_t, void **, void *, void *, int32_t *) = (*(void ***)device)[4];
  return create(NULL, 1, &device, NULL, NULL, status);
}

void *ocl_program(void *context, const char *source, int32_t *status) {
  void *(*create)(void *, uint32_t, const char **, const size_t *, int32_t *) = (*(void ***)context)[26];
  return create(context, 1, &source, NULL, status);
}

int32_t ocl_launch(void *queue, void *kernel, ocl_range r) {
  return oclEnqueueNDRangeKernel(queue, kernel, r.dims, NULL, r.global, r.local[0] ? r.local : NULL, 0, NULL, NULL);
}
