/* An OMPT tool that prints the device and target callbacks in a form that any runtime should agree on.
 * It names host addresses by their place in the program's array "pool". What is wrong goes to standard error.
 *
 * TOOL=plain or emi chooses the callbacks. With TOOL=exit it calls exit in one, and with TOOL=decline it declines to start. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) || fprintf(stderr, "tool.c:%d: %s is false\n", __LINE__, #condition))

enum { POOL_BYTES = 4096, MOST_IDS = 1 << 16 };
static const char *mode;
static char *pool;
static int host, (*get_initial_device)(void);
static atomic_int live_devices, next_id = 1;
static atomic_char seen[MOST_IDS];
static uint64_t loaded_module;

static __thread ompt_id_t construct_id, operation_id;
static __thread const void *construct_caller;

/* Allocations, from their _emi callbacks: where each is on the device, and what it is a copy of. */
static __thread struct {
  char *device, *host;
  size_t bytes;
} allocations[64];
static __thread int allocation_count;

static int in_pool(char *address) { return address >= pool && address < pool + POOL_BYTES; }

static void print_address(char *address, int device) {
  REQUIRE(device == 0 || device == host); /* LLVM 22 fails this, as it tells start that the host is device 0 */
  printf(" %s:", device == 0 ? "device" : "host");
  if (!address) printf("null");
  if (in_pool(address)) printf("pool+%td", address - pool);
  for (int i = allocation_count - 1; i >= 0 && device == 0; i--) {
    size_t offset = address - allocations[i].device;
    if (offset >= allocations[i].bytes) continue;
    if (in_pool(allocations[i].host)) printf("pool+%td", allocations[i].host + offset - pool);
    else printf("block+%zu", offset);
    break;
  }
}

static int in_program(const void *address) {
  Dl_info of_address, of_pool;
  return dladdr(address, &of_address) && dladdr(pool, &of_pool) && of_address.dli_fbase == of_pool.dli_fbase;
}

static void require_new(ompt_id_t id) {
  int times_seen = seen[id % MOST_IDS]++;
  REQUIRE(id != 0 && times_seen == 0);
}

static const char *endpoints[] = {"", " begin", " end"};

static void on_initialize(int device, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup, const char *documentation) {
  REQUIRE(*type && handle && !lookup("ompt_start_trace"));
  live_devices++;
  if (device == 0) puts("initialize");
}

static void on_finalize(int device) {
  live_devices--;
  if (device == 0) puts("finalize");
}

static void on_load(int device, const char *file, int64_t offset, void *in_file, size_t bytes, void *image, void *on_device, uint64_t module) {
  REQUIRE(bytes > 20 && (memcmp(image, "\177ELF", 4) == 0 || memcmp(image, "\3\2\43\7", 4) == 0));
  loaded_module = module;
  printf("load %d %p %ld %p %p\n", device, file, offset, in_file, on_device);
}

static void on_unload(int device, uint64_t module) {
  REQUIRE(module == loaded_module);
  puts("unload");
}

static void print_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task, ompt_id_t id, const void *caller) {
  static const char *kinds[] = {"", "target", "enter", "exit", "update"};
  REQUIRE(task && in_program(caller) && live_devices > device);
  if (endpoint == ompt_scope_begin) require_new(id);
  else REQUIRE(id == construct_id && caller == construct_caller);
  construct_id = endpoint == ompt_scope_begin ? id : 0;
  construct_caller = endpoint == ompt_scope_begin ? caller : NULL;
  printf("%s%s on %d\n", kinds[kind], endpoints[endpoint], device);
}

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task, ompt_data_t *target_task,
                          ompt_data_t *target, const void *caller) {
  REQUIRE(target_task && target_task->value == 0);
  if (endpoint == ompt_scope_begin) {
    REQUIRE(target->value == 0);
    target->value = next_id++;
  }
  print_target(kind, endpoint, device, task, target->value, caller);
}

static void print_data(int endpoint, ompt_id_t target, int kind, void *from, int from_device, void *to, int to_device, size_t bytes, const void *caller) {
  static const char *kinds[] = {"", "alloc", "to", "from", "delete", "associate", "disassociate", "", "memset"};
  REQUIRE(target == construct_id);
  REQUIRE(get_initial_device() == (host < 0 ? live_devices : host));
  REQUIRE(construct_caller ? caller == construct_caller : in_program(caller));
  flockfile(stdout);
  printf("  %s%s", kinds[kind], endpoints[endpoint]);
  print_address(from, from_device);
  if (kind == ompt_target_data_delete) printf(" %d:%p", to_device, to);
  else print_address(to, to_device);
  printf(" %zu", bytes);
  if (endpoint == ompt_scope_end && kind == ompt_target_data_transfer_from_device && in_pool(to)) printf(" = %d", *(int *)to);
  puts("");
  funlockfile(stdout);
  if (strcmp(mode, "exit") == 0) exit(5);
}

static void on_data(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t kind, void *from, int from_device, void *to, int to_device, size_t bytes,
                    const void *caller) {
  require_new(id);
  print_data(0, target, kind, from, from_device, to, to_device, bytes, caller);
}

/* The tool chooses an operation's id at its beginning, and must get it back at its end. */
static void carry_id(ompt_scope_endpoint_t endpoint, ompt_id_t *id) {
  if (endpoint == ompt_scope_begin) *id = operation_id = next_id++;
  REQUIRE(*id == operation_id);
}

static void on_data_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task, ompt_data_t *target, ompt_id_t *id, ompt_target_data_op_t kind,
                        void *from, int from_device, void *to, int to_device, size_t bytes, const void *caller) {
  REQUIRE(!target_task == !construct_caller);
  carry_id(endpoint, id);
  if (kind == ompt_target_data_alloc && endpoint == ompt_scope_end && allocation_count < 64) {
    allocations[allocation_count] = (typeof(*allocations)){to, from, bytes};
    allocation_count++;
  }
  print_data(endpoint, target->value, kind, from, from_device, to, to_device, bytes, caller);
}

static void on_submit(ompt_id_t target, ompt_id_t id, unsigned teams) {
  REQUIRE(target == construct_id);
  require_new(id);
  printf("submit %u\n", teams);
}

static void on_submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *id, unsigned teams) {
  REQUIRE(target->value == construct_id);
  carry_id(endpoint, id);
  printf("submit%s %u\n", endpoints[endpoint], teams);
}

static int start(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  mode = getenv("TOOL");
  pool = dlsym(RTLD_DEFAULT, "pool");
  get_initial_device = dlsym(RTLD_DEFAULT, "omp_get_initial_device");
  host = initial_device;
#define SET(event, function) set(ompt_callback_##event, (ompt_callback_t)function)
  SET(device_initialize, on_initialize);
  SET(device_finalize, on_finalize);
  SET(device_load, on_load);
  SET(device_unload, on_unload);
  SET(target, print_target);
  SET(target_data_op, on_data);
  SET(target_submit, on_submit);
  if (strcmp(mode, "emi") == 0) { /* these take the place of the plain ones */
    SET(target_emi, on_target_emi);
    SET(target_data_op_emi, on_data_emi);
    SET(target_submit_emi, on_submit_emi);
  }
  return strcmp(mode, "decline") != 0;
}

static void stop(ompt_data_t *data) { printf("stop with %d devices\n", live_devices); }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {start, stop};
  return &result;
}
