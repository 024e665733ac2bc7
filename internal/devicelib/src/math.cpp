// <math.h> for float and double. No function sets errno or signgam.
#include "floating.h"
#include "opencl.h"

namespace {

enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };

template <class T> int classify(T x) {
  if (is_nan(x)) return FP_NAN;
  if (is_inf(x)) return FP_INFINITE;
  if (x == 0) return FP_ZERO;
  return cl::fabs(x) < Format<T>::least_normal ? FP_SUBNORMAL : FP_NORMAL;
}

template <class T> int sign_of_infinity(T x) { return (x == INFINITY) - (x == -INFINITY); }

template <class T> T split_exponent(T x, int *exponent) {
  *exponent = x != 0 && is_finite(x) ? cl::ilogb(x) + 1 : 0;
  return cl::ldexp(x, -*exponent);
}

template <class T> T split_whole(T x, T *whole) {
  *whole = cl::trunc(x);
  return cl::copysign(is_inf(x) ? T(0) : x - *whole, x);
}

// Gamma is negative between an odd negative integer and the next.
template <class T> T log_gamma(T x, int *sign) {
  bool negative = x == 0 ? sign_bit(x) : x < 0 && x != cl::floor(x) && cl::fmod(cl::floor(x), T(2)) != 0;
  *sign = negative ? -1 : 1;
  return cl::lgamma(x);
}

// The quotient goes through a variable of our own, as a GPU may refuse a generic pointer. glibc gives three bits.
template <class T> T remainder_and_quotient(T x, T y, int *quotient) {
  int bits;
  T rest = cl::remquo(x, y, &bits);
  *quotient = bits % 8;
  return rest;
}

// Any larger exponent gives the same result.
int clamp_exponent(long n) { return max(min(n, 1L << 16), -(1L << 16)); }

// Squares and multiplies in the order of compilers' run-time libraries.
template <class T> T whole_power(T x, int n) {
  T product = 1;
  for (u32 rest = n < 0 ? -(u32)n : n; rest; rest >>= 1) {
    if (rest & 1) product *= x;
    x *= x;
  }
  return n < 0 ? 1 / product : product;
}

template <class T> T quiet_nan(const char *tag) {
  int base = 10;
  if (tag[0] == '0') base = to_lower(tag[1]) == 'x' ? 16 : 8;
  if (base == 16) tag += 2;
  Bits<T> payload = 0, mask = (Bits<T>(1) << (Format<T>::precision - 1)) - 1;
  for (; digit_value(*tag) < base; tag++) payload = payload * base + digit_value(*tag);
  return from_bits<T>(bits_of(NAN) | (*tag ? 0 : payload & mask));
}

// These order -0 below +0, and prefer a number to a NaN.
template <class T> T greater_number(T x, T y) { return x == y ? from_bits<T>(bits_of(x) & bits_of(y)) : cl::fmax(x, y); }
template <class T> T lesser_number(T x, T y) { return x == y ? from_bits<T>(bits_of(x) | bits_of(y)) : cl::fmin(x, y); }

template <class T> T greater_magnitude(T x, T y) {
  if (cl::fabs(x) > cl::fabs(y)) return x;
  return cl::fabs(y) > cl::fabs(x) ? y : greater_number(x, y);
}

template <class T> T lesser_magnitude(T x, T y) {
  if (cl::fabs(x) < cl::fabs(y)) return x;
  return cl::fabs(y) < cl::fabs(x) ? y : lesser_number(x, y);
}

template <class T> T unless_nan(T x, T y, T result) { return is_nan(x) || is_nan(y) ? x + y : result; }

} // namespace

#define UNARY_AS(T, f, name, instruction) T name##f(T x) { return cl::instruction(x); }
#define BINARY_AS(T, f, name, instruction) T name##f(T x, T y) { return cl::instruction(x, y); }
#define UNARY(name) FOR_BOTH_TYPES(UNARY_AS, name, name)
#define BINARY(name) FOR_BOTH_TYPES(BINARY_AS, name, name)

// Before 2.31, glibc's headers call these under -ffinite-math-only.
#define FINITE_UNARY_AS(T, f, name) T __##name##f##_finite(T x) { return cl::name(x); }
#define FINITE_BINARY_AS(T, f, name) T __##name##f##_finite(T x, T y) { return cl::name(x, y); }
#define FINITE_UNARY(name) FOR_BOTH_TYPES(FINITE_UNARY_AS, name)
#define FINITE_BINARY(name) FOR_BOTH_TYPES(FINITE_BINARY_AS, name)

