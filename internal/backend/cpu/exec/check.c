/* The run-time checks that happen too often to call into Go: accesses to private memory, races on work-group
 * memory, and accesses to ranges that Go has already approved. check.h explains the race detector's
 * timestamps. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"
#include "guard.h"
#include "heap.h"

enum { RED_ZONE = 128 };

zecpu_checker *zecpu_new_checker(uint64_t sites, uint64_t local_size) {
  zecpu_checker *c = calloc(1, sizeof *c + sizeof *c->shared + 32 * sites + 9 * local_size + 4);
  if (!c) return NULL;
  c->shared = (zecpu_checks *)(c + 1);
  c->granted_local = (void *)(c->shared->granted + sites);
  c->wrote = (uint32_t *)(c->granted_local + sites);
  c->read = c->wrote + local_size;
  c->shared->quiet = c->read + local_size;
  c->local_size = local_size;
  c->shared->round = 2;
  return c;
}

void zecpu_check_failed(const zecpu_item *it, zecpu_u32 site, zecpu_u32 fault, char *p, zecpu_u64 size, zecpu_u64 detail) {
  zecpu_fail_with((char *)ZECPU_IN_GO(zecpuExplain, (zecpu_item *)it, site, fault, (uintptr_t)p, size, detail));
}

/* Tells whether the size bytes at p are inside the room bytes at start. */
static int holds(uint64_t start, uint64_t room, uint64_t p, uint64_t size) { return size <= room && p - start <= room - size; }

/* Returns the running work-item's timestamp, relative to the start of the round. */
static uint32_t timestamp_of(const zecpu_item *it) {
  const zecpu_u64 *id = it->facts[ZX_LOCAL_ID], *size = it->facts[ZX_GROUP_SIZE];
  return 2 * (((id[2] * size[1] + id[1]) * size[0] + id[0]) & -it->facts[ZX_SUBGROUP_SIZE][0]);
}

/* Checks an access to work-group memory for a race, and records it. Work-items run in order within a round,
 * so an earlier timestamp in this round belongs to another work-item, with no barrier in between. Two writes
 * of the same value are not a race. */
__attribute__((noinline)) static void check_race(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, uint64_t value) {
  zecpu_checker *c = zecpu_checker_of(it);
  uint32_t round = it->checks->round, now = timestamp_of(it), atomic = !!(how & ZECPU_ATOMIC);
  if ((round ^ c->last_round) >> 30) /* clear the old timestamps before the counter wraps around */
    for (uint64_t i = 0; i < 2 * c->local_size + (c->local_size + 3) / 4; i++) c->wrote[i] = round - 2;
  c->last_round = round;
  int same = how & ZECPU_KNOWN_VALUE && !memcmp(p, &value, size);
  for (uint64_t i = p - it->local, end = i + size; i < end; i++) {
    uint32_t wrote = c->wrote[i] - round, read = c->read[i] - round;
    if (wrote < now && !(wrote % 2 ? atomic : same)) zecpu_check_failed(it, site, ZECPU_RACE, p, size, wrote | 1);
    if (how & ZECPU_WRITES) {
      if (read < now) zecpu_check_failed(it, site, ZECPU_RACE, p, size, read);
      if (wrote > now) c->wrote[i] = round + now + atomic;
      it->checks->quiet[i / 4] = round - 2;
    } else if (!atomic && read > now) {
      c->read[i] = round + now;
    }
  }
}

/* The fast path of check_race, for a non-atomic access to an aligned 4-byte word. Returns 1 if the access is
 * certainly no race, and has been recorded. Returns 0 if check_race must decide. */
static inline int check_word_quickly(const zecpu_item *it, zecpu_u32 how, uint64_t offset) {
  typedef uint32_t stamps __attribute__((vector_size(16), aligned(4)));
  typedef uint64_t halves __attribute__((vector_size(16)));
  zecpu_checker *c = zecpu_checker_of(it);
  uint32_t round = it->checks->round, *quiet = &it->checks->quiet[offset / 4];
  if (!(how & ZECPU_WRITES) && *quiet == round) return 1;
  uint32_t now = timestamp_of(it);
  stamps *wrote = (stamps *)(c->wrote + offset), *read = (stamps *)(c->read + offset);
  halves touched = (halves)((*wrote - round < now) | (*read - round < now));
  if (touched[0] | touched[1] || (round ^ c->last_round) >> 30) return 0;
  halves written = (halves)(*wrote - round <= now + 1);
  int is_written = how & ZECPU_WRITES || written[0] | written[1];
  *quiet = is_written ? round - 2 : round;
  stamps *record = how & ZECPU_WRITES ? wrote : read;
  *record = (stamps){0} + round + now;
  return 1;
}

