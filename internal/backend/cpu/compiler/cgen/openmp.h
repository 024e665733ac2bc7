/* OpenMP's device runtime. A module gets this file only if it calls into it.
 *
 * A team is a work-group, and it has one thread. So a parallel region is a
 * call, a task runs where it is created, and only teams need to synchronise.
 * lower/openmp.go ties these functions to the names that clang calls. */

int clock_gettime(int clock, void *time);

/* A range of host addresses and its device counterpart: a function, or a vtable. */
typedef struct {
  u64 host, size, device;
} zx_omp_counterpart;

/* What a kernel's dyn_ptr points to. internal/offload/omptarget/environment.go writes it. */
#define ZX_OMP_LAUNCH_VERSION 0x7a6f0001u
typedef struct {
  u32 version, device, devices, cores, most_teams, dynamic_size;
  u64 counterpart_count;
  zx_omp_counterpart counterparts[]; /* by rising host address */
} zx_omp_launch;

/* For constructors, and for kernels that no libomptarget launches. */
static const zx_omp_launch zx_omp_alone = {.devices = 1, .cores = 1, .most_teams = 1};

/* The control variables, of which each task has its own copy. */
typedef struct {
  u32 level, default_device, schedule, chunk, allocator;
  u8 is_explicit, is_final;
} zx_omp_controls;

/* What one work-item knows of the constructs that it is in. */
typedef struct zx_omp_thread {
  const zx_omp_launch *launch;
  zx_omp_controls controls;
  ptr dynamic;           /* the team's dynamic memory, once it is asked for */
  u64 first, last, step; /* of a dispatched loop */
  u8 dispatching;        /* that loop has yet to be handed out */
  u8 ends_loop;          /* the team's block holds its loop's last iteration */
  u8 combining;          /* it holds zx_omp_reduction_lock */
} zx_omp_thread;

/* Runs before each work-item. */
ZX_INLINE void zx_omp_start(const zx_item *it) {
  enum { STATIC = 1, DEFAULT_MEM_ALLOC = 1 };
  *it->omp = (zx_omp_thread){.launch = &zx_omp_alone, .controls = {.schedule = STATIC, .allocator = DEFAULT_MEM_ALLOC}};
}

ZX_INLINE ptr zx_omp_need(const zx_item *it, u64 size) {
  ptr block = it->env->malloc(size);
  if (!block && size) it->env->fail("out of device memory for %llu bytes", (unsigned long long)size);
  return block;
}

/* Locks */

ZX_INLINE u32 zx_omp_try(const zx_item *it, ptr lock) { return it->env->try_lock(lock); }
ZX_INLINE void zx_omp_release(const zx_item *it, ptr lock) { __atomic_store_n((u32 *)lock, 0, __ATOMIC_RELEASE); }

static __attribute__((unused)) void zx_omp_acquire(const zx_item *it, ptr lock) {
  for (u32 attempt = 1; !zx_omp_try(it, lock); attempt++)
    if (attempt % 1024 == 0) it->env->pause();
}

ZX_INLINE u32 zx_omp_try_nest(const zx_item *it, ptr lock) {
  const u64 *id = it->facts[ZX_LOCAL_ID], *size = it->facts[ZX_GROUP_SIZE];
  return it->env->try_nest_lock(lock, (id[2] * size[1] + id[1]) * size[0] + id[0]);
}

ZX_INLINE void zx_omp_acquire_nest(const zx_item *it, ptr lock) {
  while (!zx_omp_try_nest(it, lock)) it->env->pause();
}

ZX_INLINE void zx_omp_release_nest(const zx_item *it, ptr lock) {
  zecpu_nest_lock held = {*(m_u64 *)lock};
  held.depth--;
  __atomic_store_n((u64 *)lock, held.depth ? held.word : 0, __ATOMIC_RELEASE);
}

/* Kernels and teams */

ZX_SHARED __attribute__((weak)) u32 zx_omp_reduction_lock;

ZX_INLINE u32 zx_omp_team(const zx_item *it) { return it->facts[ZX_GROUP_ID][0]; }
ZX_INLINE u32 zx_omp_teams(const zx_item *it) { return it->facts[ZX_GROUP_COUNT][0]; }

