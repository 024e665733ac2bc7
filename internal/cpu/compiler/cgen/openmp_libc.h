/* The part of the C library that lower/openmp_libc.go supplies. It follows openmp.h. */

#define ZX_OMP_LIBC(T, name, params, ...) \
  ZX_INLINE T zx_omp_##name params { return (T)__builtin_##name(__VA_ARGS__); }

ZX_OMP_LIBC(u32, strcmp, (const zx_item *it, ptr a, ptr b), a, b)
ZX_OMP_LIBC(u32, strncmp, (const zx_item *it, ptr a, ptr b, u64 n), a, b, n)
ZX_OMP_LIBC(ptr, strcpy, (const zx_item *it, ptr to, ptr from), to, from)
ZX_OMP_LIBC(ptr, strcat, (const zx_item *it, ptr to, ptr from), to, from)
ZX_OMP_LIBC(ptr, strstr, (const zx_item *it, ptr text, ptr part), text, part)
ZX_OMP_LIBC(ptr, strncpy, (const zx_item *it, ptr to, ptr from, u64 n), to, from, n)
ZX_OMP_LIBC(ptr, strchr, (const zx_item *it, ptr text, u32 c), text, c)
ZX_OMP_LIBC(ptr, strrchr, (const zx_item *it, ptr text, u32 c), text, c)
ZX_OMP_LIBC(ptr, memchr, (const zx_item *it, ptr bytes, u32 c, u64 n), bytes, c, n)

ZX_INLINE ptr zx_omp_calloc(const zx_item *it, u64 count, u64 size) {
  ptr block = __builtin_mul_overflow(count, size, &size) ? 0 : it->env->malloc(size);
  return block ? __builtin_memset(block, 0, size) : 0;
}

ZX_INLINE u32 zx_omp_print(const zx_item *it, const char *format, u64 bits, u32 size) {
  zecpu_printf_arg arg = {bits, size, 1};
  return it->env->printf((ptr)format, (ptr)&arg, 1);
}

ZX_INLINE u32 zx_omp_puts(const zx_item *it, ptr text) { return zx_omp_print(it, "%s\n", (u64)text, 8); }
ZX_INLINE u32 zx_omp_putchar(const zx_item *it, u32 c) { return zx_omp_print(it, "%c", c, 4) ? -1 : (u8)c; }

/* clang passes a complex number's address, and that of the result first. */
#define ZX_OMP_COMPLEX(T, C, letter, f)                                                                   \
  typedef C _Complex zx_omp_##T __attribute__((aligned(1), may_alias));                                   \
  ZX_INLINE void zx_omp___mul##letter##c3(const zx_item *it, ptr out, T a, T b, T c, T d) {               \
    *(zx_omp_##T *)out = __builtin_complex(a, b) * __builtin_complex(c, d);                               \
  }                                                                                                       \
  ZX_INLINE void zx_omp___div##letter##c3(const zx_item *it, ptr out, T a, T b, T c, T d) {               \
    *(zx_omp_##T *)out = __builtin_complex(a, b) / __builtin_complex(c, d);                               \
  }                                                                                                       \
  ZX_OMP_LIBC(T, cabs##f, (const zx_item *it, ptr z), *(zx_omp_##T *)z)                                   \
  ZX_OMP_LIBC(T, carg##f, (const zx_item *it, ptr z), *(zx_omp_##T *)z)                                   \
  ZX_OMP_OF_COMPLEX(T, cexp##f) ZX_OMP_OF_COMPLEX(T, clog##f) ZX_OMP_OF_COMPLEX(T, csqrt##f)              \
  ZX_OMP_OF_COMPLEX(T, csin##f) ZX_OMP_OF_COMPLEX(T, ccos##f) ZX_OMP_OF_COMPLEX(T, ctan##f)               \
  ZX_INLINE void zx_omp_cpow##f(const zx_item *it, ptr out, ptr z, ptr w) {                               \
    *(zx_omp_##T *)out = __builtin_cpow##f(*(zx_omp_##T *)z, *(zx_omp_##T *)w);                           \
  }
#define ZX_OMP_OF_COMPLEX(T, name) \
  ZX_INLINE void zx_omp_##name(const zx_item *it, ptr out, ptr z) { *(zx_omp_##T *)out = __builtin_##name(*(zx_omp_##T *)z); }

ZX_OMP_COMPLEX(f32, float, s, f)
ZX_OMP_COMPLEX(f64, double, d, )
