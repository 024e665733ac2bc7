/* A Level Zero program. It prints the name of the first driver's device, builds an image there, and runs a kernel
 * that fills four integers. Usage: levelzero KERNEL IMAGE */
#include "../../internal/driver/capi/testdata/expect.h"

static void open_first_device(void) {
  ze_driver_handle_t driver;
  ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
  MUST(zeInit(0));
  MUST(zeDriverGet(&(uint32_t){1}, &driver));
  MUST(zeDeviceGet(driver, &(uint32_t){1}, &device));
  MUST(zeDeviceGetProperties(device, &properties));
  MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  puts(properties.name);
}

int main(int argc, char **argv) {
  open_first_device();
  ze_kernel_handle_t kernel;
  MUST(find(load(argv[2]), argv[1], &kernel));

  int *values;
  MUST(zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}, 4 * sizeof(int), 0, (void **)&values));
  for (int i = 0; i < 4; i++) values[i] = -1;
  MUST(zeKernelSetGroupSize(kernel, 4, 1, 1));
  MUST(zeKernelSetArgumentValue(kernel, 0, sizeof values, &values));

  ze_command_queue_desc_t synchronous = asynchronous;
  synchronous.mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
  ze_command_list_handle_t list;
  MUST(zeCommandListCreateImmediate(context, device, &synchronous, &list));
  MUST(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){1, 1, 1}, NULL, 0, NULL));
  printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
}
