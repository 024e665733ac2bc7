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
enum { ZECPU_SYNC_LOW_POWER = 1 << 0, ZECPU_SYNC_INTERRUPT = 1 << 1 };
enum {
  ZECPU_TYPE_KERNEL_TIMESTAMP_QUERIES = 0x10011,
  ZECPU_TYPE_KERNEL_MAX_GROUP_SIZE = 0x10013,
  ZECPU_TYPE_RELAXED_LIMITS = 0x10016,
  ZECPU_TYPE_COUNTER_BASED_POOL = 0x20014,
  ZECPU_TYPE_MUTABLE_LIST_PROPERTIES = 0x20015,
  ZECPU_TYPE_MUTABLE_LIST = 0x20016,
  ZECPU_TYPE_DDI_HANDLES = 0x20027,
  ZECPU_TYPE_MAP_SYSTEM_MEMORY = 0x20037,
  ZECPU_TYPE_EVENT_SYNC_MODE = 0x2003c,
  ZECPU_TYPE_EVENT_PROPERTIES = 0x2003e,
  ZECPU_TYPE_COPY_OFFLOAD_HINT = 0x3001b, /* Intel's own */
};

/* Returns the entry point for a name such as "zeInit", or NULL. */
void *zecpu_lookup(const char *name);

/* Sets what zeDriverGetLastErrorDescription gives on the calling thread. */
void zecpu_set_last_error(const char *text);

#endif