/* Gives -1 to the work-item that is to run the region, in generic and SPMD kernels alike. */
ZX_INLINE u32 zx_omp_begin_kernel(const zx_item *it, ptr dyn) {
  const zx_omp_launch *launch = (const zx_omp_launch *)dyn;
  if (dyn && dyn != (ptr)-1 && launch->version == ZX_OMP_LAUNCH_VERSION) it->omp->launch = launch;
  const u64 *id = it->facts[ZX_LOCAL_ID];
  return id[0] | id[1] | id[2] ? 0 : -1;
}

ZX_INLINE void zx_omp_end_kernel(const zx_item *it) {
  if (it->omp->combining) zx_omp_release(it, (ptr)&zx_omp_reduction_lock);
  if (it->omp->dynamic) it->env->free(it->omp->dynamic);
}

/* Every team is told that it holds the result, and so adds its own part to the
 * original, one team at a time. Unlike clang's callbacks, that code is right
 * for array sections too. No call marks its end, but the kernel's is near. */
ZX_INLINE u32 zx_omp_reduce_teams(const zx_item *it) {
  if (zx_omp_teams(it) > 1 && !it->omp->combining) {
    zx_omp_acquire(it, (ptr)&zx_omp_reduction_lock);
    it->omp->combining = 1;
  }
  return 1;
}

/* Parallel regions */

ZX_INLINE void zx_omp_begin_parallel(const zx_item *it, ptr saved) {
  _Static_assert(sizeof(zx_omp_controls) <= 32, "lower/openmp_calls.go reserves the room");
  __builtin_memcpy(saved, &it->omp->controls, sizeof(zx_omp_controls));
  it->omp->controls.level++;
  it->omp->controls.is_explicit = it->omp->controls.is_final = 0;
}

ZX_INLINE void zx_omp_end_parallel(const zx_item *it, ptr saved) { __builtin_memcpy(&it->omp->controls, saved, sizeof(zx_omp_controls)); }

/* For a body that is not known when the module is built. Each of its parameters
 * is one word, and the calling conventions let it ignore the spare ones. */
static __attribute__((unused)) void zx_omp_parallel(const zx_item *it, ptr body, ptr args, u64 count) {
#define ZX_8(X, i) X(i), X(i + 1), X(i + 2), X(i + 3), X(i + 4), X(i + 5), X(i + 6), X(i + 7)
#define ZX_32(X) ZX_8(X, 0), ZX_8(X, 8), ZX_8(X, 16), ZX_8(X, 24)
#define ZX_TYPE(i) u64
#define ZX_WORD(i) (i < count ? ((m_u64 *)args)[i] : 0)
  if (count > 32) it->env->fail("a parallel region that is called through a pointer may share 32 variables at most");
  zx_omp_controls saved;
  u32 thread = 0;
  zx_omp_begin_parallel(it, (ptr)&saved);
  ((void (*)(const zx_item *, u32 *, u32 *, ZX_32(ZX_TYPE)))body)(it, &thread, &thread, ZX_32(ZX_WORD));
  zx_omp_end_parallel(it, (ptr)&saved);
}

/* Loops. clang numbers the iterations upwards from zero, with inclusive bounds,
 * and skips a loop that has none. */

enum {
  ZX_OMP_CHUNKED = 33,
  ZX_OMP_BALANCED_CHUNKED = 45,
  ZX_OMP_TEAMS_CHUNKED = 91,
  ZX_OMP_TEAMS_EVEN = 92,
  ZX_OMP_TEAMS_AND_THREADS_CHUNKED = 93,
  ZX_OMP_TEAM_BLOCK = 1000, /* ours: 93, where the bounds are the team's block already */
  ZX_OMP_MODIFIERS = 3 << 29,
};

ZX_INLINE u64 zx_omp_min(u64 a, u64 b) { return a < b ? a : b; }

/* The first iteration of a team's even share. An empty share starts past the end. */
ZX_INLINE u64 zx_omp_share(const zx_item *it, u64 first, u64 last, u64 team) {
  u64 count = last - first + 1, teams = zx_omp_teams(it);
  return first + team * (count / teams) + zx_omp_min(team, count % teams);
}

ZX_INLINE u64 zx_omp_block_first(const zx_item *it, u64 first, u64 last) { return zx_omp_share(it, first, last, zx_omp_team(it)); }

ZX_INLINE u64 zx_omp_block_last(const zx_item *it, u64 first, u64 last) {
  u64 end = zx_omp_share(it, first, last, zx_omp_team(it) + 1ull);
  it->omp->ends_loop = end == last + 1 && zx_omp_block_first(it, first, last) < end;
  return end - 1;
}

