/* The types and macros that vectorized code uses. A register holds ZX_L lanes of 32 bits
 * or fewer, and half as many of 64 bits. zm is a mask of ZX_L lanes, and zh one of half as many.
 *
 * The first part uses GCC's built-ins for AVX-512, as parsing <immintrin.h>
 * would take longer than the rest of a build. The second is for any processor
 * and compiler. Where a macro takes a mnemonic, only the first reads it. */

#define ZX_VECTOR(name, T, lanes) \
  typedef T name __attribute__((vector_size(sizeof(T) * (lanes)))); \
  typedef name m_##name __attribute__((aligned(1), may_alias));
#define ZX_H (ZX_L / 2)
ZX_VECTOR(vu8, u8, ZX_L) ZX_VECTOR(vu16, u16, ZX_L) ZX_VECTOR(vu32, u32, ZX_L) ZX_VECTOR(vu64, u64, ZX_H)
ZX_VECTOR(vs8, s8, ZX_L) ZX_VECTOR(vs16, s16, ZX_L) ZX_VECTOR(vs32, s32, ZX_L) ZX_VECTOR(vs64, s64, ZX_H)
ZX_VECTOR(vf32, f32, ZX_L) ZX_VECTOR(vf64, f64, ZX_H)
ZX_VECTOR(hu32, u32, ZX_H) ZX_VECTOR(hs32, s32, ZX_H) ZX_VECTOR(hf32, f32, ZX_H)

/* gcc combines no instruction before this with one after it. */
#define ZX_END_OF_RUN __asm__ volatile("")

#define ZX_AS(T, x) __builtin_convertvector(x, T)

/* If gcc 12 sees that half is taken of a vector of equal lanes, as another type, it
 * takes that half for a constant and lifts it above the scalar's definition. */
#if defined __clang__
#define ZX_OPAQUE(x) (x)
#elif defined __x86_64__
#define ZX_OPAQUE(x) ZX_HIDE(x, "+v")
#elif defined __aarch64__
#define ZX_OPAQUE(x) ZX_HIDE(x, "+w")
#else
#define ZX_OPAQUE(x) ZX_HIDE(x, "+m")
#endif
#define ZX_HIDE(x, place) ({ __typeof__(x) hidden_ = (x); __asm__("" : place(hidden_)); hidden_; })

#if defined __clang__ || __GNUC__ >= 12
#define ZX_HALF(H, x, i) ((H)__builtin_shufflevector(ZX_OPAQUE(x), x, ZX_HALF_##i))
#define ZX_SHUFFLE(I, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#define ZX_CONCAT(T, a, b) ((T)__builtin_shufflevector(a, b, ZX_EVERY_LANE))
#else
#define ZX_HALF(H, x, i) (((union { __typeof__(x) whole; H half[2]; }){ZX_OPAQUE(x)}).half[i])
#define ZX_SHUFFLE(I, a, b, ...) __builtin_shuffle(a, b, (I){__VA_ARGS__})
#define ZX_CONCAT(T, a, b) (((union { __typeof__(a) half[2]; T whole; }){{a, b}}).whole)
#endif

/* Every other one of a's and b's lanes of 32 bits. On AVX2, gcc would take three instructions for these. */
#if ZX_L == 8 && defined __AVX2__ && !defined __clang__
#define ZX_ALTERNATE(a, b, which) ((vu32)__builtin_ia32_permdf256((vf64)__builtin_ia32_shufps256((vf32)(a), (vf32)(b), which), 0xd8))
#define ZX_EVENS(a, b) ZX_ALTERNATE(a, b, 0x88)
#define ZX_ODDS(a, b) ZX_ALTERNATE(a, b, 0xdd)
#else
#define ZX_EVENS(a, b) ZX_SHUFFLE(vs32, (vu32)(a), (vu32)(b), ZX_EVEN_LANES)
#define ZX_ODDS(a, b) ZX_SHUFFLE(vs32, (vu32)(a), (vu32)(b), ZX_ODD_LANES)
#endif

#define ZX_FOR_LANES(l, bits) for (u64 left_ = (bits), l; left_ && (l = __builtin_ctzll(left_), 1); left_ &= left_ - 1)
#define ZX_LANEWISE(T, expression) \
  ({ T r_; for (unsigned l = 0; l < sizeof r_ / sizeof r_[0]; l++) r_[l] = (expression); r_; })

