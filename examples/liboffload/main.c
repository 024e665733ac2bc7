/* Loads an image through LLVM's Offload API, launches a kernel and checks the
 * values. Run it with: make run-liboffload */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <offload/OffloadAPI.h>

#define CHECK(call)                                       \
  do {                                                    \
    ol_result_t error = call;                             \
    if (error) {                                          \
      fprintf(stderr, "%s: %s\n", #call, error->Details); \
      exit(1);                                            \
    }                                                     \
  } while (0)

static ol_device_handle_t device, host;

/* Called for each device. It keeps the host, and the first other device. */
static bool choose(ol_device_handle_t candidate, void *unused) {
  ol_device_type_t type;
  CHECK(olGetDeviceInfo(candidate, OL_DEVICE_INFO_TYPE, sizeof type, &type));
  if (type == OL_DEVICE_TYPE_HOST) host = candidate;
  else if (!device) device = candidate;
  return true;
}

int main(int argc, char **argv) {
  static char image[1 << 20];
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) {
    fprintf(stderr, "usage: %s histogram.spv\n", argv[0]);
    return 2;
  }
  size_t size = fread(image, 1, sizeof image, file);
  fclose(file);

  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  CHECK(olInit());
  CHECK(olIterateDevices(choose, NULL));
  CHECK(olCreateProgram(device, image, size, &program)); /* the constructors run here */
  CHECK(olGetSymbol(program, "classify", OL_SYMBOL_KIND_KERNEL, &kernel));
  CHECK(olCreateQueue(device, &queue));

  int values[] = {3, 99, 42, 17, 64, 25, 80, 8};
  int want[] = {0, 3, 1, 0, 2, 1, 3, 0};
  struct {
    void *values;
  } arguments;
  ol_kernel_launch_size_args_t shape = {.Dimensions = 1, .NumGroups = {2, 1, 1}, .GroupSize = {4, 1, 1}};
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof values, &arguments.values));
  CHECK(olMemcpy(queue, arguments.values, device, values, host, sizeof values));
  CHECK(olLaunchKernel(queue, device, kernel, &arguments, sizeof arguments, &shape));
  CHECK(olMemcpy(queue, values, host, arguments.values, device, sizeof values));
  CHECK(olSyncQueue(queue));
  bool right = memcmp(values, want, sizeof want) == 0;
  printf("kernel: the buckets are %s\n", right ? "right" : "wrong");

  CHECK(olMemFree(arguments.values));
  CHECK(olDestroyQueue(queue));
  CHECK(olDestroyProgram(program)); /* the destructors run here */
  CHECK(olShutDown());
  return !right;
}
