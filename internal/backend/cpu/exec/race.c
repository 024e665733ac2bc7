/* The race detector's shadow cells. race.h explains the method, and order.c keeps the clocks. */
#include "race.h"

#include "_cgo_export.h"
#include "check.h"
#include "guard.h"

static uint64_t load(const uint64_t *record) { return __atomic_load_n(record, __ATOMIC_ACQUIRE); }
static void store(uint64_t *record, uint64_t value) { __atomic_store_n(record, value, __ATOMIC_RELEASE); }

static int is_atomic(uint64_t record) { return record & 1; }

static int is_of_group(const zecpu_order *o, uint64_t record) { return record - o->group_start < o->epoch + o->epoch_length - o->group_start; }

/* Tells whether a record happens before the running work-item's next access. */
static int is_ordered(const zecpu_item *it, uint32_t space, uint64_t record) {
  const zecpu_order *o = &zecpu_checker_of(it)->order;
  uint32_t timeline = record >> ZECPU_TIMELINE_SHIFT;
  if (record < o->launch->settled[timeline] || record - o->fenced[space].low < o->fenced[space].count) return 1;

  uint32_t own = it->checks->item, subgroup_mask = -it->facts[ZX_SUBGROUP_SIZE][ZX_IN_TURNS];
  const uint64_t *clock = o->subgroup == (own & subgroup_mask) ? o->of_subgroup : o->of_group;
  if (is_of_group(o, record)) {
    uint32_t item = (record & (o->epoch_length - 1)) >> ZECPU_MOMENT_SHIFT;
    int same_subgroup = ((item ^ own) & subgroup_mask) == 0;
    if (item == own || (same_subgroup && record < o->subgroup_fenced[space])) return 1;
    if (record < clock[o->launch->workers]) return 1;
  }
  uint32_t worker = o->launch->worker_of[timeline];
  return worker && record < clock[worker - 1];
}

/* Fails the launch, unless package check knows that another queue's launch has synchronized with this one. */
static void report(const zecpu_cells *cells, const zecpu_access *a, uint64_t other, int other_wrote) {
  const zecpu_order *o = &zecpu_checker_of(a->it)->order;
  if (__atomic_load_n(&o->launch->blind, __ATOMIC_RELAXED)) return;
  char *message = (char *)ZECPU_IN_GO(zecpuRace, (zecpu_item *)a->it, a->site, (uintptr_t)a->p, a->size, other, other_wrote, cells->space);
  if (message) zecpu_fail_instead(message);
  __atomic_store_n(&o->launch->settled[other >> ZECPU_TIMELINE_SHIFT], UINT64_MAX, __ATOMIC_RELAXED);
}

/* Tells whether a write leaves the size bytes at p as they are. */
static int changes_nothing(const zecpu_access *a, const char *p, uint64_t size) {
  if (!a->data) return 0;
  for (uint64_t i = 0; i < size; i++)
    if (p[i] != a->data[(p + i - a->p) * a->data_stride]) return 0;
  return 1;
}

/* Checks one cell, which describes the size bytes at p. */
static void check_cell(const zecpu_cells *cells, const zecpu_access *a, zecpu_cell *cell, const char *p, uint64_t size) {
  const zecpu_order *o = &zecpu_checker_of(a->it)->order;
  int atomic = a->how & ZECPU_ATOMIC;
  uint64_t write = load(&cell->write);
  if (write == ZECPU_SPLIT) return; /* another worker has just split it */
  if (!(atomic && is_atomic(write)) && !is_ordered(a->it, cells->space, write)) {
    int repeats_it = !is_atomic(write) && changes_nothing(a, p, size);
    if (!repeats_it) report(cells, a, write, 1);
    if (is_of_group(o, write)) return; /* whoever read the first write has read this value too */
  }
  if (!(a->how & ZECPU_WRITES)) return;
  uint64_t read = load(&cell->read);
  if (!(atomic && is_atomic(read)) && !is_ordered(a->it, cells->space, read)) report(cells, a, read, 0);
}

/* Tells whether a record is of an ordinary access that the same work-item made just before an atomic one. */
static int outranks(uint64_t record, uint64_t own) { return is_atomic(own) && !is_atomic(record) && (record ^ own) >> ZECPU_MOMENT_SHIFT == 0; }

/* An earlier record that is not ordered before this access is kept, as this work-item may yet race with it. */
static void record_in_cell(const zecpu_cells *cells, const zecpu_access *a, zecpu_cell *cell, const char *p, uint64_t size) {
  const zecpu_order *o = &zecpu_checker_of(a->it)->order;
  uint64_t own = zecpu_record(o, a->it->checks->item, a->site, a->how);
  int writes = a->how & ZECPU_WRITES;
  uint64_t *record = writes ? &cell->write : &cell->read, old = load(record);
  if (old == ZECPU_SPLIT || outranks(old, own)) return;
  int repeats_in_group = writes && !is_atomic(own) && is_of_group(o, old);
  int is_stronger = !writes && !is_atomic(own) && is_atomic(old);
  if (repeats_in_group || is_stronger || is_ordered(a->it, cells->space, old)) store(record, own);
}

/* Gives each byte of a word a cell of its own. */
static void split(const zecpu_cells *cells, uintptr_t word) {
  zecpu_cell *cell = zecpu_word_cell(cells, word);
  uint64_t write = load(&cell->write), read = load(&cell->read);
  if (write == ZECPU_SPLIT) return;
  for (int i = 0; i < 4 && (write | read); i++) {
    store(&zecpu_byte_cell(cells, word + i)->write, write);
    store(&zecpu_byte_cell(cells, word + i)->read, read);
  }
  store(&cell->write, ZECPU_SPLIT);
}

typedef void visitor(const zecpu_cells *cells, const zecpu_access *a, zecpu_cell *cell, const char *p, uint64_t size);

static inline __attribute__((always_inline)) void each_cell(const zecpu_cells *cells, const zecpu_access *a, visitor *visit) {
  if (!cells->words) return;
  for (char *p = a->p, *end = p + a->size; p < end;) {
    uintptr_t address = (uintptr_t)p;
    zecpu_cell *word = zecpu_word_cell(cells, address);
    if (address % 4 == 0 && end - p >= 4 && load(&word->write) != ZECPU_SPLIT) {
      visit(cells, a, word, p, 4);
      p += 4;
      continue;
    }
    split(cells, address - address % 4);
    visit(cells, a, zecpu_byte_cell(cells, address), p, 1);
    p++;
  }
}

void zecpu_find_race(const zecpu_cells *cells, const zecpu_access *a) { each_cell(cells, a, check_cell); }

void zecpu_record_access(const zecpu_cells *cells, const zecpu_access *a) { each_cell(cells, a, record_in_cell); }
