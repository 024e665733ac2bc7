/* Checks every function against what OffloadAPI.h promises. */
#include <semaphore.h>
#include <unistd.h>

#include "common.h"

static const ol_kernel_launch_size_args_t one = {1, {1, 1, 1}, {1, 1, 1}, 0};

static void devices(void) {
  int visits = 0;
  OK(olIterateDevices(note_device, &visits));
  EXPECT(visits == 1);
  OK(olIterateDevices(note_device, NULL));
  FAILS(INVALID_NULL_POINTER, olIterateDevices(NULL, NULL));

  char value[256];
  size_t size;
  for (ol_device_info_t i = 0; i < OL_DEVICE_INFO_LAST; i++) {
    OK(olGetDeviceInfoSize(cpu, i, &size));
    OK(olGetDeviceInfo(cpu, i, size, value));
    FAILS(INVALID_SIZE, olGetDeviceInfo(cpu, i, size - 1, value));
    bool is_text = i >= OL_DEVICE_INFO_NAME && i <= OL_DEVICE_INFO_DRIVER_VERSION;
    bool is_dimensions = i == OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE_PER_DIMENSION || i == OL_DEVICE_INFO_MAX_WORK_SIZE_PER_DIMENSION;
    bool is_byte_count = i >= OL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE && i <= OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE;
    if (is_text) EXPECT(size == strlen(value) + 1);
    else if (is_dimensions) EXPECT(size == sizeof(ol_dimensions_t));
    else if (is_byte_count || i == OL_DEVICE_INFO_PLATFORM) EXPECT(size == 8);
    else EXPECT(size == 4);
  }
  FAILS(INVALID_ENUMERATION, olGetDeviceInfoSize(cpu, OL_DEVICE_INFO_LAST, &size));
  FAILS(INVALID_NULL_POINTER, olGetDeviceInfo(cpu, OL_DEVICE_INFO_TYPE, 4, NULL));
  FAILS(INVALID_NULL_POINTER, olGetDeviceInfoSize(cpu, OL_DEVICE_INFO_TYPE, NULL));
  FAILS(INVALID_NULL_HANDLE, olGetDeviceInfoSize(NULL, OL_DEVICE_INFO_TYPE, &size));
  FAILS(INVALID_DEVICE, olGetDeviceInfoSize((ol_device_handle_t)value, OL_DEVICE_INFO_TYPE, &size));
  FAILS(UNKNOWN, olGetDeviceInfoSize(cpu, OL_DEVICE_INFO_TYPE, (size_t *)0x10000));

  ol_platform_handle_t platform;
  ol_platform_backend_t backend;
  ol_code_location_t here = {__func__, __FILE__, __LINE__, 1};
  OK(olGetDeviceInfoWithCodeLoc(cpu, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform, &here));
  OK(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
  EXPECT(backend == OL_PLATFORM_BACKEND_LEVEL_ZERO);
  OK(olGetDeviceInfo(host, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
  OK(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
  EXPECT(backend == OL_PLATFORM_BACKEND_HOST);
  FAILS(INVALID_PLATFORM, olGetPlatformInfoSize((ol_platform_handle_t)cpu, OL_PLATFORM_INFO_NAME, &size));
}

static void memory(void) {
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    char *block, *other, *base, text[13] = "";
    ol_alloc_type_t told;
    ol_device_handle_t owner;
    size_t size;
    OK(olMemAlloc(cpu, type, 12, (void **)&block));
    OK(olMemAlloc(cpu, OL_ALLOC_TYPE_DEVICE, 12, (void **)&other));
    OK(olGetMemInfo(block + 11, OL_MEM_INFO_BASE, sizeof base, &base));
    OK(olGetMemInfo(block, OL_MEM_INFO_SIZE, sizeof size, &size));
    OK(olGetMemInfo(block, OL_MEM_INFO_TYPE, sizeof told, &told));
    OK(olGetMemInfo(block, OL_MEM_INFO_DEVICE, sizeof owner, &owner));
    EXPECT(base == block && size == 12 && told == type && owner == cpu);

    OK(olMemFill(NULL, block, 3, "abc", 12));
    OK(olMemcpy(NULL, block + 4, cpu, "XY", host, 2));
    OK(olMemcpy(NULL, other, cpu, block, cpu, 12));
    OK(olMemcpy(NULL, text, host, other, cpu, 12));
    EXPECT(strcmp(text, "abcaXYabcabc") == 0);
    FAILS(INVALID_SIZE, olMemFill(NULL, block, 5, "abcde", 12));
    FAILS(INVALID_SIZE, olMemFill(NULL, block, 0, "", 12));
    FAILS(INVALID_SIZE, olMemcpy(NULL, block + 1, cpu, text, host, 12));
    FAILS(INVALID_NULL_POINTER, olMemcpy(NULL, NULL, cpu, text, host, 12));
    FAILS(INVALID_ARGUMENT, olMemFree(block + 1));
    OK(olMemFree(block));
    OK(olMemFree(other));
    FAILS(INVALID_ARGUMENT, olMemFree(block));
    FAILS(NOT_FOUND, olGetMemInfoSize(block, OL_MEM_INFO_SIZE, &size));
  }
  void *out;
  FAILS(INVALID_SIZE, olMemAlloc(cpu, OL_ALLOC_TYPE_DEVICE, 0, &out));
  FAILS(OUT_OF_RESOURCES, olMemAlloc(cpu, OL_ALLOC_TYPE_DEVICE, SIZE_MAX, &out));
  FAILS(INVALID_ENUMERATION, olMemAlloc(cpu, OL_ALLOC_TYPE_LAST, 1, &out));
  FAILS(INVALID_NULL_POINTER, olMemAlloc(cpu, OL_ALLOC_TYPE_DEVICE, 1, NULL));
  FAILS(INVALID_NULL_POINTER, olMemFree(NULL));

  OK(olMemRegister(cpu, bytes + 10, 20, 0, &out));
  EXPECT(out == bytes + 10);
  OK(olMemRegister(cpu, bytes + 15, 5, 0, &out));
  FAILS(INVALID_ARGUMENT, olMemRegister(cpu, bytes, 11, 0, &out));
  OK(olMemUnregister(cpu, bytes + 15));
  OK(olMemUnregister(cpu, bytes + 10));
  FAILS(INVALID_ARGUMENT, olMemUnregister(cpu, bytes + 10));
}

static void kernels(void) {
  ol_program_handle_t program = load("programs/basics.O2.spv");
  ol_symbol_handle_t composites = symbol(program, "composites", OL_SYMBOL_KIND_KERNEL), missing;
  ol_symbol_handle_t counter = symbol(program, "counter", OL_SYMBOL_KIND_GLOBAL_VARIABLE);
  EXPECT(composites == symbol(program, "composites", OL_SYMBOL_KIND_KERNEL));
  FAILS(NOT_FOUND, olGetSymbol(program, "counter", OL_SYMBOL_KIND_KERNEL, &missing));
  FAILS(NOT_FOUND, olGetSymbol(program, "nothing", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &missing));
  size_t size;
  OK(olGetSymbolInfo(counter, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof size, &size));
  EXPECT(size == sizeof(int));
  FAILS(SYMBOL_KIND, olGetSymbolInfoSize(composites, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, &size));

  long *out;
  OK(olMemAlloc(cpu, OL_ALLOC_TYPE_MANAGED, 64, (void **)&out));
  struct {
    long *out;
    struct {
      char tag;
      long value;
    } tagged;
    int __attribute__((vector_size(16))) vector; /* after padding */
  } padded = {out, {1, 2}, {3, 0, 0, 4}};
  OK(olLaunchKernel(NULL, cpu, composites, &padded, sizeof padded, &one));
  EXPECT(memcmp(out, (long[]){1, 2, 3, 4}, 32) == 0);
  struct {
    void *out;
    char a;
    short b;
    int c;
    long d;
    float e;
    double f;
  } scalars = {out, 1, 2, 3, 4, 5, 6};
  OK(olLaunchKernel(NULL, cpu, symbol(program, "scalars", OL_SYMBOL_KIND_KERNEL), &scalars, sizeof scalars, &one));
  EXPECT(memcmp(out, (double[]){1, 2, 3, 4, 5, 6}, 48) == 0);
  FAILS(INVALID_SIZE, olLaunchKernel(NULL, cpu, composites, &padded, sizeof padded - 1, &one));
  FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, cpu, composites, NULL, sizeof padded, &one));
  FAILS(INVALID_NULL_POINTER, olLaunchKernel(NULL, cpu, composites, &padded, sizeof padded, NULL));
  FAILS(INVALID_DEVICE, olLaunchKernel(NULL, host, composites, &padded, sizeof padded, &one));
  FAILS(SYMBOL_KIND, olLaunchKernel(NULL, cpu, counter, NULL, 0, &one));

  ol_symbol_handle_t reverse = symbol(program, "reverse", OL_SYMBOL_KIND_KERNEL);
  ol_kernel_launch_size_args_t shared = {1, {2, 1, 1}, {3, 1, 1}, 3 * sizeof(int)};
  memcpy(out, (int[]){1, 2, 3, 4, 5, 6}, 24);
  OK(olLaunchKernel(NULL, cpu, reverse, (void *[]){out, NULL}, 16, &shared));
  EXPECT(memcmp(out, (int[]){3, 2, 1, 6, 5, 4}, 24) == 0);
  FAILS(UNSUPPORTED, olLaunchKernel(NULL, cpu, composites, &padded, sizeof padded, &shared));

  uint64_t room;
  OK(olGetDeviceInfo(cpu, OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE, sizeof room, &room));
  OK(olCalculateOptimalOccupancy(cpu, reverse, room / 64, &size));
  EXPECT(size == 64);
  OK(olCalculateOptimalOccupancy(cpu, symbol(program, "fixed", OL_SYMBOL_KIND_KERNEL), 0, &size));
  EXPECT(size == 8);
  FAILS(OUT_OF_RESOURCES, olCalculateOptimalOccupancy(cpu, reverse, room + 1, &size));

  OK(olDestroyProgram(program));
  FAILS(INVALID_ARGUMENT, olDestroyProgram(program));
  FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, cpu, composites, &padded, sizeof padded, &one));
}

