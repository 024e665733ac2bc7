#include "arrays.h"

#include <stdlib.h>

#include "_cgo_export.h"
#include "guard.h"
#include "heap.h"

/* The record of one array. It is in the host's memory, where a kernel's overrun can't reach it. */
typedef struct zecpu_array {
  char *elements; /* NULL while the record is spare */
  char *previous; /* the previous array that the same function call allocated */
  char *block;    /* from the heap */
  uint64_t size;
  uint64_t next_spare;
} array;

/* The unused bytes on each side of a checked array. */
enum { RED_ZONE = 128 };

/* The index of an array's record is stored just before the array. A kernel could overwrite it, so it is
 * validated before use. */
static uint64_t *index_of(char *elements) { return (uint64_t *)elements - 1; }

/* Makes sure that there is a spare record, at index arrays->spare. Returns 0 if there is no memory. */
static int make_spare(zecpu_arrays *arrays) {
  if (arrays->spare < arrays->count) return 1;
  uint64_t count = arrays->count ? 2 * arrays->count : 4;
  array *records = realloc(arrays->records, count * sizeof *records);
  if (!records) return 0;
  for (uint64_t i = arrays->count; i < count; i++) records[i] = (array){.next_spare = i + 1};
  arrays->records = records;
  arrays->count = count;
  return 1;
}

char *zecpu_push_array(zecpu_arrays *arrays, char *previous, uint64_t length, uint64_t element_size, uint64_t alignment) {
  uint64_t size, margin = arrays->checker ? RED_ZONE : 0;
  if (__builtin_mul_overflow(length, element_size, &size) || size > UINT64_MAX / 4) return NULL;
  if (!make_spare(arrays)) return NULL;
  if (alignment < ZECPU_HEAP_ALIGNMENT) alignment = ZECPU_HEAP_ALIGNMENT;
  char *block = zecpu_heap_allocate(alignment + size + margin, alignment);
  if (!block) return NULL;
  char *elements = block + alignment;

  array *a = &arrays->records[arrays->spare];
  *index_of(elements) = arrays->spare;
  arrays->spare = a->next_spare;
  *a = (array){.elements = elements, .previous = previous, .block = block, .size = size};
  if (arrays->checker) ZECPU_IN_GO(zecpuArrayMade, (uintptr_t)elements, size);
  return elements;
}

/* Frees an array. With checks on, its memory goes to the checker's quarantine first. */
static void release(zecpu_arrays *arrays, uint64_t index) {
  array a = arrays->records[index];
  arrays->records[index] = (array){.next_spare = arrays->spare};
  arrays->spare = index;

  zecpu_checker *c = arrays->checker;
  if (!c) {
    zecpu_heap_free(a.block);
    return;
  }
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++)
    if (g->start == (uintptr_t)a.elements) g->size = 0;
  ZECPU_IN_GO(zecpuArrayFreed, (uintptr_t)a.elements, a.block);
}

char *zecpu_pop_arrays(zecpu_arrays *arrays, char *newest, char *keep) {
  while (newest && newest != keep) {
    uint64_t index = *index_of(newest);
    if (index >= arrays->count || arrays->records[index].elements != newest)
      zecpu_fail("invalid memory access: the bytes before a variable-length array were overwritten");
    newest = arrays->records[index].previous;
    release(arrays, index);
  }
  return newest;
}

void zecpu_free_arrays(zecpu_arrays *arrays) {
  for (uint64_t i = 0; i < arrays->count; i++)
    if (arrays->records[i].elements) release(arrays, i);
  free(arrays->records);
}

int zecpu_in_arrays(const zecpu_arrays *arrays, const char *address) {
  for (uint64_t i = 0; i < arrays->count; i++) {
    const array *a = &arrays->records[i];
    if (a->elements && (uintptr_t)address - (uintptr_t)a->elements <= a->size) return 1;
  }
  return 0;
}
