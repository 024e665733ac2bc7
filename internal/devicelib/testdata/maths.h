/* The part of maths.c for the type T, whose functions F names. */

__attribute__((noinline)) static void F(reals)(Log *log, T x, T y) {
  CLOSE(T, F(acos)(x));
  CLOSE(T, F(acosh)(x));
  CLOSE(T, F(asin)(x));
  CLOSE(T, F(asinh)(x));
  CLOSE(T, F(atan)(x));
  CLOSE(T, F(atan2)(x, y));
  CLOSE(T, F(atanh)(x));
  CLOSE(T, F(cbrt)(x));
  CLOSE(T, F(cos)(x));
  CLOSE(T, F(cosh)(x));
  CLOSE(T, F(erf)(x));
  CLOSE(T, F(erfc)(x));
  CLOSE(T, F(exp)(x));
  CLOSE(T, F(exp10)(x));
  CLOSE(T, F(exp2)(x));
  CLOSE(T, F(expm1)(x));
  CLOSE(T, F(hypot)(x, y));
  CLOSE(T, F(lgamma)(x));
  CLOSE(T, F(natural_log)(x));
  CLOSE(T, F(log10)(x));
  CLOSE(T, F(log1p)(x));
  CLOSE(T, F(log2)(x));
  CLOSE(T, F(pow)(x, y));
  CLOSE(T, F(sin)(x));
  CLOSE(T, F(sinh)(x));
  CLOSE(T, F(tan)(x));
  CLOSE(T, F(tanh)(x));
  CLOSE(T, F(tgamma)(x));
  CLOSE(T, F(fmax)(x, y));
  CLOSE(T, F(fmin)(x, y));
  SAME_REAL(F(ceil)(x));
  SAME_REAL(F(copysign)(x, y));
  SAME_REAL(F(fabs)(x));
  SAME_REAL(F(fdim)(x, y));
  SAME_REAL(F(floor)(x));
  SAME_REAL(F(fma)(x, y, x));
  SAME_REAL(F(fmod)(x, y));
  SAME_REAL(F(logb)(x));
  SAME_REAL(F(nearbyint)(x));
  SAME_REAL(F(nextafter)(x, y));
  SAME_REAL(F(remainder)(x, y));
  SAME_REAL(F(rint)(x));
  SAME_REAL(F(round)(x));
  SAME_REAL(F(significand)(x));
  SAME_REAL(F(sqrt)(x));
  SAME_REAL(F(trunc)(x));
  SAME_REAL(F(ldexp)(x, log->round % 300 - 150));
  SAME_REAL(F(scalbn)(x, log->round % 7));
  SAME_REAL(F(scalbln)(x, log->round % 9));
  SAME(fpclassify(x));
  SAME(!!isnan(x) + 2 * !!isinf(x) + 4 * !!isfinite(x) + 8 * !!isnormal(x) + 16 * !!signbit(x));
  SAME(isgreater(x, y) + 2 * islessequal(x, y) + 4 * islessgreater(x, y) + 8 * isunordered(x, y));

  int number = 0;
  T first = 0, second = 0;
  SAME_REAL(F(frexp)(x, &number));
  SAME(number);
  SAME_REAL(F(modf)(x, &first));
  SAME_REAL(first);
  F(sincos)(x, &first, &second);
  CLOSE(T, first);
  CLOSE(T, second);
  CLOSE(T, LGAMMA_R(x, &number));
  SAME(number);
}

__attribute__((noinline)) static void F(complexes)(Log *log, T x, T y) {
  T complex z = __builtin_complex(x, y), w = __builtin_complex(y, (T)0.75);
  CLOSE(T, F(cabs)(z));
  CLOSE(T, F(carg)(z));
  CLOSE_COMPLEX(T, F(cacos)(z));
  CLOSE_COMPLEX(T, F(cacosh)(z));
  CLOSE_COMPLEX(T, F(casin)(z));
  CLOSE_COMPLEX(T, F(casinh)(z));
  CLOSE_COMPLEX(T, F(catan)(z));
  CLOSE_COMPLEX(T, F(catanh)(z));
  CLOSE_COMPLEX(T, F(ccos)(z));
  CLOSE_COMPLEX(T, F(ccosh)(z));
  CLOSE_COMPLEX(T, F(cexp)(z));
  CLOSE_COMPLEX(T, F(clog)(z));
  CLOSE_COMPLEX(T, F(clog10)(z));
  CLOSE_COMPLEX(T, F(conj)(z));
  CLOSE_COMPLEX(T, F(cproj)(z));
  CLOSE_COMPLEX(T, F(csin)(z));
  CLOSE_COMPLEX(T, F(csinh)(z));
  CLOSE_COMPLEX(T, F(csqrt)(z));
  CLOSE_COMPLEX(T, F(ctan)(z));
  CLOSE_COMPLEX(T, F(ctanh)(z));
  CLOSE_COMPLEX(T, z * w);
  CLOSE_COMPLEX(T, z / w);
  CLOSE_COMPLEX(T, w / z);
}

/* For arguments at which every result is defined. */
__attribute__((noinline)) static void F(moderate)(Log *log, T x, T y) {
  int quotient = 0, order = log->round % 40 - 8;
  SAME_REAL(F(remquo)(x, y, &quotient));
  SAME(quotient % 8);
  SAME(F(ilogb)(x));
  SAME(F(lrint)(x));
  SAME(F(llrint)(y));
  SAME(F(lround)(x));
  SAME(F(llround)(y));
  CLOSE(T, F(__builtin_powi)(x, order % 5));
  CLOSE_AT(T, F(j0)(x), 1);
  CLOSE_AT(T, F(j1)(x), 1);
  CLOSE_AT(T, F(jn)(order, 2 * x), 1);
  CLOSE_AT(T, F(y0)(x), 1);
  CLOSE_AT(T, F(y1)(x), 1);
  CLOSE_AT(T, F(yn)(order % 6, 2 * x), 1);
  note_complex(log, __LINE__, F(cpow)(__builtin_complex(x, y), __builtin_complex(y / 8, x / 8)), ULPS(T, 128), 0);
}

#undef T
#undef F
#undef LGAMMA_R
