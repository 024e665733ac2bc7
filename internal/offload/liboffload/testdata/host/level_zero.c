#include <level_zero/ze_api.h>
#include <string.h>

#include "fixtures.h"

#define TRY(call)                                \
  do {                                           \
    if (call != ZE_RESULT_SUCCESS) return #call; \
  } while (0)

const char *offload(task what, int times) {
  uint32_t one = 1;
  ze_driver_handle_t driver;
  ze_device_handle_t device;
  ze_context_handle_t context;
  ze_module_handle_t module;
  ze_kernel_handle_t kernel;
  ze_command_list_handle_t list;
  int *answers;
  TRY(zeInit(0));
  TRY(zeDriverGet(&one, &driver));
  TRY(zeDeviceGet(driver, &one, &device));
  TRY(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  ze_module_desc_t source = {ZE_STRUCTURE_TYPE_MODULE_DESC, .format = ZE_MODULE_FORMAT_IL_SPIRV};
  source.pInputModule = read_image(what, &source.inputSize);
  TRY(zeModuleCreate(context, device, &source, &module, NULL));
  free((void *)source.pInputModule);
  TRY(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = kernels[what].kernel}, &kernel));
  TRY(zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}, ANSWERS * sizeof *answers, 0, (void **)&answers));
  memset(answers, 0, ANSWERS * sizeof *answers);
  if (what == ANSWER) TRY(zeKernelSetArgumentValue(kernel, 0, sizeof answers, &answers));
  if (kernels[what].argument) TRY(zeKernelSetArgumentValue(kernel, 0, sizeof(int), &kernels[what].argument));

  ze_command_queue_desc_t synchronous = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
  ze_group_count_t groups = {what == ANSWER ? ANSWERS : 1, 1, 1};
  TRY(zeCommandListCreateImmediate(context, device, &synchronous, &list));
  for (int i = 0; i < times; i++) TRY(zeCommandListAppendLaunchKernel(list, kernel, &groups, NULL, 0, NULL));
  const char *error = what == ANSWER ? check_answers(answers) : NULL;
  TRY(zeCommandListDestroy(list));
  TRY(zeMemFree(context, answers));
  TRY(zeKernelDestroy(kernel));
  TRY(zeModuleDestroy(module));
  TRY(zeContextDestroy(context));
  return error;
}
