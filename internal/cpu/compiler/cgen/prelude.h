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
  u64 facts[8][3]; /* indexed as ir.Fact */
  const zecpu_environment *env;
  ptr local, local_end, frames, frames_end;
  struct zx_omp_thread *omp; /* see openmp.h */
} zx_item;

enum { ZX_LOCAL_ID, ZX_GROUP_ID, ZX_GROUP_SIZE, ZX_GROUP_COUNT, ZX_GLOBAL_OFFSET, ZX_ROW, ZX_SUBGROUP_SIZE = 7 };

ZX_INLINE void zx_start_dimension(zx_item *it, const zecpu_dispatch *d, int i, u64 group) {
  it->facts[ZX_GROUP_ID][i] = group;
  it->facts[ZX_GROUP_SIZE][i] = d->group_size[i];
  it->facts[ZX_GROUP_COUNT][i] = d->group_count[i];
  it->facts[ZX_GLOBAL_OFFSET][i] = d->global_offset[i];
}

ZX_INLINE void zx_start(zx_item *it, const zecpu_environment *env, const zecpu_dispatch *d, const zecpu_groups *g, u64 frame_size,
                        u64 lanes, u64 subgroup_size) {
  u64 rows = g->first / d->group_count[0];
  zx_start_dimension(it, d, 0, g->first % d->group_count[0]);
  zx_start_dimension(it, d, 1, rows % d->group_count[1]);
  zx_start_dimension(it, d, 2, rows / d->group_count[1]);
  it->facts[ZX_ROW][0] = d->group_size[0];
  it->facts[ZX_ROW][1] = lanes;
  it->facts[ZX_SUBGROUP_SIZE][0] = subgroup_size;
  it->env = env;
  it->local = g->local;
  it->local_end = g->local + d->local_size;
  it->frames = g->frames;
  it->frames_end = g->frames + frame_size * ((d->group_size[0] + lanes - 1) / lanes) * d->group_size[1] * d->group_size[2];
}

ZX_INLINE void zx_next_group(zx_item *it, u64 step) {
  if ((it->facts[ZX_GROUP_ID][0] += step) < it->facts[ZX_GROUP_COUNT][0]) return;
  it->facts[ZX_GROUP_ID][0] = 0;
  if (++it->facts[ZX_GROUP_ID][1] < it->facts[ZX_GROUP_COUNT][1]) return;
  it->facts[ZX_GROUP_ID][1] = 0;
  ++it->facts[ZX_GROUP_ID][2];
}

/* Makes one row of as many of the next groups as lie along x, up to longest
 * work-items, and returns their number. */
ZX_INLINE u64 zx_fuse(zx_item *it, u64 groups, u64 most) {
  u64 along = it->facts[ZX_GROUP_COUNT][0] - it->facts[ZX_GROUP_ID][0];
  if (groups > along) groups = along;
  if (groups > most) groups = most;
  it->facts[ZX_ROW][0] = groups * it->facts[ZX_GROUP_SIZE][0];
  return groups;
}

ZX_INLINE u64 zx_global_id(const zx_item *it, int i) {
  return it->facts[ZX_GROUP_ID][i] * it->facts[ZX_GROUP_SIZE][i] + it->facts[ZX_GLOBAL_OFFSET][i] + it->facts[ZX_LOCAL_ID][i];
}

#define ZX_EACH_GROUP for (u64 left = g->end - g->first; left; left--, zx_next_group(&it, 1))
#define ZX_EACH_RUN(length)                                                              \
  for (u64 left = g->end - g->first, most = ((length) - 1) / d->group_size[0] + 1, run;  \
       left && (run = zx_fuse(&it, left, most)); left -= run, zx_next_group(&it, run))
#define ZX_ALONG(i, n, length, step) for (u64 i = 0, end = (length); it.facts[ZX_LOCAL_ID][n] = i, i < end; i += (step))
#define ZX_EACH_STRAND                                                                          \
  ZX_ALONG(z, 2, it.facts[ZX_GROUP_SIZE][2], 1) ZX_ALONG(y, 1, it.facts[ZX_GROUP_SIZE][1], 1) \
  ZX_ALONG(x, 0, it.facts[ZX_ROW][0], it.facts[ZX_ROW][1])

#define ZX_DONE 0xfffffffe /* see package barrier */

/* Takes every strand to its next barrier until all have returned. One that
 * returns early no longer counts, as on most GPUs. */
#define ZX_IN_ROUNDS(frame_size, resume)                      \
  for (int again = 1, first = 1; again; first = 0) {          \
    ptr frame = it.frames;                                    \
    again = 0;                                                \
    ZX_EACH_STRAND {                                          \
      u32 point = first ? 0 : *(m_u32 *)frame;                \
      if (point != ZX_DONE) *(m_u32 *)frame = point = resume; \
      again |= point != ZX_DONE;                              \
      frame += frame_size;                                    \
    }                                                         \
  }

/* The same, a sub-group at a time. Those at its lowest barrier go on, until
 * none is at one. */
#define ZX_IN_SUBGROUPS(size, frame_size, resume)                                       \
  u64 width = d->group_size[0], height = d->group_size[1], items = width * height * d->group_size[2]; \
  for (u64 i = 0; i < items; i++) *(m_u32 *)(it.frames + i * frame_size) = 0;           \
  for (u64 running = items; running;)                                                   \
    for (u64 first = 0; first < items; first += size)                                   \
      for (u32 wanted = 0, lowest; lowest = ~0u, wanted != ~0u; wanted = lowest)        \
        for (u64 i = first; i < first + size && i < items; i++) {                       \
          ptr frame = it.frames + i * frame_size;                                       \
          u32 point = *(m_u32 *)frame;                                                  \
          if (wanted ? point == wanted : point != ZX_DONE) {                            \
            it.facts[ZX_LOCAL_ID][0] = i % width;                                       \
            it.facts[ZX_LOCAL_ID][1] = i / width % height;                              \
            it.facts[ZX_LOCAL_ID][2] = i / width / height;                              \
            running -= (*(m_u32 *)frame = point = resume) == ZX_DONE;                   \
          }                                                                             \
          if (point % 2 && point < lowest) lowest = point;                              \
        }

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

#define ZX_UPDATE_UNSHARED(T, p, NEW) ({ T old = *(m_##T *)(p); *(m_##T *)(p) = (NEW); old; })
