#define _GNU_SOURCE
#include "omp_calls.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "guest/guest.h"

zeo_omp_items zeo_omp_expand(void *mapper, zeo_omp_item of) {
  zeo_omp_items list = {0};
  ((void (*)(zeo_omp_items *, uint64_t, uint64_t, uint64_t, uint64_t, void *))mapper)(&list, of.base, of.begin, of.size, of.type, of.name);
  return list;
}

int zeo_omp_in_executable(const void *address) {
  Dl_info info;
  struct link_map *object;
  return dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) && !object->l_name[0];
}

int zeo_omp_is_global(const char *name) {
  /* With RTLD_DEFAULT, the library that has the symbol could never be unloaded. */
  void *scope = dlopen(NULL, RTLD_LAZY);
  int found = dlsym(scope, name) != NULL;
  dlclose(scope);
  dlerror(); /* the program must not see ours */
  return found;
}

static _Atomic pid_t exiting_thread;

void zeo_omp_note_exit(void) { exiting_thread = gettid(); }

/* The wait has an end, as an exit handler may be joining this thread. */
void zeo_omp_yield_to_exit(void) {
  if (!exiting_thread || exiting_thread == gettid()) return;
  for (unsigned left = 10; left > 0;) left = sleep(left);
}

/* A nowait region runs on a thread of libomp's, for which libomp's destructor would wait. */
void zeo_omp_exit(int status) {
  zeoffload_begin_callback(); /* exit handlers may offload */
  if (gettid() == getpid()) exit(status);
  fflush(NULL);
  _exit(status);
}

void zeo_omp_abort(void) {
  fflush(NULL);
  abort();
}
