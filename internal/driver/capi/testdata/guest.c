/* What the driver owes the program around it. Usage: guest KERNELS.spv CASE */
#define _GNU_SOURCE
#include <fenv.h>
#include <locale.h>
#include <string.h>

#include "expect.h"

#define FAULTS(call) WANT(call, ZE_RESULT_ERROR_UNKNOWN)
#define REFUSED(call) WANT(call, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)
#define FOREVER UINT64_MAX

static ze_driver_handle_t driver;
static ze_module_handle_t module;
static ze_command_queue_handle_t queue;
static const ze_device_mem_alloc_desc_t on_device = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
static const ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};

static uint32_t *new_words(size_t count) {
  void *words;
  MUST(zeMemAllocShared(context, &on_device, &on_host, 4 * count, 0, device, &words));
  return memset(words, 0, 4 * count);
}

static ze_event_handle_t new_event(void) {
  ze_event_pool_handle_t pool;
  ze_event_handle_t event;
  MUST(zeEventPoolCreate(context, &(ze_event_pool_desc_t){ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1}, 1, &device, &pool));
  MUST(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event));
  return event;
}

static ze_command_list_handle_t new_immediate_list(void) {
  ze_command_list_handle_t list;
  MUST(zeCommandListCreateImmediate(context, device, &asynchronous, &list));
  return list;
}

/* The oldest loader lacks this call, so it comes from the driver. */
static ze_result_t wait_for_list(ze_command_list_handle_t list) {
  ze_result_t (*synchronize)(ze_command_list_handle_t, uint64_t);
  MUST(zeDriverGetExtensionFunctionAddress(driver, "zeCommandListHostSynchronize", (void **)&synchronize));
  return synchronize(list, FOREVER);
}

/* Every kernel takes a pointer to words, and work-group memory. */
static void append(ze_command_list_handle_t list, const char *name, uint32_t groups, uint32_t *words, ze_event_handle_t signal) {
  ze_kernel_handle_t kernel;
  MUST(find(module, name, &kernel));
  MUST(zeKernelSetArgumentValue(kernel, 0, sizeof words, words ? &words : NULL));
  MUST(zeKernelSetArgumentValue(kernel, 1, 4, NULL));
  MUST(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){groups, 1, 1}, signal, 0, NULL));
}