ZX_INLINE u64 zx_omp_get(ptr p, u32 size) { return size == 4 ? *(m_u32 *)p : *(m_u64 *)p; }
ZX_INLINE void zx_omp_put(ptr p, u32 size, u64 value) {
  if (size == 4) *(m_u32 *)p = value;
  else *(m_u64 *)p = value;
}

/* Gives the caller its first chunk, and the stride to its next. Where there is
 * no next, the stride leads just past the end, so that the index can't overflow. */
ZX_INLINE void zx_omp_static_loop(const zx_item *it, u32 size, u32 schedule, ptr ends_loop, ptr lower, ptr upper, ptr stride, u64 chunk) {
  u64 first = zx_omp_get(lower, size), last = zx_omp_get(upper, size), from = first, to = last, step;
  u32 ends = 1;
  if ((s64)chunk < 1) chunk = 1;
  switch (schedule & ~ZX_OMP_MODIFIERS) {
  case ZX_OMP_TEAM_BLOCK:
    ends = it->omp->ends_loop; /* fall through */
  case ZX_OMP_CHUNKED:
  case ZX_OMP_BALANCED_CHUNKED:
    to = first + zx_omp_min(chunk - 1, last - first);
    step = chunk;
    break;
  case ZX_OMP_TEAMS_EVEN:
    from = zx_omp_block_first(it, first, last);
    to = zx_omp_block_last(it, first, last);
    ends = it->omp->ends_loop;
    step = last + 1 - from;
    break;
  case ZX_OMP_TEAMS_CHUNKED:
  case ZX_OMP_TEAMS_AND_THREADS_CHUNKED: {
    u64 team = zx_omp_team(it);
    u64 teams = zx_omp_teams(it);
    u64 chunks = (last - first) / chunk + 1;
    from = team < chunks ? first + team * chunk : last + 1;
    to = team + 1 < chunks ? from + chunk - 1 : last;
    step = team + teams < chunks ? teams * chunk : last + 1 - from;
    ends = (chunks - 1) % teams == team;
    break;
  }
  default:
    step = last + 1 - first;
  }
  *(m_u32 *)ends_loop = ends;
  zx_omp_put(lower, size, from);
  zx_omp_put(upper, size, to);
  zx_omp_put(stride, size, step);
}

/* Whatever the schedule, the one thread gets every iteration, in order. It takes
 * them before it can start another loop, so nested loops share this state. */
ZX_INLINE void zx_omp_dispatch(const zx_item *it, u64 first, u64 last, u64 step) {
  zx_omp_thread *t = it->omp;
  t->first = first;
  t->last = last;
  t->step = step;
  t->dispatching = 1;
}

ZX_INLINE u32 zx_omp_next_chunk(const zx_item *it, u32 size, ptr ends_loop, ptr lower, ptr upper, ptr stride) {
  zx_omp_thread *t = it->omp;
  if (!t->dispatching) return 0;
  t->dispatching = 0;
  *(m_u32 *)ends_loop = 1;
  zx_omp_put(lower, size, t->first);
  zx_omp_put(upper, size, t->last);
  zx_omp_put(stride, size, t->step);
  return 1;
}

/* Tasks */

typedef struct zx_omp_task zx_omp_task;
typedef u32 zx_omp_task_entry(const zx_item *, u32 thread, ptr task);

/* clang's kmp_task_t. Its private variables follow, and then its shared ones. */
struct zx_omp_task {
  ptr shared;
  zx_omp_task_entry *entry;
  u32 part;
  zx_omp_task_entry *destructors;
};

/* Ours, and before each task. */
typedef struct __attribute__((aligned(128))) {
  u64 size, shared_offset;
  u32 flags;
  u8 running, again;
  zx_omp_controls parent;
} zx_omp_task_header;

enum { ZX_OMP_FINAL = 2, ZX_OMP_HAS_DESTRUCTORS = 8 };

ZX_INLINE zx_omp_task_header *zx_omp_header(ptr task) { return (zx_omp_task_header *)task - 1; }

