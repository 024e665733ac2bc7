/* OMPT's device and target callbacks. libomp starts the tool and keeps its callbacks; this file connects
 * to libomp as LLVM's library does, and calls them. It has its own declarations, as gcc has no omp-tools.h. */
#define _GNU_SOURCE
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "shim.h"

typedef union {
  uint64_t value;
  void *pointer;
} tool_data; /* ompt_data_t */

typedef void *lookup_function(const char *name);

typedef struct {
  int (*initialize)(lookup_function *, int initial_device, tool_data *);
  void (*finalize)(tool_data *);
  tool_data data;
} start_result; /* ompt_start_tool_result_t */

/* The values of ompt_callbacks_t, and the callbacks' types. */
enum {
  TARGET = 8, DATA_OP = 9, SUBMIT = 10, DEVICE_INITIALIZE = 12, DEVICE_FINALIZE = 13, DEVICE_LOAD = 14, DEVICE_UNLOAD = 15,
  TARGET_EMI = 33, DATA_OP_EMI = 34, SUBMIT_EMI = 35,
};
typedef void on_initialize(int device, const char *type, void *handle, lookup_function *, const char *documentation);
typedef void on_finalize(int device);
typedef void on_load(int device, const char *file, int64_t offset, void *address_in_file, size_t bytes, void *host, void *on_device, uint64_t module);
typedef void on_unload(int device, uint64_t module);
typedef void on_target(int kind, int endpoint, int device, tool_data *task, uint64_t target, const void *caller);
typedef void on_target_emi(int kind, int endpoint, int device, tool_data *task, tool_data *target_task, tool_data *target, const void *caller);
typedef void on_data_op(uint64_t target, uint64_t operation, int kind, void *from, int from_device, void *to, int to_device, size_t bytes,
                        const void *caller);
typedef void on_data_op_emi(int endpoint, tool_data *target_task, tool_data *target, uint64_t *operation, int kind, void *from, int from_device,
                            void *to, int to_device, size_t bytes, const void *caller);
typedef void on_submit(uint64_t target, uint64_t operation, unsigned teams);
typedef void on_submit_emi(int endpoint, tool_data *target, uint64_t *operation, unsigned teams);

WEAK void ompt_libomp_connect(start_result *);
WEAK int32_t __kmpc_global_thread_num(void *where);

/* What libomp gives us. */
static lookup_function *lookup;
static int (*get_callback)(int which, void **callback);
static tool_data *(*get_task_data)(void), *(*get_target_task_data)(void);
static int host_is_negative; /* libomp 23 tells the tool that the host is device -1, and 22 that it comes after the devices */

atomic_int has_tool;
static atomic_int initialized_devices; /* how many the tool knows of */
static _Atomic uint64_t last_id;

static __thread struct {
  const void *caller; /* the return address of the program's call */
  tool_data *task, *target_task, target;
  uint64_t operation;
  int is_in_callback;
} current;

/* Returns null if the tool has not set the callback, or has been finalized. */
static void *callback(int which) {
  void *function;
  return has_tool && get_callback(which, &function) ? function : NULL;
}

int note_caller(const void *return_address) {
  if (current.caller) return 0;
  __kmpc_global_thread_num(NULL); /* libomp has no task for a thread until it has seen it */
  current.caller = return_address;
  return 1;
}

void forget_caller(void) { current.caller = NULL; }

int is_in_tool(void) { return has_tool && current.is_in_callback; }

static void report_construct(const zeo_omp_event *e) {
  on_target_emi *emi = callback(TARGET_EMI);
  on_target *plain = emi ? NULL : callback(TARGET);
  if (e->endpoint == ZEO_OMP_BEGIN) {
    current.task = get_task_data();
    current.target_task = get_target_task_data();
    current.target.value = plain ? ++last_id : 0;
  }
  if (emi) emi(e->kind, e->endpoint, e->device, current.task, current.target_task, &current.target, current.caller);
  if (plain) plain(e->kind, e->endpoint, e->device, current.task, current.target.value, current.caller);
  if (e->endpoint == ZEO_OMP_END) {
    current.task = current.target_task = NULL;
    current.target.value = 0;
  }
}

static int number_for_tool(int device) { return device >= 0 || host_is_negative ? device : initialized_devices; }

/* An operation's plain callback comes only at its beginning, and only if there is no _emi one. */
static void report_data(const zeo_omp_event *e) {
  on_data_op_emi *emi = callback(DATA_OP_EMI);
  on_data_op *plain = emi || e->endpoint == ZEO_OMP_END ? NULL : callback(DATA_OP);
  void *from = (void *)e->from, *to = (void *)e->to;
  enum { DELETE = 4 }; /* its destination is always -1 */
  int from_device = number_for_tool(e->from_device), to_device = e->kind == DELETE ? -1 : number_for_tool(e->to_device);
  if (e->endpoint == ZEO_OMP_BEGIN) current.operation = plain ? ++last_id : 0;
  if (emi) emi(e->endpoint, current.target_task, &current.target, &current.operation, e->kind, from, from_device, to, to_device, e->bytes, current.caller);
  if (plain) plain(current.target.value, current.operation, e->kind, from, from_device, to, to_device, e->bytes, current.caller);
}

