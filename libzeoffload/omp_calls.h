/* What omp.go needs from C. */
#include "omp_bridge.h"

/* Calls a user-defined mapper on one item. The caller frees the items of the result. */
zeo_omp_items zeo_omp_expand(void *mapper, zeo_omp_item of);

/* Calls report, which Go can't do itself. */
void zeo_omp_call_tool(zeo_omp_report report, zeo_omp_event event);

/* Returns whether an address is in the main program, and not in a shared library. */
int zeo_omp_in_executable(const void *address);

/* Returns whether a symbol is in the dynamic loader's global scope. */
int zeo_omp_is_global(const char *name);

/* If another thread is in exit, gives it time to end the process. That thread has unregistered the
 * images, so an error on this one is to be expected, and is not worth reporting. */
void zeo_omp_yield_to_exit(void);

/* Flushes the program's output, and ends it. */
_Noreturn void zeo_omp_abort(void);

/* Ends the program with a status. Exit handlers run only if this is the main thread. */
_Noreturn void zeo_omp_exit(int status);
