/* The part of the checks that runs too often to be in Go: private memory,
 * races, and memory that Go has approved before. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"
#include "guard.h"

enum { RED_ZONE = 128 };

zecpu_checker *zecpu_new_checker(uint64_t sites, uint64_t local_size) {
  zecpu_checker *c = calloc(1, sizeof *c + 32 * sites + 8 * local_size);
  if (!c) return NULL;
  c->shared.granted = (void *)(c + 1);
  c->granted_local = (void *)(c->shared.granted + sites);
  c->wrote = (uint32_t *)(c->granted_local + sites), c->read = c->wrote + local_size;
  c->local_size = local_size, c->shared.round = 2;
  return c;
}

void zecpu_check_failed(const zecpu_item *it, zecpu_u32 site, zecpu_u32 fault, char *p, zecpu_u64 size, zecpu_u64 detail) {
  zecpu_fail_with(ZECPU_IN_GO(zecpuExplain((zecpu_item *)it, site, fault, (uintptr_t)p, size, detail)));
}

static int holds(uint64_t start, uint64_t room, uint64_t p, uint64_t size) { return size <= room && p - start <= room - size; }

/* Work-items take their turns in order, so one from the round's start up to the
 * running one's is another's, with no barrier since. Two writes of one value are no race. */
static inline __attribute__((always_inline)) void check_race(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, uint64_t value) {
  zecpu_checker *c = (zecpu_checker *)it->checks;
  uint32_t round = c->shared.round, turn = c->shared.turn, earlier = turn - round;
  if (__builtin_expect((round ^ c->last_round) >> 30, 0)) /* old turns must go before the count wraps */
    for (uint64_t i = 0; i < 2 * c->local_size; i++) c->wrote[i] = round - 2;
  c->last_round = round;
  uint32_t *restrict wrote = c->wrote + (p - it->local), *restrict read = c->read + (p - it->local), suspect = 0;
  for (uint64_t i = 0; i < size; i++) suspect |= (wrote[i] - round < earlier) | (how & ZECPU_WRITES && read[i] - round < earlier);
  if (__builtin_expect(suspect, 0) && !(how & ZECPU_ATOMIC && !(how & ZECPU_WRITES) && wrote[0] % 2)) {
    int same = how & ZECPU_KNOWN_VALUE && !memcmp(p, &value, size);
    for (uint64_t i = 0; i < size; i++) {
      if (wrote[i] - round < earlier && !(wrote[i] % 2 ? how & ZECPU_ATOMIC : same))
        zecpu_check_failed(it, site, ZECPU_RACE, p, size, (wrote[i] - round) | 1);
      if (how & ZECPU_WRITES && read[i] - round < earlier) zecpu_check_failed(it, site, ZECPU_RACE, p, size, read[i] - round);
    }
  }
  if (how & ZECPU_WRITES)
    for (uint64_t i = 0; i < size; i++) wrote[i] = wrote[i] - round <= earlier ? wrote[i] : turn + !!(how & ZECPU_ATOMIC);
  else if (!(how & ZECPU_ATOMIC))
    for (uint64_t i = 0; i < size; i++) read[i] = read[i] - round < earlier ? read[i] : turn;
}

/* Tells whether an access is to private memory, and fails if it is a bad one. */
static int check_private(const zecpu_item *it, zecpu_u32 site, char *p, uint64_t size) {
  zecpu_checker *c = (zecpu_checker *)it->checks;
  int in_frames = p >= it->frames && p < it->frames_end, near = 0;
  if (!in_frames && !it->env->on_stack(p)) return 0;
  for (uint64_t *list = (uint64_t *)c->shared.slots; list; list = (uint64_t *)list[0])
    for (uint64_t *slot = list + 2; slot < list + 2 + 3 * list[1]; slot += 3) {
      if (holds(slot[0], slot[1], (uintptr_t)p, size)) return 1;
      near |= (uintptr_t)p - slot[0] < slot[1] + 64;
    }
  if (near || in_frames || !c->lends_stack) zecpu_check_failed(it, site, ZECPU_OUTSIDE_SLOT, p, size, 0);
  return 1;
}

static zecpu_grant find(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, uint64_t detail) {
  zecpu_checker *c = (zecpu_checker *)it->checks;
  if (!(how & ZECPU_FROM_ARGUMENT)) detail = 0;
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++)
    if (holds(g->start, g->size, (uintptr_t)p, size) && (g->writable || !(how & ZECPU_WRITES)) && (!detail || detail - g->start <= g->size)) return *g;
  zecpu_grant g;
  char *message = ZECPU_IN_GO(zecpuAccess((zecpu_item *)it, site, how, (uintptr_t)p, size, detail, &g));
  if (message) zecpu_fail_with(message);
  if (g.size) c->recent[c->next_recent++ % ZECPU_RECENT] = g;
  return g;
}

void zecpu_check_access(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, zecpu_u64 size, zecpu_u64 detail) {
  zecpu_checker *c = (zecpu_checker *)it->checks;
  if ((uintptr_t)p - c->granted_local[site].low >= c->granted_local[site].count) {
    if (check_private(it, site, p, size)) return;
    zecpu_grant g = find(it, site, how, p, size, detail);
    uint64_t count = g.size && !g.heap && !(how & ZECPU_ANY_SIZE) ? g.size - size + 1 : 0;
    if (!g.local) {
      c->shared.granted[site].low = g.start, c->shared.granted[site].count = count;
      return;
    }
    c->granted_local[site].low = g.start, c->granted_local[site].count = count;
  }
  if (size == 4 && !(how & (ZECPU_WRITES | ZECPU_ATOMIC))) check_race(it, site, 0, p, 4, 0);
  else if (size == 4) check_race(it, site, how, p, 4, detail);
  else check_race(it, site, how, p, size, detail);
}

char *zecpu_check_malloc(zecpu_checker *c, uint64_t size) {
  void *start;
  if (size > UINT64_MAX / 2 || ZECPU_IN_GO(posix_memalign(&start, RED_ZONE, size + 2 * RED_ZONE))) return NULL;
  ZECPU_IN_GO((zecpuAllocated((uintptr_t)start + RED_ZONE, size), 0));
  return (char *)start + RED_ZONE;
}

void zecpu_check_free(zecpu_checker *c, char *block) {
  if (!block) return;
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++)
    if (g->start == (uintptr_t)block) g->size = 0;
  char *message = ZECPU_IN_GO(zecpuFreed((uintptr_t)block, (uintptr_t)block - RED_ZONE));
  if (message) zecpu_fail_with(message);
}
