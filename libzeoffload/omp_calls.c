#define _GNU_SOURCE
#include "omp_calls.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../internal/offload/guest/guest.h"

zeo_omp_items zeo_omp_expand(void *mapper, zeo_omp_item of) {
  zeo_omp_items list = {0};
  ((void (*)(zeo_omp_items *, uint64_t, uint64_t, uint64_t, uint64_t, void *))mapper)(&list, of.base, of.begin, of.size, of.type, of.name);
  return list;
}

void zeo_omp_call_tool(zeo_omp_report report, zeo_omp_event event) { report(&event); }

int zeo_omp_in_executable(const void *address) {
  Dl_info info;
  struct link_map *object;
  int found = dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP);
  return found && !object->l_name[0]; /* only the main program has no name */
}

int zeo_omp_is_global(const char *name) {
  /* Not RTLD_DEFAULT: a look-up with that would keep the symbol's library from ever being unloaded. */
  void *scope = dlopen(NULL, RTLD_LAZY);
  int found = dlsym(scope, name) != NULL;
  dlclose(scope);
  dlerror(); /* clear any error, so that the program's own dlerror doesn't return it */
  return found;
}

static _Atomic pid_t exiting_thread;

void zeo_omp_note_exit(void) { exiting_thread = gettid(); }

/* The wait is limited to ten seconds, because an exit handler may be joining this thread. */
void zeo_omp_yield_to_exit(void) {
  if (!exiting_thread || exiting_thread == gettid()) return;
  for (unsigned left = 10; left > 0;) left = sleep(left);
}

/* Only the main thread calls exit. A nowait region runs on one of libomp's threads, and libomp's destructor would wait for that thread. */
void zeo_omp_exit(int status) {
  zeoffload_begin_callback(); /* exit handlers may offload */
  if (gettid() == getpid()) exit(status);
  fflush(NULL);
  zeo_omp_finish_profile();
  _exit(status);
}

void zeo_omp_abort(void) {
  fflush(NULL);
  abort();
}
