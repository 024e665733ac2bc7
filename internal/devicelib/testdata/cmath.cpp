// <cmath> and <complex>, which reach the device by other ways than C's headers do.
#include <cmath>
#include <complex>
#include <limits>

#include "compare.h"

#pragma omp begin declare target
template <class T> static void note_complex(Log *log, int line, std::complex<T> z) {
  note_near(log, line, z.real(), z.imag(), 256 * std::numeric_limits<T>::epsilon(), 1);
}
#define CLOSE(value) note_complex<T>(log, __LINE__, value)

template <class T> __attribute__((noinline)) static void functions(Log *log, T x, T y) {
  int number = 0;
  T whole = 0;
  SAME_REAL(std::frexp(x, &number));
  SAME(number);
  SAME_REAL(std::modf(x, &whole));
  SAME_REAL(whole);
  SAME_REAL(std::remquo(x, y, &number));
  SAME(number % 8);
  SAME_REAL(std::ldexp(x, log->round % 50 - 25));
  SAME_REAL(std::scalbn(x, 3) + std::scalbln(y, 2));
  SAME_REAL(std::fmod(x, y) + std::remainder(x, y) + std::nextafter(x, y) + std::fdim(x, y));
  SAME_REAL(std::nearbyint(x) + std::round(y) + std::logb(x) + std::fma(x, y, x));
  SAME(std::lrint(x) + 16 * std::llrint(y) + 256 * std::lround(x) + 4096 * std::llround(y));
  SAME(std::ilogb(x) + 100 * std::fpclassify(y) + 1000 * std::signbit(x) + 2000 * std::isnormal(x));
  CLOSE(std::sin(x) + std::cos(x) + std::tanh(y) + std::sinh(x) + std::cosh(y) + std::atan2(x, y) + std::tan(x / 4));
  CLOSE(std::cbrt(x) + std::erf(y) + std::expm1(x) + std::asinh(y) + std::exp2(x) + std::log10(x * x));
  CLOSE(std::hypot(x, y) + std::hypot(x, y, x) + std::lgamma(x * x) + T(std::pow(x, log->round % 4)));

  std::complex<T> z(x, y), w(y, 0.5);
  CLOSE(z * w + z / w);
  CLOSE(std::abs(z) + std::arg(z) + std::norm(z));
  CLOSE(std::polar(x * x, y) + std::conj(z) + std::proj(w));
  CLOSE(std::exp(z));
  CLOSE(std::log(z) + std::log10(w));
  CLOSE(std::sqrt(z));
  CLOSE(std::pow(z, w) + std::pow(z, 3) + std::pow(w, x));
  CLOSE(std::sin(z) + std::cos(w));
  CLOSE(std::sinh(z) + std::cosh(w));
  CLOSE(std::tan(w) + std::tanh(w));
  CLOSE(std::asin(w) + std::acosh(w) + std::atan(w));
  CLOSE(std::acos(w) + std::asinh(w) + std::atanh(w));
}

static void exercise(Log *log) {
  EACH_ROUND {
    double x = long(draw(log)) / 0x1p62, y = long(draw(log)) / 0x1p62;
    functions<double>(log, x, y);
    functions<float>(log, x, y);
  }
}
#pragma omp end declare target
