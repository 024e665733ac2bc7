/* The checks that package instrument adds. Those that need no shadow memory are here, and the others call the
 * driver's exec/check.c. Each check has a site, which numbers its place in the source. */

#define ZX_FAULT_IF(condition, ...) if (__builtin_expect(condition, 0)) it->env->check_failed(it, site, __VA_ARGS__)

/* For an access whose variable is known. */
ZX_INLINE void zx_check_within(const zx_item *it, u32 site, ptr p, u64 size, ptr start, u64 extent, u32 fault) {
  ZX_FAULT_IF(size && (size > extent || (u64)p - (u64)start > extent - size), fault, p, size, (u64)start);
}

/* For an access through an index into an array that is a member of a structure, or a row of another array. */
ZX_INLINE void zx_check_member(const zx_item *it, u32 site, ptr p, ptr start, u64 extent) {
  ZX_FAULT_IF((u64)p - (u64)start >= extent, ZECPU_OUTSIDE_MEMBER, p, extent, (u64)start);
}

ZX_INLINE void zx_check_aligned(const zx_item *it, u32 site, ptr p, u64 size, u64 align) {
  ZX_FAULT_IF((u64)p & (align - 1), ZECPU_MISALIGNED, p, size, align);
}

ZX_INLINE void zx_check_divisor(const zx_item *it, u32 site, u64 divisor) { ZX_FAULT_IF(!divisor, ZECPU_DIVISION, 0, 0, 0); }

#define zx_check_load(it, ...) it->env->check_load(it, __VA_ARGS__)
#define zx_check_store(it, ...) it->env->check_store(it, __VA_ARGS__)
#define zx_check_atomic(it, ...) it->env->check_atomic(it, __VA_ARGS__)
#define zx_check_copy(it, ...) it->env->check_copy(it, __VA_ARGS__)
#define zx_check_fill(it, ...) it->env->check_fill(it, __VA_ARGS__)
#define zx_check_order(it, ...) it->env->check_order(it, __VA_ARGS__)

/* Reports an event of an undefined value, if the condition holds. */
#define zx_check_undefined(it, site, condition, ...) (__builtin_expect(!!(condition), 0) ? it->env->check_undefined(it, site, __VA_ARGS__) : (void)0)

/* For a collective that every work-item of the sub-group must reach. Both operands are sets of lanes. */
ZX_INLINE void zx_check_converged(const zx_item *it, u32 site, u64 active, u64 all) {
  ZX_FAULT_IF(active != all, ZECPU_DIVERGENT_COLLECTIVE, 0, __builtin_popcountll(active), __builtin_popcountll(all));
}

/* For a broadcast from one of count lanes or work-items. */
ZX_INLINE void zx_check_source(const zx_item *it, u32 site, u64 source, u64 count, u32 of_subgroup) {
  ZX_FAULT_IF(source >= count, of_subgroup ? ZECPU_NO_LANE : ZECPU_NO_ITEM, 0, count, source);
}

ZX_INLINE ptr zx_check_slots(const zx_item *it) { return it->checks->slots; }
ZX_INLINE void zx_check_set_slots(const zx_item *it, ptr slots) { it->checks->slots = slots; }

/* Comes before a work-item starts or resumes. */
ZX_INLINE void zx_check_resume(const zx_item *it) {
  const u64 *id = it->facts[ZX_LOCAL_ID], *size = it->facts[ZX_GROUP_SIZE];
  zecpu_checks *c = it->checks;
  c->paused_slots[c->item] = c->slots;
  c->item = (id[2] * size[1] + id[1]) * size[0] + id[0];
  c->slots = c->paused_slots[c->item];
}

ZX_INLINE void zx_check_barrier(const zx_item *it, u32 site, u32 semantics) {
  zecpu_checks *c = it->checks;
  if (!c->waiting) {
    c->barrier = site;
    c->first = c->item;
    c->semantics = semantics;
  }
  c->waiting++;
  ZX_FAULT_IF(c->barrier != site, ZECPU_OTHER_BARRIER, 0, c->barrier, c->first);
}

/* Comes after a sub-group's barrier. Its first lane is the first to go on. */
ZX_INLINE void zx_check_subgroup_barrier(const zx_item *it, u32 semantics) {
  if (it->checks->item % it->facts[ZX_SUBGROUP_SIZE][0] == 0) zx_check_order(it, ZECPU_SUBGROUP_BARRIER, 0, 0, semantics);
}

/* For an asynchronous copy by the whole group. With no event to join, it makes a new one. */
ZX_INLINE void zx_check_async_copy(const zx_item *it, u32 site, ptr to, ptr from, u64 count, u64 stride, u64 event) {
  zecpu_checks *c = it->checks;
  zecpu_copies *own = &c->copies[c->item];
  const u64 odd = 0x9e3779b97f4a7c15;
  own->hash = ((((own->hash + site + 1) * odd + (u64)to) * odd + (u64)from) * odd + count) * odd + stride;
  own->not_awaited += !event;
  c->has_copied = 1;
  c->copy_site = site;
}

ZX_INLINE void zx_check_async_wait(const zx_item *it, u64 events) {
  zecpu_checks *c = it->checks;
  if (c->has_copied) c->copies[c->item].not_awaited -= events;
}

/* Checks that all work-items have started the same copies, and have waited for them if the group has ended. */
static __attribute__((noinline, unused)) void zx_check_copies(const zx_item *it, u64 items) {
  zecpu_checks *c = it->checks;
  u32 site = c->copy_site;
  for (u64 i = 1; i < items; i++) ZX_FAULT_IF(c->copies[i].hash != c->copies[0].hash, ZECPU_DIVERGENT_COPY, 0, 0, i);
  if (c->waiting) return;
  ZX_FAULT_IF(c->copies[0].not_awaited > 0, ZECPU_COPY_NOT_AWAITED, 0, 0, 0);
  for (u64 i = 0; i < items; i++) c->copies[i].hash = c->copies[i].not_awaited = 0;
  c->has_copied = 0;
}

/* Comes after every work-item has reached a barrier or returned. */
ZX_INLINE void zx_check_round(const zx_item *it) {
  zecpu_checks *c = it->checks;
  const u64 *size = it->facts[ZX_GROUP_SIZE], items = size[0] * size[1] * size[2];
  u32 site = c->barrier;
  ZX_FAULT_IF(c->waiting && c->waiting != items, ZECPU_NO_BARRIER, 0, c->waiting, c->first);
  if (c->has_copied) zx_check_copies(it, items);
  if (!c->waiting) return;
  c->waiting = 0;
  zx_check_order(it, ZECPU_GROUP_BARRIER, 0, 0, c->semantics);
}
