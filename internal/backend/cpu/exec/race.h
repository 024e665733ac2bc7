/* The race detector: a happens-before check with shadow memory and vector clocks, as in ThreadSanitizer.
 *
 * A launch may have millions of work-items, too many to give each a clock. So each worker thread has one, its
 * "timeline". Time on it advances in epochs: a new one starts with each group, and at each barrier and release.
 * An epoch has one moment for each work-item of the group. A "stamp" is a timeline and a moment on it.
 *
 * Each word of memory has a cell, with a record of its last write and of one read. A record is a stamp, a site
 * and whether the access was atomic. An earlier access happens before the running one if
 *
 *   - it is from a command that the launch's queue has waited for (settled);
 *   - the same work-item made it;
 *   - the same group or sub-group made it, before a barrier that fences its address space; or
 *   - a release has published its moment, and the running sub-group has acquired that.
 *
 * A release publishes the whole timeline so far, which orders more than the memory model does. Workers update
 * cells without a lock, and may overwrite each other's records. Both can hide a race. Neither can invent one,
 * as every record describes an access that took place. */
#ifndef ZECPU_RACE_H
#define ZECPU_RACE_H

#include <stdint.h>

#include "../abi/abi.h"

/* The fields of a record, from the top: timeline, moment, site, atomic. Package check has the same numbers. */
enum { ZECPU_TIMELINES = 1024, ZECPU_TIMELINE_SHIFT = 54, ZECPU_MOMENT_SHIFT = 18, ZECPU_UNKNOWN_SITE = (1 << 17) - 1 };

typedef struct {
  uint64_t write, read;
} zecpu_cell;

/* In place of a word's write, this says that the word's bytes have been accessed apart, and each has its own cell. */
#define ZECPU_SPLIT UINT64_MAX

enum { ZECPU_GLOBAL, ZECPU_LOCAL };

/* Where the cells of an object are. The arrays are biased, so that an address indexes them directly. */
typedef struct {
  uintptr_t words, bytes; /* both zero if the object is not watched */
  uint32_t space;
} zecpu_cells;

static inline zecpu_cell *zecpu_word_cell(const zecpu_cells *cells, uintptr_t p) { return (zecpu_cell *)(cells->words + p / 4 * sizeof(zecpu_cell)); }
static inline zecpu_cell *zecpu_byte_cell(const zecpu_cells *cells, uintptr_t p) { return (zecpu_cell *)(cells->bytes + p * sizeof(zecpu_cell)); }

/* Atomic variables are hashed into this many buckets. Two that share one also share their releases. */
enum { ZECPU_BUCKETS = 1021 };

/* What the workers of one launch share. */
typedef struct {
  uint64_t settled[ZECPU_TIMELINES]; /* records below this are ordered before the whole launch */
  uint32_t worker_of[ZECPU_TIMELINES]; /* the worker that has the timeline, counted from one; or zero */
  uint32_t workers;
  uint32_t blind;         /* a timeline is missing or used up, so records can't be trusted */
  uint32_t any_released;  /* some bucket is not empty */
  /* Two vector clocks for each bucket: each worker's last release to it, and all that those releases had acquired. */
  uint64_t *released, *relayed;
  uint64_t *group_starts; /* the first stamp of each group, for reports; or NULL */
} zecpu_launch_order;

/* One worker's place in that order. */
typedef struct {
  zecpu_launch_order *launch;
  uint32_t worker;
  uint64_t epoch, epoch_length, last_epoch;
  uint64_t group_start;
  /* For each address space, the stamps that the group's barriers have ordered. */
  struct { uint64_t low, count; } fenced[2];
  uint64_t subgroup_fenced[2];
  uint64_t last_barrier; /* the epoch that followed it */
  uint32_t last_barrier_site;

  /* The epochs that followed the group's last release fences: for the device, and for the group alone. */
  uint64_t device_fence, group_fence;
  uint64_t released_in_group[ZECPU_BUCKETS];
  uint8_t has_released, has_acquired;
  /* Vector clocks. Each has a stamp for each worker, and then one that counts only within the group. */
  uint64_t *of_group;    /* what the whole group had acquired at its last barrier */
  uint64_t *of_subgroup; /* that, and what one sub-group has acquired since */
  uint64_t *observed;    /* all that the group's atomics have read, which a fence or a barrier acquires */
  uint32_t subgroup;     /* whose clock of_subgroup is */
} zecpu_order;

/* Returns NULL if there is no memory. Release the result with free. */
zecpu_launch_order *zecpu_new_launch_order(uint32_t workers, uint64_t groups);

/* Returns the bytes that a worker's vector clocks need. */
uint64_t zecpu_clocks_size(const zecpu_launch_order *launch);

/* Starts a worker at a stamp. clocks is zeroed memory. */
void zecpu_start_order(zecpu_order *o, zecpu_launch_order *launch, uint32_t worker, uint64_t stamp, uint32_t items, uint64_t *clocks);

void zecpu_order_group(zecpu_order *o, uint64_t group);

/* Returns the record of an access by the running work-item. */
static inline uint64_t zecpu_record(const zecpu_order *o, uint32_t item, uint32_t site, uint32_t how) {
  uint32_t known_site = site < ZECPU_UNKNOWN_SITE ? site : ZECPU_UNKNOWN_SITE;
  return o->epoch + ((uint64_t)item << ZECPU_MOMENT_SHIFT) + 2 * known_site + !!(how & ZECPU_ATOMIC);
}

/* The common ways for a record to be ordered before own. If this returns 0, it may still be. */
static inline int zecpu_plainly_ordered(const zecpu_order *o, uint32_t space, uint64_t record, uint64_t own) {
  return record < o->launch->settled[record >> ZECPU_TIMELINE_SHIFT] || record - o->fenced[space].low < o->fenced[space].count ||
         (record ^ own) >> ZECPU_MOMENT_SHIFT == 0;
}

/* An access to check. */
typedef struct {
  const zecpu_item *it;
  uint32_t site, how;
  char *p;
  uint64_t size;
  /* For a write, the new bytes if they are known: byte i is data[i * data_stride]. */
  const char *data;
  uint64_t data_stride;
} zecpu_access;

/* Fails the launch if the access races with an earlier one. */
void zecpu_find_race(const zecpu_cells *cells, const zecpu_access *a);

/* Records the access. A write's data must be in memory by now, as others compare theirs with it. */
void zecpu_record_access(const zecpu_cells *cells, const zecpu_access *a);

/* The environment's check_order; see abi.h. */
void zecpu_check_order(const zecpu_item *it, zecpu_u32 event, char *p, zecpu_u32 scope, zecpu_u32 semantics);

#endif
