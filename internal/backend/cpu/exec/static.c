/* Lists the C library functions that a kernel binary may call, so that a statically linked program can
 * supply its own copies. */
#define _GNU_SOURCE
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ONE(name) {#name, (void *)name},
#define MATHS(name) ONE(name) ONE(name##f)

static const struct {
  const char *name;
  void *function;
} functions[] = {
    ONE(bcmp) ONE(memchr) ONE(memcmp) ONE(memcpy) ONE(memmove) ONE(memset) ONE(strlen) ONE(abort)
    MATHS(sin) MATHS(cos) MATHS(sincos) MATHS(tan) MATHS(asin) MATHS(acos) MATHS(atan) MATHS(atan2)
    MATHS(sinh) MATHS(cosh) MATHS(tanh) MATHS(asinh) MATHS(acosh) MATHS(atanh)
    MATHS(exp) MATHS(exp2) MATHS(exp10) MATHS(expm1) MATHS(log) MATHS(log2) MATHS(log10) MATHS(log1p)
    MATHS(pow) ONE(powl) MATHS(sqrt) MATHS(cbrt) ONE(cbrtl) MATHS(hypot)
    MATHS(erf) MATHS(erfc) MATHS(tgamma) MATHS(lgamma) ONE(lgamma_r) ONE(lgammaf_r)
    MATHS(ceil) MATHS(floor) MATHS(trunc) MATHS(round) MATHS(roundeven) MATHS(rint) MATHS(nearbyint)
    MATHS(lround) MATHS(llround) MATHS(lrint) MATHS(llrint)
    MATHS(fmod) MATHS(remainder) MATHS(remquo) MATHS(modf) MATHS(frexp) MATHS(ldexp) MATHS(scalbn) MATHS(logb) MATHS(ilogb)
    MATHS(fabs) MATHS(copysign) MATHS(fma) MATHS(fmax) MATHS(fmin) MATHS(fdim) MATHS(nextafter)
};

void *zecpu_library_function(const char *name) {
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
    if (strcmp(functions[i].name, name) == 0) return functions[i].function;
  return NULL;
}
