#include "omptarget/bridge.h"

/* Calls a mapper. The caller frees the items. */
zeo_omp_items zeo_omp_expand(void *mapper, zeo_omp_item of);

/* Flushes the program's output, and ends it. */
_Noreturn void zeo_omp_abort(void);
