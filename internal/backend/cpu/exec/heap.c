/* The heap is a size-class allocator. A span is a block from package hostmem, divided into slots of one
 * size. Each span belongs to an arena, whose lock guards it. Threads are spread over the arenas, to reduce
 * contention. */
#include "heap.h"

#include <pthread.h>
#include <stdlib.h>

#include "_cgo_export.h"
#include "guard.h"

enum {
  GRANULE_BITS = 20, /* a span is made of whole granules, so no granule has two spans */
  GRANULE = 1 << GRANULE_BITS,
  LARGEST_CLASS = 32 << 20, /* a larger block gets a span of its own, which is unmapped when it is freed */
  CLASSES = 68,             /* class_of(LARGEST_CLASS) + 1 */
  MOST_IDLE = 64 << 20,     /* bytes that an arena keeps in empty spans */
  ARENAS = 64,
  LEAF_BITS = 14,
  ROOT_BITS = 48 - GRANULE_BITS - LEAF_BITS,
};

typedef struct span {
  char *start;
  uint64_t size, slot_size;
  uintptr_t mapping;          /* a handle to the hostmem.Block */
  struct span **list;         /* the list that has it while it has a free slot; NULL if it is not reused */
  struct span *before, *after; /* its neighbours in that list */
  struct span *older, *newer;  /* its neighbours among the arena's empty spans */
  uint32_t slots, live;
  uint32_t first_free; /* no word of taken before this one has a clear bit */
  uint64_t taken[]; /* a bit for each slot */
} span;

typedef struct __attribute__((aligned(128))) {
  pthread_mutex_t lock;
  uint64_t idle; /* bytes in empty spans */
  span *oldest, *newest;
  span *roomy[CLASSES]; /* for each size class, the spans with a free slot */
} arena;

static arena arenas[ARENAS]; /* zeros are an unlocked mutex on Linux */

/* A two-level table maps a granule to the span that starts in it. An entry changes only under its arena's
 * lock. */
typedef struct {
  arena *owner;
  span *span;
} entry;

static entry *table[1 << ROOT_BITS];

/* Returns the entry for an address. If make is set, it creates a missing entry. Returns NULL if there is no
 * entry, or no memory to create it. */