static void report_kernel(const zeo_omp_event *e) {
  on_submit_emi *emi = callback(SUBMIT_EMI);
  on_submit *plain = emi || e->endpoint == ZEO_OMP_END ? NULL : callback(SUBMIT);
  if (e->endpoint == ZEO_OMP_BEGIN) current.operation = plain ? ++last_id : 0;
  if (emi) emi(e->endpoint, &current.target, &current.operation, e->teams);
  if (plain) plain(current.target.value, current.operation, e->teams);
}

static void report_image(const zeo_omp_event *e) {
  on_load *load = e->what == ZEO_OMP_LOAD ? callback(DEVICE_LOAD) : NULL;
  on_unload *unload = e->what == ZEO_OMP_UNLOAD ? callback(DEVICE_UNLOAD) : NULL;
  if (load) load(e->device, NULL, 0, NULL, e->bytes, (void *)e->from, NULL, e->module);
  if (unload) unload(e->device, e->module);
}

/* Go calls this, on the thread that called Go. */
static void report(const zeo_omp_event *e) {
  if (!has_tool || e->device >= initialized_devices) return;
  zeoffload_layer layer = zeoffload_begin_callback(); /* tools call omp_get_initial_device */
  current.is_in_callback = 1;
  switch (e->what) {
  case ZEO_OMP_CONSTRUCT: report_construct(e); break;
  case ZEO_OMP_DATA: report_data(e); break;
  case ZEO_OMP_KERNEL: report_kernel(e); break;
  default: report_image(e);
  }
  current.is_in_callback = 0;
  zeoffload_end_callback(layer);
}

/* A callback of dl_iterate_phdr. It returns whether an object other than libomp has the name ompt_start_tool among its dynamic
 * symbols. dlsym can't tell that, because libomp has a definition of its own, which passes the call on to the next. */
static int names_tool(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  const ElfW(Dyn) *dynamic = NULL;
  for (int i = 0; i < object->dlpi_phnum; i++)
    if (object->dlpi_phdr[i].p_type == PT_DYNAMIC) dynamic = (void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
  uintptr_t names = 0;
  size_t length = 0;
  for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++) {
    if (dynamic->d_tag == DT_STRTAB) names = dynamic->d_un.d_ptr;
    if (dynamic->d_tag == DT_STRSZ) length = dynamic->d_un.d_val;
  }
  if (names < object->dlpi_addr) names += object->dlpi_addr; /* the loader has not relocated a read-only table, such as the vDSO's */
  static const char of_tool[] = "ompt_start_tool", of_libomp[] = "ompt_libomp_connect";
  return memmem((void *)names, length, of_tool, sizeof of_tool) && !memmem((void *)names, length, of_libomp, sizeof of_libomp);
}

/* Connecting starts libomp, which a program with no tool should neither pay for nor risk; see chosen_device. */
static int may_have_tool(void) {
  const char *policy = getenv("OMP_TOOL"), *libraries = getenv("OMP_TOOL_LIBRARIES");
  if (!ompt_libomp_connect || (policy && strcasecmp(policy, "disabled") == 0)) return 0;
  return (libraries && *libraries) || dl_iterate_phdr(names_tool, NULL);
}

/* libomp calls this only if a tool has started. */
static int connected(lookup_function *find, int initial_device, tool_data *data) {
  (void)data;
  host_is_negative = initial_device < 0;
  lookup = find;
  get_callback = find("ompt_get_callback");
  get_task_data = find("ompt_get_task_data");
  get_target_task_data = find("ompt_get_target_task_data");
  has_tool = get_callback && get_task_data && get_target_task_data;
  return has_tool;
}

static void disconnected(tool_data *data) {
  (void)data;
  has_tool = 0;
}

static void initialize_devices(void) {
  for (int count = IN_GO(zeo_omp_num_devices()); initialized_devices < count; initialized_devices++) {
    on_initialize *initialize = callback(DEVICE_INITIALIZE);
    if (!initialize) continue;
    char *name = IN_GO(zeo_omp_device_name(initialized_devices)); /* never freed, as the tool may keep it; it is the device's handle too */
    initialize(initialized_devices, name, name, lookup, NULL);
  }
}

/* Has Go report its events, once the tool has a callback for any. One that only watches the host leaves regions at full speed. */
static void attach(void) {
  static const int events[] = {TARGET, DATA_OP, SUBMIT, DEVICE_LOAD, DEVICE_UNLOAD, TARGET_EMI, DATA_OP_EMI, SUBMIT_EMI};
  static int is_attached;
  for (size_t i = 0; i < sizeof events / sizeof *events && !is_attached; i++) {
    is_attached = callback(events[i]) != NULL;
    if (is_attached) IN_GO(zeo_omp_attach_tool(report));
  }
}

/* As in LLVM, a tool has devices from the first registration until the last is undone. The dynamic loader makes those one at a time. */
static atomic_int registrations;

int tell_tool_of_registration(void) {
  static start_result result = {connected, disconnected, {0}};
  static atomic_flag has_looked = ATOMIC_FLAG_INIT;
  registrations++;
  int has_looked_before = atomic_flag_test_and_set(&has_looked);
  int connects = !has_looked_before && may_have_tool();
  if (connects) ompt_libomp_connect(&result);
  if (!has_tool) return connects;
  initialize_devices();
  attach();
  return 1;
}

void tell_tool_of_unregistration(void) {
  int remaining = --registrations;
  if (remaining > 0) return;
  int count = atomic_exchange(&initialized_devices, 0);
  on_finalize *finalize = callback(DEVICE_FINALIZE);
  for (int device = 0; finalize && device < count; device++) finalize(device);
}
