#include <stdbool.h>

#include "../internal/offload/guest/guest.h"
#include "ol_bridge.h"

/* These call the program's callbacks, because cgo can't call a C function pointer itself. */
static inline bool zeo_ol_visit(void *visit, zeo_word device, zeo_word data) {
  zeoffload_layer layer = zeoffload_begin_callback();
  bool goes_on = ((bool (*)(zeo_word, zeo_word))visit)(device, data);
  zeoffload_end_callback(layer);
  return goes_on;
}

static inline void zeo_ol_call(void *function, zeo_word data) {
  zeoffload_layer layer = zeoffload_begin_callback();
  ((void (*)(zeo_word))function)(data);
  zeoffload_end_callback(layer);
}
