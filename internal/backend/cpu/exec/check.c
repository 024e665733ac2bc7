/* The run-time checks of each access, which happen too often to call into Go. Go approves an object once, and
 * says where its shadow memory is. This file keeps those grants, and the record of which bits are defined.
 * race.c looks for races. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"
#include "guard.h"
#include "heap.h"

enum { RED_ZONE = 128 };

static const uint8_t all_defined[ZECPU_WIDEST_ACCESS] = {[0 ... ZECPU_WIDEST_ACCESS - 1] = 0xff};

/* Counts the blocks that have gone back to the heap. A grant for one of them may now describe another block. */
static uint32_t heap_releases;

/* Returns the next size bytes of a block that is being divided. */
static void *take(char **rest, uint64_t size) {
  void *part = *rest;
  *rest += size;
  return part;
}

zecpu_checker *zecpu_new_checker(zecpu_launch_order *launch, uint32_t worker, uint64_t stamp, uint32_t items, uint64_t sites, char *local, uint64_t local_size) {
  uint64_t words = (local_size + 3) / 4;
  uint64_t sites_size = sites * sizeof(zecpu_site), origins_size = items * sizeof(zecpu_origin), cells_size = words * sizeof(zecpu_cell);
  uint64_t slots_size = items * sizeof(char *), copies_size = items * sizeof(zecpu_copies);
  char *rest = calloc(1, sizeof(zecpu_checker) + sites_size + origins_size + slots_size + copies_size + zecpu_clocks_size(launch) + 5 * cells_size + 2 * local_size);
  if (!rest) return NULL;
  zecpu_checker *c = take(&rest, sizeof *c);
  c->sites = take(&rest, sites_size);
  c->origins = take(&rest, origins_size);
  c->shared.paused_slots = take(&rest, slots_size);
  c->shared.copies = take(&rest, copies_size);
  zecpu_start_order(&c->order, launch, worker, stamp, items, take(&rest, zecpu_clocks_size(launch)));
  c->local_shadow.cells.space = ZECPU_LOCAL;
  c->local_shadow.cells.words = (uintptr_t)take(&rest, cells_size) - (uintptr_t)local / 4 * sizeof(zecpu_cell);
  c->local_shadow.cells.bytes = (uintptr_t)take(&rest, 4 * cells_size) - (uintptr_t)local * sizeof(zecpu_cell);
  c->local_defined = take(&rest, local_size);
  c->local_shadow.defined = (uintptr_t)c->local_defined - (uintptr_t)local;
  c->local_computed = take(&rest, local_size);
  c->local_size = local_size;
  return c;
}

void zecpu_check_group(zecpu_checker *c, uint64_t group, uint64_t zeroed) {
  zecpu_order_group(&c->order, group);
  c->read_undefined_global = 0;
  if (!c->local_size) return;
  if (c->has_computed) memset(c->local_computed, 0, c->local_size);
  c->has_computed = 0;
  memset(c->local_defined, 0xff, zeroed);
  memset(c->local_defined + zeroed, 0, c->local_size - zeroed);
}

void zecpu_check_failed(const zecpu_item *it, zecpu_u32 site, zecpu_u32 fault, char *p, zecpu_u64 size, zecpu_u64 detail) {
  zecpu_fail_with((char *)ZECPU_IN_GO(zecpuExplain, (zecpu_item *)it, site, fault, (uintptr_t)p, size, detail));
}

/* Tells whether the size bytes at p are inside the extent bytes at start. */
static int holds(uint64_t start, uint64_t extent, uint64_t p, uint64_t size) { return size <= extent && p - start <= extent - size; }

static int is_private(const zecpu_item *it, char *p) { return (p >= it->frames && p < it->frames_end) || zecpu_near_stack(p, 0); }

/* Returns the shadow of a private variable. Fails the launch if the access is outside every live one. */
static zecpu_shadow find_private(const zecpu_item *it, zecpu_u32 site, char *p, uint64_t size) {
  for (uint64_t *list = (uint64_t *)it->checks->slots; list; list = (uint64_t *)list[0])
    for (uint64_t *slot = list + 2; slot < list + 2 + 3 * list[1]; slot += 3)
      if (holds(slot[0], slot[1], (uintptr_t)p, size)) return (zecpu_shadow){.defined = slot[1] + ZECPU_SLOT_RED_ZONE};
  zecpu_check_failed(it, site, ZECPU_OUTSIDE_SLOT, p, size, 0);
}