static __attribute__((unused)) ptr zx_omp_new_task(const zx_item *it, u32 flags, u64 size, u64 shared_size, ptr entry) {
  size = (size + 15) & ~15ull;
  zx_omp_task_header *h = (zx_omp_task_header *)zx_omp_need(it, sizeof *h + size + shared_size);
  *h = (zx_omp_task_header){.size = size + shared_size, .shared_offset = size, .flags = flags};
  zx_omp_task *task = (zx_omp_task *)(h + 1);
  task->shared = (ptr)task + size;
  task->entry = (zx_omp_task_entry *)entry;
  task->part = 0;
  return (ptr)task;
}

ZX_INLINE void zx_omp_begin_task(const zx_item *it, ptr task) {
  zx_omp_task_header *h = zx_omp_header(task);
  h->parent = it->omp->controls;
  h->running = 1;
  it->omp->controls.is_explicit = 1;
  it->omp->controls.is_final |= !!(h->flags & ZX_OMP_FINAL);
}

static __attribute__((unused)) void zx_omp_end_task(const zx_item *it, ptr task) {
  zx_omp_task_header *h = zx_omp_header(task);
  zx_omp_task *t = (zx_omp_task *)task;
  while (h->again) {
    h->again = 0;
    t->entry(it, 0, task);
  }
  if (h->flags & ZX_OMP_HAS_DESTRUCTORS) t->destructors(it, 0, task);
  it->omp->controls = h->parent;
  it->env->free((ptr)h);
}

/* An untied task submits itself again for each of its parts. */
static __attribute__((unused)) u32 zx_omp_run_task(const zx_item *it, ptr task) {
  zx_omp_task_header *h = zx_omp_header(task);
  h->again = 1;
  if (!h->running) {
    zx_omp_begin_task(it, task);
    zx_omp_end_task(it, task);
  }
  return 0;
}

/* Runs copies of the pattern, each with its share of the iterations. */
static __attribute__((unused)) void zx_omp_task_loop(const zx_item *it, ptr pattern, ptr lower, ptr upper, u64 step, u32 clause, u64 amount, u32 strict, ptr duplicate) {
  enum { GRAINSIZE = 1, NUM_TASKS = 2 };
  zx_omp_task_header *h = zx_omp_header(pattern);
  u64 first = *(m_u64 *)lower, count = (s64)(*(m_u64 *)upper - first) < 0 ? 0 : (*(m_u64 *)upper - first) / step + 1, tasks = 1;
  if (!amount) amount = 1;
  strict = strict && clause == GRAINSIZE;
  if (clause == NUM_TASKS) tasks = amount;
  if (clause == GRAINSIZE && count > amount) tasks = strict ? (count - 1) / amount + 1 : count / amount;
  for (tasks = zx_omp_min(tasks, count); tasks; tasks--) {
    u64 share = strict ? zx_omp_min(amount, count) : (count - 1) / tasks + 1;
    ptr task = zx_omp_need(it, sizeof *h + h->size) + sizeof *h;
    __builtin_memcpy(zx_omp_header(task), h, sizeof *h + h->size);
    ((zx_omp_task *)task)->shared = task + h->shared_offset;
    *(m_u64 *)(task + (lower - pattern)) = first;
    *(m_u64 *)(task + (upper - pattern)) = first + (share - 1) * step;
    if (duplicate) ((void (*)(const zx_item *, ptr, ptr, u32))duplicate)(it, task, pattern, tasks == 1);
    zx_omp_run_task(it, task);
    first += share * step;
    count -= share;
  }
  zx_omp_begin_task(it, pattern);
  zx_omp_end_task(it, pattern);
}

/* Memory. All memory spaces are the same here, so an allocator is just its
 * alignment, above the handles of the predefined ones. */

enum { ZX_OMP_PREDEFINED = 1024 };

ZX_INLINE u64 zx_omp_new_allocator(const zx_item *it, u32 count, ptr traits) {
  enum { ALIGNMENT = 2 };
  u64 alignment = 1;
  for (; count; count--, traits += 16)
    if (*(m_u32 *)traits == ALIGNMENT) alignment = *(m_u64 *)(traits + 8);
  return alignment && !(alignment & (alignment - 1)) ? ZX_OMP_PREDEFINED + __builtin_ctzll(alignment) : 0;
}