/* Each lane takes the one of a's and b's that i numbers, modulo their count. */
#ifdef __clang__
#define ZX_PERMUTE(a, b, i) \
  ({ __typeof__(a) from_[2] = {a, b}, at_ = (i); ZX_LANEWISE(__typeof__(a), ((__typeof__(at_[0]) *)from_)[at_[l] % (sizeof from_ / sizeof at_[0])]); })
#else
#define ZX_PERMUTE __builtin_shuffle
#endif

/* It is quicker to read all of a vector's lanes back from memory than to extract them. */
#define ZX_IN_MEMORY(x) __asm__("" : "+m"(x))

/* Records are moved as blocks of 8 to 64 bytes. */
typedef u64 zq8;
typedef m_u64 m_zq8;
ZX_VECTOR(zq16, u64, 2) ZX_VECTOR(zq32, u64, 4) ZX_VECTOR(zq64, u64, 8)
#define ZX_POINTERS(name, count, ...) union { vu64 parts[count]; ptr lanes[count * ZX_H]; } name = {{__VA_ARGS__}}; ZX_IN_MEMORY(name)
#define ZX_BLOCK(size, x, i) (((union { __typeof__(x) whole; zq##size blocks[sizeof(x) / size]; }){x}).blocks[i])
#define ZX_JOIN_8(a, b) ((zq16){a, b})
#if defined __AVX2__ && !defined __clang__ /* An insertion can take its operand from memory, which gcc's own shuffle doesn't. */
#define ZX_JOIN_16(a, b) ((zq32)__builtin_ia32_insert128i256(__builtin_ia32_si256_si(a), b, 1))
#define ZX_JOIN_32(a, b) ((zq64)__builtin_ia32_inserti64x4_mask(__builtin_ia32_si512_256si(a), b, 1, (zq64){0}, -1))
#elif defined __clang__ || __GNUC__ >= 12
#define ZX_JOIN_16(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3)
#define ZX_JOIN_32(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7)
#else
#define ZX_JOIN_16(a, b) ZX_CONCAT(zq32, a, b)
#define ZX_JOIN_32(a, b) ZX_CONCAT(zq64, a, b)
#endif

static __attribute__((noinline, unused)) void zx_copy_each(ptr *to, ptr *from, u64 size, u64 bits) {
  ZX_FOR_LANES(l, bits) __builtin_memmove(to[l], from[l], size);
}

/* Gathers and scatters, a lane at a time. The index is two vectors of 64-bit
 * lanes, one for 64-bit data, or in the NEAR form one of 32-bit lanes. */
