/* The heap, sorting and random numbers. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdint.h>

#include "compare.h"

#pragma omp begin declare target
static void generators(Log *log, unsigned seed) {
  unsigned short state[3] = {seed, 2, 3};
  srand(seed);
  srand48(seed);
  for (int i = 0; i < 8; i++) {
    SAME(rand());
    SAME(random());
    SAME(rand_r(&seed));
    SAME_REAL(drand48());
    SAME(lrand48());
    SAME(mrand48());
    SAME_REAL(erand48(state));
  }
  SAME_BYTES(seed48(state), sizeof state);
  SAME(lrand48());
}

static int by_first_byte(const void *a, const void *b) { return *(const unsigned char *)a / 8 - *(const unsigned char *)b / 8; }

/* Many keys are equal, so the order of equal elements shows. */
static void sorting(Log *log) {
  size_t count = draw(log) % 200, size = 1 + draw(log) % 12;
  unsigned char *elements = malloc(count * size + 1), key = draw(log);
  for (size_t i = 0; i < count * size; i++) elements[i] = draw(log);
  qsort(elements, count, size, by_first_byte);
  SAME_BYTES(elements, count * size);
  unsigned char *found = bsearch(&key, elements, count, size, by_first_byte);
  SAME(found ? *found / 8 : -1);
  free(elements);
}

static void heap(Log *log) {
  size_t size = 1 + draw(log) % 300, alignment = 8L << draw(log) % 10;
  char *block = calloc(size, 1);
  for (int i = 0; i < 6; i++) {
    size_t next = 1 + draw(log) % (i % 2 ? size + 20 : 3000);
    block = realloc(block, next);
    for (; size < next; size++) block[size] = draw(log);
    size = next;
    SAME_BYTES(block, size);
  }
  free(block);

  void *aligned = aligned_alloc(alignment, alignment);
  SAME((uintptr_t)opaque(memset(aligned, 1, alignment)) % alignment);
  free(aligned);
  SAME(posix_memalign(&aligned, alignment, size));
  SAME((uintptr_t)opaque(aligned) % alignment);
  free(aligned);
}

static void refusals(Log *log) {
  volatile size_t huge = SIZE_MAX / 2;
  void *block = realloc(NULL, 8);
  errno = 0;
  SAME(opaque(calloc(huge, 4)) == NULL);
  SAME(opaque(realloc(block, huge)) == NULL);
  SAME(*(volatile int *)&errno);
  free(block);
  SAME(posix_memalign(&block, 24, 8));
}

static void exercise(Log *log) {
  SAME(rand());
  SAME(lrand48());
  refusals(log);
  generators(log, 0);
  EACH_ROUND {
    long a = draw(log), b = (int)draw(log) | 1;
    generators(log, a);
    sorting(log);
    heap(log);
    SAME(abs((int)b) + labs(a) % 7 + llabs(b));
    SAME(div(a, b).quot + 3 * div(a, b).rem);
    SAME(ldiv(a, b).quot + 3 * lldiv(a, b).rem);
  }
}
#pragma omp end declare target
