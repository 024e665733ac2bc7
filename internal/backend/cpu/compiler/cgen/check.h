/* The quick part of the checks that package instrument adds. The driver's
 * exec/check.c has the rest. Each check has a site, which numbers its place in
 * the source. */

#define ZX_FAULT_IF(condition, ...) if (__builtin_expect(condition, 0)) it->env->check_failed(it, site, __VA_ARGS__)

/* For an access whose variable is known. */
ZX_INLINE void zx_check_within(const zx_item *it, u32 site, ptr p, u64 size, ptr start, u64 extent, u32 fault) {
  ZX_FAULT_IF(size && (size > extent || (u64)p - (u64)start > extent - size), fault, p, size, (u64)start);
}

ZX_INLINE void zx_check_aligned(const zx_item *it, u32 site, ptr p, u64 size, u64 align) {
  ZX_FAULT_IF((u64)p & (align - 1), ZECPU_MISALIGNED, p, size, align);
}

/* For an access whose size is always the same. */
ZX_INLINE void zx_check_access(const zx_item *it, u32 site, u32 how, ptr p, u64 size, u64 detail) {
  if (__builtin_expect((u64)p - it->checks->granted[site].low >= it->checks->granted[site].count, 0))
    it->env->check_access(it, site, how, p, size, detail);
}

/* For a read of four bytes that are known to be in a work-group variable. */
ZX_INLINE void zx_check_word(const zx_item *it, u32 site, u32 how, ptr p, u64 size, u64 detail) {
  if ((u64)p % 4 || *(u32 *)((ptr)it->checks->quiet + (p - it->local)) != it->checks->round) it->env->check_access(it, site, how, p, size, detail);
}

ZX_INLINE void zx_check_block(const zx_item *it, u32 site, u32 how, ptr p, u64 size, u64 detail) {
  if (size) it->env->check_access(it, site, how, p, size, detail);
}

ZX_INLINE void zx_check_divisor(const zx_item *it, u32 site, u64 divisor) { ZX_FAULT_IF(!divisor, ZECPU_DIVISION, 0, 0, 0); }

ZX_INLINE ptr zx_check_slots(const zx_item *it) { return it->checks->slots; }
ZX_INLINE void zx_check_set_slots(const zx_item *it, ptr slots) { it->checks->slots = slots; }

ZX_INLINE u32 zx_check_item(const zx_item *it) {
  const u64 *id = it->facts[ZX_LOCAL_ID], *size = it->facts[ZX_GROUP_SIZE];
  return (id[2] * size[1] + id[1]) * size[0] + id[0];
}

ZX_INLINE void zx_check_barrier(const zx_item *it, u32 site) {
  zecpu_checks *c = it->checks;
  u32 earlier = c->waiting++;
  if (!earlier) {
    c->barrier = site;
    c->first = zx_check_item(it);
  }
  ZX_FAULT_IF(c->barrier != site, ZECPU_OTHER_BARRIER, 0, c->barrier, c->first);
}

ZX_INLINE void zx_check_round(const zx_item *it) {
  zecpu_checks *c = it->checks;
  const u64 *size = it->facts[ZX_GROUP_SIZE];
  u32 items = size[0] * size[1] * size[2], site = c->barrier;
  ZX_FAULT_IF(c->waiting && c->waiting != items, ZECPU_NO_BARRIER, 0, c->waiting, c->first);
  c->waiting = 0;
  c->round += 2 * items;
}
