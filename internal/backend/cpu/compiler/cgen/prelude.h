/* The types and macros that all generated code uses. It follows abi.h in every module. */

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

#define ZX_SHARED __attribute__((visibility("hidden"))) /* between a module's files */

/* The functions between these run once, and are not worth optimising. Before gcc 12, the pragma would drop the other flags. */
#if defined __clang__
#define ZX_BEGIN_COLD _Pragma("clang optimize off")
#define ZX_END_COLD _Pragma("clang optimize on")
#elif __GNUC__ >= 12
#define ZX_BEGIN_COLD _Pragma("GCC push_options") _Pragma("GCC optimize \"O0\"")
#define ZX_END_COLD _Pragma("GCC pop_options")
#else
#define ZX_BEGIN_COLD
#define ZX_END_COLD
#endif

typedef zecpu_item zx_item;

#define zx_global_id(it, i) \
  (it->facts[ZX_GROUP_ID][i] * it->facts[ZX_GROUP_SIZE][i] + it->facts[ZX_GLOBAL_OFFSET][i] + it->facts[ZX_LOCAL_ID][i])
#define ZX_ROWS it.facts[ZX_ROW][2]
#define ZX_AT(x, y, z) it.facts[ZX_LOCAL_ID][0] = x, it.facts[ZX_LOCAL_ID][1] = y, it.facts[ZX_LOCAL_ID][2] = z

/* The schedules of ir.Kernel. Each runs begin before every batch, and end after a round over the group. */

#define ZX_EACH_BATCH(step, begin, body, end)                                     \
  {                                                                               \
    u64 rows = ZX_ROWS, length = it.facts[ZX_ROW][0], lanes = step, y = 0, z = 0; \
    do {                                                                          \
      u64 x = 0;                                                                  \
      do {                                                                        \
        ZX_AT(x, y, z);                                                           \
        begin;                                                                    \
        body;                                                                     \
        x += lanes;                                                               \
      } while (x < length);                                                       \
      y++;                                                                        \
      if (y == it.facts[ZX_GROUP_SIZE][1]) {                                      \
        y = 0;                                                                    \
        z++;                                                                      \
      }                                                                           \
      rows--;                                                                     \
    } while (rows);                                                               \
    end;                                                                          \
  }

#define ZX_DONE 0xfffffffe /* see package barrier */

/* Takes every batch to its next barrier until all have returned. One that
 * returns early no longer counts, as on most GPUs. */
#define ZX_IN_ROUNDS(step, frame_size, begin, resume, end)    \
  for (int again = 1, first = 1; again; first = 0) {          \
    ptr frame = it.frames;                                    \
    again = 0;                                                \
    ZX_EACH_BATCH(step, begin, {                             \
      u32 point = first ? 0 : *(m_u32 *)frame;                \
      if (point != ZX_DONE) *(m_u32 *)frame = point = resume; \
      again |= point != ZX_DONE;                              \
      frame += frame_size;                                    \
    }, end)                                                   \
  }

/* The same, a sub-group at a time. The work-items at its lowest sub-group barrier
 * go on, again and again, until none is at a sub-group barrier. */
#define ZX_IN_SUBGROUPS(size, frame_size, begin, resume, end)                                           \
  u64 width = it.facts[ZX_GROUP_SIZE][0], height = it.facts[ZX_GROUP_SIZE][1], items = width * ZX_ROWS; \
  it.facts[ZX_SUBGROUP_SIZE][ZX_IN_TURNS] = size;                                                       \
  for (u64 i = 0; i < items; i++) *(m_u32 *)(it.frames + i * frame_size) = 0;                           \
  for (u64 running = items; running; end)                                                               \
    for (u64 first = 0; first < items; first += size)                                                   \
      for (u32 wanted = 0, lowest; wanted != ~0u; wanted = lowest) {                                    \
        lowest = ~0u;                                                                                   \
        for (u64 i = first; i < first + size && i < items; i++) {                                       \
          ptr frame = it.frames + i * frame_size;                                                       \
          u32 point = *(m_u32 *)frame;                                                                  \
          if (wanted ? point == wanted : point != ZX_DONE) {                                            \
            ZX_AT(i % width, i / width % height, i / width / height);                                   \
            begin;                                                                                      \
            point = resume;                                                                             \
            *(m_u32 *)frame = point;                                                                    \
            running -= point == ZX_DONE;                                                                \
          }                                                                                             \
          if (point % 2 && point < lowest) lowest = point;                                              \
        }                                                                                               \
      }

/* The result is one of ir's Space constants. */
ZX_INLINE u32 zx_space_of(const zx_item *it, ptr p) {
  if ((u64)p >= (u64)it->local && (u64)p < (u64)it->local_end) return 1;
  if ((u64)p >= (u64)it->frames && (u64)p < (u64)it->frames_end) return 2;
  return it->env->on_stack(p) || it->env->in_arrays(p) ? 2 : 0;
}

#define ZX_NONZERO(b) (__builtin_expect((b) == 0, 0) ? it->env->fail("integer division by zero") : (void)0)

/* Replaces *p with NEW, an expression of old, and gives old. Most updates of
 * a minimum or a maximum change nothing, and so need not own the cache line. */
#define ZX_UPDATE(T, p, NEW)                                                                  \
  ({                                                                                          \
    T old, next;                                                                              \
    __atomic_load((T *)(p), &old, __ATOMIC_SEQ_CST);                                          \
    do next = (NEW);                                                                          \
    while (__builtin_memcmp(&next, &old, sizeof old) &&                                       \
           !__atomic_compare_exchange((T *)(p), &old, &next, 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)); \
    old;                                                                                      \
  })

#define ZX_UPDATE_UNSHARED(T, p, NEW) ({ T old = *(m_##T *)(p); *(m_##T *)(p) = (NEW); old; })
