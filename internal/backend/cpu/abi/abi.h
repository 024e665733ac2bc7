/* The contract between compiled kernels and the CPU driver. Both include this file, and the
 * key of every built binary covers it. It includes nothing, so that building a
 * kernel needs no system headers. */
#ifndef ZECPU_ABI_H
#define ZECPU_ABI_H

#define ZECPU_ABI_VERSION 8

typedef __UINT32_TYPE__ zecpu_u32;
typedef __UINT64_TYPE__ zecpu_u64;

/* One scalar of printf's arguments. A float is vectorized to a double. */
typedef struct {
  zecpu_u64 bits;
  zecpu_u32 size;  /* in bytes, as the kernel passed it */
  zecpu_u32 lanes; /* of the argument that starts here, else 0 */
} zecpu_printf_arg;

typedef struct zecpu_item zecpu_item;

/* The asynchronous copies of one work-item. */
typedef struct {
  zecpu_u64 hash;   /* of their sites and arguments */
  long not_awaited; /* how many events */
} zecpu_copies;

/* The state of one worker's run-time checks, which generated code shares with the driver. */
typedef struct {
  char *slots;         /* the innermost function's list of its private variables */
  char **paused_slots; /* that of each work-item that is not running */
  zecpu_u32 item;      /* the linear local id of the one that is */
  /* How many work-items wait at a barrier, its site, the first of them, and its memory semantics. */
  zecpu_u32 waiting, barrier, first, semantics;
  zecpu_u32 has_copied, copy_site; /* whether the group has started an asynchronous copy, and the last one's site */
  zecpu_copies *copies;            /* for each work-item */
} zecpu_checks;

/* checks.go explains the next five enumerations. */
enum { ZECPU_WRITES = 1, ZECPU_ATOMIC = 2, ZECPU_ANY_SIZE = 4, ZECPU_ACCUMULATES = 8, ZECPU_SPECULATED = 16 };
enum { ZECPU_WIDEST_ACCESS = 128, ZECPU_SLOT_RED_ZONE = 64 };
enum {
  ZECPU_OUTSIDE, ZECPU_OUTSIDE_SLOT, ZECPU_OUTSIDE_MEMBER, ZECPU_MISALIGNED, ZECPU_DIVISION,
  ZECPU_OTHER_BARRIER, ZECPU_NO_BARRIER, ZECPU_DIVERGENT_COLLECTIVE, ZECPU_NO_LANE, ZECPU_NO_ITEM,
  ZECPU_DIVERGENT_COPY, ZECPU_COPY_NOT_AWAITED
};
enum { ZECPU_RELEASE, ZECPU_ACQUIRE_OWN, ZECPU_ACQUIRE_OTHERS, ZECPU_FENCE, ZECPU_GROUP_BARRIER, ZECPU_SUBGROUP_BARRIER };
enum {
  ZECPU_FROM_MEMORY, ZECPU_FROM_LANE, ZECPU_USE_IN_BRANCH, ZECPU_USE_IN_ADDRESS, ZECPU_USE_IN_CALL,
  ZECPU_USE_IN_ATOMIC, ZECPU_USE_AS_RESULT, ZECPU_USE_AS_COPIED_RESULT, ZECPU_USE_AS_MEMBER
};

