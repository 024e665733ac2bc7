// The IEEE 754 formats. Code for floats uses no double, which some GPUs lack.
#pragma once

#include "library.h"

template <class T> struct Format;

template <> struct Format<float> {
  using Bits = u32;
  static constexpr int precision = 24, max_exponent = 127;
  static constexpr float largest = __FLT_MAX__, least_normal = __FLT_MIN__, epsilon = __FLT_EPSILON__;
};

template <> struct Format<double> {
  using Bits = u64;
  static constexpr int precision = 53, max_exponent = 1023;
  static constexpr double largest = __DBL_MAX__, least_normal = __DBL_MIN__, epsilon = __DBL_EPSILON__;
};

template <class T> using Bits = typename Format<T>::Bits;
template <class T> static constexpr Bits<T> bits_of(T x) { return __builtin_bit_cast(Bits<T>, x); }
template <class T> static constexpr T from_bits(Bits<T> bits) { return __builtin_bit_cast(T, bits); }

#define INFINITY T(__builtin_inff())
#define NAN T(__builtin_nanf(""))
#define PI T(3.14159265358979323846)
#define LN2 T(0.69314718055994530942)

template <class T> static constexpr bool is_nan(T x) { return x != x; }
template <class T> static constexpr bool is_inf(T x) { return x == INFINITY || x == -INFINITY; }
template <class T> static constexpr bool is_finite(T x) { return x > -INFINITY && x < INFINITY; }
template <class T> static constexpr bool sign_bit(T x) { return bits_of(x) >> (8 * sizeof x - 1); }
