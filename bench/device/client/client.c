/* A plain Level Zero program for the benchmark to drive. It reads lines of "WORK
 * COUNT", does that work so many times, and answers each with its CPU time in
 * microseconds so far. Usage: client KERNELS.spv */
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MUST(call) \
  for (ze_result_t result = (call); result != ZE_RESULT_SUCCESS; exit(1)) fprintf(stderr, "%s: %#x\n", #call, result)

int main(int argc, char **argv) {
  static uint8_t code[1 << 16];
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) return 2;
  ze_module_desc_t source = {ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = fread(code, 1, sizeof code, file), .pInputModule = code};

  uint32_t one = 1;
  ze_driver_handle_t driver;
  ze_device_handle_t device;
  ze_context_handle_t context;
  ze_module_handle_t module;
  ze_kernel_handle_t empty, set;
  ze_command_list_handle_t list;
  ze_event_pool_handle_t pool;
  ze_event_handle_t event;
  int *out;
  /* Newer than the header of API 1.4. */
  ze_result_t (*finish)(ze_command_list_handle_t, uint64_t);
  enum { in_order = 1 << 1 };
  MUST(zeInit(0));
  MUST(zeDriverGet(&one, &driver));
  MUST(zeDeviceGet(driver, &one, &device));
  MUST(zeDriverGetExtensionFunctionAddress(driver, "zeCommandListHostSynchronize", (void **)&finish));
  MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  MUST(zeModuleCreate(context, device, &source, &module, NULL));
  MUST(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "empty"}, &empty));
  MUST(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "set"}, &set));
  ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .flags = in_order, .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
  MUST(zeCommandListCreateImmediate(context, device, &queue, &list));
  ze_event_pool_desc_t events = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE, .count = 1};
  MUST(zeEventPoolCreate(context, &events, 1, &device, &pool));
  MUST(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event));
  MUST(zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}, sizeof *out, 0, (void **)&out));
  MUST(zeKernelSetArgumentValue(set, 0, sizeof out, &out));

  const ze_group_count_t single = {1, 1, 1};
  char work[16];
  for (int count; scanf("%15s %d", work, &count) == 2; fflush(stdout)) {
    if (strcmp(work, "event") == 0) {
      for (int i = 0; i < count; i++) {
        MUST(zeCommandListAppendLaunchKernel(list, empty, &single, event, 0, NULL));
        MUST(zeEventHostSynchronize(event, UINT64_MAX));
        MUST(zeEventHostReset(event));
      }
    } else {
      for (int i = 1; i <= count; i++) {
        MUST(zeKernelSetArgumentValue(set, 1, sizeof i, &i));
        MUST(zeCommandListAppendLaunchKernel(list, set, &single, NULL, 0, NULL));
        MUST(finish(list, UINT64_MAX));
        if (*out != i) return 1;
      }
    }
    printf("%ld\n", (long)(clock() * (1e6 / CLOCKS_PER_SEC)));
  }
  return 0;
}
