#include <offload/OffloadAPI.h>
#include <string.h>

#include "fixtures.h"

#define TRY(call)                       \
  do {                                  \
    ol_result_t result = call;          \
    if (result) return result->Details; \
  } while (0)

static bool find_cpu(ol_device_handle_t device, void *out) {
  ol_device_type_t type;
  ol_result_t error = olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, sizeof type, &type);
  if (!error && type == OL_DEVICE_TYPE_CPU) *(ol_device_handle_t *)out = device;
  return true;
}

const char *offload(task what, int times) {
  ol_device_handle_t cpu;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  int *answers;
  size_t size;
  TRY(olInit());
  TRY(olIterateDevices(find_cpu, &cpu));
  void *image = read_image(what, &size);
  TRY(olCreateProgram(cpu, image, size, &program));
  free(image);
  TRY(olGetSymbol(program, kernels[what].kernel, OL_SYMBOL_KIND_KERNEL, &kernel));
  TRY(olCreateQueue(cpu, &queue));
  TRY(olMemAlloc(cpu, OL_ALLOC_TYPE_MANAGED, ANSWERS * sizeof *answers, (void **)&answers));
  memset(answers, 0, ANSWERS * sizeof *answers);

  ol_kernel_launch_size_args_t shape = {1, {what == ANSWER ? ANSWERS : 1, 1, 1}, {1, 1, 1}, 0};
  const void *argument = NULL;
  size_t argument_size = 0;
  if (what == ANSWER) {
    argument = &answers;
    argument_size = sizeof answers;
  } else if (kernels[what].argument) {
    argument = &kernels[what].argument;
    argument_size = sizeof(int);
  }
  for (int i = 0; i < times; i++) {
    TRY(olLaunchKernel(queue, cpu, kernel, argument, argument_size, &shape));
    TRY(olSyncQueue(queue));
  }
  const char *error = what == ANSWER ? check_answers(answers) : NULL;
  TRY(olMemFree(answers));
  TRY(olDestroyQueue(queue));
  TRY(olDestroyProgram(program));
  TRY(olShutDown());
  return error;
}