static void forget_released_blocks(zecpu_checker *c) {
  uint32_t releases = __atomic_load_n(&heap_releases, __ATOMIC_ACQUIRE);
  if (c->heap_releases == releases) return;
  c->heap_releases = releases;
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++)
    if (g->heap) g->size = 0;
}

/* Returns the grant for an access, from the cache of recent grants or else from Go. Fails the launch if the
 * access is bad. */
static zecpu_grant find(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, char *argument) {
  zecpu_checker *c = zecpu_checker_of(it);
  forget_released_blocks(c);
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++) {
    if (!holds(g->start, g->size, (uintptr_t)p, size)) continue;
    int permitted = g->writable || !(how & ZECPU_WRITES);
    int same_object = !argument || (uintptr_t)argument - g->start <= g->size;
    if (permitted && same_object) return *g;
  }
  zecpu_grant g;
  char *message = (char *)ZECPU_IN_GO(zecpuAccess, (zecpu_item *)it, site, how, (uintptr_t)p, size, (uintptr_t)argument, &g);
  if (message) zecpu_fail_with(message);
  if (!g.transient) {
    c->recent[c->next_recent % ZECPU_RECENT] = g;
    c->next_recent++;
  }
  return g;
}

/* Checks the bounds of an access, and returns the shadow of its object. The site remembers both. */
static const zecpu_shadow *approve(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, char *argument) {
  zecpu_site *s = &zecpu_checker_of(it)->sites[site];
  if ((uintptr_t)p - s->low < s->count) return &s->shadow;
  if (is_private(it, p)) {
    *s = (zecpu_site){.shadow = find_private(it, site, p, size)};
    return &s->shadow;
  }
  zecpu_grant g = find(it, site, how, p, size, argument);
  int lasts = !g.transient && !g.heap && !(how & ZECPU_ANY_SIZE);
  *s = (zecpu_site){.low = g.start, .count = lasts ? g.size - size + 1 : 0, .shadow = g.shadow};
  return &s->shadow;
}

static uint8_t *definedness(const zecpu_shadow *shadow, char *p) { return (uint8_t *)((uintptr_t)p + shadow->defined); }

static int is_defined(const uint8_t *bits, uint64_t size) {
  uint8_t all = 0xff;
  for (uint64_t i = 0; i < size; i++) all &= bits[i];
  return all == 0xff;
}

static void note_origin(const zecpu_item *it, zecpu_u32 site, char *p, uint64_t size, int is_lane) {
  zecpu_checker *c = zecpu_checker_of(it);
  c->origins[it->checks->item] = (zecpu_origin){c->order.group_start, (uintptr_t)p, size, site, is_lane};
}

/* Returns the definedness of memory that is being read. */
static const uint8_t *read_definedness(const zecpu_item *it, zecpu_u32 site, const zecpu_shadow *shadow, char *p, uint64_t size) {
  if (!shadow->defined) return all_defined;
  const uint8_t *bits = definedness(shadow, p);
  if (!is_defined(bits, size)) {
    note_origin(it, site, p, size, 0);
    zecpu_checker_of(it)->read_undefined_global |= shadow->is_buffer;
  }
  return bits;
}

static char *written_definedness(const zecpu_item *it, const zecpu_shadow *shadow, char *p) {
  return (char *)(shadow->defined ? definedness(shadow, p) : zecpu_checker_of(it)->unwatched);
}

__attribute__((noinline)) static char *load_slowly(const zecpu_item *it, zecpu_u32 site, char *p, uint64_t size, char *argument) {
  const zecpu_shadow *shadow = approve(it, site, 0, p, size, argument);
  zecpu_access a = {it, site, 0, p, size};
  zecpu_find_race(&shadow->cells, &a);
  zecpu_record_access(&shadow->cells, &a);
  return (char *)read_definedness(it, site, shadow, p, size);
}

static uint64_t peek(const uint64_t *record) { return __atomic_load_n(record, __ATOMIC_RELAXED); }

