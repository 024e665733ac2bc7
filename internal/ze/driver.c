#include "driver.h"

#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <string.h>

#include "ddi.h"

typedef struct {
  const char *name;
  int slot;
} search;

static void match(void *data, int slot, const char *name) {
  search *s = data;
  if (strcmp(name, s->name) == 0) s->slot = slot;
}

void *zo_driver_entry(void *library, const char *name) {
#define ROW(getter, prefix, slots) {#getter "ProcAddrTable", prefix, slots},
  static const struct {
    const char *getter, *prefix, *slots;
  } tables[] = {ZO_DDI_TABLES(ROW)};

  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
    search s = {name, -1};
    zo_ddi_walk(tables[i].prefix, tables[i].slots, ZO_DDI_MINOR, match, &s);
    ze_result_t (*get)(ze_api_version_t, void **) = s.slot < 0 ? NULL : dlsym(library, tables[i].getter);
    if (!get) continue;
    void *table[4 * ZO_DDI_SLOTS] = {0}; /* some drivers fill all that they know, whatever the version */
    return get(ZE_MAKE_VERSION(1, ZO_DDI_MINOR), table) == ZE_RESULT_SUCCESS ? table[s.slot] : NULL;
  }
  return NULL;
}