/* Tells whether an access is to private memory. Fails the launch if it is, but is outside every live
 * variable. */
static int check_private(const zecpu_item *it, zecpu_u32 site, char *p, uint64_t size) {
  int in_frames = p >= it->frames && p < it->frames_end;
  if (!in_frames && !it->env->on_stack(p)) return 0;
  for (uint64_t *list = (uint64_t *)it->checks->slots; list; list = (uint64_t *)list[0])
    for (uint64_t *slot = list + 2; slot < list + 2 + 3 * list[1]; slot += 3)
      if (holds(slot[0], slot[1], (uintptr_t)p, size)) return 1;
  zecpu_check_failed(it, site, ZECPU_OUTSIDE_SLOT, p, size, 0);
}

/* Returns the grant for an access, from the cache of recent grants or else from Go. Fails the launch if the
 * access is bad. */
static zecpu_grant find(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, uint64_t detail) {
  zecpu_checker *c = zecpu_checker_of(it);
  if (!(how & ZECPU_FROM_ARGUMENT)) detail = 0;
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++) {
    int permitted = g->writable || !(how & ZECPU_WRITES);
    int same_object = !detail || detail - g->start <= g->size;
    if (holds(g->start, g->size, (uintptr_t)p, size) && permitted && same_object) return *g;
  }
  zecpu_grant g;
  char *message = (char *)ZECPU_IN_GO(zecpuAccess, (zecpu_item *)it, site, how, (uintptr_t)p, size, detail, &g);
  if (message) zecpu_fail_with(message);
  if (g.size) {
    c->recent[c->next_recent % ZECPU_RECENT] = g;
    c->next_recent++;
  }
  return g;
}

/* Checks the bounds of an access, and remembers the valid range for its site. Fails the launch if the access
 * is bad. Otherwise tells whether it is to work-group memory. */
__attribute__((noinline)) static int approve(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, uint64_t detail) {
  zecpu_checker *c = zecpu_checker_of(it);
  if (check_private(it, site, p, size)) return 0;
  zecpu_grant g = find(it, site, how, p, size, detail);
  uint64_t count = g.size && !g.heap && !(how & ZECPU_ANY_SIZE) ? g.size - size + 1 : 0;
  if (g.local) {
    c->granted_local[site].low = g.start;
    c->granted_local[site].count = count;
  } else {
    it->checks->granted[site].low = g.start;
    it->checks->granted[site].count = count;
  }
  return g.local;
}

void zecpu_check_access(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, zecpu_u64 size, zecpu_u64 detail) {
  zecpu_checker *c = zecpu_checker_of(it);
  int is_local = (uintptr_t)p - c->granted_local[site].low < c->granted_local[site].count;
  if (!is_local) is_local = approve(it, site, how, p, size, detail);
  if (!is_local) return;
  int settled = 0;
  if (size == 4 && (uintptr_t)p % 4 == 0 && !(how & ZECPU_ATOMIC)) settled = check_word_quickly(it, how, p - it->local);
  if (!settled) check_race(it, site, how, p, size, detail);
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

void zecpu_check_release(uintptr_t block) { zecpu_heap_free(((void **)block)[-1]); }

uint64_t zecpu_check_size(char *block) {
  uint64_t size;
  char *message = (char *)ZECPU_IN_GO(zecpuBlockSize, (uintptr_t)block, &size);
  if (message) zecpu_fail_with(message);
  return size;
}

void zecpu_check_free(zecpu_checker *c, char *block) {
  if (!block) return;
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++)
    if (g->start == (uintptr_t)block) g->size = 0;
  char *message = (char *)ZECPU_IN_GO(zecpuFreed, (uintptr_t)block);
  if (message) zecpu_fail_with(message);
}
