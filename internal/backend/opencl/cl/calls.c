#include "calls.h"

#include <dlfcn.h>

const char *zocl_open(const char *path, zocl_table *table) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return dlerror();
#define LOOK_UP(name, ...) \
  table->name = dlsym(library, "cl" #name); \
  if (!table->name) return "it is older than OpenCL 2.1, and lacks cl" #name;
  ZOCL_CORE(LOOK_UP)
  return NULL;
}

void zocl_extend(zocl_table *table, void *platform) {
#define ASK_FOR(name, ...) table->name = table->GetExtensionFunctionAddressForPlatform(platform, "cl" #name);
  ZOCL_EXTENSIONS(ASK_FOR)
}

zocl_launched zocl_launch(const zocl_table *table, void *queue, void *kernel, zocl_range range, int with_event) {
  zocl_launched out = {0};
  const size_t *local = range.local[0] ? range.local : NULL;
  void **event = with_event ? &out.event : NULL;
  out.status = table->EnqueueNDRangeKernel(queue, kernel, range.dims, range.offset, range.global, local, 0, NULL, event);
  return out;
}
