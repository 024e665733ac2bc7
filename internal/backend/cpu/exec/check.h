#ifndef ZECPU_CHECK_H
#define ZECPU_CHECK_H

#include <stdint.h>

#include "../abi/abi.h"

typedef struct {
  uint64_t start, size;
  uint8_t writable, local, heap;
} zecpu_grant;

enum { ZECPU_RECENT = 32 };

/* One worker's checks, for one launch. */
typedef struct zecpu_checker {
  zecpu_checks *shared; /* which directly follows this */
  uintptr_t worker;    /* a handle to the Go side */
  uint8_t lends_stack; /* OpenMP's runtime passes pointers to variables of its own */
  struct { uint64_t low, count; } *granted_local;
  /* For each byte of work-group memory, the turn of the round's first write, plus
   * one if that was atomic, and of its first read. A work-item's turn is the round
   * plus twice the linear id of the first in its sub-group. */
  uint32_t *wrote, *read;
  uint64_t local_size;
  uint32_t last_round, next_recent;
  zecpu_grant recent[ZECPU_RECENT];
} zecpu_checker;

static inline zecpu_checker *zecpu_checker_of(const zecpu_item *it) { return (zecpu_checker *)it->checks - 1; }

/* Returns NULL without memory. free frees it. */
zecpu_checker *zecpu_new_checker(uint64_t sites, uint64_t local_size);

/* The environment's functions for a checked kernel. */
void zecpu_check_access(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, zecpu_u64 size, zecpu_u64 detail);
__attribute__((noreturn)) void zecpu_check_failed(const zecpu_item *it, zecpu_u32 site, zecpu_u32 fault, char *p, zecpu_u64 size, zecpu_u64 detail);
char *zecpu_check_malloc(uint64_t size, uint64_t alignment);
uint64_t zecpu_check_size(char *block);
void zecpu_check_free(zecpu_checker *c, char *block);

/* Gives the memory of a freed block back to the heap. */
void zecpu_check_release(uintptr_t block);

#endif