/* The import table: what a kernel can ask of the driver. */
typedef struct {
  /* Ends the launch with a message. */
  __attribute__((noreturn)) void (*fail)(const char *format, ...);
  zecpu_u32 (*printf)(char *format, char *args, zecpu_u32 count);
  char *(*malloc)(zecpu_u64 size);
  void (*free)(char *block);
  /* For the device library, whose src/device.cpp has their contracts. */
  char *(*reallocate)(char *block, zecpu_u64 size, zecpu_u64 alignment);
  void (*write)(zecpu_u32 descriptor, char *text, zecpu_u64 size, zecpu_u32 more);
  zecpu_u32 (*thread)(void);
  /* Tells whether an address is on the calling thread's stack. */
  zecpu_u32 (*on_stack)(char *address);
  /* The monotonic clock, in seconds. */
  double (*time)(void);
  /* Takes a lock of 4 bytes if it is free, or was held by a launch that has
   * failed, and tells whether it did. Storing zero releases it. */
  zecpu_u32 (*try_lock)(char *lock);
  /* Is __cxa_guard_acquire. Storing 1 in the guard's first 4 bytes releases it. */
  zecpu_u32 (*acquire_guard)(char *guard);
  /* Calls a function that an extension has added, and fails the launch if it
   * does. block has the result and then the arguments, in 8 bytes each. */
  void (*call)(char *function, char *block, char *name);
  /* Says which constructor or destructor is about to run. */
  void (*enter)(char *function);
  /* For checked code; see cgen/check.h. An "argument" is the kernel's own, if the address is known to be computed
   * from it, or null. The first three come before an access, and return the address of its definedness: a bit for
   * each bit, set if that has a value. After check_store, the caller writes those. The next two do the operation
   * themselves. A copy reads at its site, and writes at the next. */
  char *(*check_load)(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument);
  char *(*check_store)(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument, zecpu_u64 value);
  char *(*check_atomic)(const zecpu_item *it, zecpu_u32 site, char *p, zecpu_u64 size, char *argument, zecpu_u32 how);
  void (*check_copy)(const zecpu_item *it, zecpu_u32 site, char *to, char *to_argument, char *from, char *from_argument, zecpu_u64 size);
  void (*check_fill)(const zecpu_item *it, zecpu_u32 site, char *to, char *argument, zecpu_u32 byte, zecpu_u32 undefined, zecpu_u64 size);
  /* Tells the race detector of an atomic at p, a fence or a barrier. The scope and the semantics are SPIR-V's. */
  void (*check_order)(const zecpu_item *it, zecpu_u32 event, char *p, zecpu_u32 scope, zecpu_u32 semantics);
  /* Tells of the origin or the use of an undefined value. A use may fail the launch. */
  void (*check_undefined)(const zecpu_item *it, zecpu_u32 site, zecpu_u32 event, char *p, zecpu_u64 size);
  __attribute__((noreturn)) void (*check_failed)(const zecpu_item *it, zecpu_u32 site, zecpu_u32 fault, char *p, zecpu_u64 size, zecpu_u64 detail);
  /* For variable-length arrays; see exec/arrays.h. push_array fails the launch without memory. */
  char *(*push_array)(char *previous, zecpu_u64 length, zecpu_u64 element_size, zecpu_u64 alignment);
  char *(*pop_arrays)(char *newest, char *keep);
  zecpu_u32 (*in_arrays)(char *address);
} zecpu_environment;

/* The work-item. Every function takes it first; after inlining it is registers. */
struct zecpu_item {
  zecpu_u64 facts[9][3]; /* indexed as ir.Fact */
  const zecpu_environment *env;
  char *local, *local_end;   /* work-group memory */
  char *frames, *frames_end; /* frame_size bytes for each batch of the group */
  zecpu_checks *checks;      /* if the kernel was built with them */
};

enum { ZX_LOCAL_ID, ZX_GROUP_ID, ZX_GROUP_SIZE, ZX_GROUP_COUNT, ZX_GLOBAL_OFFSET, ZX_ROW, ZX_SUBGROUP_SIZE = 7, ZX_CACHE_LINES };
/* The dimension of ZX_SUBGROUP_SIZE that the checks use. It is 1 unless the kernel has barriers for sub-groups. */
enum { ZX_IN_TURNS = 1 };

/* Runs one work-group, or one row of fused ones. group has all but the local ids. */
typedef void zecpu_entry(const zecpu_item *group, const char *args);

typedef struct {
  zecpu_entry *entry;
  zecpu_u64 frame_size;
  zecpu_u32 lanes; /* neighbours along x that run together, as a SIMD batch */
  zecpu_u32 subgroup_size;
  zecpu_u32 fuse;   /* as ir.Kernel's */
  zecpu_u32 zeroed; /* bytes of work-group memory that start as zeros */
  zecpu_u32 fallback; /* as ir.Kernel's */
  _Bool transposed;   /* it wants x and y exchanged */
  _Bool flat;         /* it wants the group as one row */
  _Bool takes_any_id; /* its batches may have ids over MaxWideID */
  _Bool constructs;   /* it runs the constructors */
  _Bool reshapable;   /* as ir.Kernel's */
} zecpu_kernel;

/* A constructor or a destructor. */
typedef struct {
  const char *function, *name;
} zecpu_structor;

/* A binary's one dynamic symbol, zecpu_module. Its arrays follow the order of
 * the SPIR-V's entry points and exported variables, which gives the names. Fallbacks
 * come after the entry points. */
typedef struct {
  zecpu_u32 abi_version;
  zecpu_u32 local_size; /* bytes of work-group variables */
  zecpu_u32 kernel_count, global_count;
  const zecpu_kernel *kernels;
  void *const *globals;
  const zecpu_structor *structors; /* up to one of zeros */
  const char *checks;              /* an abi.Checks as JSON, or null */
} zecpu_library;

_Static_assert(sizeof(zecpu_printf_arg) == 16, "lower/call.go writes these");
_Static_assert(sizeof(zecpu_item) == 264 && sizeof(zecpu_kernel) == 48 && sizeof(zecpu_library) == 48, "a new layout needs a new version");

#endif
