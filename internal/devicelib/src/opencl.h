// The instructions of OpenCL.std, as overloads in namespace cl. The back end
// turns a call of __spirv_ocl_NAME into the instruction NAME.
#pragma once

#include "library.h"

#define FOR_BOTH_TYPES(define, ...) define(float, f, __VA_ARGS__) define(double, , __VA_ARGS__)

// The functions that C and OpenCL.std have in common.
#define UNARY_FUNCTIONS(each)                                                                                  \
  each(acos) each(acosh) each(acospi) each(asin) each(asinh) each(asinpi) each(atan) each(atanh) each(atanpi)  \
  each(cbrt) each(ceil) each(cos) each(cosh) each(cospi) each(erf) each(erfc) each(exp) each(exp10) each(exp2) \
  each(expm1) each(fabs) each(floor) each(lgamma) each(log) each(log10) each(log1p) each(log2) each(logb)      \
  each(rint) each(round) each(rsqrt) each(sin) each(sinh) each(sinpi) each(sqrt) each(tan) each(tanh)          \
  each(tanpi) each(tgamma) each(trunc)
#define BINARY_FUNCTIONS(each)                                                                     \
  each(atan2) each(atan2pi) each(copysign) each(fdim) each(fmax) each(fmin) each(fmod) each(hypot) \
  each(nextafter) each(pow) each(powr) each(remainder)

#define INSTRUCTION(Result, name, params, args) \
  Result __spirv_ocl_##name params;             \
  namespace cl {                                \
  static inline Result name params { return __spirv_ocl_##name args; } \
  }
#define UNARY(name) INSTRUCTION(float, name, (float x), (x)) INSTRUCTION(double, name, (double x), (x))
#define BINARY(name) INSTRUCTION(float, name, (float x, float y), (x, y)) INSTRUCTION(double, name, (double x, double y), (x, y))
#define OTHERS(T, ...)                                         \
  INSTRUCTION(T, fma, (T x, T y, T z), (x, y, z))              \
  INSTRUCTION(int, ilogb, (T x), (x))                          \
  INSTRUCTION(T, ldexp, (T x, int n), (x, n))                  \
  INSTRUCTION(T, remquo, (T x, T y, int *quotient), (x, y, quotient))

UNARY_FUNCTIONS(UNARY)
BINARY_FUNCTIONS(BINARY)
FOR_BOTH_TYPES(OTHERS)

#undef INSTRUCTION
#undef UNARY
#undef BINARY
#undef OTHERS