#define ZX_LANE_BY_LANE(T)                                                                          \
  static __attribute__((unused, noinline)) v##T zx_gather_##T(ptr p, u64 scale, u32 bits, vu64 low, vu64 high) { \
    v##T r = {0};                                                                                   \
    union { vu64 halves[2]; u64 at[ZX_L]; } i = {{low, high}};                                      \
    ZX_FOR_LANES(l, bits) r[l] = *(m_##T *)((u64)p + i.at[l] * scale);                              \
    return r;                                                                                       \
  }                                                                                                 \
  static __attribute__((unused, noinline)) void zx_scatter_##T(v##T x, ptr p, u64 scale, u32 bits, vu64 low, vu64 high) { \
    union { vu64 halves[2]; u64 at[ZX_L]; } i = {{low, high}};                                      \
    union { v##T whole; T at[sizeof x / sizeof x[0]]; } from = {x};                                 \
    ZX_IN_MEMORY(i);                                                                                \
    ZX_IN_MEMORY(from);                                                                             \
    if (bits == (1 << sizeof x / sizeof x[0]) - 1) {                                                \
      _Pragma("GCC unroll 16") for (unsigned l = 0; l < sizeof x / sizeof x[0]; l++)                \
        *(m_##T *)((u64)p + i.at[l] * scale) = from.at[l];                                          \
      return;                                                                                       \
    }                                                                                               \
    ZX_FOR_LANES(l, bits) *(m_##T *)((u64)p + i.at[l] * scale) = from.at[l];                        \
  }
ZX_LANE_BY_LANE(u8) ZX_LANE_BY_LANE(u16)
#define ZX_GATHER_u8(p, scale, m, ...) zx_gather_u8(p, scale, ZX_BITS(m), __VA_ARGS__)
#define ZX_GATHER_u16(p, scale, m, ...) zx_gather_u16(p, scale, ZX_BITS(m), __VA_ARGS__)
#define ZX_SCATTER_u8(x, p, scale, m, ...) zx_scatter_u8(x, p, scale, ZX_BITS(m), __VA_ARGS__)
#define ZX_SCATTER_u16(x, p, scale, m, ...) zx_scatter_u16(x, p, scale, ZX_BITS(m), __VA_ARGS__)

#if ZX_L == 16 && defined __AVX512VL__ && defined __AVX512BW__ && defined __AVX512DQ__ && defined __BMI2__ && !defined __clang__

typedef u16 zm;
typedef u8 zh;
typedef zm m_zm __attribute__((may_alias));
#define ZX_NONE ((zm)0)
#define ZX_BITS(m) ((u64)(zm)(m))
#define ZX_FIRST(n, start) ((zm)(__builtin_ia32_bzhi_di(-1, n) >> start))
#define ZX_SPLIT(m, i) ((zh)((m) >> 8 * (i)))
#define ZX_JOIN(a, b) __builtin_ia32_kunpckhi(b, a)
#define ZX_ZIP_LANES(a, b, i, ...) ((zm)(__builtin_ia32_pdep_si((a) >> 8 * (i), 0x5555) | __builtin_ia32_pdep_si((b) >> 8 * (i), 0xaaaa)))
#define ZX_SPREAD(m, first, fields, used) ((zm)(__builtin_ia32_pdep_si((m) >> first, 0xffff / ((1 << fields) - 1)) * used))

#define ZX_COMPARE(mnemonic, M, code, a, operator, b) __builtin_ia32_##mnemonic##_mask(a, b, code, -1)
#define ZX_COMPARE_FLOATS(mnemonic, M, code, a, operator, b) __builtin_ia32_##mnemonic##_mask(a, b, code, -1, 4)
#define ZX_TEST(mnemonic, M, a, operator, b) __builtin_ia32_##mnemonic(a, b, -1)
#define ZX_SELECT(mnemonic, S, m, a, b) ((__typeof__(a))__builtin_ia32_##mnemonic##_mask(b, a, m))
#define ZX_LOAD(mnemonic, T, S, p, m) ((T)__builtin_ia32_load##mnemonic##_mask((void *)(p), (T){0}, m))
#define ZX_STORE(mnemonic, T, S, p, x, m) __builtin_ia32_store##mnemonic##_mask((void *)(p), x, m)

#undef ZX_CONCAT
#define ZX_CONCAT(T, a, b) ((T)ZX_JOIN_32((zq32)(a), (zq32)(b)))

#define ZX_GATHER_NEAR(p, scale, m, i) __builtin_ia32_gathersiv16si((vs32){0}, p, i, m, scale)
#define ZX_GATHER_HALF(p, scale, m, i) ((hu32)__builtin_ia32_gatherdiv16si((hs32){0}, p, i, m, scale))
#define ZX_GATHER_u32(p, scale, m, low, high) \
  ZX_CONCAT(vu32, ZX_GATHER_HALF(p, scale, ZX_SPLIT(m, 0), low), ZX_GATHER_HALF(p, scale, ZX_SPLIT(m, 1), high))
#define ZX_GATHER_u64(p, scale, m, i) __builtin_ia32_gatherdiv8di((vs64){0}, p, i, m, scale)
#define ZX_SCATTER_NEAR(x, p, scale, m, i) __builtin_ia32_scattersiv16si(p, m, i, x, scale)
#define ZX_SCATTER_HALF(x, p, scale, m, i, half) __builtin_ia32_scatterdiv16si(p, ZX_SPLIT(m, half), i, ZX_HALF(hs32, x, half), scale)
#define ZX_SCATTER_u32(x, p, scale, m, low, high) (ZX_SCATTER_HALF(x, p, scale, m, low, 0), ZX_SCATTER_HALF(x, p, scale, m, high, 1))
#define ZX_SCATTER_u64(x, p, scale, m, i) __builtin_ia32_scatterdiv8di(p, m, i, x, scale)

#define ZX_RESIZE(mnemonic, T, Via, x) ((T)__builtin_ia32_##mnemonic##512_mask(x, (T){0}, -1))
#define ZX_MULTIPLY_LOW_HALVES(a, b) ((vu64)__builtin_ia32_pmuludq512_mask((vs32)(a), (vs32)(b), (vs64){0}, -1))
#define ZX_TO_DOUBLE(x) __builtin_ia32_cvtps2pd512_mask(x, (vf64){0}, -1, 4)
#define ZX_FROM_HALVES(x) __builtin_ia32_vcvtph2ps512_mask(x, (vf32){0}, -1, 4)
#define ZX_TO_HALVES(x) ((vu16)__builtin_ia32_vcvtps2ph512_mask(x, 0, (vs16){0}, -1))

#define ZX_fma(suffix, f, T, a, b, c) __builtin_ia32_vfmadd##suffix##512_mask(a, b, c, -1, 4)
#define ZX_sqrt(suffix, f, T, x) __builtin_ia32_sqrt##suffix##512_mask(x, x, -1, 4)
#define ZX_ROUND(name, mode, suffix, f, T, x) __builtin_ia32_rndscale##suffix##_mask(x, mode, x, -1, 4)
#define ZX_zx_scale(suffix, f, T, x, n) __builtin_ia32_scalef##suffix##512_mask(x, n, x, -1, 4)
#define ZX_EXTREME(name, suffix, S, a, operator, b) __builtin_ia32_##name##suffix##512_mask(a, b, a, -1, 4)

/* One step of Newton's method on the estimate, except where that is 0 or infinite. */
ZX_INLINE vf32 zx_rsqrt_ps(vf32 x) {
  vf32 r = __builtin_ia32_rsqrt14ps512_mask(x, x, -1), miss = ZX_fma(ps, f, vf32, -(x * r), r, (vf32){0} + 1);
  return __builtin_ia32_vfmaddps512_mask3(r * 0.5f, miss, r, __builtin_ia32_cmpps512_mask(miss, miss, 7, -1, 4), 4);
}
#define ZX_zx_rsqrt(suffix, f, T, x) zx_rsqrt_ps(x)

#else

typedef vs32 zm;
typedef vs64 zh;
typedef m_vs32 m_zm;
#define ZX_NONE ((zm){0})
#define ZX_FIRST(n, start) ((zm){ZX_EVERY_LANE} + start < (s32)(n))
#define ZX_SPLIT(m, i) ZX_AS(zh, ZX_HALF(hs32, m, i))
#define ZX_JOIN(a, b) ((zm)ZX_EVENS(a, b))
#define ZX_ZIP_LANES(a, b, i, ...) ZX_SHUFFLE(zm, a, b, __VA_ARGS__)
#define ZX_SPREAD(m, first, fields, used) ZX_LANEWISE(zm, used >> l % fields & 1 ? (m)[first + l / fields] : 0)

#if ZX_L == 8 && defined __AVX2__
#define ZX_X86(name) __builtin_ia32_##name##256
#elif ZX_L == 4 && defined __SSE2__
#define ZX_X86(name) __builtin_ia32_##name
#endif
#ifdef ZX_X86
#define ZX_BITS(m) ((u64)ZX_X86(movmskps)((vf32)(m)))
#define ZX_HALF_BITS(m) ((u64)ZX_X86(movmskpd)((vf64)(m)))
#else
#define ZX_BITS(m) ({ __typeof__(m) m_ = (m); u64 bits_ = 0; for (unsigned l = 0; l < sizeof m_ / sizeof m_[0]; l++) bits_ |= m_[l] & 1 << l; bits_; })
#define ZX_HALF_BITS ZX_BITS
#endif
#define ZX_BITS_vs8 ZX_BITS
#define ZX_BITS_vs16 ZX_BITS
#define ZX_BITS_vs32 ZX_BITS
#define ZX_BITS_vs64 ZX_HALF_BITS
enum { ZX_ALL_vs8 = (1 << ZX_L) - 1, ZX_ALL_vs16 = ZX_ALL_vs8, ZX_ALL_vs32 = ZX_ALL_vs8, ZX_ALL_vs64 = (1 << ZX_H) - 1 };

#define ZX_COMPARE(mnemonic, M, code, a, operator, b) ZX_AS(M, a operator b)
#define ZX_COMPARE_FLOATS ZX_COMPARE
#define ZX_TEST(mnemonic, M, a, operator, b) ZX_AS(M, (a & b) operator 0)
#define ZX_SELECT(mnemonic, S, m, a, b) ((__typeof__(a))((S)(a) & ZX_AS(S, m) | (S)(b) & ~ZX_AS(S, m)))

static __attribute__((noinline, unused)) void zx_copy_lanes(ptr to, ptr from, u64 bits, unsigned size) {
  ZX_FOR_LANES(l, bits) for (unsigned i = l * size; i < (l + 1) * size; i++) to[i] = from[i];
}
#define ZX_LOAD_SOME(T, S, p, m) ({ T x_ = {0}; zx_copy_lanes((ptr)&x_, p, ZX_BITS_##S(m), sizeof x_[0]); x_; })
#define ZX_STORE_SOME(T, S, p, x, m) ({ T x_ = (x); zx_copy_lanes(p, (ptr)&x_, ZX_BITS_##S(m), sizeof x_[0]); })
#if ZX_L == 8 && defined __AVX2__
#define ZX_LOAD_vs32(T, S, p, m) ((T)ZX_X86(maskloadps)((void *)(p), m))
#define ZX_LOAD_vs64(T, S, p, m) ((T)ZX_X86(maskloadpd)((void *)(p), m))
#define ZX_STORE_vs32(T, S, p, x, m) ZX_X86(maskstoreps)((void *)(p), m, (vf32)(x))
#define ZX_STORE_vs64(T, S, p, x, m) ZX_X86(maskstorepd)((void *)(p), m, (vf64)(x))
#else
#define ZX_LOAD_vs32 ZX_LOAD_vs8
#define ZX_LOAD_vs64 ZX_LOAD_vs8
#define ZX_STORE_vs32 ZX_STORE_SOME
#define ZX_STORE_vs64 ZX_STORE_SOME
#endif
#define ZX_LOAD_vs8(T, S, p, m) (ZX_BITS_##S(m) == ZX_ALL_##S ? (T)*(m_##T *)(p) : ZX_LOAD_SOME(T, S, p, m))
#define ZX_LOAD_vs16 ZX_LOAD_vs8
#define ZX_STORE_vs8 ZX_STORE_SOME
#define ZX_STORE_vs16 ZX_STORE_SOME
#define ZX_LOAD(mnemonic, T, S, p, m) ZX_LOAD_##S(T, S, p, m)
/* A masked store is slow on many of the processors that have one. */
#define ZX_STORE(mnemonic, T, S, p, x, m) if (ZX_BITS_##S(m) == ZX_ALL_##S) *(m_##T *)(p) = (x); else ZX_STORE_##S(T, S, p, x, m)

ZX_LANE_BY_LANE(u32) ZX_LANE_BY_LANE(u64)
#define ZX_FAR(i) (vu64)ZX_AS(vs64, ZX_HALF(hs32, i, 0)), (vu64)ZX_AS(vs64, ZX_HALF(hs32, i, 1))
#if ZX_L == 8 && defined __AVX2__ && !defined __clang__
#define ZX_GATHER_NEAR(p, scale, m, i) __builtin_ia32_gathersiv8si((vs32){0}, (void *)(p), i, m, scale)
#define ZX_GATHER_HALF(p, scale, m, i, half) ((hu32)__builtin_ia32_gatherdiv4si256((hs32){0}, (void *)(p), i, ZX_HALF(hs32, m, half), scale))
#define ZX_GATHER_u32(p, scale, m, low, high) ZX_CONCAT(vu32, ZX_GATHER_HALF(p, scale, m, low, 0), ZX_GATHER_HALF(p, scale, m, high, 1))
#define ZX_GATHER_u64(p, scale, m, i) __builtin_ia32_gatherdiv4di((vs64){0}, (void *)(p), i, m, scale)
#else
#define ZX_GATHER_NEAR(p, scale, m, i) ZX_GATHER_u32(p, scale, m, ZX_FAR(i))
#define ZX_GATHER_u32(p, scale, m, ...) zx_gather_u32(p, scale, ZX_BITS(m), __VA_ARGS__)
#define ZX_GATHER_u64(p, scale, m, i) zx_gather_u64(p, scale, ZX_HALF_BITS(m), i, i)
#endif
#define ZX_SCATTER_NEAR(x, p, scale, m, i) ZX_SCATTER_u32(x, p, scale, m, ZX_FAR(i))
#define ZX_SCATTER_u32(x, p, scale, m, ...) zx_scatter_u32(x, p, scale, ZX_BITS(m), __VA_ARGS__)
#define ZX_SCATTER_u64(x, p, scale, m, i) zx_scatter_u64(x, p, scale, ZX_HALF_BITS(m), i, i)

#define ZX_RESIZE(mnemonic, T, Via, x) ZX_AS(T, ZX_AS(Via, x))
#define ZX_MULTIPLY_LOW_HALVES(a, b) (((vu64)(a) & 0xffffffff) * ((vu64)(b) & 0xffffffff))
#define ZX_TO_DOUBLE(x) ZX_AS(vf64, x)
#define ZX_FROM_HALVES(x) ZX_LANEWISE(vf32, ZX_BITCAST(u16, f16, x[l]))
#define ZX_TO_HALVES(x) ZX_LANEWISE(vu16, ZX_BITCAST(f16, u16, x[l]))

#if defined ZX_X86 && defined __FMA__ && !defined __clang__
#define ZX_fma(suffix, f, T, a, b, c) ZX_X86(vfmadd##suffix)(a, b, c)
#define ZX_sqrt(suffix, f, T, x) ZX_X86(sqrt##suffix)(x)
#define ZX_ROUND(name, mode, suffix, f, T, x) ZX_X86(round##suffix)(x, mode)
#define ZX_EXTREME(name, suffix, S, a, operator, b) ZX_X86(name##suffix)(a, b)
#else
#define ZX_fma(suffix, f, T, a, b, c) ZX_LANEWISE(T, __builtin_fma##f(a[l], b[l], c[l]))
#define ZX_sqrt(suffix, f, T, x) ZX_LANEWISE(T, __builtin_sqrt##f(x[l]))
#define ZX_ROUND(name, mode, suffix, f, T, x) ZX_LANEWISE(T, __builtin_##name##f(x[l]))
#define ZX_EXTREME(name, suffix, S, a, operator, b) ZX_SELECT(, S, (a operator b), a, b)
#endif
#define ZX_zx_rsqrt(suffix, f, T, x) (1 / ZX_sqrt(suffix, f, T, x))

/* In two steps, as 2 to the n may be out of range where the product isn't. */
#define ZX_SCALE(T, S, U, bits, bias, x, n) \
  ({ S n_ = (S)(n + 0x1.8p0f * (1ull << bits)) - (S)((T){0} + 0x1.8p0f * (1ull << bits)), half_ = n_ >> 1; \
     x * (T)((U)(half_ + bias) << bits) * (T)((U)(n_ - half_ + bias) << bits); })
#define ZX_SCALE_ps(x, n) ZX_SCALE(vf32, vs32, vu32, 23, 127, x, n)
#define ZX_SCALE_pd(x, n) ZX_SCALE(vf64, vs64, vu64, 52, 1023, x, n)
#define ZX_zx_scale(suffix, f, T, x, n) ZX_SCALE_##suffix(x, n)

/* gcc 12 takes the long way round for these on AVX2. */
#if ZX_L == 8 && defined __AVX2__ && defined __F16C__ && !defined __clang__
ZX_VECTOR(zx_bytes, char, 32) ZX_VECTOR(zx_half_bytes, char, 16) ZX_VECTOR(zx_pair, u64, 2)
#undef ZX_RESIZE
#define ZX_RESIZE(mnemonic, T, Via, x) ((T)ZX_##mnemonic(x))
#define ZX_pmovzxbd(x) ZX_X86(pmovzxbd)((zx_half_bytes)(zx_pair){(u64)(x)})
#define ZX_pmovsxbd(x) ZX_X86(pmovsxbd)((zx_half_bytes)(zx_pair){(u64)(x)})
#define ZX_pmovzxwd ZX_X86(pmovzxwd)
#define ZX_pmovsxwd ZX_X86(pmovsxwd)
#define ZX_pmovzxdq ZX_X86(pmovzxdq)
#define ZX_pmovsxdq ZX_X86(pmovsxdq)
#define ZX_cvtdq2pd ZX_X86(cvtdq2pd)
#define ZX_cvtudq2pd(x) (ZX_cvtdq2pd(x ^ 1u << 31) + 0x1p31)
#define ZX_PACK(x, bytes, ...) ZX_X86(permvarsi)((vs32)ZX_X86(pshufb)(x, (zx_bytes)((vu64){0} + bytes)), (vs32){__VA_ARGS__})
#define ZX_pmovdb(x) ((vu64)ZX_PACK(x, 0x0c080400, 0, 4))[0]
#define ZX_pmovdw(x) __builtin_ia32_si_si256(ZX_PACK(x, 0x0d0c090805040100, 0, 1, 4, 5))
#undef ZX_SPLIT
#define ZX_SPLIT(m, i) ((zh)ZX_pmovsxdq(ZX_HALF(hs32, m, i)))
#undef ZX_MULTIPLY_LOW_HALVES
#define ZX_MULTIPLY_LOW_HALVES(a, b) ((vu64)ZX_X86(pmuludq)((vs32)(a), (vs32)(b)))
#undef ZX_TO_DOUBLE
#define ZX_TO_DOUBLE ZX_X86(cvtps2pd)
#undef ZX_FROM_HALVES
#define ZX_FROM_HALVES ZX_X86(vcvtph2ps)
#undef ZX_TO_HALVES
#define ZX_TO_HALVES(x) ZX_X86(vcvtps2ph)(x, 0)
#undef ZX_SELECT
#define ZX_SELECT(mnemonic, S, m, a, b) ((__typeof__(a))ZX_BLEND_##S(m, a, b))
#define ZX_BLEND_vs8(m, a, b) ZX_BLEND_BITS((vs8)ZX_pmovdb(m), a, b)
#define ZX_BLEND_vs16(m, a, b) ZX_BLEND_BITS((vs16)ZX_pmovdw(m), a, b)
#define ZX_BLEND_BITS(m, a, b) ((a) & (__typeof__(a))(m) | (b) & ~(__typeof__(a))(m))
#define ZX_BLEND_vs32(m, a, b) ZX_X86(blendvps)((vf32)(b), (vf32)(a), (vf32)(m))
#define ZX_BLEND_vs64(m, a, b) ZX_X86(blendvpd)((vf64)(b), (vf64)(a), (vf64)(m))
#endif

#endif

#if defined __clang__
#define ZX_STORE_UNCACHED(p, x) __builtin_nontemporal_store((vu64)(x), (vu64 *)(p))
#elif ZX_L == 16
#define ZX_STORE_UNCACHED(p, x) __builtin_ia32_movntdq512((void *)(p), (vs64)(x))
#else
#define ZX_STORE_UNCACHED(p, x) __builtin_ia32_movntdq256((void *)(p), (vs64)(x))
#endif

#define ZX_ALL ((zm)~ZX_NONE)
/* The even lanes and the odd ones are multiplied apart, each in the low half of 64 bits. */
#define ZX_MULTIPLY_HIGH(a, b) \
  ((vu32)(ZX_MULTIPLY_LOW_HALVES(a, b) >> 32 | ZX_MULTIPLY_LOW_HALVES((vu64)(a) >> 32, (vu64)(b) >> 32) & 0xffffffff00000000))
#define ZX_rint(...) ZX_ROUND(rint, 8, __VA_ARGS__)
#define ZX_floor(...) ZX_ROUND(floor, 9, __VA_ARGS__)
#define ZX_ceil(...) ZX_ROUND(ceil, 10, __VA_ARGS__)
#define ZX_trunc(...) ZX_ROUND(trunc, 11, __VA_ARGS__)
#ifdef __FP_FAST_FMA
#define ZX_zx_mad ZX_fma
#else
#define ZX_zx_mad(suffix, f, T, a, b, c) (a * b + c)
#endif
