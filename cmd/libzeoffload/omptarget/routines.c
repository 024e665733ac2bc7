/* The device routines of omp.h. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim.h"

EXPORT int omp_get_num_devices(void) { return IN_GO(zeo_omp_num_devices()); }

/* libomp defines these routines too. If the dynamic loader finds libomp's first, that calls __tgt_get_num_devices. */
EXPORT int __tgt_get_num_devices(void) { return omp_get_num_devices(); }
EXPORT int omp_get_initial_device(void) { return omp_get_num_devices(); }
EXPORT int omp_get_device_num(void) { return omp_get_num_devices(); }

static int is_host(int device) { return IN_GO(zeo_omp_is_host(device)); }

static void *allocate(int kind, size_t size, int device) {
  if (is_host(device)) return size ? malloc(size) : NULL;
  return (void *)IN_GO(zeo_omp_alloc(kind, size, device));
}

EXPORT void *omp_target_alloc(size_t size, int device) {
  NOTE_CALLER;
  return allocate(ZEO_OMP_DEVICE_MEMORY, size, device);
}

EXPORT void omp_target_free(void *block, int device) {
  if (zeoffload_is_interrupted()) return; /* the process is exiting from a signal handler; see only_releases */
  NOTE_CALLER;
  if (!block || is_host(device)) free(block);
  else IN_GO(zeo_omp_free((uintptr_t)block, device));
}

/* libomp looks these up by name, for its llvm_omp_target_*_mem_alloc allocators. */
#define ALLOCATOR(name, kind)                                          \
  EXPORT void *llvm_omp_target_alloc_##name(size_t size, int device) { \
    NOTE_CALLER;                                                       \
    return allocate(kind, size, device);                               \
  }                                                                    \
  EXPORT void llvm_omp_target_free_##name(void *block, int device) {   \
    NOTE_CALLER;                                                       \
    omp_target_free(block, device);                                    \
  }

ALLOCATOR(device, ZEO_OMP_DEVICE_MEMORY)
ALLOCATOR(host, ZEO_OMP_HOST_MEMORY)
ALLOCATOR(shared, ZEO_OMP_SHARED_MEMORY)

/* Level Zero copies from any host memory, so there is nothing to lock. */
EXPORT void *llvm_omp_target_lock_mem(void *block, size_t size, int device) {
  (void)device;
  return size ? block : NULL;
}

EXPORT void llvm_omp_target_unlock_mem(void *block, int device) { (void)block, (void)device; }

/* The host version of a region links to this. There is no dynamic shared memory on the host. */
EXPORT void *llvm_omp_target_dynamic_shared_alloc(void) { return NULL; }

EXPORT void *omp_get_mapped_ptr(const void *host, int device) { return (void *)IN_GO(zeo_omp_mapped((uintptr_t)host, device)); }

EXPORT int omp_target_is_present(const void *host, int device) { return omp_get_mapped_ptr(host, device) != NULL; }

EXPORT int omp_target_is_accessible(const void *host, size_t size, int device) { return IN_GO(zeo_omp_accessible((uintptr_t)host, size, device)); }

EXPORT int omp_target_associate_ptr(const void *host, const void *on_device, size_t size, size_t offset, int device) {
  NOTE_CALLER;
  return IN_GO(zeo_omp_associate((uintptr_t)host, on_device ? (uintptr_t)on_device + offset : 0, size, device));
}

EXPORT int omp_target_disassociate_ptr(const void *host, int device) {
  NOTE_CALLER;
  return IN_GO(zeo_omp_disassociate((uintptr_t)host, device));
}

EXPORT void *omp_target_memset(void *block, int value, size_t size, int device) {
  NOTE_CALLER;
  if (!is_host(device)) IN_GO(zeo_omp_fill((uintptr_t)block, (uint8_t)value, size, device));
  else if (block) memset(block, value, size);
  return block;
}

EXPORT int omp_target_memcpy(void *dst, const void *src, size_t size, size_t dst_offset, size_t src_offset, int dst_device, int src_device) {
  NOTE_CALLER;
  zeo_omp_array to = {.address = dst ? (uintptr_t)dst + dst_offset : 0, .device = dst_device};
  zeo_omp_array from = {.address = src ? (uintptr_t)src + src_offset : 0, .device = src_device};
  return IN_GO(zeo_omp_copy(&to, &from, size, 0, NULL));
}

#define RECTANGLE                                                                                                     \
  void *dst, const void *src, size_t element_size, int dimensions, const size_t *volume, const size_t *dst_offsets, \
      const size_t *src_offsets, const size_t *dst_extent, const size_t *src_extent, int dst_device, int src_device
#define IS_COMPLETE (dimensions > 0 && volume && dst_offsets && src_offsets && dst_extent && src_extent)

EXPORT int omp_target_memcpy_rect(RECTANGLE) {
  if (!dst && !src) return INT_MAX; /* this form asks for the maximum number of dimensions */
  if (!IS_COMPLETE) return -1;
  NOTE_CALLER;
  zeo_omp_array to = {(uintptr_t)dst, dst_device, dst_offsets, dst_extent};
  zeo_omp_array from = {(uintptr_t)src, src_device, src_offsets, src_extent};
  return IN_GO(zeo_omp_copy(&to, &from, element_size, dimensions, (size_t *)volume));
}

/* Each asynchronous routine creates a target task in libomp, which later calls the synchronous routine. */

typedef struct task task;
typedef int32_t task_entry(int32_t thread, task *);

