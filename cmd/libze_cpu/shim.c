/* libze_cpu.so: zeoffload's driver, in the form that a Level Zero loader loads. A process
 * can hold only one Go runtime, so this is plain C that hands out the entry points
 * of the driver that is in the process already, or else of libzeoffload.so. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "../../internal/ze/ddi.h"
#include "gates.h"

static void *(*lookup)(const char *name);
static char failure[512]; /* why there is none */

/* This runs under the dynamic loader's lock. Opening libzeoffload.so starts nothing. */
__attribute__((constructor)) static void find_driver(void) {
  static const char symbol[] = "zeoffloadDriverLookup";
  void *scope = RTLD_DEFAULT;
  if (!dlsym(scope, symbol)) {
    if (dlsym(scope, "_cgo_topofstack")) {
      strcpy(failure, "a Go program has to link the driver in, by importing zeoffload's package plugin");
      return;
    }
    /* The path is whole, as a sanitizer's dlopen doesn't search our run path. */
    char path[PATH_MAX];
    Dl_info self;
    dladdr(failure, &self);
    const char *slash = strrchr(self.dli_fname, '/');
    snprintf(path, sizeof path, "%.*slibzeoffload.so", slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname);
    scope = dlopen(path, RTLD_NOW | RTLD_LOCAL) ?: dlopen("libzeoffload.so", RTLD_NOW | RTLD_LOCAL);
    if (!scope) {
      snprintf(failure, sizeof failure, "%s", dlerror());
      return;
    }
  }
  lookup = dlsym(scope, symbol);
  gates_enter = dlsym(scope, "zeoffload_enter");
  gates_leave = dlsym(scope, "zeoffload_leave");
  if (!lookup) strcpy(failure, "libzeoffload.so has no driver");
  dlerror(); /* the program must not see ours */
}

/* Stands for a call with any parameters, which the caller cleans up. */
static ze_result_t unsupported(void) { return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE; }

/* Fills the slots that the table has in API 1.minor. */
static void fill_slots(void **table, const zo_ddi_slot *slots, unsigned minor) {
  for (int i = 0; slots[i].name && slots[i].minor <= minor; i++) {
    const char *name = slots[i].name;
    void *function = *name ? gate_for(name, lookup(name)) : NULL;
    int returns_result = failure_of(name, ZE_RESULT_ERROR_UNKNOWN) == ZE_RESULT_ERROR_UNKNOWN;
    table[i] = function || !returns_result ? function : (void *)unsupported; /* a loader answers for an empty slot */
  }
}

static ze_result_t fill(ze_api_version_t version, void *table, const zo_ddi_slot *slots) {
  if (!table) return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
  if (ZE_MAJOR_VERSION(version) != 1) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  zeoffload_call call = gates_enter ? gates_enter(ZEOFFLOAD_DRIVER) : (zeoffload_call){0};
  const char *refusal = lookup ? call.refusal : failure;
  if (refusal) say_once(refusal); /* a loader would drop the driver without a word */
  else fill_slots(table, slots, ZE_MINOR_VERSION(version));
  if (gates_enter) gates_leave(&call);
  return refusal ? ZE_RESULT_ERROR_UNINITIALIZED : ZE_RESULT_SUCCESS;
}

/* Older loaders refuse a driver that lacks any getter. */
#define GETTER(name, ...)                                   \
  ze_result_t name(ze_api_version_t version, void *table) { \
    static const zo_ddi_slot slots[] = {__VA_ARGS__, {0}};  \
    return fill(version, table, slots);                     \
  }
ZO_DDI_TABLES(GETTER)