/* Records a read of one cell, if that needs no vector clock. Returns whether it did. */
static inline int read_quickly(const zecpu_order *o, uint32_t space, zecpu_cell *cell, uint64_t own) {
  if (!zecpu_plainly_ordered(o, space, peek(&cell->write), own)) return 0;
  uint64_t read = peek(&cell->read);
  if (zecpu_plainly_ordered(o, space, read, own) || read & 1) __atomic_store_n(&cell->read, own, __ATOMIC_RELAXED);
  return 1;
}

/* Returns the cells of an access that is of whole words, or within one word that is split. Otherwise returns NULL. */
static inline zecpu_cell *plain_cells(const zecpu_cells *cells, uintptr_t p, uint64_t size, uint64_t *count) {
  zecpu_cell *word = zecpu_word_cell(cells, p);
  *count = size / 4;
  if (peek(&word->write) != ZECPU_SPLIT) return (p | size) % 4 == 0 ? word : NULL;
  *count = size;
  return p % 4 + size <= 4 ? zecpu_byte_cell(cells, p) : NULL;
}

__attribute__((noinline)) static char *load_cells(const zecpu_item *it, zecpu_u32 site, char *p, uint64_t size, char *argument) {
  zecpu_checker *c = zecpu_checker_of(it);
  const zecpu_shadow *shadow = &c->sites[site].shadow;
  if (shadow->cells.words) {
    uint64_t count, own = zecpu_record(&c->order, c->shared.item, site, 0);
    zecpu_cell *cells = plain_cells(&shadow->cells, (uintptr_t)p, size, &count);
    if (!cells) return load_slowly(it, site, p, size, argument);
    for (uint64_t i = 0; i < count; i++)
      if (!read_quickly(&c->order, shadow->cells.space, &cells[i], own)) return load_slowly(it, site, p, size, argument);
  }
  return (char *)read_definedness(it, site, shadow, p, size);
}

char *zecpu_check_load(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument) {
  zecpu_checker *c = zecpu_checker_of(it);
  const zecpu_site *s = &c->sites[site];
  if ((uintptr_t)p - s->low >= s->count) return load_slowly(it, site, p, size, argument);
  /* Most loads are of one word that is defined. */
  const zecpu_shadow *shadow = &s->shadow;
  int is_usual = size == 4 && (uintptr_t)p % 4 == 0 && shadow->cells.words && (!shadow->defined || !memcmp(definedness(shadow, p), all_defined, 4));
  if (!is_usual) return load_cells(it, site, p, size, argument);
  uint64_t own = zecpu_record(&c->order, c->shared.item, site, 0);
  if (!read_quickly(&c->order, shadow->cells.space, zecpu_word_cell(&shadow->cells, (uintptr_t)p), own)) return load_cells(it, site, p, size, argument);
  return (char *)all_defined;
}

__attribute__((noinline)) static char *store_slowly(const zecpu_item *it, zecpu_u32 site, char *p, uint64_t size, char *argument, uint64_t value) {
  const zecpu_shadow *shadow = approve(it, site, ZECPU_WRITES, p, size, argument);
  zecpu_access a = {it, site, ZECPU_WRITES, p, size, (char *)&value, 1};
  zecpu_find_race(&shadow->cells, &a);
  memcpy(p, &value, size);
  zecpu_record_access(&shadow->cells, &a);
  return written_definedness(it, shadow, p);
}

char *zecpu_check_store(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument, zecpu_u64 value) {
  zecpu_checker *c = zecpu_checker_of(it);
  const zecpu_site *s = &c->sites[site];
  if ((uintptr_t)p - s->low >= s->count || !s->shadow.cells.words) return store_slowly(it, site, p, size, argument, value);
  uint32_t space = s->shadow.cells.space;
  uint64_t count, own = zecpu_record(&c->order, c->shared.item, site, 0);
  zecpu_cell *cells = plain_cells(&s->shadow.cells, (uintptr_t)p, size, &count);
  if (!cells) return store_slowly(it, site, p, size, argument, value);
  for (uint64_t i = 0; i < count; i++) {
    int is_ordered = zecpu_plainly_ordered(&c->order, space, peek(&cells[i].write), own) && zecpu_plainly_ordered(&c->order, space, peek(&cells[i].read), own);
    if (!is_ordered) return store_slowly(it, site, p, size, argument, value);
  }
  switch (size) { /* a constant size needs no call */
    case 1: memcpy(p, &value, 1); break;
    case 2: memcpy(p, &value, 2); break;
    case 4: memcpy(p, &value, 4); break;
    default: memcpy(p, &value, 8);
  }
  for (uint64_t i = 0; i < count; i++) __atomic_store_n(&cells[i].write, own, __ATOMIC_RELEASE);
  return written_definedness(it, &s->shadow, p);
}

