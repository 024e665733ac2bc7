/* The interop directive and its routines. The foreign runtime is always Level Zero. */
#include <stdlib.h>

#include "shim.h"

enum { TARGETSYNC = 2 };

EXPORT void __tgt_interop_init(void *where, int32_t thread, zeo_omp_interop **object, int32_t type, int32_t device, int32_t count,
                               dependence *list, int32_t nowait) {
  (void)thread, (void)nowait;
  wait_for(where, count, list);
  *object = reallocate(NULL, sizeof **object);
  device = (int32_t)chosen_device(device);
  int created = IN_GO(zeo_omp_new_interop(where, device, type == TARGETSYNC, *object));
  if (created) return;
  /* The host has no interop object. */
  free(*object);
  *object = NULL;
}

EXPORT void __tgt_interop_use(void *where, int32_t thread, zeo_omp_interop **object, int32_t device, int32_t count, dependence *list,
                              int32_t nowait) {
  (void)thread, (void)device, (void)nowait;
  wait_for(where, count, list);
  if (*object) IN_GO(zeo_omp_use_interop(where, (*object)->self, 0));
}

EXPORT void __tgt_interop_destroy(void *where, int32_t thread, zeo_omp_interop **object, int32_t device, int32_t count, dependence *list,
                                  int32_t nowait) {
  (void)thread, (void)device, (void)nowait;
  wait_for(where, count, list);
  if (*object) IN_GO(zeo_omp_use_interop(where, (*object)->self, 1));
  free(*object);
  *object = NULL;
}

/* omp_interop_rc_t */
enum { NO_VALUE = 1, SUCCESS = 0, EMPTY = -1, OUT_OF_RANGE = -2, INT = -3, POINTER = -4, STRING = -5 };

typedef struct {
  const char *name, *description;
  int type;
  intptr_t value;
} property;

static property describe(const zeo_omp_interop *object, int id) {
  enum { LEVEL_ZERO = 6, INTEL = 8, INTEL_ON_PCI = 0x8086 };
  if (!object) return (property){.type = EMPTY};
  int is_intel = object->vendor == INTEL_ON_PCI;
  const property all[] = {
      {"fr_id", "int", INT, LEVEL_ZERO},
      {"fr_name", "const char *", STRING, (intptr_t) "level_zero"},
      {"vendor", "int", INT, is_intel ? INTEL : 0},
      {"vendor_name", "const char *", STRING, (intptr_t)(is_intel ? "intel" : "unknown")},
      {"device_num", "int", INT, object->number},
      {"platform", "ze_driver_handle_t", POINTER, object->driver},
      {"device", "ze_device_handle_t", POINTER, object->device},
      {"device_context", "ze_context_handle_t", POINTER, object->context},
      {"targetsync", "ze_command_list_handle_t", POINTER, object->list},
  };
  size_t index = (size_t)-1 - id; /* the ids count down from -1 */
  return index < sizeof all / sizeof *all ? all[index] : (property){.type = OUT_OF_RANGE};
}

/* Returns a property if it has the wanted type. If it has another, the status is that type. */
static intptr_t get(const zeo_omp_interop *object, int id, int type, int *status) {
  property p = describe(object, id);
  int result = SUCCESS;
  if (p.type != type) result = p.type;
  else if (type == POINTER && !p.value) result = NO_VALUE;
  if (status) *status = result;
  return result == SUCCESS ? p.value : 0;
}

EXPORT intptr_t omp_get_interop_int(const zeo_omp_interop *object, int id, int *status) { return get(object, id, INT, status); }
EXPORT void *omp_get_interop_ptr(const zeo_omp_interop *object, int id, int *status) { return (void *)get(object, id, POINTER, status); }
EXPORT const char *omp_get_interop_str(const zeo_omp_interop *object, int id, int *status) { return (char *)get(object, id, STRING, status); }
EXPORT const char *omp_get_interop_name(const zeo_omp_interop *object, int id) { return describe(object, id).name; }
EXPORT const char *omp_get_interop_type_desc(const zeo_omp_interop *object, int id) { return describe(object, id).description; }

EXPORT const char *omp_get_interop_rc_desc(const zeo_omp_interop *object, int status) {
  /* In the order of omp_interop_rc_t, which counts down from NO_VALUE. */
  static const char *const texts[] = {
      "the property has no value",
      "success",
      "the object is omp_interop_none",
      "no such property",
      "the property is an integer",
      "the property is a pointer",
      "the property is a string",
      "another error",
  };
  (void)object;
  return (size_t)NO_VALUE - status < sizeof texts / sizeof *texts ? texts[NO_VALUE - status] : NULL;
}
