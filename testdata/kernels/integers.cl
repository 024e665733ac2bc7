#include "kernel.h"

#define INTEGERS(T, U)                                                                       \
  KERNEL(of_##T) {                                                                           \
    START                                                                                    \
    T x = SPREAD(a), y = SPREAD(b), z = SPREAD(c), divisor = y == 0 || y == (T)-1 ? 3 : y;    \
    const uint bits = 8 * sizeof(T);                                                         \
    put64((T)((ulong)x + y)), put64((T)((ulong)x - y)), put64((T)((ulong)x * y));             \
    put64(x / divisor), put64(x % divisor), put64(x / 7), put64(x % 10), put64(x / (T)n);     \
    put64((T)((U)x << c % bits)), put64(x >> c % bits), put64(x >> 3), put64((x & y) | (~x ^ z)); \
    put((x < y) + 2 * (x <= z) + 4 * (y > z) + 8 * (x == y));                                \
    put64(abs(x)), put64(abs_diff(x, y)), put64(add_sat(x, y)), put64(sub_sat(x, y));         \
    put64(hadd(x, y)), put64(rhadd(x, y)), put64(min(x, y)), put64(max(x, y));                \
    put64(clamp(x, min(y, z), max(y, z))), put64(mul_hi(x, y)), put64(mad_hi(x, y, z));       \
    put64(mad_sat(x, y, z)), put64(rotate(x, y)), put(clz(x)), put(ctz(x)), put(popcount(x)); \
    put64(bitselect(x, y, z)), put64(select(x, y, (T)(z & 1)));                               \
  }
INTEGERS(char, uchar)
INTEGERS(uchar, uchar)
INTEGERS(short, ushort)
INTEGERS(ushort, ushort)
INTEGERS(int, uint)
INTEGERS(uint, uint)
INTEGERS(long, ulong)
INTEGERS(ulong, ulong)

KERNEL(joined) {
  START
  put(upsample((char)a, (uchar)b)), put(upsample((ushort)a, (ushort)b)), put64(upsample((int)a, b));
  put(mul24((int)a >> 9, (int)b >> 25)), put(mad24(a >> 9, b >> 24, c));
}
