#include "kernel.h"

#define VECTOR(T, N)                                                          \
  KERNEL(T##N##s) {                                                           \
    START                                                                     \
    T##N x = vload##N(id, (global const T *)in), y = vload##N(0, (global const T *)in + id + 3); \
    T##N r = select(x + y * (T)3, x ^ y, x < y) >> (T##N)(c & 3);              \
    r[b % N] = c;                                                             \
    T lanes[N];                                                               \
    vstore##N(max(r, y), 0, lanes);                                           \
    for (int i = 0; i < N; i++) put64(lanes[i]);                              \
    put64(x[a % N]), put(any(x > y) + 2 * all(x != y));                       \
  }
VECTOR(uchar, 16)
VECTOR(ushort, 8)
VECTOR(uint, 2)
VECTOR(uint, 3)
VECTOR(uint, 4)
VECTOR(ulong, 2)

KERNEL(swizzles) {
  START
  uint4 v = ((global const uint4 *)in)[id];
  float4 f = convert_float4(v >> 24), g = f.wzyx * 2 + f.xxyy;
  double3 d = convert_double3(f.xyz) + 0.5;
  ushort8 h = as_ushort8(v);
  uint8 both = shuffle2(v, v.yzwx + 1, (uint8)(a, b, c, 3, 4, a >> 3, 6, 7));
  putf(g.x), putf(g.w), putf(dot(f, g)), putf(cross(f, g).y), putd(d.z), putd(dot(d, d));
  put(h.s3), put(h.hi.odd.y), put64(as_ulong2(h).y), put(as_uint(as_uchar4(a).wxzy));
  put(both.s0), put(both.s2), put(both.s5), put(shuffle(v, (uint2)(b, c)).y);
  ((global uint4 *)(out + 16 * items))[id] = v.wzyx;
  ((global uint2 *)(out + 20 * items))[id].y = a;
}

typedef struct __attribute__((packed)) { char tag; int value; short tail; } Packed;
typedef struct { uchar small; struct { short s[3]; double d; } inner; Packed packed[2]; float3 v; } Nested;
typedef union { uint word; uchar bytes[4]; float real; } Pun;

NOINLINE Nested changed(Nested x, int by) {
  x.inner.s[by % 3] += by, x.packed[by & 1].value ^= by, x.v.y += 1;
  return x;
}

KERNEL(structures) {
  START
  Packed p = ((global const Packed *)in)[id];
  Nested x = {a, {{1, b, c}, a}, {p, {1, 2, 3}}, (float3)(1, REAL(a), 3)}, y = changed(x, b >> 20);
  Pun pun = {a};
  pun.bytes[b % 4] = c;
  put(sizeof(Nested)), put(p.tag), put(p.value), put(p.tail), put(pun.word);
  for (int i = 0; i < 3; i++) put(x.inner.s[i]), put(y.inner.s[i]);
  putd(y.inner.d), put(y.packed[0].value), put(y.packed[1].value), putf(y.v.y), putf(x.v.y);
  ((global Packed *)(out + 32 * items))[id] = y.packed[a & 1];
}

constant Packed table[3] = {{1, -2, 3}, {4, 5, -6}, {7, 8, 9}};
constant short primes[2][4] = {{2, 3, 5, 7}, {11, 13, 17, 19}};

KERNEL(arrays) {
  START
  uint own[12] = {0}, grid[3][5];
  for (int i = 0; i < n; i++) own[in[id + i] % 12] += i;
  for (int i = 0; i < 12; i++) put(own[i]);
  for (int i = 0; i < 15; i++) grid[i / 5][i % 5] = a * i;
  put(grid[b % 3][c % 5]), put(grid[n % 3][1]), put(table[a % 3].value), put(table[b % 3].tail), put(primes[a & 1][b & 3]);
}

NOINLINE uint through(uint *p, uint add) { return *p += add; }

KERNEL(generic_pointers) {
  START
  uint own = 1;
  scratch[lid] = 2, out[10 * items + id] = 3;
  uint *p = a % 3 == 0 ? (uint *)&own : a % 3 == 1 ? (uint *)&scratch[lid] : (uint *)&out[10 * items + id];
  put(through(p, b & 15)), put(own), put(*to_local((uint *)&scratch[lid])), put(&in[a & 255] - in), put((ulong)&in[id] - (ulong)in);
}
