#include <stdbool.h>

#include "ol/bridge.h"

/* These call the program's own functions. */
static inline bool zeo_ol_visit(void *visit, zeo_word device, zeo_word data) { return ((bool (*)(zeo_word, zeo_word))visit)(device, data); }
static inline void zeo_ol_call(void *function, zeo_word data) { ((void (*)(zeo_word))function)(data); }
