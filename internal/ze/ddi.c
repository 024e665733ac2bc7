#include "ddi.h"

#include <dlfcn.h>
#include <string.h>

#include "calls.h"

#define ROW(getter, ...) {#getter, (const zo_ddi_slot[]){__VA_ARGS__, {0}}},
static const struct {
  const char *getter;
  const zo_ddi_slot *slots; /* up to one with a null name */
} tables[] = {ZO_DDI_TABLES(ROW)};

void *zo_driver_entry(void *library, const char *name) {
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
    for (int slot = 0; tables[i].slots[slot].name; slot++) {
      if (strcmp(tables[i].slots[slot].name, name) != 0) continue;
      ze_result_t (*get)(ze_api_version_t, void **) = dlsym(library, tables[i].getter);
      void *table[4 * ZO_DDI_MOST_SLOTS] = {0}; /* some drivers fill all that they know, whatever the version */
      if (!get || get(ZE_MAKE_VERSION(1, ZO_DDI_NEWEST_MINOR), table) != ZE_RESULT_SUCCESS) return NULL;
      return table[slot];
    }
  }
  return NULL;
}
