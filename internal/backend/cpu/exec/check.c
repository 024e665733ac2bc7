/* The part of the checks that runs too often to be in Go: private memory,
 * races, and memory that Go has approved before. */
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
  c->wrote = (uint32_t *)(c->granted_local + sites), c->read = c->wrote + local_size;
  c->shared->quiet = c->read + local_size;
  c->local_size = local_size, c->shared->round = 2;
  return c;
}

void zecpu_check_failed(const zecpu_item *it, zecpu_u32 site, zecpu_u32 fault, char *p, zecpu_u64 size, zecpu_u64 detail) {
  zecpu_fail_with((char *)ZECPU_IN_GO(zecpuExplain, (zecpu_item *)it, site, fault, (uintptr_t)p, size, detail));
}

static int holds(uint64_t start, uint64_t room, uint64_t p, uint64_t size) { return size <= room && p - start <= room - size; }

/* How far the running work-item's turn is into the round. */
static uint32_t turn_of(const zecpu_item *it) {
  const zecpu_u64 *id = it->facts[ZX_LOCAL_ID], *size = it->facts[ZX_GROUP_SIZE];
  return 2 * (((id[2] * size[1] + id[1]) * size[0] + id[0]) & -it->facts[ZX_SUBGROUP_SIZE][0]);
}

/* Work-items take their turns in order, so an earlier turn of this round is
 * another's, with no barrier since. Two writes of one value are no race. */
__attribute__((noinline)) static void check_race(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, uint64_t value) {
  zecpu_checker *c = zecpu_checker_of(it);
  uint32_t round = it->checks->round, turn = turn_of(it), atomic = !!(how & ZECPU_ATOMIC);
  if ((round ^ c->last_round) >> 30) /* old turns must go before the count wraps */
    for (uint64_t i = 0; i < 2 * c->local_size + (c->local_size + 3) / 4; i++) c->wrote[i] = round - 2;
  c->last_round = round;
  int same = how & ZECPU_KNOWN_VALUE && !memcmp(p, &value, size);
  for (uint64_t i = p - it->local, end = i + size; i < end; i++) {
    uint32_t wrote = c->wrote[i] - round, read = c->read[i] - round;
    if (wrote < turn && !(wrote % 2 ? atomic : same)) zecpu_check_failed(it, site, ZECPU_RACE, p, size, wrote | 1);
    if (how & ZECPU_WRITES) {
      if (read < turn) zecpu_check_failed(it, site, ZECPU_RACE, p, size, read);
      if (wrote > turn) c->wrote[i] = round + turn + atomic;
      it->checks->quiet[i / 4] = round - 2;
    } else if (!atomic && read > turn) {
      c->read[i] = round + turn;
    }
  }
}

/* The same for a plain access to a word that no other work-item has touched in this round. */
static inline int settle_word(const zecpu_item *it, zecpu_u32 how, uint64_t offset) {
  typedef uint32_t turns __attribute__((vector_size(16), aligned(4)));
  typedef uint64_t halves __attribute__((vector_size(16)));
  zecpu_checker *c = zecpu_checker_of(it);
  uint32_t round = it->checks->round, *quiet = &it->checks->quiet[offset / 4];
  if (!(how & ZECPU_WRITES) && *quiet == round) return 1;
  uint32_t turn = turn_of(it);
  turns *wrote = (turns *)(c->wrote + offset), *read = (turns *)(c->read + offset);
  halves touched = (halves)((*wrote - round < turn) | (*read - round < turn));
  if (touched[0] | touched[1] || (round ^ c->last_round) >> 30) return 0;
  halves written = (halves)(*wrote - round <= turn + 1);
  *quiet = how & ZECPU_WRITES || written[0] | written[1] ? round - 2 : round;
  *(how & ZECPU_WRITES ? wrote : read) = (turns){0} + round + turn;
  return 1;
}

/* Tells whether an access is to private memory, and fails if it is a bad one. */
static int check_private(const zecpu_item *it, zecpu_u32 site, char *p, uint64_t size) {
  zecpu_checker *c = zecpu_checker_of(it);
  int in_frames = p >= it->frames && p < it->frames_end, near = 0;
  if (!in_frames && !it->env->on_stack(p)) return 0;
  for (uint64_t *list = (uint64_t *)it->checks->slots; list; list = (uint64_t *)list[0])
    for (uint64_t *slot = list + 2; slot < list + 2 + 3 * list[1]; slot += 3) {
      if (holds(slot[0], slot[1], (uintptr_t)p, size)) return 1;
      near |= (uintptr_t)p - slot[0] < slot[1] + 64;
    }
  if (near || in_frames || !c->lends_stack) zecpu_check_failed(it, site, ZECPU_OUTSIDE_SLOT, p, size, 0);
  return 1;
}

static zecpu_grant find(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, uint64_t detail) {
  zecpu_checker *c = zecpu_checker_of(it);
  if (!(how & ZECPU_FROM_ARGUMENT)) detail = 0;
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++)
    if (holds(g->start, g->size, (uintptr_t)p, size) && (g->writable || !(how & ZECPU_WRITES)) && (!detail || detail - g->start <= g->size)) return *g;
  zecpu_grant g;
  char *message = (char *)ZECPU_IN_GO(zecpuAccess, (zecpu_item *)it, site, how, (uintptr_t)p, size, detail, &g);
  if (message) zecpu_fail_with(message);
  if (g.size) c->recent[c->next_recent++ % ZECPU_RECENT] = g;
  return g;
}

/* Fails a bad access, and tells whether a good one is to work-group memory. */
__attribute__((noinline)) static int approve(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, uint64_t size, uint64_t detail) {
  zecpu_checker *c = zecpu_checker_of(it);
  if (check_private(it, site, p, size)) return 0;
  zecpu_grant g = find(it, site, how, p, size, detail);
  uint64_t count = g.size && !g.heap && !(how & ZECPU_ANY_SIZE) ? g.size - size + 1 : 0;
  if (g.local) c->granted_local[site].low = g.start, c->granted_local[site].count = count;
  else it->checks->granted[site].low = g.start, it->checks->granted[site].count = count;
  return g.local;
}

void zecpu_check_access(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, zecpu_u64 size, zecpu_u64 detail) {
  zecpu_checker *c = zecpu_checker_of(it);
  if ((uintptr_t)p - c->granted_local[site].low >= c->granted_local[site].count && !approve(it, site, how, p, size, detail)) return;
  if (size != 4 || (uintptr_t)p % 4 || how & ZECPU_ATOMIC || !settle_word(it, how, p - it->local)) check_race(it, site, how, p, size, detail);
}

/* The red zone before a block ends with the address that the heap knows. */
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
