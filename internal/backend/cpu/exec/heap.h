/* The kernels' heap. All that it knows of its blocks is in the host's memory,
 * out of a kernel's reach, so no misuse of a block can damage the heap itself. */
#ifndef ZECPU_HEAP_H
#define ZECPU_HEAP_H

#include <stdint.h>

/* Every block has this alignment at least: that of the device's widest type. */
enum { ZECPU_HEAP_ALIGNMENT = 128 };

/* These take locks, so a launch must not be ended inside one. */

/* Returns NULL without memory. alignment is a power of two. */
char *zecpu_heap_allocate(uint64_t size, uint64_t alignment);

typedef enum { ZECPU_BLOCK_LIVE, ZECPU_BLOCK_FREED, ZECPU_BLOCK_UNKNOWN } zecpu_block_state;

/* Frees a block if it is live, and returns the state that it had. */
zecpu_block_state zecpu_heap_free(char *block);

/* Gives the usable size of a block, if it is live. */
zecpu_block_state zecpu_heap_size(char *block, uint64_t *size);

#endif
