/* Wraps snprintf, which is variadic and so can't be called through cgo. */
#define _GNU_SOURCE
#include "format.h"

#include <locale.h>
#include <stdio.h>

int zo_format_int(char *out, size_t size, const char *spec, uint64_t value) { return snprintf(out, size, spec, value); }

int zo_format_float(char *out, size_t size, const char *spec, double value) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) return -1;
  locale_t host = uselocale(plain);
  int length = snprintf(out, size, spec, value);
  uselocale(host);
  freelocale(plain);
  return length;
}