char *zecpu_check_atomic(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument, zecpu_u32 how) {
  const zecpu_shadow *shadow = approve(it, site, how, p, size, argument);
  if (!(how & ZECPU_SPECULATED)) {
    zecpu_access a = {it, site, how, p, size};
    zecpu_find_race(&shadow->cells, &a);
    zecpu_record_access(&shadow->cells, &a);
  }
  if (!(how & ZECPU_WRITES)) return (char *)read_definedness(it, site, shadow, p, size);
  if (!shadow->defined || is_defined(definedness(shadow, p), size)) return (char *)all_defined;
  static const char none_defined[8];
  int had_no_value = !memcmp(definedness(shadow, p), none_defined, size); /* a word that is partly defined may hold smaller atomics */
  if (had_no_value) note_origin(it, site, p, size, 0);
  if (had_no_value && how & ZECPU_ACCUMULATES) zecpu_check_undefined(it, site, ZECPU_USE_IN_ATOMIC, p, size);
  memset(definedness(shadow, p), 0xff, size);
  return had_no_value ? (char *)none_defined : (char *)all_defined;
}

/* An undefined member of a structure is usually padding, or unset, and copying it is no use. But one that was
 * computed in work-group memory is a result. These two functions tell them apart. */
static void mark_computed(const zecpu_item *it, char *p, uint64_t size) {
  zecpu_checker *c = zecpu_checker_of(it);
  if (!holds((uintptr_t)it->local, c->local_size, (uintptr_t)p, size)) return;
  memset(c->local_computed + (p - it->local), 1, size);
  c->has_computed = 1;
}

static int has_computed_undefined(const zecpu_item *it, uintptr_t p, uint64_t size) {
  const zecpu_checker *c = zecpu_checker_of(it);
  if (!c->has_computed || !holds((uintptr_t)it->local, c->local_size, p, size)) return 0;
  uint64_t start = p - (uintptr_t)it->local;
  for (uint64_t i = start; i < start + size; i++)
    if (c->local_computed[i] && c->local_defined[i] != 0xff) return 1;
  return 0;
}

void zecpu_check_copy(const zecpu_item *it, zecpu_u32 site, char *to, char *to_argument, char *from, char *from_argument, zecpu_u64 size) {
  if (!size) return;
  zecpu_access read = {it, site, ZECPU_ANY_SIZE, from, size};
  zecpu_access write = {it, site + 1, ZECPU_ANY_SIZE | ZECPU_WRITES, to, size, from, 1};
  const zecpu_shadow *source = approve(it, read.site, read.how, from, size, from_argument);
  const zecpu_shadow *target = approve(it, write.site, write.how, to, size, to_argument);
  zecpu_find_race(&source->cells, &read);
  zecpu_find_race(&target->cells, &write);
  memmove(to, from, size);
  zecpu_record_access(&source->cells, &read);
  zecpu_record_access(&target->cells, &write);
  if (target->is_buffer && has_computed_undefined(it, (uintptr_t)from, size)) {
    note_origin(it, site, from, size, 0);
    zecpu_check_undefined(it, write.site, ZECPU_USE_AS_MEMBER, to, size);
  }
  if (!target->defined) return;
  if (source->defined) memmove(definedness(target, to), read_definedness(it, site, source, from, size), size);
  else memset(definedness(target, to), 0xff, size);
}

