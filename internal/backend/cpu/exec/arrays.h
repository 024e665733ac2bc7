/* The memory of variable-length arrays. compiler/lower/arrays.go says how kernels use it. */
#ifndef ZECPU_ARRAYS_H
#define ZECPU_ARRAYS_H

#include "check.h"

/* The arrays of all the work-items that one thread is running. */
typedef struct {
  /* Volatile, as they are read after a jump out of the kernel. spare is count if no record is. */
  struct zecpu_array *volatile records;
  volatile uint64_t count, spare;
  zecpu_checker *checker; /* or NULL */
} zecpu_arrays;

/* Returns an array that follows previous, which may be NULL. Returns NULL without memory. */
char *zecpu_push_array(zecpu_arrays *arrays, char *previous, uint64_t length, uint64_t element_size, uint64_t alignment);

/* Frees newest and those before it, as far as keep. Returns the newest that is left. */
char *zecpu_pop_arrays(zecpu_arrays *arrays, char *newest, char *keep);

/* Frees the records, and the arrays of work-items that never returned, as the launch has failed or was stopped. */
void zecpu_free_arrays(zecpu_arrays *arrays);

/* Tells whether an address is in one of the arrays, or at its end. */
int zecpu_in_arrays(const zecpu_arrays *arrays, const char *address);

#endif
