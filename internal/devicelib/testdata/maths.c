/* <math.h> and <complex.h>, on special values and random ones. */
#define _GNU_SOURCE
#include <complex.h>
#include <float.h>

#include "compare.h"

#pragma omp begin declare target
static const double specials[] = {0, -0.0, 1, -1, 0.5, -0.5, 2.5, -3.5, 1e-30, -1e-5, 30, -89, 1e30, INFINITY, -INFINITY, NAN};

/* OpenCL allows up to 16 units in the last place. */
#define ULPS(T, n) ((n) * (sizeof(T) == 4 ? FLT_EPSILON : DBL_EPSILON))
#define LEAST(T) (sizeof(T) == 4 ? FLT_MIN : DBL_MIN)
#define CLOSE(T, value) note_near(log, __LINE__, value, 0, ULPS(T, 16), LEAST(T))
/* For functions whose error is absolute near their zeros. */
#define CLOSE_AT(T, value, scale) note_near(log, __LINE__, value, 0, ULPS(T, 32), scale)

/* C leaves the sign of an infinity open in most results whose other part is a NaN. */
__attribute__((noinline)) static void note_complex(Log *log, int line, double complex z, double tolerance, double scale) {
  double re = creal(z), im = cimag(z);
  note_near(log, line, isnan(im) ? fabs(re) : re, isnan(re) ? fabs(im) : im, tolerance, scale);
}
#define CLOSE_COMPLEX(T, z) note_complex(log, __LINE__, z, ULPS(T, 16), LEAST(T))

/* The function's name hides log(). */
static double natural_log(double x) { return log(x); }
static float natural_logf(float x) { return logf(x); }

#define T double
#define F(name) name
#define LGAMMA_R lgamma_r
#include "maths.h"
#define T float
#define F(name) name##f
#define LGAMMA_R lgammaf_r
#include "maths.h"

static double random_real(Log *log) {
  double unit = (long)draw(log) / 0x1p63;
  return unit * (1 << draw(log) % 12) / 64;
}

static void exercise(Log *log) {
  for (log->round = 0; log->round < COUNT(specials) * COUNT(specials); log->round++) {
    double x = specials[log->round / COUNT(specials)], y = specials[log->round % COUNT(specials)];
    reals(log, x, y);
    realsf(log, x, y);
    complexes(log, x, y);
    complexesf(log, x, y);
  }
  EACH_ROUND {
    double x = random_real(log), y = random_real(log);
    reals(log, x, y);
    realsf(log, x, y);
    complexes(log, x, y);
    complexesf(log, x, y);
    moderate(log, x, y);
    moderatef(log, x, y);
  }
  SAME_REAL(nan(opaque("")));
  SAME_REAL(nanf(opaque("12")));
}
#pragma omp end declare target
