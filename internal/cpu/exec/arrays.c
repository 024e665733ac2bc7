#include "arrays.h"

#include <stdlib.h>

#include "_cgo_export.h"
#include "guard.h"

/* This directly precedes an array's elements. */
typedef struct zecpu_array {
  struct zecpu_array *before, *after; /* in the thread's list */
  char *previous;                     /* the array that the same call made before it */
  void *block;                        /* from malloc */
  uint64_t size;
} array;

/* The unused bytes on each side of a checked array. */
enum { RED_ZONE = 128 };

static array *header_of(char *elements) { return (array *)elements - 1; }

char *zecpu_push_array(zecpu_arrays *arrays, char *previous, uint64_t length, uint64_t element_size, uint64_t alignment) {
  uint64_t size, margin = arrays->checker ? RED_ZONE : 0;
  if (__builtin_mul_overflow(length, element_size, &size) || size > UINT64_MAX / 4) return NULL;
  if (alignment < _Alignof(array)) alignment = _Alignof(array);
  char *block = malloc(margin + sizeof(array) + alignment + size + margin);
  if (!block) return NULL;
  char *elements = block + margin + sizeof(array);
  elements += -(uintptr_t)elements & (alignment - 1);

  array *a = header_of(elements);
  *a = (array){.after = arrays->first, .previous = previous, .block = block, .size = size};
  if (a->after) a->after->before = a;
  arrays->first = a;
  if (arrays->checker) ZECPU_IN_GO((zecpuArrayMade((uintptr_t)elements, size), 0));
  return elements;
}

static void release(zecpu_arrays *arrays, array *a) {
  if (a->after) a->after->before = a->before;
  if (a->before) a->before->after = a->after;
  else arrays->first = a->after;

  zecpu_checker *c = arrays->checker;
  if (!c) {
    free(a->block);
    return;
  }
  for (zecpu_grant *g = c->recent; g < c->recent + ZECPU_RECENT; g++)
    if (g->start == (uintptr_t)(a + 1)) g->size = 0;
  ZECPU_IN_GO((zecpuArrayFreed((uintptr_t)(a + 1), a->block), 0));
}

char *zecpu_pop_arrays(zecpu_arrays *arrays, char *newest, char *keep) {
  while (newest && newest != keep) {
    array *a = header_of(newest);
    newest = a->previous;
    release(arrays, a);
  }
  return newest;
}

void zecpu_free_arrays(zecpu_arrays *arrays) {
  while (arrays->first) release(arrays, arrays->first);
}

int zecpu_in_arrays(const zecpu_arrays *arrays, const char *address) {
  for (const array *a = arrays->first; a; a = a->after)
    if ((uintptr_t)address - (uintptr_t)(a + 1) <= a->size) return 1;
  return 0;
}