/* Runs a regular list that adds one to a word, or faults if that is null. Returns its fence. */
static ze_fence_handle_t execute(uint32_t *word, ze_event_handle_t signal) {
  ze_command_list_handle_t list;
  ze_fence_handle_t fence;
  MUST(zeCommandListCreate(context, device, &(ze_command_list_desc_t){ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC}, &list));
  append(list, "count", 1, word, signal);
  MUST(zeCommandListClose(list));
  MUST(zeFenceCreate(queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
  MUST(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
  return fence;
}

static void regular_lists(void) {
  uint32_t *count = new_words(1);
  MUST(zeFenceHostSynchronize(execute(count, NULL), FOREVER));
  WANT(*count, 1);
}

/* Four kernels fault. */
static void faults(void) {
  uint32_t *count = new_words(1);
  for (int first = 0; first < 3; first++) { /* each of the three waits comes first once */
    ze_event_handle_t event = new_event();
    ze_fence_handle_t fence = execute(NULL, event), later = execute(count, NULL);
    for (int wait = first; wait < first + 3; wait++) {
      if (wait % 3 == 0) FAULTS(zeFenceHostSynchronize(fence, FOREVER));
      if (wait % 3 == 1) FAULTS(zeCommandQueueSynchronize(queue, FOREVER));
      if (wait % 3 == 2) FAULTS(zeEventHostSynchronize(event, FOREVER));
    }
    FAULTS(zeFenceQueryStatus(fence));
    FAULTS(zeFenceQueryStatus(later));
    MUST(zeFenceHostSynchronize(execute(count, NULL), FOREVER));
    MUST(zeCommandQueueSynchronize(queue, FOREVER));
  }
  WANT(*count, 6);

  ze_command_list_handle_t list = new_immediate_list(), other = new_immediate_list();
  ze_event_handle_t own = new_event(), last = new_event(), fresh = new_event();
  append(list, "count", 1, NULL, own);
  append(list, "count", 1, count, last);
  MUST(zeCommandListAppendWaitOnEvents(other, 1, &own));
  append(other, "count", 1, count, NULL); /* which is skipped */
  FAULTS(zeEventHostSynchronize(last, FOREVER));
  FAULTS(zeEventQueryStatus(own));
  FAULTS(wait_for_list(list));
  FAULTS(wait_for_list(other));
  append(list, "count", 1, count, fresh);
  MUST(zeEventHostSynchronize(fresh, FOREVER));
  append(other, "count", 1, count, NULL);
  MUST(wait_for_list(other));
  MUST(wait_for_list(list));
  WANT(*count, 9);
}

static void flush_subnormals(void) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}

static void floats(void) {
  enum { COUNT = 3000 };
  static const uint32_t inputs[] = {0x1f000000, 0x3f800001, 0x7e000000}; /* 2^-65, 1 + 2^-23 and 2^125 */
  static const uint32_t squares[] = {0x00080000, 0x3f800002, 0x7f800000};
  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(FE_DIVBYZERO);
  fesetround(FE_UPWARD);
  feenableexcept(FE_OVERFLOW | FE_INVALID); /* which few AArch64 processors can */
  flush_subnormals();
  femode_t before = {0}, after = {0};
  fegetmode(&before);

  uint32_t *words = new_words(COUNT);
  ze_command_list_handle_t list = new_immediate_list();
  for (int round = 0; round < 20; round++) { /* a launch may run on this thread or on another */
    for (int i = 0; i < COUNT; i++) words[i] = inputs[i % 3];
    append(list, "square", COUNT, words, NULL);
    MUST(wait_for_list(list));
    for (int i = 0; i < COUNT; i++) WANT(words[i], squares[i % 3]);
    append(list, "count", 1, NULL, NULL);
    FAULTS(wait_for_list(list));
    fegetmode(&after);
    WANT(memcmp(&before, &after, sizeof before), 0);
    WANT(fetestexcept(FE_ALL_EXCEPT), FE_DIVBYZERO);
  }
}

static void locale(void) {
  WANT(setlocale(LC_NUMERIC, "comma") != NULL, 1);
  fesetround(FE_UPWARD);
  ze_command_list_handle_t list = new_immediate_list();
  append(list, "print", 1, NULL, NULL);
  MUST(wait_for_list(list));
  printf("host %.2f\n", 1.125);
}

/* An extension structure of any type, whose first members are numbers. */
typedef struct {
  uint32_t type;
  const void *next;
  uint32_t values[8];
} extension;

static void extensions(void) {
  enum { COUNTER_BASED_POOL = 0x20014, MUTABLE_LIST = 0x20016, MAX_GROUP_SIZE = 0x10013, UNKNOWN = 0x7777 };
  const extension unknown = {UNKNOWN}, counter_based = {COUNTER_BASED_POOL}, mutable = {MUTABLE_LIST};
  const extension import = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD, NULL, {ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF}};
  const extension export = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC, NULL, {ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF}};
  const extension program = {ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC};
  extension hint = {ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, NULL, {1}};
  const ze_device_mem_alloc_desc_t hinted = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, &hint};
  const ze_host_mem_alloc_desc_t exported = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, &export};
  void *memory, *out;
  MUST(zeMemAllocDevice(context, &hinted, 4, 0, device, &memory));
  hint.next = &import;
  REFUSED(zeMemAllocDevice(context, &hinted, 4, 0, device, &out));
  REFUSED(zeMemAllocShared(context, &hinted, &on_host, 4, 0, device, &out));
  REFUSED(zeMemAllocShared(context, &on_device, &exported, 4, 0, device, &out));
  REFUSED(zeMemAllocHost(context, &exported, 4, 0, &out));
  const void *damaged[] = {&hint, (void *)1, (void *)0x100001000, (void *)-8};
  for (int i = 0; i < 4; i++) {
    hint.next = damaged[i];
    WANT(zeMemAllocDevice(context, &hinted, 4, 0, device, &out), ZE_RESULT_ERROR_INVALID_ARGUMENT);
  }

  ze_event_pool_handle_t pool;
  ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = 1};
  MUST(zeEventPoolCreate(context, &pool_desc, 1, &device, &pool));
  pool_desc.pNext = &program; /* which is for another call */
  const ze_command_queue_desc_t queue_desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, &unknown};
  REFUSED(zeEventPoolCreate(context, &pool_desc, 1, &device, (void *)&out));
  REFUSED(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, &unknown}, (void *)&out));
  REFUSED(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC, &unknown}, (void *)&out));
  REFUSED(zeCommandQueueCreate(context, device, &queue_desc, (void *)&out));
  REFUSED(zeCommandListCreateImmediate(context, device, &queue_desc, (void *)&out));
  REFUSED(zeCommandListCreate(context, device, &(ze_command_list_desc_t){ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, &mutable}, (void *)&out));
  REFUSED(zeFenceCreate(queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC, &unknown}, (void *)&out));
  REFUSED(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, &unknown, 0, "count"}, (void *)&out));
  REFUSED(zeModuleCreate(context, device, &(ze_module_desc_t){ZE_STRUCTURE_TYPE_MODULE_DESC, &counter_based}, (void *)&out, NULL));

  ze_result_t (*describe)(ze_driver_handle_t, const char **);
  const char *reason;
  MUST(zeDriverGetExtensionFunctionAddress(driver, "zeDriverGetLastErrorDescription", (void **)&describe));
  MUST(describe(driver, &reason));
  WANT(strstr(reason, "structure of type 0x20014") != NULL, 1);

  extension descriptor = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD, NULL, {ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF}};
  REFUSED(zeMemGetAllocProperties(context, memory, &(ze_memory_allocation_properties_t){ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES, &descriptor}, NULL));

  ze_kernel_handle_t kernel;
  ze_device_compute_properties_t limits = {ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
  extension largest = {MAX_GROUP_SIZE}, preferred = {ZE_STRUCTURE_TYPE_KERNEL_PREFERRED_GROUP_SIZE_PROPERTIES, &largest};
  MUST(find(module, "print", &kernel)); /* which can't run in lanes */
  MUST(zeDeviceGetComputeProperties(device, &limits));
  MUST(zeKernelGetProperties(kernel, &(ze_kernel_properties_t){ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES, &preferred}));
  WANT(preferred.values[0], 1);
  WANT(largest.values[0], limits.maxTotalGroupSize);
  MUST(zeDeviceGetProperties(device, &(ze_device_properties_t){ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, (void *)0x100001000}));
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {{"regular-lists", regular_lists}, {"faults", faults}, {"floats", floats}, {"locale", locale}, {"extensions", extensions}};
  uint32_t one = 1;
  WANT(argc, 3);
  MUST(zeInit(0));
  MUST(zeDriverGet(&one, &driver));
  MUST(zeDeviceGet(driver, &one, &device));
  MUST(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  MUST(zeCommandQueueCreate(context, device, &asynchronous, &queue));
  module = load(argv[1]);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(cases[i].name, argv[2]) != 0) continue;
    cases[i].run();
    puts("done");
  }
  return 0;
}