void zecpu_check_fill(const zecpu_item *it, zecpu_u32 site, char *to, char *argument, zecpu_u32 byte, zecpu_u32 undefined, zecpu_u64 size) {
  if (!size) return;
  char value = byte;
  zecpu_access write = {it, site, ZECPU_ANY_SIZE | ZECPU_WRITES, to, size, &value, 0};
  const zecpu_shadow *target = approve(it, site, write.how, to, size, argument);
  zecpu_find_race(&target->cells, &write);
  memset(to, value, size);
  zecpu_record_access(&target->cells, &write);
  if (target->defined) memset(definedness(target, to), ~undefined, size);
}

void zecpu_check_undefined(const zecpu_item *it, zecpu_u32 site, zecpu_u32 event, char *p, zecpu_u64 size) {
  zecpu_checker *c = zecpu_checker_of(it);
  zecpu_origin *origin = &c->origins[it->checks->item];
  if (origin->group_start != c->order.group_start) origin = NULL;
  int is_to_buffer = c->sites[site].shadow.is_buffer;
  switch (event) {
    case ZECPU_FROM_MEMORY:
    case ZECPU_FROM_LANE:
      return note_origin(it, site, p, size, event == ZECPU_FROM_LANE);
    case ZECPU_USE_IN_BRANCH: /* in a reduction by shuffles, the upper lanes compare values that nobody keeps */
      if (origin && origin->is_lane) return;
      break;
    case ZECPU_USE_AS_COPIED_RESULT: /* the value may be on its way from one buffer to another */
      if (c->read_undefined_global || !is_to_buffer) return;
      break;
    case ZECPU_USE_AS_MEMBER:
      if (!is_to_buffer || !origin || !has_computed_undefined(it, origin->address, origin->size)) return;
      break;
    case ZECPU_USE_AS_RESULT:
      if (!is_to_buffer) return mark_computed(it, p, size);
  }
  /* Where a barrier is missing, a work-item may read work-group memory before another has had its turn to write
   * it. A wrong result does the group no harm, so it runs on to that write, and the report is then of the race. */
  int is_result = event == ZECPU_USE_AS_RESULT || event == ZECPU_USE_AS_COPIED_RESULT || event == ZECPU_USE_AS_MEMBER;
  int may_be_race = is_result && origin && !origin->is_lane && holds((uintptr_t)it->local, c->local_size, origin->address, origin->size);
  if (may_be_race && zecpu_will_fail()) return;
  char *message = (char *)ZECPU_IN_GO(zecpuUndefined, (zecpu_item *)it, site, event, (uintptr_t)p, size, origin);
  if (may_be_race && message) return zecpu_fail_after_group(message);
  zecpu_fail_with(message);
}

/* Allocates a block with a red zone on each side. The last word of the leading red zone holds the address of
 * the underlying heap block. */
char *zecpu_check_malloc(uint64_t size, uint64_t alignment) {
  uint64_t before = alignment < RED_ZONE ? RED_ZONE : alignment;
  if ((size | before) > UINT64_MAX / 4) return NULL;
  char *start = (char *)ZECPU_IN_GO(zecpu_heap_allocate, before + size + RED_ZONE, before);
  if (!start) return NULL;
  char *block = start + before;
  ((void **)block)[-1] = start;
  ZECPU_IN_GO(zecpuAllocated, (uintptr_t)block, size);
  return block;
}

char *zecpu_check_start_of(uintptr_t block) { return ((char **)block)[-1]; }

void zecpu_check_release(char *start) {
  __atomic_add_fetch(&heap_releases, 1, __ATOMIC_RELEASE);
  zecpu_heap_free(start);
}

uint64_t zecpu_check_size(char *block) {
  uint64_t size;
  char *message = (char *)ZECPU_IN_GO(zecpuBlockSize, (uintptr_t)block, &size);
  if (message) zecpu_fail_with(message);
  return size;
}

void zecpu_check_moved(char *to, char *from, uint64_t size) { ZECPU_IN_GO(zecpuMoved, (uintptr_t)to, (uintptr_t)from, size); }

void zecpu_check_free(zecpu_checker *c, char *block) {
  if (!block) return;
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++)
    if (g->start == (uintptr_t)block) g->size = 0;
  char *message = (char *)ZECPU_IN_GO(zecpuFreed, (uintptr_t)block);
  if (message) zecpu_fail_with(message);
}
