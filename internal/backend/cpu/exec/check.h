#ifndef ZECPU_CHECK_H
#define ZECPU_CHECK_H

#include <stdint.h>

#include "../abi/abi.h"
#include "race.h"

/* Where an object's shadow memory is. */
typedef struct {
  zecpu_cells cells;
  uint32_t is_buffer; /* the host can read it */
  uintptr_t defined;  /* the distance from each byte to its definedness bits; zero if all count as defined */
} zecpu_shadow;

/* A range of addresses that Go has approved for access. */
typedef struct {
  uint64_t start, size;
  zecpu_shadow shadow;
  uint8_t writable;
  uint8_t heap;      /* it may be freed during the launch */
  uint8_t transient; /* it is for one access only */
} zecpu_grant;

/* The last grant of a site, as the addresses at which its access may start: count from low on. */
typedef struct {
  uint64_t low, count;
  zecpu_shadow shadow;
} zecpu_site;

/* Where a work-item last got an undefined value from. */
typedef struct {
  uint64_t group_start; /* it is stale if this is not the running group's */
  uint64_t address, size; /* for a lane that the sub-group lacks, that lane and the size of the sub-group */
  uint32_t site, is_lane;
} zecpu_origin;

enum { ZECPU_RECENT = 32 };

/* One worker's checks, for one launch. */
typedef struct zecpu_checker {
  zecpu_checks shared; /* first, so that a work-item's pointer to it leads here */
  zecpu_site *sites;
  zecpu_order order;
  uintptr_t worker; /* a handle to the Go side */

  zecpu_shadow local_shadow;
  uint8_t *local_defined;
  uint8_t *local_computed; /* for each byte, whether the group has stored arithmetic on undefined bits there */
  uint8_t has_computed;    /* some byte is so marked */
  uint64_t local_size;

  zecpu_origin *origins; /* for each work-item of a group */
  uint8_t read_undefined_global; /* the running group has */
  uint8_t unwatched[ZECPU_WIDEST_ACCESS]; /* takes the definedness of stores to memory that keeps none */

  uint32_t next_recent, heap_releases;
  zecpu_grant recent[ZECPU_RECENT];
} zecpu_checker;

static inline zecpu_checker *zecpu_checker_of(const zecpu_item *it) { return (zecpu_checker *)it->checks; }

/* Returns NULL if there is no memory. Release the result with free. stamp is where the worker's timeline is. */
zecpu_checker *zecpu_new_checker(zecpu_launch_order *launch, uint32_t worker, uint64_t stamp, uint32_t items, uint64_t sites, char *local, uint64_t local_size);

/* Comes before each group. The first bytes of its work-group memory, up to zeroed, have a value from the start. */
void zecpu_check_group(zecpu_checker *c, uint64_t group, uint64_t zeroed);

/* The environment's functions for a checked kernel; see abi.h. */
char *zecpu_check_load(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument);
char *zecpu_check_store(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument, zecpu_u64 value);
char *zecpu_check_atomic(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument, zecpu_u32 how);
void zecpu_check_copy(const zecpu_item *it, zecpu_u32 site, char *to, char *to_argument, char *from, char *from_argument, zecpu_u64 size);
void zecpu_check_fill(const zecpu_item *it, zecpu_u32 site, char *to, char *argument, zecpu_u32 byte, zecpu_u32 undefined, zecpu_u64 size);
void zecpu_check_undefined(const zecpu_item *it, zecpu_u32 site, zecpu_u32 event, char *p, zecpu_u64 size);
__attribute__((noreturn)) void zecpu_check_failed(const zecpu_item *it, zecpu_u32 site, zecpu_u32 fault, char *p, zecpu_u64 size, zecpu_u64 detail);

/* The heap of a checked kernel. */
char *zecpu_check_malloc(uint64_t size, uint64_t alignment);
uint64_t zecpu_check_size(char *block);
void zecpu_check_moved(char *to, char *from, uint64_t size);
void zecpu_check_free(zecpu_checker *c, char *block);

/* Gives memory that has left the quarantine back to the heap. start is what the heap returned. */
void zecpu_check_release(char *start);

/* Returns that address for a block from zecpu_check_malloc. */
char *zecpu_check_start_of(uintptr_t block);

#endif