static entry *entry_of(const char *address, int make) {
  uintptr_t granule = (uintptr_t)address >> GRANULE_BITS;
  if (granule >> LEAF_BITS >> ROOT_BITS) return NULL;
  entry **root = &table[granule >> LEAF_BITS], *leaf = __atomic_load_n(root, __ATOMIC_ACQUIRE);
  if (!leaf && make) {
    entry *made = calloc(1 << LEAF_BITS, sizeof *made);
    if (__atomic_compare_exchange_n(root, &leaf, made, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) leaf = made;
    else free(made);
  }
  return leaf ? leaf + granule % (1 << LEAF_BITS) : NULL;
}

static uint64_t round_up(uint64_t n, uint64_t step) { return (n + step - 1) & -step; }

/* Size classes are 128 bytes apart up to 1 KiB. Above that, there are four classes for each doubling. */
static int step_bits(uint64_t size) { return size <= 1024 ? 7 : 61 - __builtin_clzll(size - 1); }
static int class_of(uint64_t size) { return 4 * (step_bits(size) - 7) + ((size - 1) >> step_bits(size)); }

static void enlist(span *s) {
  s->before = NULL;
  s->after = *s->list;
  if (s->after) s->after->before = s;
  *s->list = s;
}

static void delist(span *s) {
  if (s->after) s->after->before = s->before;
  if (s->before) s->before->after = s->after;
  else *s->list = s->after;
}

static void begin_idling(arena *a, span *s) {
  s->older = a->newest;
  s->newer = NULL;
  if (a->newest) a->newest->newer = s;
  else a->oldest = s;
  a->newest = s;
  a->idle += s->size;
}

static void end_idling(arena *a, span *s) {
  if (s->older) s->older->newer = s->newer;
  else a->oldest = s->newer;
  if (s->newer) s->newer->older = s->older;
  else a->newest = s->older;
  a->idle -= s->size;
}

static void destroy(span *s) {
  ZECPU_IN_GO(zecpuUnmapSpan, s->mapping);
  free(s);
}

/* Returns a new span that belongs to no arena yet, or NULL. All its slots start in its first granule. */
static span *create(uint64_t slot_size, uint64_t alignment) {
  uint64_t size = round_up(slot_size, GRANULE), slots = size / slot_size;
  span *s = calloc(1, sizeof *s + round_up(slots, 64) / 8);
  if (!s) return NULL;
  *s = (span){.size = size, .slot_size = slot_size, .slots = slots};
  s->start = (char *)ZECPU_IN_GO(zecpuMapSpan, size, alignment < GRANULE ? GRANULE : alignment, &s->mapping);
  if (!s->start) {
    free(s);
    return NULL;
  }
  entry *e = entry_of(s->start, 1);
  if (!e) {
    destroy(s);
    return NULL;
  }
  return s;
}

static void adopt(arena *a, span *s) {
  entry *e = entry_of(s->start, 0);
  e->span = s;
  __atomic_store_n(&e->owner, a, __ATOMIC_RELEASE);
  begin_idling(a, s);
  if (s->list) enlist(s);
}

/* Takes the lowest free slot, which is the most likely to be in the cache. */
static char *take_slot(arena *a, span *s) {
  while (!~s->taken[s->first_free]) s->first_free++;
  int bit = __builtin_ctzll(~s->taken[s->first_free]);
  s->taken[s->first_free] |= 1ull << bit;
  if (s->live == 0) end_idling(a, s);
  s->live++;
  if (s->live == s->slots && s->list) delist(s);
  return s->start + (64 * s->first_free + bit) * s->slot_size;
}

char *zecpu_heap_allocate(uint64_t size, uint64_t alignment) {
  if ((size | alignment) >> 47) return NULL;
  /* Rounding up to a size class keeps the size a multiple of the alignment, so every slot is aligned. */
  size = round_up(size ? size : 1, alignment);
  arena *a = &arenas[zecpu_thread_number() % ARENAS];
  span **list = NULL;
  if (size <= LARGEST_CLASS && alignment <= GRANULE) {
    size = round_up(size, 1ull << step_bits(size));
    list = &a->roomy[class_of(size)];
  }
  pthread_mutex_lock(&a->lock);
  span *s = list ? *list : NULL;
  if (!s) {
    pthread_mutex_unlock(&a->lock);
    s = create(size, alignment);
    if (!s) return NULL;
    s->list = list;
    pthread_mutex_lock(&a->lock);
    adopt(a, s);
  }
  char *block = take_slot(a, s);
  pthread_mutex_unlock(&a->lock);
  return block;
}

/* The result of looking up a block: its slot, and its arena, which is then locked. */
typedef struct {
  arena *locked; /* or NULL */
  entry *entry;
  uint32_t index;
  zecpu_block_state state;
} slot;

static slot find_and_lock(const char *block) {
  slot found = {.entry = entry_of(block, 0), .state = ZECPU_BLOCK_UNKNOWN};
  found.locked = found.entry ? __atomic_load_n(&found.entry->owner, __ATOMIC_ACQUIRE) : NULL;
  if (!found.locked) return found;
  pthread_mutex_lock(&found.locked->lock);
  if (__atomic_load_n(&found.entry->owner, __ATOMIC_RELAXED) != found.locked) return found; /* the span was retired before we got the lock */
  span *s = found.entry->span;
  uint32_t offset = block - s->start;
  found.index = s->slots > 1 ? offset / (uint32_t)s->slot_size : 0;
  if (found.index >= s->slots || found.index * s->slot_size != offset) return found;
  found.state = s->taken[found.index / 64] >> found.index % 64 & 1 ? ZECPU_BLOCK_LIVE : ZECPU_BLOCK_FREED;
  return found;
}

/* Takes an empty span out of the heap, and pushes it on the list spent. Returns the new list. */
static span *retire(arena *a, span *s, span *spent) {
  end_idling(a, s);
  if (s->list) delist(s);
  __atomic_store_n(&entry_of(s->start, 0)->owner, NULL, __ATOMIC_RELEASE);
  s->after = spent;
  return s;
}

/* Frees a slot. Returns a list of the spans that the caller must destroy, once it has released the lock. */
static span *give_back(slot at) {
  arena *a = at.locked;
  span *s = at.entry->span, *spent = NULL;
  s->taken[at.index / 64] &= ~(1ull << at.index % 64);
  if (at.index / 64 < s->first_free) s->first_free = at.index / 64;
  if (s->live == s->slots && s->list) enlist(s);
  s->live--;
  if (s->live) return NULL;
  begin_idling(a, s);
  if (!s->list) return retire(a, s, NULL);
  while (a->idle > MOST_IDLE) spent = retire(a, a->oldest, spent);
  return spent;
}

zecpu_block_state zecpu_heap_free(char *block) {
  slot at = find_and_lock(block);
  span *spent = at.state == ZECPU_BLOCK_LIVE ? give_back(at) : NULL;
  if (at.locked) pthread_mutex_unlock(&at.locked->lock);
  for (span *next; spent; spent = next) {
    next = spent->after;
    destroy(spent);
  }
  return at.state;
}

zecpu_block_state zecpu_heap_size(char *block, uint64_t *size) {
  slot at = find_and_lock(block);
  if (at.state == ZECPU_BLOCK_LIVE) *size = at.entry->span->slot_size;
  if (at.locked) pthread_mutex_unlock(&at.locked->lock);
  return at.state;
}