/* Before each block are its size and what to free. */
static __attribute__((unused)) ptr zx_omp_alloc(const zx_item *it, u64 alignment, u64 count, u64 size, u64 allocator, u32 zeroed) {
  u64 total;
  if (!allocator) allocator = it->omp->controls.allocator;
  u64 least = allocator >= ZX_OMP_PREDEFINED + 7 ? 1ull << (allocator - ZX_OMP_PREDEFINED) % 64 : 128;
  if (alignment < least) alignment = least;
  int overflows = __builtin_mul_overflow(count, size, &size);
  overflows |= __builtin_add_overflow(size, alignment, &total);
  if (overflows || !size) return 0;
  ptr start = it->env->malloc(total);
  if (!start) return 0;
  ptr block = start + (alignment - (u64)start % alignment);
  ((m_u64 *)block)[-2] = size;
  ((m_ptr *)block)[-1] = start;
  return zeroed ? __builtin_memset(block, 0, size) : block;
}

ZX_INLINE void zx_omp_free(const zx_item *it, ptr block) {
  if (block) it->env->free(((m_ptr *)block)[-1]);
}

ZX_INLINE ptr zx_omp_realloc(const zx_item *it, ptr old, u64 size, u64 allocator) {
  ptr block = zx_omp_alloc(it, 1, 1, size, allocator, 0);
  if (block && old) __builtin_memcpy(block, old, zx_omp_min(size, ((m_u64 *)old)[-2]));
  if (block || !size) zx_omp_free(it, old);
  return block;
}

/* Most of what __kmpc_alloc_shared gives is on the stack; see lower/openmp_calls.go. */
ZX_INLINE void zx_omp_free_shared(const zx_item *it, ptr block) {
  if (!zx_space_of(it, block)) it->env->free(block);
}

ZX_INLINE ptr zx_omp_dynamic_memory(const zx_item *it) {
  zx_omp_thread *t = it->omp;
  if (!t->dynamic && t->launch->dynamic_size) t->dynamic = zx_omp_need(it, t->launch->dynamic_size);
  return t->dynamic;
}

/* Returns the device counterpart of a host address. The device's own addresses pass through. */
ZX_INLINE ptr zx_omp_counterpart_of(const zx_item *it, ptr address) {
  const zx_omp_launch *launch = it->omp->launch;
  for (u64 low = 0, high = launch->counterpart_count; low < high;) {
    const zx_omp_counterpart *counterpart = &launch->counterparts[(low + high) / 2];
    if ((u64)address - counterpart->host < counterpart->size) return (ptr)(counterpart->device + ((u64)address - counterpart->host));
    if ((u64)address < counterpart->host) high = (low + high) / 2;
    else low = (low + high) / 2 + 1;
  }
  return address;
}

/* Queries */

#define ZX_OMP_CONTROL(name)                                                        \
  ZX_INLINE u32 zx_omp_##name(const zx_item *it) { return it->omp->controls.name; } \
  ZX_INLINE void zx_omp_set_##name(const zx_item *it, u32 value) { it->omp->controls.name = value; }
ZX_OMP_CONTROL(level) ZX_OMP_CONTROL(default_device) ZX_OMP_CONTROL(allocator) ZX_OMP_CONTROL(is_explicit) ZX_OMP_CONTROL(is_final)

ZX_INLINE u32 zx_omp_device(const zx_item *it) { return it->omp->launch->device; }
ZX_INLINE u32 zx_omp_devices(const zx_item *it) { return it->omp->launch->devices; }
ZX_INLINE u32 zx_omp_cores(const zx_item *it) { return it->omp->launch->cores; }
ZX_INLINE u32 zx_omp_most_teams(const zx_item *it) { return it->omp->launch->most_teams; }
ZX_INLINE u32 zx_omp_at_level(const zx_item *it, u32 level, u32 answer) { return level <= zx_omp_level(it) ? answer : -1; }

ZX_INLINE void zx_omp_set_schedule(const zx_item *it, u32 kind, u32 chunk) {
  it->omp->controls.schedule = kind;
  it->omp->controls.chunk = (s32)chunk < 0 ? 0 : chunk;
}

ZX_INLINE void zx_omp_schedule(const zx_item *it, ptr kind, ptr chunk) {
  *(m_u32 *)kind = it->omp->controls.schedule;
  *(m_u32 *)chunk = it->omp->controls.chunk;
}

ZX_INLINE f64 zx_omp_tick(const zx_item *it) { return 1e-9; }

ZX_INLINE f64 zx_omp_time(const zx_item *it) {
  enum { MONOTONIC = 1 };
  s64 now[2];
  clock_gettime(MONOTONIC, now);
  return now[0] + now[1] * 1e-9;
}
