#include <stddef.h>
#include <stdint.h>

#include "../compiler/abi/abi.h"

/* Installs the handlers by which a kernel's fault ends only its launch. */
void zecpu_catch_faults(void);

/* Runs work-groups. Returns NULL, or the reason for a failure, to be freed. */
char *zecpu_run(zecpu_entry *entry, zecpu_dispatch dispatch, const char *args, zecpu_groups groups);

/* snprintf for one conversion, which cgo can't call itself. */
int zecpu_format_int(char *out, size_t size, const char *spec, uint64_t value);
int zecpu_format_float(char *out, size_t size, const char *spec, double value);
