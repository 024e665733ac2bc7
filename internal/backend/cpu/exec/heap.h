/* The heap behind a kernel's malloc. All its bookkeeping is in the host's memory, out of a kernel's reach,
 * so misusing a block can't corrupt the heap itself. */
#ifndef ZECPU_HEAP_H
#define ZECPU_HEAP_H

#include <stdint.h>

/* The minimum alignment of a block, which is that of the device's widest type. */
enum { ZECPU_HEAP_ALIGNMENT = 128 };

/* These functions take locks, so a launch must not be interrupted inside one. */

/* Returns NULL if there is no memory. alignment must be a power of two. */
char *zecpu_heap_allocate(uint64_t size, uint64_t alignment);

typedef enum { ZECPU_BLOCK_LIVE, ZECPU_BLOCK_FREED, ZECPU_BLOCK_UNKNOWN } zecpu_block_state;

/* Frees a block if it is live, and returns the state that it had. */
zecpu_block_state zecpu_heap_free(char *block);

/* Gives the usable size of a block, if it is live. */
zecpu_block_state zecpu_heap_size(char *block, uint64_t *size);

#endif
