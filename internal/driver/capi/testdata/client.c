/* An ordinary Level Zero program. Usage: client PORTABLE.spv PING.spv PONG.spv */
#include "expect.h"

/* A recorded list, held back by an event of the host's, runs twice; an immediate one reads the result. */
static void lists(const char *path) {
  ze_module_handle_t module = load(path);
  ze_kernel_handle_t axpy;
  MUST(find(module, "axpy", &axpy));
  float *y, *x, a = 0.5f, one = 1, result[8] = {0};
  const ze_device_mem_alloc_desc_t on_device = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  const ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  MUST(zeMemAllocDevice(context, &on_device, sizeof result, 0, device, (void **)&y));
  MUST(zeMemAllocShared(context, &on_device, &on_host, sizeof result, 0, device, (void **)&x));
  for (int i = 0; i < 8; i++) x[i] = 10 * i;
  MUST(zeKernelSetGroupSize(axpy, 4, 1, 1));
  MUST(zeKernelSetArgumentValue(axpy, 0, sizeof y, &y));
  MUST(zeKernelSetArgumentValue(axpy, 1, sizeof x, &x));
  MUST(zeKernelSetArgumentValue(axpy, 2, sizeof a, &a));

  ze_event_pool_handle_t pool;
  ze_event_handle_t event[3];
  MUST(zeEventPoolCreate(context, &(ze_event_pool_desc_t){ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 3}, 1, &device, &pool));
  for (int i = 0; i < 3; i++) MUST(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, .index = i}, &event[i]));
  ze_event_handle_t go = event[0], filled = event[1], copied = event[2];

  ze_command_list_handle_t now, recorded;
  ze_command_queue_handle_t queue;
  ze_fence_handle_t fence;
  MUST(zeCommandListCreateImmediate(context, device, &asynchronous, &now));
  MUST(zeCommandListReset(now)); /* for 1.33's check of lifetimes, which takes a new one to be closed */
  MUST(zeCommandListCreate(context, device, &(ze_command_list_desc_t){ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC}, &recorded));
  MUST(zeCommandQueueCreate(context, device, &asynchronous, &queue));
  MUST(zeFenceCreate(queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));

  MUST(zeCommandListAppendMemoryFill(now, y, &one, sizeof one, sizeof result, filled, 0, NULL));
  MUST(zeCommandListAppendWaitOnEvents(recorded, 2, (ze_event_handle_t[]){go, filled}));
  for (int i = 0; i < 2; i++) {
    MUST(zeCommandListAppendLaunchKernel(recorded, axpy, &(ze_group_count_t){2, 1, 1}, NULL, 0, NULL));
    MUST(zeCommandListAppendBarrier(recorded, NULL, 0, NULL));
  }
  MUST(zeCommandListClose(recorded));
  MUST(zeCommandQueueExecuteCommandLists(queue, 1, &recorded, fence));
  WANT(zeFenceHostSynchronize(fence, 1000000), ZE_RESULT_NOT_READY);
  MUST(zeEventHostSignal(go));
  MUST(zeFenceHostSynchronize(fence, UINT64_MAX));
  MUST(zeCommandQueueExecuteCommandLists(queue, 1, &recorded, NULL));
  MUST(zeCommandQueueSynchronize(queue, UINT64_MAX));
  MUST(zeCommandListAppendMemoryCopy(now, result, y, sizeof result, copied, 0, NULL));
  MUST(zeEventHostSynchronize(copied, UINT64_MAX));
  for (int i = 0; i < 8; i++) WANT(result[i], 1 + 20 * i);

  MUST(zeFenceDestroy(fence));
  MUST(zeCommandListDestroy(recorded));
  MUST(zeCommandListDestroy(now));
  MUST(zeCommandQueueDestroy(queue));
  for (int i = 0; i < 3; i++) MUST(zeEventDestroy(event[i]));
  MUST(zeEventPoolDestroy(pool));
  MUST(zeMemFree(context, x));
  MUST(zeMemFree(context, y));
  MUST(zeKernelDestroy(axpy));
  MUST(zeModuleDestroy(module));
}

/* Each of two modules has a kernel that adds the other's variable to its own. */
static void cycle(const char *ping_path, const char *pong_path) {
  ze_module_handle_t module[2] = {load(ping_path), load(pong_path)};
  ze_kernel_handle_t kernel[2];
  ze_module_properties_t properties = {ZE_STRUCTURE_TYPE_MODULE_PROPERTIES};
  MUST(zeModuleGetProperties(module[0], &properties));
  WANT(properties.flags, ZE_MODULE_PROPERTY_FLAG_IMPORTS);
  WANT(find(module[0], "add", &kernel[0]), ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED);
  WANT(zeModuleDynamicLink(1, module, NULL), ZE_RESULT_ERROR_MODULE_LINK_FAILURE);
  MUST(zeModuleDynamicLink(2, module, NULL));

  ze_command_list_handle_t list;
  MUST(zeCommandListCreateImmediate(context, device, &(ze_command_queue_desc_t){ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS}, &list));
  MUST(zeCommandListReset(list));
  for (int i = 0; i < 2; i++) {
    MUST(find(module[i], "add", &kernel[i]));
    MUST(zeCommandListAppendLaunchKernel(list, kernel[i], &(ze_group_count_t){1, 1, 1}, NULL, 0, NULL));
  }
  /* Its variable has to outlast it. */
  MUST(zeKernelDestroy(kernel[1]));
  MUST(zeModuleDestroy(module[1]));
  MUST(zeCommandListAppendLaunchKernel(list, kernel[0], &(ze_group_count_t){1, 1, 1}, NULL, 0, NULL));
  void *ping;
  int value;
  MUST(zeModuleGetGlobalPointer(module[0], "ping", NULL, &ping));
  MUST(zeCommandListAppendMemoryCopy(list, &value, ping, sizeof value, NULL, 0, NULL));
  WANT(value, 32); /* 1 and 10, then 11 and 10, then 11 and 21 */
  MUST(zeCommandListDestroy(list));
  MUST(zeKernelDestroy(kernel[0]));
  MUST(zeModuleDestroy(module[0]));
}

int main(int argc, char **argv) {
  uint32_t one = 1;
  ze_driver_handle_t driver;
  WANT(argc, 4);
  MUST(zeInit(0));
  MUST(zeDriverGet(&one, &driver));
  MUST(zeDeviceGet(driver, &one, &device));
  MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  lists(argv[1]);
  cycle(argv[2], argv[3]);
  ze_image_desc_t desc = {ZE_STRUCTURE_TYPE_IMAGE_DESC, .width = 1};
  ze_image_handle_t image, view;
  MUST(zeImageCreate(context, device, &desc, &image));
  WANT(zeImageViewCreateExp(context, device, &desc, image, &view), ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
  MUST(zeImageDestroy(image));
  MUST(zeContextDestroy(context));
  puts("done");
  return 0;
}
