// strtol and its relatives.
#include "library.h"

namespace {

struct Number {
  u64 magnitude;
  bool negative, overflow;
};

// C23 adds the prefix 0b, and glibc's headers choose it by another name.
enum Dialect { c99, c23 };

bool has_prefix(const char *text, char letter, int base) {
  return text[0] == '0' && to_lower(text[1]) == letter && digit_value(text[2]) < base;
}

NOINLINE Number parse(const char *text, char **end, int base, Dialect dialect) {
  Number n = {};
  if (base < 0 || base == 1 || base > 36) {
    errno = EINVAL;
    return n;
  }
  const char *p = text;
  while (is_space(*p)) p++;
  n.negative = *p == '-';
  if (*p == '-' || *p == '+') p++;
  if ((base == 0 || base == 16) && has_prefix(p, 'x', 16)) {
    base = 16;
    p += 2;
  } else if (dialect == c23 && (base == 0 || base == 2) && has_prefix(p, 'b', 2)) {
    base = 2;
    p += 2;
  } else if (base == 0) {
    base = *p == '0' ? 8 : 10;
  }
  const char *digits = p;
  for (u64 limit = u64(-1) / base; digit_value(*p) < base; p++) {
    u64 shifted = n.magnitude * base;
    if (n.magnitude > limit || shifted + digit_value(*p) < shifted) n.overflow = true;
    n.magnitude = shifted + digit_value(*p);
  }
  if (end) *end = (char *)(p == digits ? text : p);
  return n;
}

// A number beyond limit gives the limit itself, as a long if need be.
u64 within(Number n, u64 limit) {
  if (!n.overflow && n.magnitude <= limit) return n.negative ? -n.magnitude : n.magnitude;
  errno = ERANGE;
  return limit;
}

long as_signed(Number n) { return within(n, u64(__LONG_MAX__) + n.negative); }
u64 as_unsigned(Number n) { return within(n, -1); }

} // namespace

#define PARSERS(signed_name, unsigned_name)                                                                                    \
  long signed_name(const char *text, char **end, int base) { return as_signed(parse(text, end, base, c99)); }                  \
  u64 unsigned_name(const char *text, char **end, int base) { return as_unsigned(parse(text, end, base, c99)); }               \
  long __isoc23_##signed_name(const char *text, char **end, int base) { return as_signed(parse(text, end, base, c23)); }       \
  u64 __isoc23_##unsigned_name(const char *text, char **end, int base) { return as_unsigned(parse(text, end, base, c23)); }

extern "C" {
PARSERS(strtol, strtoul)
PARSERS(strtoll, strtoull)
PARSERS(strtoimax, strtoumax)

// Older glibc's strtoimax and strtoumax are inline calls of these.
long __strtol_internal(const char *text, char **end, int base, int) { return strtol(text, end, base); }
u64 __strtoul_internal(const char *text, char **end, int base, int) { return strtoul(text, end, base); }

int atoi(const char *text) { return strtol(text, nullptr, 10); }
long atol(const char *text) { return strtol(text, nullptr, 10); }
long atoll(const char *text) { return strtol(text, nullptr, 10); }
}
