#include "kernel.h"

#define MODES(put, name, x) put(name##_rte(x)), put(name##_rtz(x)), put(name##_rtp(x)), put(name##_rtn(x))
#define SATURATED(x)                                                                                     \
  put(convert_char_sat(x)), put(convert_uchar_sat(x)), put(convert_short_sat(x)), put(convert_ushort_sat(x)), \
      put(convert_int_sat(x)), put(convert_uint_sat(x)), put64(convert_long_sat(x)), put64(convert_ulong_sat(x))

/* LLVM's back end picks the wrong instructions for these two. */
#ifndef __SPIRV__
KERNEL(khronos_aligned_halves) {
  START
  const ushort room[8] __attribute__((aligned(16))) = {0, 0, 0, 0, a >> 18, b >> 18, c >> 18};
  putf(vloada_half3(1, (const half *)room).z);
}

KERNEL(khronos_between_integers) {
  START
  long x = SPREAD(a);
  SATURATED(x), SATURATED((ulong)x), SATURATED((int)x), SATURATED((uint)x), SATURATED((short)x), SATURATED((uchar)x);
}
#endif

KERNEL(to_integers) {
  START
  float small = (float)((int)a >> 23) / 4, any = (float)SPREAD(a) * 3.5f;
  double large = (double)SPREAD(b) * 2.25;
  MODES(put, convert_int, small), MODES(put64, convert_long, (double)small), MODES(put, convert_uchar, fabs(small));
  MODES(put, convert_short_sat, any), MODES(put64, convert_ulong_sat, large);
  SATURATED(any), SATURATED(large);
  put((uint)(float)(a >> 1 | 1u << 30)), put((uint)(double)a), put64((ulong)((float)a * 4e9f)), put((short)small);
}

KERNEL(to_floats) {
  START
  long x = SPREAD(a);
  MODES(putf, convert_float, (int)a), MODES(putf, convert_float, a), MODES(putf, convert_float, x), MODES(putf, convert_float, (ulong)x);
  MODES(putd, convert_double, x), MODES(putd, convert_double, (ulong)x), MODES(putf, convert_float, (double)x / 3);
  putf((char)a), putf((ushort)a), putd((short)a), putd(a), putd(REAL(a));
}

KERNEL(halves) {
  START
  half x = (half)REAL(a), y = (half)(REAL(b) / 64 + 3);
  puth(x + y), puth(x - y), puth(x * y), puth(-x), puth(fabs(x)), puth(floor(x)), puth(fmax(x, y)), put(x < y);
  putf(x), putd(y), put((int)x), puth((short)a), puth((double)REAL(c));
}

KERNEL(half_storage) {
  START
  ushort room[8] __attribute__((aligned(16))) = {0};
  half *p = (half *)room;
  float x = (float)SPREAD(a) / 1e9f;
  vstore_half(x, 0, p), vstore_half_rtz(x, 1, p), vstore_half_rtp(x, 2, p), vstore_half_rtn(x, 3, p);
  vstorea_half3((float3)(REAL(a), REAL(b), REAL(c)), 1, p);
  for (int i = 0; i < 7; i++) put(room[i]);
  putf(vload_half(1, p)), putf(vload_half3(1, p).y), putf(vload_half2(2, p).x);
}

KERNEL(exact_floats) {
  START
  float x = REAL(a), y = REAL(b), odd = (float[]){0, -0.0f, INFINITY, -INFINITY, NAN, 1e-40f, 2.5f, -0.5f}[c % 8];
  double u = (double)(int)a / 1024, v = (double)(int)b / 4096;
  putf(x + y), putf(x * y - x), putf(fma(x, y, x)), putd(u / v), putd(sqrt(fabs(u))), putd(fma(u, v, u));
  putf(floor(x)), putf(ceil(x)), putf(trunc(x)), putf(rint(x)), putf(round(x)), putd(floor(u)), putd(rint(v));
  putf(fmod(x, y)), putf(copysign(x, odd == odd ? odd : 1)), putf(fmin(x, odd)), putf(fmax(odd, y)), putf(step(x, y)), putf(sign(odd));
  put(isnan(odd) + 2 * isinf(odd) + 4 * isfinite(odd) + 8 * isnormal(odd) + 16 * isordered(x, odd) + 32 * isunordered(odd, y));
  put((odd < x) + 2 * (odd <= x) + 4 * (odd > x) + 8 * (odd >= x) + 16 * (odd != 0) + 32 * islessgreater(odd, 0.0f) + 64 * !(odd < 1));
  putf(x < y ? x : y), putd(u > v ? u : v), putf(clamp(x, -10.0f, 20.0f));
}
