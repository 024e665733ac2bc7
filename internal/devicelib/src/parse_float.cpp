// strtod and strtof, correctly rounded, in integer arithmetic.
#include "floating.h"
#include "natural.h"

namespace {

// A number on its way to being rounded: significand times 2 to the exponent.
// The significand's lowest bit is set if anything below it was dropped.
struct Binary {
  enum { finite, infinite, not_a_number } kind;
  bool negative;
  u64 significand;
  long exponent;
};

bool starts_number(const char *p, int base) { return digit_value(p[*p == '.']) < base; }

// Reads an exponent such as e-5, if p is at one.
long read_exponent(const char *&p, char letter) {
  if (to_lower(*p) != letter) return 0;
  const char *digits = p[1] == '-' || p[1] == '+' ? p + 2 : p + 1;
  if (!is_digit(*digits)) return 0;
  bool negative = p[1] == '-';
  long value = 0;
  for (p = digits; is_digit(*p); p++) value = min(10 * value + (*p - '0'), 1L << 40);
  return negative ? -value : value;
}

// Passes up to limit significant digits to take, and then a digit 1 if any later
// one is not 0. Returns the power of the base by which to multiply them.
template <class Take> long read_digits(const char *&p, int base, int limit, Take take) {
  long exponent = 0;
  int count = 0;
  bool fraction = false, dropped = false;
  for (; digit_value(*p) < base || (*p == '.' && !fraction); p++) {
    if (*p == '.') {
      fraction = true;
      continue;
    }
    exponent -= fraction;
    if (count == limit) {
      dropped |= *p != '0';
      exponent++;
    } else if (count > 0 || *p != '0') {
      take(digit_value(*p));
      count++;
    }
  }
  if (dropped) take(1);
  return exponent - dropped;
}

void read_hexadecimal(const char *&p, Binary &b) {
  b.exponent = 4 * read_digits(p, 16, 15, [&](int digit) { b.significand = 16 * b.significand + digit; });
  b.exponent += read_exponent(p, 'p');
}

// Sets b to 64 bits of a quotient, by long division.
void divide(Natural &dividend, Natural &divisor, Binary &b) {
  int excess = dividend.bit_length() - divisor.bit_length();
  divisor.multiply_by_power(2, excess);
  dividend.multiply_by_power(2, -excess);
  for (int i = 0; i < 64; i++) {
    bool fits = !dividend.less_than(divisor);
    if (fits) dividend.subtract(divisor);
    b.significand = 2 * b.significand + fits;
    dividend.multiply_add(2, 0);
  }
  b.significand |= !dividend.is_zero();
  b.exponent += excess - 63;
}

void read_decimal(const char *&p, Binary &b) {
  // No tie between two doubles has as many significant digits as this.
  constexpr int decisive_digits = 770;
  Natural dividend(0), divisor(1);
  int count = 0;
  long exponent = read_digits(p, 10, decisive_digits, [&](int digit) {
    dividend.multiply_add(10, digit);
    count++;
  });
  exponent += read_exponent(p, 'e');
  if (count == 0) return;
  if (count + exponent > 310 || count + exponent < -330) {
    b.significand = 1;
    b.exponent = exponent > 0 || count + exponent > 0 ? 9999 : -9999;
    return;
  }
  dividend.multiply_by_power(5, exponent);
  divisor.multiply_by_power(5, -exponent);
  b.exponent = exponent;
  divide(dividend, divisor, b);
}

// Passes over the tag of a NaN, such as (123).
void skip_tag(const char *&p) {
  if (*p != '(') return;
  const char *end = p + 1;
  while (digit_value(*end) < 36 || *end == '_') end++;
  if (*end == ')') p = end + 1;
}

NOINLINE Binary parse(const char *text, char **end) {
  Binary b = {};
  const char *p = text;
  while (is_space(*p)) p++;
  b.negative = *p == '-';
  if (*p == '-' || *p == '+') p++;
  if (p[0] == '0' && to_lower(p[1]) == 'x' && starts_number(p + 2, 16)) {
    p += 2;
    read_hexadecimal(p, b);
  } else if (starts_number(p, 10)) {
    read_decimal(p, b);
  } else if (strncasecmp(p, "inf", 3) == 0) {
    b.kind = Binary::infinite;
    p += strncasecmp(p, "infinity", 8) == 0 ? 8 : 3;
  } else if (strncasecmp(p, "nan", 3) == 0) {
    b.kind = Binary::not_a_number;
    p += 3;
    skip_tag(p);
  } else {
    b.negative = false;
    p = text;
  }
  if (end) *end = (char *)p;
  return b;
}

// Returns the bits of the nearest T to b's magnitude, with ties to even.
template <class T> u64 round_to(Binary b) {
  constexpr int precision = Format<T>::precision, max_exponent = Format<T>::max_exponent;
  constexpr u64 infinity = bits_of(INFINITY), half = 1UL << 63, least_normal = 1UL << (precision - 1);
  if (b.kind != Binary::finite) return b.kind == Binary::infinite ? infinity : bits_of(NAN);
  if (b.significand == 0) return 0;
  int zeros = __builtin_clzl(b.significand);
  u64 significand = b.significand << zeros;
  long biased = min<long>(b.exponent + 63 - zeros + max_exponent, 2 * max_exponent + 1);
  long dropped = 64 - precision + max(1 - biased, 0L);
  u64 kept = dropped < 64 ? significand >> dropped : 0;
  u64 rest = dropped <= 64 ? significand << (64 - dropped) : 1;
  if (rest > half || (rest == half && kept % 2)) kept++;
  // The leading 1 adds itself to the exponent's field, as does a carry.
  u64 bits = min((max(biased, 1L) - 1) * least_normal + kept, infinity);
  if (bits == infinity || (bits < least_normal && rest != 0)) errno = ERANGE;
  return bits;
}

template <class T> T parse_as(const char *text, char **end) {
  Binary b = parse(text, end);
  return from_bits<T>(round_to<T>(b) | u64(b.negative) << (8 * sizeof(T) - 1));
}

} // namespace

extern "C" {
double strtod(const char *text, char **end) { return parse_as<double>(text, end); }
float strtof(const char *text, char **end) { return parse_as<float>(text, end); }
double atof(const char *text) { return strtod(text, nullptr); }
}
