/* Allocates the memory of variable-length arrays. The compiler's lower/arrays.go says how kernels use it. */
#ifndef ZECPU_ARRAYS_H
#define ZECPU_ARRAYS_H

#include "check.h"

/* The arrays of all the work-items that one thread is running. */
typedef struct {
  /* Volatile, as they are read after a longjmp out of the kernel. spare is the index of the first unused
   * record, or equals count if there is none. */
  struct zecpu_array *volatile records;
  volatile uint64_t count, spare;
  zecpu_checker *checker; /* or NULL */
} zecpu_arrays;

/* Allocates an array, and links it to the call's previous array, which may be NULL. Returns NULL if there is
 * no memory. */
char *zecpu_push_array(zecpu_arrays *arrays, char *previous, uint64_t length, uint64_t element_size, uint64_t alignment);

/* Frees newest and the arrays before it, up to but not including keep. Returns the newest that remains. */
char *zecpu_pop_arrays(zecpu_arrays *arrays, char *newest, char *keep);

/* Frees the records. Also frees the arrays of any work-items that never returned, because the launch failed
 * or was stopped. */
void zecpu_free_arrays(zecpu_arrays *arrays);

/* Tells whether an address is in one of the arrays, or at its end. */
int zecpu_in_arrays(const zecpu_arrays *arrays, const char *address);

#endif
