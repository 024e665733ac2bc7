/* Stands in for an image with LLVM's device runtime linked in: it defines the
 * calls that its kernels make, and records how they were launched. */
#include "check.h"

#pragma omp begin declare target
int items, has_buffer;
struct {
  unsigned debug, devices, number;
} __omp_rtl_device_environment;

#ifdef __SPIRV__
int __kmpc_target_init(void *kernel, long *launch) {
  __atomic_add_fetch(&items, 1, __ATOMIC_RELAXED);
  has_buffer = launch[0] || launch[1];
  return 0; /* so that no thread runs the region */
}
void __kmpc_target_deinit(void) {}
#endif
#pragma omp end declare target

/* With an argument it only launches, for a driver that executes nothing. */
int main(int argc, char **argv) {
#pragma omp target
  items = -1;
  if (argc > 1) return finish();
  EXPECT(on_device(&items), 256);
  EXPECT(on_device(&has_buffer), 0);
  EXPECT(on_device((int *)&__omp_rtl_device_environment.devices), omp_get_num_devices());
  return finish();
}
