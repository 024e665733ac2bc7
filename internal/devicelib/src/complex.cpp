// <complex.h>, and the compiler's calls for * and /, with the special values of
// C's Annex G. The inverse functions use Kahan's formulas, from "Branch Cuts
// for Complex Elementary Functions".
#include "floating.h"
#include "opencl.h"

namespace {

template <class T> struct Complex {
  T re, im;
};

template <class T> bool is_infinite(Complex<T> z) { return is_inf(z.re) || is_inf(z.im); }
template <class T> Complex<T> times_i(Complex<T> z) { return {-z.im, z.re}; }
template <class T> Complex<T> over_i(Complex<T> z) { return {z.im, -z.re}; }
template <class T> T larger_part(Complex<T> z) { return cl::fmax(cl::fabs(z.re), cl::fabs(z.im)); }
template <class T> Complex<T> scaled(Complex<T> z, int n) { return {cl::ldexp(z.re, n), cl::ldexp(z.im, n)}; }

// Returns an infinite number's direction, with parts of 0 or 1.
template <class T> Complex<T> direction(Complex<T> z) {
  return {cl::copysign(T(is_inf(z.re)), z.re), cl::copysign(T(is_inf(z.im)), z.im)};
}

// Returns a finite stand-in for a factor of a product that is known to be infinite.
template <class T> Complex<T> stand_in(Complex<T> z) {
  if (is_infinite(z)) return direction(z);
  return {is_nan(z.re) ? cl::copysign(T(0), z.re) : z.re, is_nan(z.im) ? cl::copysign(T(0), z.im) : z.im};
}

template <class T> Complex<T> plain_product(Complex<T> z, Complex<T> w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

template <class T> Complex<T> multiply(Complex<T> z, Complex<T> w) {
  Complex<T> product = plain_product(z, w);
  if (!is_nan(product.re) || !is_nan(product.im)) return product;
  if (!is_infinite(z) && !is_infinite(w) && !is_inf(larger_part(z) * larger_part(w))) return product;
  product = plain_product(stand_in(z), stand_in(w));
  return {INFINITY * product.re, INFINITY * product.im};
}

// Returns the exponent that scales a number to about 1.
template <class T> int exponent_of(Complex<T> z) {
  T size = larger_part(z);
  return size != 0 && is_finite(size) ? cl::ilogb(size) : 0;
}

// Smith's method, on operands that are scaled so that nothing overflows.
template <class T> Complex<T> smith(Complex<T> z, Complex<T> w) {
  int z_exponent = exponent_of(z), w_exponent = exponent_of(w);
  z = scaled(z, -z_exponent);
  w = scaled(w, -w_exponent);
  Complex<T> quotient;
  if (cl::fabs(w.re) < cl::fabs(w.im)) {
    T ratio = w.re / w.im, divisor = w.re * ratio + w.im;
    quotient = {(z.re * ratio + z.im) / divisor, (z.im * ratio - z.re) / divisor};
  } else {
    T ratio = w.im / w.re, divisor = w.im * ratio + w.re;
    quotient = {(z.im * ratio + z.re) / divisor, (z.im - z.re * ratio) / divisor};
  }
  return scaled(quotient, z_exponent - w_exponent);
}

template <class T> Complex<T> divide(Complex<T> z, Complex<T> w) {
  Complex<T> quotient = smith(z, w);
  if (!is_nan(quotient.re) || !is_nan(quotient.im)) return quotient;
  if (w.re == 0 && w.im == 0) return {cl::copysign(INFINITY, w.re) * z.re, cl::copysign(INFINITY, w.re) * z.im};
  T size;
  if (is_infinite(z) && is_finite(w.re) && is_finite(w.im)) {
    z = direction(z);
    size = INFINITY;
  } else if (is_infinite(w) && is_finite(z.re) && is_finite(z.im)) {
    w = direction(w);
    size = 0;
  } else {
    return quotient;
  }
  quotient = plain_product(z, {w.re, -w.im});
  return {size * quotient.re, size * quotient.im};
}

template <class T> Complex<T> conjugate(Complex<T> z) { return {z.re, -z.im}; }

template <class T> Complex<T> projection(Complex<T> z) {
  return is_infinite(z) ? Complex<T>{INFINITY, cl::copysign(T(0), z.im)} : z;
}

// Returns factor times e to the x, even where the latter alone would overflow.
template <class T> T times_exp(T factor, T x) {
  constexpr T safe = int(Format<T>::max_exponent * LN2) - 1;
  if (factor == 0) return factor;
  for (int i = 0; i < 2 && x > safe; i++) {
    factor *= cl::exp(safe);
    x -= safe;
  }
  return factor * cl::exp(x);
}

template <class T> Complex<T> exponential(Complex<T> z) {
  if (is_inf(z.re) && !is_finite(z.im)) return z.re < 0 ? Complex<T>{0, cl::copysign(T(0), z.im)} : Complex<T>{z.re, NAN};
  return {times_exp(cl::cos(z.im), z.re), times_exp(cl::sin(z.im), z.re)};
}

// Returns a + b, and adds what that lost in rounding to error.
template <class T> T add_exactly(T a, T b, T &error) {
  T sum = a + b, b_part = sum - a;
  error += (a - (sum - b_part)) + (b - b_part);
  return sum;
}

// Returns x x + y y - 1, accurately even near the unit circle.
template <class T> T norm_less_one(T x, T y) {
  T xx = x * x, yy = y * y, error = 0;
  T sum = add_exactly(xx, T(-1), error);
  sum = add_exactly(sum, yy, error);
  sum = add_exactly(sum, cl::fma(x, x, -xx), error);
  sum = add_exactly(sum, cl::fma(y, y, -yy), error);
  return sum + error;
}

template <class T> T log_of_modulus(Complex<T> z) {
  T size = larger_part(z);
  if (size > T(0.5) && size < 2) return cl::log1p(norm_less_one(z.re, z.im)) / 2;
  bool extreme = size > Format<T>::largest / 2 || size < Format<T>::least_normal;
  int exponent = extreme ? exponent_of(z) : 0;
  z = scaled(z, -exponent);
  return cl::log(cl::hypot(z.re, z.im)) + exponent * LN2;
}

template <class T> Complex<T> logarithm(Complex<T> z) { return {log_of_modulus(z), cl::atan2(z.im, z.re)}; }

template <class T> Complex<T> logarithm10(Complex<T> z) {
  constexpr T log10_e = T(0.43429448190325182765);
  z = logarithm(z);
  return {z.re * log10_e, z.im * log10_e};
}

template <class T> Complex<T> power(Complex<T> z, Complex<T> w) { return exponential(multiply(w, logarithm(z))); }

template <class T> Complex<T> square_root(Complex<T> z) {
  if (is_inf(z.im)) return {INFINITY, z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  if (is_inf(z.re)) {
    T small = cl::fabs(z.im) * 0; // or a NaN
    return z.re > 0 ? Complex<T>{z.re, cl::copysign(small, z.im)} : Complex<T>{small, cl::copysign(z.re, z.im)};
  }
  int half = exponent_of(z) / 2;
  Complex<T> w = scaled(z, -2 * half);
  T large = cl::ldexp(cl::sqrt((cl::fabs(w.re) + cl::hypot(w.re, w.im)) / 2), half);
  T small = z.re == 0 ? large : cl::fabs(z.im) / (2 * large);
  return z.re < 0 ? Complex<T>{small, cl::copysign(large, z.im)} : Complex<T>{large, cl::copysign(small, z.im)};
}

// Beyond this, e to the -x is lost beside e to the x.
template <class T> constexpr T one_sided = Format<T>::precision * LN2 / 2 + 1;

// Returns a sinh x and b cosh x. A factor of zero stays one, even against a NaN.
template <class T> Complex<T> times_sinh_and_cosh(T a, T b, T x) {
  if (cl::fabs(x) > one_sided<T>) {
    T half = cl::fabs(x) / 2, growth = cl::exp(half);
    if (is_inf(growth)) return {times_exp(x < 0 ? -a : a, cl::fabs(x)) / 2, times_exp(b, cl::fabs(x)) / 2};
    return {(x < 0 ? -a : a) * growth * (growth / 2), b * growth * (growth / 2)};
  }
  return {is_nan(x) && a == 0 ? a : a * cl::sinh(x), is_nan(x) && b == 0 ? b : b * cl::cosh(x)};
}

template <class T> Complex<T> hyperbolic_sine(Complex<T> z) {
  if (!is_finite(z.im) && (z.re == 0 || is_inf(z.re))) return {z.re, NAN};
  return times_sinh_and_cosh(cl::cos(z.im), cl::sin(z.im), z.re);
}

template <class T> Complex<T> hyperbolic_cosine(Complex<T> z) {
  if (!is_finite(z.im) && z.re == 0) return {NAN, 0};
  if (!is_finite(z.im) && is_inf(z.re)) return {INFINITY, NAN};
  Complex<T> parts = times_sinh_and_cosh(cl::sin(z.im), cl::cos(z.im), z.re);
  return {parts.im, parts.re};
}

template <class T> Complex<T> hyperbolic_tangent(Complex<T> z) {
  if (!is_finite(z.im) && is_inf(z.re)) return {cl::copysign(T(1), z.re), cl::copysign(T(0), z.im)};
  if (!is_finite(z.im)) return {z.re == 0 ? z.re : NAN, NAN};
  if (z.im == 0) return {cl::tanh(z.re), z.im};
  T sine = cl::sin(z.im), cosine = cl::cos(z.im);
  if (cl::fabs(z.re) > one_sided<T>) return {cl::copysign(T(1), z.re), 4 * sine * cosine * cl::exp(-2 * cl::fabs(z.re))};
  T growth = cl::sinh(z.re), divisor = growth * growth + cosine * cosine;
  return {growth * cl::cosh(z.re) / divisor, sine * cosine / divisor};
}

template <class T> Complex<T> sine(Complex<T> z) { return over_i(hyperbolic_sine(times_i(z))); }
template <class T> Complex<T> cosine(Complex<T> z) { return hyperbolic_cosine(times_i(z)); }
template <class T> Complex<T> tangent(Complex<T> z) { return over_i(hyperbolic_tangent(times_i(z))); }

// Tells whether 1 is lost beside z z.
template <class T> bool is_huge(Complex<T> z) { return larger_part(z) > 1 / Format<T>::epsilon; }

template <class T> Complex<T> arc_sine(Complex<T> z) {
  if (is_huge(z)) return {cl::atan2(z.re, cl::fabs(z.im)), cl::copysign(log_of_modulus(z) + LN2, z.im)};
  if (z.re == 0) return {z.re, cl::asinh(z.im)};
  Complex<T> a = square_root<T>({1 - z.re, -z.im}), b = square_root<T>({1 + z.re, z.im});
  return {cl::atan2(z.re, a.re * b.re - a.im * b.im), cl::asinh(a.re * b.im - a.im * b.re)};
}

template <class T> Complex<T> arc_cosine(Complex<T> z) {
  if (is_huge(z)) return {cl::atan2(cl::fabs(z.im), z.re), -cl::copysign(log_of_modulus(z) + LN2, z.im)};
  if (z.re == 0) return {PI / 2, -cl::asinh(z.im)};
  Complex<T> a = square_root<T>({1 - z.re, -z.im}), b = square_root<T>({1 + z.re, z.im});
  return {2 * cl::atan2(a.re, b.re), cl::asinh(b.re * a.im - b.im * a.re)};
}

template <class T> Complex<T> area_sine(Complex<T> z) { return over_i(arc_sine(times_i(z))); }

template <class T> Complex<T> area_cosine(Complex<T> z) {
  Complex<T> w = arc_cosine(z);
  return {cl::fabs(w.im), cl::copysign(w.re, z.im)};
}

template <class T> Complex<T> area_tangent(Complex<T> z) {
  T x = cl::fabs(z.re), y = cl::fabs(z.im);
  T right_angle = is_nan(y) ? y : cl::copysign(PI / 2, z.im);
  if (is_infinite(z)) return {cl::copysign(T(0), z.re), right_angle};
  if (x == 0) return {z.re, cl::atan(z.im)};
  if (is_nan(x) || is_nan(y)) return {NAN, NAN};
  if (is_huge(z)) {
    T half = cl::hypot(x / 2, y / 2);
    return {z.re / half / half / 4, right_angle};
  }
  T re;
  if (x == 1 && y < Format<T>::epsilon) re = (LN2 - cl::log(y)) / 2;
  else re = cl::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
  // At 1 the angle is that of 0, whose real part has to be +0.
  return {cl::copysign(re, z.re), cl::atan2(2 * z.im, 0 - norm_less_one(x, y)) / 2};
}

template <class T> Complex<T> arc_tangent(Complex<T> z) { return over_i(area_tangent(times_i(z))); }

} // namespace

#define CONVERSIONS(T, ...)                                                          \
  static Complex<T> parts(T _Complex z) { return {__real__ z, __imag__ z}; }         \
  static T _Complex joined(Complex<T> z) { return __builtin_complex(z.re, z.im); }
FOR_BOTH_TYPES(CONVERSIONS)

#define UNARY_AS(T, f, name, function) T _Complex name##f(T _Complex z) { return joined(function(parts(z))); }
#define UNARY(name, function) FOR_BOTH_TYPES(UNARY_AS, name, function)
#define OTHERS(T, f, ...)                                                                   \
  T creal##f(T _Complex z) { return __real__ z; }                                           \
  T cimag##f(T _Complex z) { return __imag__ z; }                                           \
  T cabs##f(T _Complex z) { return cl::hypot(__real__ z, __imag__ z); }                     \
  T carg##f(T _Complex z) { return cl::atan2(__imag__ z, __real__ z); }                     \
  T _Complex cpow##f(T _Complex z, T _Complex w) { return joined(power(parts(z), parts(w))); }
#define OPERATOR(T, name, function) T _Complex name(T a, T b, T c, T d) { return joined(function<T>({a, b}, {c, d})); }

extern "C" {
UNARY(cacos, arc_cosine)
UNARY(cacosh, area_cosine)
UNARY(casin, arc_sine)
UNARY(casinh, area_sine)
UNARY(catan, arc_tangent)
UNARY(catanh, area_tangent)
UNARY(ccos, cosine)
UNARY(ccosh, hyperbolic_cosine)
UNARY(cexp, exponential)
UNARY(clog, logarithm)
UNARY(clog10, logarithm10)
UNARY(conj, conjugate)
UNARY(cproj, projection)
UNARY(csin, sine)
UNARY(csinh, hyperbolic_sine)
UNARY(csqrt, square_root)
UNARY(ctan, tangent)
UNARY(ctanh, hyperbolic_tangent)
FOR_BOTH_TYPES(OTHERS)
OPERATOR(float, __mulsc3, multiply)
OPERATOR(double, __muldc3, multiply)
OPERATOR(float, __divsc3, divide)
OPERATOR(double, __divdc3, divide)
}
