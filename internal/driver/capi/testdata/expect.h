/* What the test programs have in common. */
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>

#define WANT(got, want) \
  for (long g = (got), w = (want); g != w; exit(1)) printf("line %d: %s is %#lx; want %#lx\n", __LINE__, #got, g, w)
#define MUST(call) WANT(call, ZE_RESULT_SUCCESS)

static ze_device_handle_t device;
static ze_context_handle_t context;
static const ze_command_queue_desc_t asynchronous = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};

static ze_module_handle_t load(const char *path) {
  static uint8_t code[1 << 16];
  FILE *file = fopen(path, "rb");
  WANT(file != NULL, 1);
  ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = fread(code, 1, sizeof code, file), .pInputModule = code};
  fclose(file);
  ze_module_handle_t module;
  MUST(zeModuleCreate(context, device, &desc, &module, NULL));
  return module;
}

static ze_result_t find(ze_module_handle_t module, const char *name, ze_kernel_handle_t *kernel) {
  return zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name}, kernel);
}
