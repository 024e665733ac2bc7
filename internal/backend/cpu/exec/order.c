/* The race detector's clocks: what barriers, fences and atomics make happen before what. See race.h. */
#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"
#include "check.h"
#include "guard.h"
#include "race.h"

/* SPIR-V's memory semantics and scopes. */
enum { ACQUIRE = 0x2, RELEASE = 0x4, ACQUIRE_RELEASE = 0x8, SEQUENTIAL = 0x10, LOCAL_MEMORY = 0x100, GLOBAL_MEMORY = 0x200 };
enum { SCOPE_WORKGROUP = 2 };

static int acquires(uint32_t semantics) { return semantics & (ACQUIRE | ACQUIRE_RELEASE | SEQUENTIAL); }
static int releases(uint32_t semantics) { return semantics & (RELEASE | ACQUIRE_RELEASE | SEQUENTIAL); }

zecpu_launch_order *zecpu_new_launch_order(uint32_t workers, uint64_t groups) {
  enum { MOST_NAMED_GROUPS = 1 << 26 };
  uint64_t named = groups <= MOST_NAMED_GROUPS ? groups : 0;
  zecpu_launch_order *launch = calloc(1, sizeof *launch + sizeof(uint64_t) * (2 * ZECPU_BUCKETS * workers + named));
  if (!launch) return NULL;
  launch->workers = workers;
  launch->released = (uint64_t *)(launch + 1);
  launch->relayed = launch->released + ZECPU_BUCKETS * workers;
  if (named) launch->group_starts = launch->relayed + ZECPU_BUCKETS * workers;
  return launch;
}

static uint64_t clock_size(const zecpu_launch_order *launch) { return sizeof(uint64_t) * (launch->workers + 1); }

uint64_t zecpu_clocks_size(const zecpu_launch_order *launch) { return 3 * clock_size(launch); }

void zecpu_start_order(zecpu_order *o, zecpu_launch_order *launch, uint32_t worker, uint64_t stamp, uint32_t items, uint64_t *clocks) {
  o->launch = launch;
  o->worker = worker;
  o->epoch_length = 1 << ZECPU_MOMENT_SHIFT;
  while (o->epoch_length >> ZECPU_MOMENT_SHIFT < items) o->epoch_length *= 2;
  o->epoch = (stamp + o->epoch_length - 1) & -o->epoch_length;
  o->last_epoch = (stamp | ((1ull << ZECPU_TIMELINE_SHIFT) - 1)) + 1 - 2 * o->epoch_length;
  o->of_group = clocks;
  o->of_subgroup = o->of_group + launch->workers + 1;
  o->observed = o->of_subgroup + launch->workers + 1;
}

/* Starts an epoch, and returns it. Every earlier record of the worker is below it. */
static uint64_t tick(zecpu_order *o) {
  if (o->epoch < o->last_epoch) o->epoch += o->epoch_length;
  else __atomic_store_n(&o->launch->blind, 1, __ATOMIC_SEQ_CST);
  return o->epoch;
}

void zecpu_order_group(zecpu_order *o, uint64_t group) {
  o->group_start = tick(o);
  if (o->launch->group_starts) o->launch->group_starts[group] = o->group_start;
  o->fenced[ZECPU_GLOBAL].low = o->group_start;
  o->fenced[ZECPU_GLOBAL].count = 0;
  o->fenced[ZECPU_LOCAL].count = o->group_start; /* earlier groups had other work-group memory */
  o->device_fence = 0;
  o->group_fence = 0;
  if (o->has_acquired) memset(o->of_group, 0, zecpu_clocks_size(o->launch));
  o->has_acquired = 0;
}

static void raise_to(uint64_t *stamp, uint64_t least) {
  if (*stamp < least) *stamp = least;
}

