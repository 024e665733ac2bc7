#ifndef ZECPU_TABLE_H
#define ZECPU_TABLE_H

#include <level_zero/ze_api.h>

/* Newer than API 1.4, whose header we must build with. */
typedef struct {
  ze_structure_type_t stype;
  const void *pNext;
  uint32_t flags;
} zecpu_init_desc;
enum { ZECPU_QUEUE_IN_ORDER = 1 << 1, ZECPU_LIST_IN_ORDER = 1 << 3 };

/* Returns the entry point for a name such as "zeInit", or NULL. */
void *zecpu_lookup(const char *name);

/* Sets what zeDriverGetLastErrorDescription gives on the calling thread. */
void zecpu_set_last_error(const char *text);

#endif
