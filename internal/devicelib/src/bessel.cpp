// The Bessel functions of POSIX, computed in double. Where they oscillate, the
// error is small beside the amplitude, and not beside a value near a zero.
#include "floating.h"
#include "opencl.h"

namespace {

using T = double;

// From here on, Hankel's expansion reaches full precision before it diverges.
constexpr double large = 25;

struct Pair {
  double j, y;
};

// Returns J and Y of order 0 or 1 by Hankel's asymptotic expansion.
NOINLINE Pair hankel(int order, double x) {
  double p = 1, q = 0, term = 1;
  for (int k = 1; cl::fabs(term) > 1e-18; k += 2) {
    term *= (4 * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
    q += term;
    term *= -(4 * order - (2 * k + 1) * (2 * k + 1)) / (8 * (k + 1) * x);
    p += term;
  }
  // The phase is x - (2 order + 1) pi / 4. These are its cosine and sine, times the root of 2.
  double s = cl::sin(x), c = cl::cos(x);
  double cosine = order ? s - c : s + c, sine = order ? -s - c : s - c;
  double amplitude = 1 / (cl::sqrt(PI) * cl::sqrt(x));
  return {amplitude * (p * cosine - q * sine), amplitude * (p * sine + q * cosine)};
}

struct Recurrence {
  double wanted, j0, j1; // J of the order asked for, and of orders 0 and 1
  double sum0, sum1;     // Neumann's series for Y0 and Y1
};

// Miller's algorithm: recurs downwards from an order where J is negligible, and
// scales so that J0 + 2 J2 + 2 J4 + ... is 1.
NOINLINE Recurrence miller(long order, double x) {
  double reach = max<double>(order, x);
  Recurrence r = {};
  double above = 0, here = 1, total = 0;
  for (long k = long(reach + 20 + 12 * cl::cbrt(reach)); k > 0; k--) {
    double sign = k & 2 ? -1 : 1, half = k / 2;
    if (k == order) r.wanted = here;
    if (k % 2 == 0) {
      total += 2 * here;
      r.sum0 += sign * here / half;
    } else if (k > 1) {
      r.sum1 += sign * here * k / (half * (half + 1));
    }
    double below = 2 * k / x * here - above;
    double scale = cl::fabs(below) > 0x1p300 ? 0x1p-300 : 1;
    above = here * scale;
    here = below * scale;
    total *= scale;
    r.wanted *= scale;
    r.sum0 *= scale;
    r.sum1 *= scale;
  }
  total += here;
  return {(order ? r.wanted : here) / total, here / total, above / total, r.sum0 / total, r.sum1 / total};
}

// Returns the value at an order from those at orders 0 and 1.
double recur_upwards(long order, double x, double below, double here) {
  if (order == 0) return below;
  for (long k = 1; k < order && is_finite(here); k++) {
    double above = 2 * k / x * here - below;
    below = here;
    here = above;
  }
  return here;
}

// Below this, the first term of each series is exact.
constexpr double tiny = 0x1p-32;

double first_kind_positive(long order, double x) {
  if (is_inf(x)) return 0;
  if (x >= large && order < x) return recur_upwards(order, x, hankel(0, x).j, hankel(1, x).j);
  if (x >= tiny) return miller(order, x).wanted;
  double term = 1;
  for (long k = 1; k <= order && term != 0; k++) term *= x / (2 * k);
  return term;
}

NOINLINE double first_kind(long order, double x) {
  if (is_nan(x)) return x;
  double value = first_kind_positive(max(order, -order), cl::fabs(x));
  return order % 2 && (order < 0) != sign_bit(x) ? -value : value;
}

double second_kind_positive(long order, double x) {
  constexpr double euler = 0.57721566490153286061;
  if (x == 0) return -INFINITY;
  if (is_inf(x)) return 0;
  if (x >= large) return recur_upwards(order, x, hankel(0, x).y, hankel(1, x).y);
  Recurrence r = x < tiny ? Recurrence{0, 1, x / 2, 0, 0} : miller(0, x);
  double logarithm = cl::log(x) + (euler - LN2);
  double y0 = 2 / PI * (logarithm * r.j0 - 2 * r.sum0);
  double y1 = 2 / PI * ((logarithm - 1) * r.j1 - r.sum1) - 2 / PI * r.j0 / x;
  return recur_upwards(order, x, y0, y1);
}

NOINLINE double second_kind(long order, double x) {
  if (!(x >= 0)) return NAN;
  double value = second_kind_positive(max(order, -order), x);
  return order % 2 && order < 0 ? -value : value;
}

} // namespace

#define BESSEL(Real, f, prefix, suffix)                                   \
  Real prefix##j0##f##suffix(Real x) { return first_kind(0, x); }         \
  Real prefix##j1##f##suffix(Real x) { return first_kind(1, x); }         \
  Real prefix##jn##f##suffix(int n, Real x) { return first_kind(n, x); }  \
  Real prefix##y0##f##suffix(Real x) { return second_kind(0, x); }        \
  Real prefix##y1##f##suffix(Real x) { return second_kind(1, x); }        \
  Real prefix##yn##f##suffix(int n, Real x) { return second_kind(n, x); }

extern "C" {
FOR_BOTH_TYPES(BESSEL, , )
FOR_BOTH_TYPES(BESSEL, __, _finite)
}