static void block(void *gate) { sem_wait(gate); }

static void queues(void) {
  ol_program_handle_t program = load("programs/basics.O2.spv");
  ol_queue_handle_t first, second, of_host, told;
  ol_event_handle_t bumped;
  int *counter = address_of(program, "counter"), seen = 0, seen_by_host = 0;
  bool flag;
  sem_t gate;
  sem_init(&gate, 0, 0);
  OK(olCreateQueue(cpu, &first));
  OK(olCreateQueue(cpu, &second));
  OK(olCreateQueue(host, &of_host));
  OK(olMemFill(NULL, counter, sizeof(int), &(int){7}, sizeof(int)));

  OK(olLaunchHostFunction(first, block, &gate));
  OK(olLaunchKernel(first, cpu, symbol(program, "bump", OL_SYMBOL_KIND_KERNEL), NULL, 0, &(ol_kernel_launch_size_args_t){2, {2, 3, 1}, {5, 1, 1}, 0}));
  OK(olCreateEvent(first, &bumped));
  OK(olWaitEvents(second, &bumped, 1));
  OK(olWaitEvents(of_host, &bumped, 1));
  OK(olMemcpy(second, &seen, host, counter, cpu, sizeof seen));
  OK(olMemcpy(of_host, &seen_by_host, host, counter, cpu, sizeof seen));
  usleep(20000);
  OK(olGetEventInfo(bumped, OL_EVENT_INFO_IS_COMPLETE, sizeof flag, &flag));
  EXPECT(!flag);
  OK(olGetQueueInfo(second, OL_QUEUE_INFO_EMPTY, sizeof flag, &flag));
  EXPECT(!flag);
  OK(olGetEventInfo(bumped, OL_EVENT_INFO_QUEUE, sizeof told, &told));
  EXPECT(told == first);

  OK(olDestroyQueue(first)); /* while its work is still blocked */
  FAILS(INVALID_QUEUE, olSyncQueue(first));
  sem_post(&gate);
  OK(olSyncEvent(bumped));
  OK(olGetEventInfo(bumped, OL_EVENT_INFO_IS_COMPLETE, sizeof flag, &flag));
  EXPECT(flag);
  OK(olDestroyEvent(bumped));
  OK(olSyncQueue(second));
  OK(olSyncQueue(of_host));
  EXPECT(seen == 37 && seen_by_host == 37);
  OK(olGetQueueInfo(second, OL_QUEUE_INFO_EMPTY, sizeof flag, &flag));
  EXPECT(flag);

  ol_event_handle_t after_nothing;
  OK(olCreateEvent(second, &after_nothing));
  OK(olGetEventInfo(after_nothing, OL_EVENT_INFO_IS_COMPLETE, sizeof flag, &flag));
  EXPECT(flag);

  size_t size;
  FAILS(INVALID_EVENT, olGetEventInfoSize(bumped, OL_EVENT_INFO_QUEUE, &size));
  FAILS(INVALID_ENUMERATION, olGetQueueInfoSize(second, OL_QUEUE_INFO_LAST, &size));
  FAILS(INVALID_NULL_HANDLE, olWaitEvents(second, &(ol_event_handle_t){NULL}, 1));
  FAILS(INVALID_NULL_POINTER, olLaunchHostFunction(second, NULL, NULL));
  FAILS(INVALID_ARGUMENT, olMemcpy(second, &seen, host, &seen_by_host, host, sizeof seen));
}

