#include <level_zero/ze_api.h>

/* Returns the entry point for a name such as "zeInit", or NULL. */
void *zecpu_lookup(const char *name);

/* Sets what zeDriverGetLastErrorDescription gives on the calling thread. */
void zecpu_set_last_error(const char *text);
