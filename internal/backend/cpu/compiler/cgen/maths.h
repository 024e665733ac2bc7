/* The maths functions of OpenCL that C lacks, or has with other edge cases or
 * too little accuracy. A module gets this file only if it calls one. */

#define ZX_HELPER static __attribute__((const, unused))
#define ZX_PI 3.14159265358979323846

double lgamma_r(double, int *);
long double cbrtl(long double), powl(long double, long double);

/* mad is whichever is faster. */
#ifdef __FP_FAST_FMA
#define zx_mad __builtin_fma
#define zx_madf __builtin_fmaf
#else
#define zx_mad(a, b, c) ((a) * (b) + (c))
#define zx_madf zx_mad
#endif

#define zx_rsqrtf(x) (1 / __builtin_sqrtf(x))

/* x times 2 to the n, which is a whole number or a NaN. */
#define zx_scale(x, n) ((n) == (n) ? __builtin_ldexp(x, n) : (n))
#define zx_scalef(x, n) ((n) == (n) ? __builtin_ldexpf(x, n) : (n))

/* The reductions below are exact, which multiplying by pi first is not. */
ZX_HELPER f64 zx_sinpi(f64 x) {
  f64 r = __builtin_remainder(x, 2), a = __builtin_fabs(r);
  if (a == 0 || a == 1) return __builtin_copysign(0, x);
  if (a > 0.5) a = 1 - a;
  return __builtin_copysign(a <= 0.25 ? __builtin_sin(ZX_PI * a) : __builtin_cos(ZX_PI * (0.5 - a)), r);
}

ZX_HELPER f64 zx_cospi(f64 x) {
  f64 a = __builtin_fabs(__builtin_remainder(x, 2));
  return a <= 0.25 ? __builtin_cos(ZX_PI * a) : zx_sinpi(0.5 - a);
}

ZX_HELPER f64 zx_tanpi(f64 x) { return zx_sinpi(x) / zx_cospi(x); }

#define zx_sinpif (f32) zx_sinpi
#define zx_cospif (f32) zx_cospi

#define zx_cbrtf __builtin_cbrtf
ZX_HELPER f64 zx_cbrt(f64 x) { return (f64)cbrtl(x); }

ZX_HELPER f64 zx_rootn(f64 x, u32 n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return __builtin_nan("");
  f64 root = (f64)powl(__builtin_fabs(x), 1.0L / (s32)n);
  return n % 2 ? __builtin_copysign(root, x) : root;
}

ZX_HELPER u32 zx_ilogb(f64 x) {
  if (x == 0) return 0x80000000;
  return __builtin_isfinite(x) ? (u32)__builtin_ilogb(x) : 0x7fffffff;
}

/* C returns these functions' second results through pointers. */
#define ZX_TWO_RESULTS(T, first, second, call)                          \
  ZX_HELPER f64 first(f64 x) { T other = 0; return call(x, &other); }   \
  ZX_HELPER u32 second(f64 x) { T other = 0; call(x, &other); return (u32)other; }
ZX_TWO_RESULTS(int, zx_frexp, zx_frexp_exponent, __builtin_frexp)
ZX_TWO_RESULTS(int, zx_lgamma, zx_gamma_sign, lgamma_r)

ZX_HELPER u32 zx_lgamma_sign(f64 x) { return x <= 0 && x == __builtin_trunc(x) ? 0 : zx_gamma_sign(x); }

ZX_HELPER f64 zx_modf(f64 x) { f64 whole; return __builtin_modf(x, &whole); }

/* OpenCL wants seven bits of the quotient, where C promises three. */
ZX_HELPER u32 zx_remquo_quotient(f64 x, f64 y) {
  if (!__builtin_isfinite(x) || !__builtin_isfinite(y) || y == 0) return 0;
  f64 b = __builtin_fabs(y), a = __builtin_fmod(__builtin_fabs(x), 128 * b);
  u32 q = (u32)__builtin_rint(a / b - __builtin_remainder(a, b) / b) % 128;
  return (x < 0) != (y < 0) ? -q : q;
}
