#ifndef ZECPU_GUARD_H
#define ZECPU_GUARD_H

#include <stddef.h>
#include <stdint.h>

#include "../compiler/abi/abi.h"

/* Installs the handlers by which a kernel's fault ends only its launch. */
void zecpu_catch_faults(void);

/* How one thread stops another's work-groups. Both fields are atomic. */
typedef struct {
  uint32_t thread; /* the id of the one that is running them, or 0 */
  uint32_t stop;
} zecpu_control;

/* Runs work-groups. Returns NULL, or the reason for a failure, to be freed. */
char *zecpu_run(zecpu_entry *entry, zecpu_dispatch dispatch, const char *args, zecpu_groups groups, zecpu_control *control);

/* Asks a zecpu_run to return, and tells whether one was under way. It may have
 * to be asked again, as it can't be stopped inside the C library's allocator. */
int zecpu_interrupt(zecpu_control *control);

/* snprintf for one conversion, which cgo can't call itself. */
int zecpu_format_int(char *out, size_t size, const char *spec, uint64_t value);
int zecpu_format_float(char *out, size_t size, const char *spec, double value);

#endif