static void programs(void) {
  ol_program_handle_t program;
  bool valid;
  OK(olIsValidBinary(cpu, bytes, read_file("images/order.v2.offload"), &valid));
  EXPECT(valid);
  OK(olIsValidBinary(cpu, bytes, read_file("images/order.tgllp.zebin"), &valid));
  EXPECT(!valid);
  OK(olIsValidBinary(cpu, bytes, 0, &valid));
  EXPECT(!valid);
  FAILS(INVALID_BINARY, olCreateProgram(cpu, "not an image", 12, &program));
  FAILS(LINK_FAILURE, olCreateProgram(cpu, bytes, read_file("libraries/user.spv"), &program));
  FAILS(BACKEND_FAILURE, olCreateProgram(cpu, bytes, read_file("programs/stillborn.O2.spv"), &program));

  ol_queue_handle_t queue;
  program = load("programs/faulty.O2.spv");
  OK(olCreateQueue(cpu, &queue));
  OK(olMemcpy(queue, address_of(program, "mode"), cpu, &(int){1}, host, sizeof(int)));
  OK(olLaunchKernel(queue, cpu, symbol(program, "act", OL_SYMBOL_KIND_KERNEL), NULL, 0, &one));
  for (bool empty = false; !empty;) OK(olGetQueueInfo(queue, OL_QUEUE_INFO_EMPTY, sizeof empty, &empty));
  FAILS(BACKEND_FAILURE, olSyncQueue(queue));
  OK(olSyncQueue(queue));
  FAILS(BACKEND_FAILURE, olDestroyProgram(program));

  program = load("programs/faulty.O2.spv"); /* olShutDown has to run its destructor */
  OK(olMemcpy(NULL, address_of(program, "id"), cpu, &(int){5}, host, sizeof(int)));
}

int main(void) {
  FAILS(UNINITIALIZED, olIterateDevices(note_device, NULL));
  OK(olInit());
  OK(olInitWithCodeLoc(NULL));
  OK(olShutDown());
  devices();
  memory();
  kernels();
  queues();
  programs();
  puts("shutting down");
  OK(olShutDown());
  FAILS(UNINITIALIZED, olShutDown());

  ol_queue_handle_t queue;
  OK(olInit());
  FAILS(INVALID_DEVICE, olCreateQueue(cpu, &queue));
  OK(olShutDown());
  return failures;
}