#define OTHERS(T, f, ...)                                                                           \
  T fma##f(T x, T y, T z) { return cl::fma(x, y, z); }                                              \
  long lrint##f(T x) { return cl::rint(x); }                                                        \
  long llrint##f(T x) { return cl::rint(x); }                                                       \
  long lround##f(T x) { return cl::round(x); }                                                      \
  long llround##f(T x) { return cl::round(x); }                                                     \
  int ilogb##f(T x) { return x == 0 || is_nan(x) ? -__INT_MAX__ - 1 : cl::ilogb(x); }               \
  T ldexp##f(T x, int n) { return cl::ldexp(x, n); }                                                \
  T scalbn##f(T x, int n) { return cl::ldexp(x, n); }                                               \
  T scalbln##f(T x, long n) { return cl::ldexp(x, clamp_exponent(n)); }                             \
  T frexp##f(T x, int *exponent) { return split_exponent(x, exponent); }                            \
  T modf##f(T x, T *whole) { return split_whole(x, whole); }                                        \
  T remquo##f(T x, T y, int *quotient) { return remainder_and_quotient(x, y, quotient); }           \
  T lgamma##f##_r(T x, int *sign) { return log_gamma(x, sign); }                                    \
  T __lgamma##f##_r_finite(T x, int *sign) { return log_gamma(x, sign); }                           \
  T __gamma##f##_r_finite(T x, int *sign) {                                                         \
    *sign = 1;                                                                                      \
    return cl::tgamma(x);                                                                           \
  }                                                                                                 \
  void sincos##f(T x, T *sine, T *cosine) {                                                         \
    *sine = cl::sin(x);                                                                             \
    *cosine = cl::cos(x);                                                                           \
  }                                                                                                 \
  T significand##f(T x) { return x != 0 && is_finite(x) ? cl::ldexp(x, -cl::ilogb(x)) : x; }        \
  T nan##f(const char *tag) { return quiet_nan<T>(tag); }                                           \
  T nextup##f(T x) { return cl::nextafter(x, INFINITY_OF(T)); }                                     \
  T nextdown##f(T x) { return cl::nextafter(x, -INFINITY_OF(T)); }                                  \
  T fmaxmag##f(T x, T y) { return greater_magnitude(x, y); }                                        \
  T fminmag##f(T x, T y) { return lesser_magnitude(x, y); }                                         \
  T fmaximum##f(T x, T y) { return unless_nan(x, y, greater_number(x, y)); }                        \
  T fminimum##f(T x, T y) { return unless_nan(x, y, lesser_number(x, y)); }                         \
  T fmaximum_mag##f(T x, T y) { return unless_nan(x, y, greater_magnitude(x, y)); }                 \
  T fminimum_mag##f(T x, T y) { return unless_nan(x, y, lesser_magnitude(x, y)); }                  \
  T fmaximum_num##f(T x, T y) { return greater_number(x, y); }                                      \
  T fminimum_num##f(T x, T y) { return lesser_number(x, y); }                                       \
  T fmaximum_mag_num##f(T x, T y) { return greater_magnitude(x, y); }                               \
  T fminimum_mag_num##f(T x, T y) { return lesser_magnitude(x, y); }                                \
  int __fpclassify##f(T x) { return classify(x); }                                                  \
  int __signbit##f(T x) { return sign_bit(x); }                                                     \
  int __isnan##f(T x) { return is_nan(x); }                                                         \
  int isnan##f(T x) { return is_nan(x); }                                                           \
  int __isinf##f(T x) { return sign_of_infinity(x); }                                               \
  int isinf##f(T x) { return sign_of_infinity(x); }                                                 \
  int __finite##f(T x) { return is_finite(x); }                                                     \
  int finite##f(T x) { return is_finite(x); }
#define INFINITY_OF(T) T(__builtin_inff())

extern "C" {
UNARY_FUNCTIONS(UNARY)
BINARY_FUNCTIONS(BINARY)
FOR_BOTH_TYPES(OTHERS)
FOR_BOTH_TYPES(UNARY_AS, nearbyint, rint)
FOR_BOTH_TYPES(UNARY_AS, roundeven, rint)
FOR_BOTH_TYPES(UNARY_AS, gamma, lgamma)
FOR_BOTH_TYPES(UNARY_AS, pow10, exp10)
FOR_BOTH_TYPES(BINARY_AS, drem, remainder)

FINITE_UNARY(acos) FINITE_UNARY(acosh) FINITE_UNARY(asin) FINITE_UNARY(atanh) FINITE_UNARY(cosh)
FINITE_UNARY(exp) FINITE_UNARY(exp10) FINITE_UNARY(exp2) FINITE_UNARY(log) FINITE_UNARY(log10)
FINITE_UNARY(log2) FINITE_UNARY(sinh) FINITE_UNARY(sqrt)
FINITE_BINARY(atan2) FINITE_BINARY(fmod) FINITE_BINARY(hypot) FINITE_BINARY(pow) FINITE_BINARY(remainder)

float __powisf2(float x, int n) { return whole_power(x, n); }
double __powidf2(double x, int n) { return whole_power(x, n); }

// Devices round to nearest, and that can't be changed.
int fegetround() { return 0; }
int fesetround(int mode) { return mode != 0; }
}
