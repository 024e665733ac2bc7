#ifndef ZO_FORMAT_H
#define ZO_FORMAT_H

#include <stddef.h>
#include <stdint.h>

/* snprintf for one conversion. The host's locale has no effect on either. */
int zo_format_int(char *out, size_t size, const char *spec, uint64_t value);
int zo_format_float(char *out, size_t size, const char *spec, double value);

#endif
