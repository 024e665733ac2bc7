#include "omptarget/bridge.h"

/* Calls a mapper. The caller frees the items. */
zeo_omp_items zeo_omp_expand(void *mapper, zeo_omp_item of);

/* Tells whether an address is in the main program. */
int zeo_omp_in_executable(const void *address);

/* Tells whether a symbol is in the dynamic loader's global scope. */
int zeo_omp_is_global(const char *name);

/* Gives an exit on another thread time to end the process. That has taken the images away, so errors are to be expected. */
void zeo_omp_yield_to_exit(void);

/* Flushes the program's output, and ends it. */
_Noreturn void zeo_omp_abort(void);

/* Ends the program with a status. Exit handlers run only if this is the main thread. */
_Noreturn void zeo_omp_exit(int status);
