/* What generated code is written in. It follows abi.h in every module. */

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __INT8_TYPE__ s8;
typedef __INT16_TYPE__ s16;
typedef __INT32_TYPE__ s32;
typedef __INT64_TYPE__ s64;
typedef float f32;
typedef double f64;
typedef char *ptr;

#define ZX_INLINE static inline __attribute__((always_inline, unused))

/* m_T is a T in memory: at any address, and of whatever type is there. */
#define ZX_MEMORY(T) typedef T m_##T __attribute__((aligned(1), may_alias));
ZX_MEMORY(u8) ZX_MEMORY(u16) ZX_MEMORY(u32) ZX_MEMORY(u64) ZX_MEMORY(f32) ZX_MEMORY(f64) ZX_MEMORY(ptr)

#ifdef __FLT16_MAX__
typedef _Float16 f16;
ZX_MEMORY(f16)
#endif

#define ZX_BITCAST(From, To, x) (((union { From from; To to; }){.from = (x)}).to)

/* The work-item. Every function takes it first; after inlining it is registers. */
typedef struct {
  u64 facts[5][3]; /* indexed as ir.Fact */
  const zecpu_environment *env;
  ptr local, local_end, frames, frames_end;
  struct zx_omp_thread *omp; /* see openmp.h */
} zx_item;

enum { ZX_LOCAL_ID, ZX_GROUP_ID, ZX_GROUP_SIZE, ZX_GROUP_COUNT, ZX_GLOBAL_OFFSET };

ZX_INLINE void zx_start_dimension(zx_item *it, const zecpu_dispatch *d, int i, u64 group) {
  it->facts[ZX_GROUP_ID][i] = group;
  it->facts[ZX_GROUP_SIZE][i] = d->group_size[i];
  it->facts[ZX_GROUP_COUNT][i] = d->group_count[i];
  it->facts[ZX_GLOBAL_OFFSET][i] = d->global_offset[i];
}

ZX_INLINE void zx_start(zx_item *it, const zecpu_environment *env, const zecpu_dispatch *d, const zecpu_groups *g, u64 frame_size) {
  u64 rows = g->first / d->group_count[0];
  zx_start_dimension(it, d, 0, g->first % d->group_count[0]);
  zx_start_dimension(it, d, 1, rows % d->group_count[1]);
  zx_start_dimension(it, d, 2, rows / d->group_count[1]);
  it->env = env;
  it->local = g->local;
  it->local_end = g->local + d->local_size;
  it->frames = g->frames;
  it->frames_end = g->frames + frame_size * d->group_size[0] * d->group_size[1] * d->group_size[2];
}

ZX_INLINE void zx_next_group(zx_item *it) {
  if (++it->facts[ZX_GROUP_ID][0] < it->facts[ZX_GROUP_COUNT][0]) return;
  it->facts[ZX_GROUP_ID][0] = 0;
  if (++it->facts[ZX_GROUP_ID][1] < it->facts[ZX_GROUP_COUNT][1]) return;
  it->facts[ZX_GROUP_ID][1] = 0;
  ++it->facts[ZX_GROUP_ID][2];
}

#define ZX_EACH_GROUP for (u64 left = g->end - g->first; left; left--, zx_next_group(&it))
#define ZX_ALONG(i, n) for (u64 i = 0, end = it.facts[ZX_GROUP_SIZE][n]; it.facts[ZX_LOCAL_ID][n] = i, i < end; i++)
#define ZX_EACH_ITEM ZX_ALONG(z, 2) ZX_ALONG(y, 1) ZX_ALONG(x, 0)

/* The result is one of ir's Space constants. */
ZX_INLINE u32 zx_space_of(const zx_item *it, ptr p) {
  if ((u64)p >= (u64)it->local && (u64)p < (u64)it->local_end) return 1;
  if ((u64)p >= (u64)it->frames && (u64)p < (u64)it->frames_end) return 2;
  return it->env->on_stack(p) ? 2 : 0;
}

#define ZX_NONZERO(b) (__builtin_expect((b) == 0, 0) ? it->env->fail("integer division by zero") : (void)0)

/* Replaces *p with NEW, an expression of old, and gives old. */
#define ZX_UPDATE(T, p, NEW)                                                                  \
  ({                                                                                          \
    T old, next;                                                                              \
    __atomic_load((T *)(p), &old, __ATOMIC_RELAXED);                                          \
    do next = (NEW);                                                                          \
    while (!__atomic_compare_exchange((T *)(p), &old, &next, 1, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); \
    old;                                                                                      \
  })