static void raise_atomically(uint64_t *stamp, uint64_t least) {
  uint64_t old = __atomic_load_n(stamp, __ATOMIC_RELAXED);
  while (old < least && !__atomic_compare_exchange_n(stamp, &old, least, 1, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) continue;
}

static void join(const zecpu_order *o, uint64_t *clock, const uint64_t *other) {
  for (uint32_t i = 0; i <= o->launch->workers; i++) raise_to(&clock[i], other[i]);
}

/* Returns the running sub-group's clock. One is enough, as a sub-group runs on until the group's next barrier. */
static uint64_t *subgroup_clock(const zecpu_item *it, zecpu_order *o) {
  uint32_t subgroup = it->checks->item & -it->facts[ZX_SUBGROUP_SIZE][ZX_IN_TURNS];
  if (o->subgroup != subgroup) memcpy(o->of_subgroup, o->of_group, clock_size(o->launch));
  o->subgroup = subgroup;
  return o->of_subgroup;
}

/* Atomics of different sizes on one word, as on a static local's guard, get the same bucket. */
static uint32_t bucket_of(const char *p) { return (uintptr_t)p / 4 % ZECPU_BUCKETS; }

static void publish_to_device(const zecpu_item *it, zecpu_order *o, uint32_t bucket, uint64_t stamp) {
  zecpu_launch_order *launch = o->launch;
  if (!o->has_released) {
    ZECPU_IN_GO(zecpuReleased, (zecpu_item *)it);
    __atomic_store_n(&launch->any_released, 1, __ATOMIC_SEQ_CST);
    o->has_released = 1;
  }
  uint64_t first = bucket * launch->workers;
  const uint64_t *acquired = subgroup_clock(it, o);
  for (uint32_t i = 0; i < launch->workers && o->has_acquired; i++) raise_atomically(&launch->relayed[first + i], acquired[i]);
  raise_atomically(&launch->released[first + o->worker], stamp);
}

/* Comes before an atomic write. A relaxed one publishes what came before the last release fence. */
static void release(const zecpu_item *it, zecpu_order *o, char *p, uint32_t scope, uint32_t semantics) {
  uint64_t to_device = o->device_fence, to_group = o->group_fence;
  if (releases(semantics)) {
    to_group = tick(o);
    /* Compilers give OpenCL 1.2's atomics any scope, but never an order of release alone. */
    if (scope < SCOPE_WORKGROUP || semantics & SEQUENTIAL) to_device = to_group;
  }
  if (to_group) {
    raise_to(&o->released_in_group[bucket_of(p)], to_group);
    if (o->has_acquired) join(o, o->of_group, subgroup_clock(it, o));
  }
  int is_local = p >= it->local && p < it->local_end;
  if (to_device && !is_local) publish_to_device(it, o, bucket_of(p), to_device);
}

/* Raises one stamp of the running sub-group's clock, or leaves that to a fence or a barrier. */
static void observe(const zecpu_item *it, zecpu_order *o, uint32_t index, uint64_t stamp, uint32_t semantics) {
  if (!stamp) return;
  o->has_acquired = 1;
  raise_to(&o->observed[index], stamp);
  if (acquires(semantics)) raise_to(&subgroup_clock(it, o)[index], stamp);
}

/* Comes before an atomic read, and acquires what the worker itself has released. That can't wait until afterwards:
 * a read-modify-write would find its own release, which publishes other work-items' accesses too. */
static void acquire_own(const zecpu_item *it, zecpu_order *o, char *p, uint32_t semantics) {
  const zecpu_launch_order *launch = o->launch;
  uint32_t bucket = bucket_of(p);
  uint64_t in_group = o->released_in_group[bucket];
  if (in_group >= o->group_start) {
    observe(it, o, launch->workers, in_group, semantics);
    if (acquires(semantics)) join(o, subgroup_clock(it, o), o->of_group);
  }
  if (o->has_released) observe(it, o, o->worker, __atomic_load_n(&launch->released[bucket * launch->workers + o->worker], __ATOMIC_SEQ_CST), semantics);
}

/* Comes after an atomic read, and acquires what the other workers have released. */
static void acquire_others(const zecpu_item *it, zecpu_order *o, char *p, uint32_t semantics) {
  const zecpu_launch_order *launch = o->launch;
  if (!__atomic_load_n(&launch->any_released, __ATOMIC_SEQ_CST)) return;
  uint64_t first = bucket_of(p) * launch->workers;
  for (uint32_t i = 0; i < launch->workers; i++) {
    observe(it, o, i, __atomic_load_n(&launch->relayed[first + i], __ATOMIC_SEQ_CST), semantics);
    if (i != o->worker) observe(it, o, i, __atomic_load_n(&launch->released[first + i], __ATOMIC_SEQ_CST), semantics);
  }
}

/* A fence's scope is ignored, as OpenCL 1.2's mem_fence has that of the group, and is used between groups. */
static void fence(const zecpu_item *it, zecpu_order *o, uint32_t semantics) {
  if (o->has_acquired) join(o, subgroup_clock(it, o), o->observed);
  if (acquires(semantics) && !releases(semantics)) return;
  o->group_fence = tick(o);
  if ((semantics & (LOCAL_MEMORY | GLOBAL_MEMORY)) != LOCAL_MEMORY) o->device_fence = o->group_fence;
}

static void group_barrier(const zecpu_item *it, zecpu_order *o, uint32_t semantics) {
  o->last_barrier = tick(o);
  o->last_barrier_site = it->checks->barrier;
  if (semantics & LOCAL_MEMORY) o->fenced[ZECPU_LOCAL].count = o->epoch;
  if (semantics & GLOBAL_MEMORY) {
    o->fenced[ZECPU_GLOBAL].count = o->epoch - o->group_start;
    o->device_fence = o->epoch;
  }
  if (!o->has_acquired) return;
  join(o, o->of_group, o->observed);
  join(o, o->of_subgroup, o->of_group);
}

static void subgroup_barrier(const zecpu_item *it, zecpu_order *o, uint32_t semantics) {
  tick(o);
  if (semantics & LOCAL_MEMORY) o->subgroup_fenced[ZECPU_LOCAL] = o->epoch;
  if (semantics & GLOBAL_MEMORY) {
    o->subgroup_fenced[ZECPU_GLOBAL] = o->epoch;
    fence(it, o, ACQUIRE_RELEASE);
  }
}

void zecpu_check_order(const zecpu_item *it, zecpu_u32 event, char *p, zecpu_u32 scope, zecpu_u32 semantics) {
  zecpu_order *o = &zecpu_checker_of(it)->order;
  switch (event) {
    case ZECPU_RELEASE: return release(it, o, p, scope, semantics);
    case ZECPU_ACQUIRE_OWN: return acquire_own(it, o, p, semantics);
    case ZECPU_ACQUIRE_OTHERS: return acquire_others(it, o, p, semantics);
    case ZECPU_FENCE: return fence(it, o, semantics);
    case ZECPU_GROUP_BARRIER: return group_barrier(it, o, semantics);
    case ZECPU_SUBGROUP_BARRIER: return subgroup_barrier(it, o, semantics);
  }
}
