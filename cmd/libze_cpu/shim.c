/* libze_cpu.so: the CPU driver, as a Level Zero loader loads drivers. A process
 * can hold only one Go runtime, so this is plain C that hands out the entry points
 * of the driver that is in the process already, or else of libzeoffload.so. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <pthread.h>

#include "../../internal/ze/ddi.h"

static void *(*lookup)(const char *name);

static void find_driver(void) {
  static const char symbol[] = "zeoffloadDriverLookup";
  if ((lookup = dlsym(RTLD_DEFAULT, symbol))) return;
  if (dlsym(RTLD_DEFAULT, "_cgo_topofstack")) {
    fputs("libze_cpu.so: a Go program has to link the driver in, by importing zeoffload's package plugin\n", stderr);
    return;
  }
  void *library = dlopen("libzeoffload.so", RTLD_NOW | RTLD_LOCAL); /* the run path has our own folder */
  /* A loader would drop the driver without a word. */
  if (!library || !(lookup = dlsym(library, symbol))) fprintf(stderr, "libze_cpu.so: %s\n", dlerror());
}

/* Stands for a call with any parameters, which the caller cleans up. */
static ze_result_t unsupported(void) { return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE; }

static void fill_slot(void *table, int slot, const char *name) {
  void *function = *name ? lookup(name) : NULL;
  ((void **)table)[slot] = function ? function : (void *)unsupported;
}

static ze_result_t fill(ze_api_version_t version, void *table, const char *prefix, const char *slots) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!table) return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
  if (ZE_MAJOR_VERSION(version) != 1) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pthread_once(&once, find_driver);
  if (!lookup) return ZE_RESULT_ERROR_UNINITIALIZED;
  zo_ddi_walk(prefix, slots, ZE_MINOR_VERSION(version), fill_slot, table);
  return ZE_RESULT_SUCCESS;
}

/* Older loaders refuse a driver that lacks any getter. */
#define GETTER(name, prefix, slots) \
  ze_result_t name##ProcAddrTable(ze_api_version_t version, void *table) { return fill(version, table, prefix, slots); }
ZO_DDI_TABLES(GETTER)