struct task {
  void *of_libomp[5]; /* room for libomp's kmp_task_t, which comes first */
  void *dst;
  const void *src; /* null for a memset */
  const void *caller; /* for a tool */
  size_t size;
  int value, dimensions, dst_device, src_device;
  size_t lists[]; /* for a rectangle: the volume, both offsets and both extents, one after another */
};

WEAK int32_t __kmpc_global_thread_num(void *where);
WEAK task *__kmpc_omp_target_task_alloc(void *where, int32_t thread, int32_t flags, size_t size, size_t shared, task_entry *, int64_t device);
WEAK int32_t __kmpc_omp_task_with_deps(void *where, int32_t thread, task *, int32_t count, dependence *list, int32_t, void *);

static int32_t perform(int32_t thread, task *t) {
  (void)thread;
  NOTE_ADDRESS(t->caller);
  const size_t *lists = t->lists;
  size_t n = t->dimensions;
  if (!t->src) {
    omp_target_memset(t->dst, t->value, t->size, t->dst_device);
    return 0;
  }
  if (!n) return omp_target_memcpy(t->dst, t->src, t->size, 0, 0, t->dst_device, t->src_device);
  return omp_target_memcpy_rect(t->dst, t->src, t->size, n, lists, lists + n, lists + 2 * n, lists + 3 * n, lists + 4 * n, t->dst_device, t->src_device);
}

/* Runs work as a task that waits for the depend objects. The task gets its own copy of the lists, as the caller's may not outlive the call. */
static int defer(task work, const size_t *const lists[5], int count, dependence **objects) {
  size_t own = offsetof(task, dst); /* where our fields start */
  size_t list_size = work.dimensions * sizeof(size_t);
  size_t size = sizeof work + 5 * list_size;
  int has_libomp = __kmpc_omp_target_task_alloc != NULL;
  int thread = 0;
  task *t;
  if (has_libomp) {
    thread = __kmpc_global_thread_num(NULL);
    t = __kmpc_omp_target_task_alloc(NULL, thread, 0, size, 0, perform, -1);
  } else {
    t = reallocate(NULL, size);
  }
  memcpy((char *)t + own, (char *)&work + own, sizeof work - own);
  for (int i = 0; lists && i < 5; i++) memcpy(t->lists + i * work.dimensions, lists[i], list_size);
  if (!has_libomp) { /* without libomp there are no other tasks to wait for, so do the work now */
    int status = perform(0, t);
    free(t);
    return status;
  }
  dependence *all = NULL;
  size_t total = 0;
  for (int i = 0; objects && i < count; i++) {
    size_t n = objects[i][-1].address; /* a depend object is an array, with its length stored just before it */
    all = reallocate(all, (total + n + 1) * sizeof *all);
    memcpy(all + total, objects[i], n * sizeof *all);
    total += n;
  }
  __kmpc_omp_task_with_deps(NULL, thread, t, total, all, 0, NULL);
  free(all);
  return 0;
}

EXPORT void *omp_target_memset_async(void *block, int value, size_t size, int device, int count, dependence **objects) {
  defer((task){.dst = block, .caller = __builtin_return_address(0), .value = value, .size = size, .dst_device = device}, NULL, count, objects);
  return block;
}

EXPORT int omp_target_memcpy_async(void *dst, const void *src, size_t size, size_t dst_offset, size_t src_offset, int dst_device,
                                   int src_device, int count, dependence **objects) {
  if (!dst || !src) return omp_target_memcpy(dst, src, size, 0, 0, dst_device, src_device);
  task work = {.dst = (char *)dst + dst_offset, .src = (const char *)src + src_offset, .size = size, .dst_device = dst_device, .src_device = src_device};
  work.caller = __builtin_return_address(0);
  return defer(work, NULL, count, objects);
}

EXPORT int omp_target_memcpy_rect_async(RECTANGLE, int count, dependence **objects) {
  if (!dst && !src) return INT_MAX;
  if (!dst || !src || !IS_COMPLETE) return -1;
  task work = {.dst = dst, .src = src, .size = element_size, .dimensions = dimensions, .dst_device = dst_device, .src_device = src_device};
  work.caller = __builtin_return_address(0);
  return defer(work, (const size_t *[]){volume, dst_offsets, src_offsets, dst_extent, src_extent}, count, objects);
}

/* OpenMP 6.0's unique identifiers of devices. A returned string must stay valid, so all are made at once and never moved. */

enum { INVALID_DEVICE = -2, UID_SIZE = 48 };
static char (*uids)[UID_SIZE];
static int uid_count;

static void make_uids(void) {
  uint8_t uuid[16];
  for (;;) {
    int exists = IN_GO(zeo_omp_uuid(uid_count, uuid));
    if (!exists) return;
    uids = reallocate(uids, (uid_count + 1) * sizeof *uids);
    char *text = uids[uid_count];
    text += sprintf(text, "LEVEL_ZERO-");
    for (size_t i = 0; i < sizeof uuid; i++) text += sprintf(text, "%02x", uuid[i]);
    uid_count++;
  }
}

EXPORT const char *omp_get_uid_from_device(int device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (is_host(device)) return "HOST";
  pthread_once(&once, make_uids);
  return device >= 0 && device < uid_count ? uids[device] : NULL;
}

EXPORT int omp_get_device_from_uid(const char *uid) {
  for (int device = 0; uid && device <= omp_get_num_devices(); device++) {
    const char *own = omp_get_uid_from_device(device);
    if (own && strcmp(uid, own) == 0) return device;
  }
  return INVALID_DEVICE;
}
