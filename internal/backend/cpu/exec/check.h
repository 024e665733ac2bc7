#ifndef ZECPU_CHECK_H
#define ZECPU_CHECK_H

#include <stdint.h>

#include "../abi/abi.h"

/* A range of addresses that Go has approved for access. */
typedef struct {
  uint64_t start, size;
  uint8_t writable, local, heap;
} zecpu_grant;

enum { ZECPU_RECENT = 32 };

/* One worker's checks, for one launch. */
typedef struct zecpu_checker {
  zecpu_checks *shared; /* stored directly after this structure */
  uintptr_t worker;    /* a handle to the Go side */
  /* For each access site, the range of work-group memory that it is known to be allowed. */
  struct { uint64_t low, count; } *granted_local;
  /* The race detector's state. A "round" is the time between two barriers of a work-group. A work-item's
   * timestamp is the round's number plus twice the linear id of the first work-item in its sub-group.
   *
   * For each byte of work-group memory, wrote has the timestamp of the round's first write, plus one if that
   * write was atomic. read has the timestamp of the round's first read. */
  uint32_t *wrote, *read;
  uint64_t local_size;
  uint32_t last_round, next_recent;
  zecpu_grant recent[ZECPU_RECENT];
} zecpu_checker;

static inline zecpu_checker *zecpu_checker_of(const zecpu_item *it) { return (zecpu_checker *)it->checks - 1; }

/* Returns NULL if there is no memory. Release the result with free. */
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
