/* The calls that clang makes for directives. */
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include "shim.h"

/* These are libomp's. They are weak, because a program that only offloads may be linked without it. */
WEAK int omp_get_default_device(void);
WEAK int32_t __kmpc_global_num_threads(void *where);
WEAK int32_t __kmpc_global_thread_num(void *where);
WEAK void __kmpc_omp_wait_deps(void *where, int32_t thread, int32_t count, dependence *list, int32_t, void *);

void fail(const char *message) {
  fprintf(stderr, "omptarget error: %s\n", message);
  fflush(NULL);
  abort();
}

void *reallocate(void *old, size_t size) {
  void *block = realloc(old, size);
  if (!block) fail("out of host memory");
  return block;
}

static int device_of_environment;

static void read_default_device(void) {
  const char *setting = getenv("OMP_DEFAULT_DEVICE");
  int number = setting ? atoi(setting) : 0;
  device_of_environment = number > 0 ? number : 0;
}

/* Ask libomp for the default device only once it has started. Before that, nothing can have changed the default from
 * the environment's. Starting libomp calls dladdr under libomp's lock, which can deadlock with a constructor that offloads. */
int64_t chosen_device(int64_t device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (device != -1) return device;
  if (__kmpc_global_num_threads && __kmpc_global_num_threads(NULL) > 0) return omp_get_default_device();
  pthread_once(&once, read_default_device);
  return device_of_environment;
}

void wait_for(void *where, int32_t count, dependence *list) {
  if (count > 0 && __kmpc_omp_wait_deps) __kmpc_omp_wait_deps(where, __kmpc_global_thread_num(where), count, list, 0, NULL);
}

void flush_output(void) {
  if (__fpending(stdout)) fflush(stdout);
}

EXPORT int __tgt_target_kernel(void *where, int64_t device, int32_t teams, int32_t threads, void *region, void *args) {
  (void)teams; /* args has these two as well */
  (void)threads;
  NOTE_CALLER;
  flush_output();
  device = chosen_device(device);
  int ran = IN_GO(zeo_omp_launch(where, device, (uintptr_t)region, args));
  return !ran; /* any result but 0 makes the caller run the region on the host */
}

/* For nowait, clang has already wrapped the call in a task, so it is fine to block here. */
EXPORT int __tgt_target_kernel_nowait(void *where, int64_t device, int32_t teams, int32_t threads, void *region, void *args, int32_t count,
                                      dependence *list, int32_t unaliased_count, dependence *unaliased) {
  wait_for(where, count, list);
  wait_for(where, unaliased_count, unaliased);
  NOTE_CALLER;
  return __tgt_target_kernel(where, device, teams, threads, region, args);
}

#define CLAUSES int32_t n, void *bases, void *begins, void *sizes, void *types, void *names, void *mappers

/* Returns whether a directive only releases mappings, and copies nothing back. If a signal handler calls exit in the middle
 * of a call, exit handlers can't enter Go. Such a directive of theirs is skipped, as the end of the process frees everything. */
static int only_releases(int directive, int32_t count, const uint64_t *types, void *const *mappers) {
  enum { FROM = 2 };
  for (int32_t i = 0; i < count; i++)
    if (types[i] & FROM || (mappers && mappers[i])) return 0;
  return directive == ZEO_OMP_EXIT;
}

static void move(int directive, void *where, int64_t device, CLAUSES) {
  if (zeoffload_is_interrupted() && only_releases(directive, n, types, mappers)) return;
  flush_output(); /* constructors may run */
  device = chosen_device(device);
  IN_GO(zeo_omp_move(directive, where, device, n, bases, begins, sizes, types, names, mappers));
}

/* The nowait form is an alias. It has more parameters, but clang leaves them empty, and some versions don't pass them. */
#define DATA_DIRECTIVE(name, directive)                                                             \
  EXPORT void __tgt_target_data_##name##_mapper(void *where, int64_t device, CLAUSES) {             \
    NOTE_CALLER;                                                                                    \
    move(directive, where, device, n, bases, begins, sizes, types, names, mappers);                 \
  }                                                                                                 \
  EXPORT void __tgt_target_data_##name##_nowait_mapper(void *, int64_t, CLAUSES) __attribute__((alias("__tgt_target_data_" #name "_mapper")));

DATA_DIRECTIVE(begin, ZEO_OMP_ENTER)
DATA_DIRECTIVE(end, ZEO_OMP_EXIT)
DATA_DIRECTIVE(update, ZEO_OMP_UPDATE)

EXPORT int64_t __tgt_mapper_num_components(zeo_omp_items *list) { return (int64_t)list->count; }

EXPORT void __tgt_push_mapper_component(zeo_omp_items *list, uint64_t base, uint64_t begin, uint64_t size, uint64_t type, void *name) {
  if (list->count == list->room) {
    list->room = 2 * list->room + 8;
    list->items = reallocate(list->items, list->room * sizeof *list->items);
  }
  list->items[list->count] = (zeo_omp_item){base, begin, size, type, name};
  list->count++;
}

EXPORT void __tgt_set_info_flag(uint32_t bits) { IN_GO(zeo_omp_set_info(bits)); }

EXPORT void ompx_dump_mapping_tables(void) {
  flush_output();
  IN_GO(zeo_omp_print_tables());
}
