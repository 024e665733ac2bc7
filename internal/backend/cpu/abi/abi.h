/* The contract between compiled kernels and the CPU driver. Both include this file, and the
 * key of every built binary covers it. It includes nothing, so that building a
 * kernel needs no system headers. */
#ifndef ZECPU_ABI_H
#define ZECPU_ABI_H

#define ZECPU_ABI_VERSION 5

typedef __UINT32_TYPE__ zecpu_u32;
typedef __UINT64_TYPE__ zecpu_u64;

/* One scalar of printf's arguments. A float is vectorized to a double. */
typedef struct {
  zecpu_u64 bits;
  zecpu_u32 size;  /* in bytes, as the kernel passed it */
  zecpu_u32 lanes; /* of the argument that starts here, else 0 */
} zecpu_printf_arg;

typedef struct zecpu_item zecpu_item;

/* The state of one worker's run-time checks, which generated code shares with the driver. */
typedef struct {
  char *slots; /* the innermost function's list of its private variables */
  /* For each word of work-group memory, the last round in which it was read and not written. */
  zecpu_u32 *quiet;
  zecpu_u32 round;                   /* grows by twice the group's size at each barrier */
  zecpu_u32 waiting, barrier, first; /* how many work-items wait at a barrier, its site, and the first of them */
  /* For each site, a range of addresses that the driver has already found valid. */
  struct { zecpu_u64 low, count; } granted[];
} zecpu_checks;

/* The bits of check_access's how. */
enum { ZECPU_WRITES = 1, ZECPU_ATOMIC = 2, ZECPU_FROM_ARGUMENT = 4, ZECPU_KNOWN_VALUE = 8, ZECPU_ANY_SIZE = 16 };

/* The faults, which checks.go explains. */
enum { ZECPU_OUTSIDE, ZECPU_OUTSIDE_SLOT, ZECPU_MISALIGNED, ZECPU_DIVISION, ZECPU_RACE, ZECPU_OTHER_BARRIER, ZECPU_NO_BARRIER };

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
  /* For checked code; see cgen/check.h. */
  void (*check_access)(const zecpu_item *it, zecpu_u32 site, zecpu_u32 how, char *p, zecpu_u64 size, zecpu_u64 detail);
  __attribute__((noreturn)) void (*check_failed)(const zecpu_item *it, zecpu_u32 site, zecpu_u32 fault, char *p, zecpu_u64 size, zecpu_u64 detail);
  /* For variable-length arrays; see exec/arrays.h. push_array fails the launch without memory. */
  char *(*push_array)(char *previous, zecpu_u64 length, zecpu_u64 element_size, zecpu_u64 alignment);
  char *(*pop_arrays)(char *newest, char *keep);
  zecpu_u32 (*in_arrays)(char *address);
} zecpu_environment;

/* The work-item. Every function takes it first; after inlining it is registers. */
struct zecpu_item {
  zecpu_u64 facts[8][3]; /* indexed as ir.Fact */
  const zecpu_environment *env;
  char *local, *local_end;   /* work-group memory */
  char *frames, *frames_end; /* frame_size bytes for each batch of the group */
  zecpu_checks *checks;      /* if the kernel was built with them */
};

enum { ZX_LOCAL_ID, ZX_GROUP_ID, ZX_GROUP_SIZE, ZX_GROUP_COUNT, ZX_GLOBAL_OFFSET, ZX_ROW, ZX_SUBGROUP_SIZE = 7 };

/* Runs one work-group, or one row of fused ones. group has all but the local ids. */
typedef void zecpu_entry(const zecpu_item *group, const char *args);

typedef struct {
  zecpu_entry *entry;
  zecpu_u64 frame_size;
  zecpu_u32 lanes; /* neighbours along x that run together, as a SIMD batch */
  zecpu_u32 subgroup_size;
  zecpu_u32 fuse;   /* as ir.Kernel's */
  zecpu_u32 zeroed; /* bytes of work-group memory that start as zeros */
  zecpu_u32 transposed; /* it wants x and y exchanged */
  zecpu_u32 constructs; /* it runs the constructors */
} zecpu_kernel;

/* A constructor or a destructor. */
typedef struct {
  const char *function, *name;
} zecpu_structor;

/* A binary's one dynamic symbol, zecpu_module. Its arrays follow the order of
 * the SPIR-V's entry points and exported variables, which gives the names. */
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
_Static_assert(sizeof(zecpu_item) == 240 && sizeof(zecpu_kernel) == 40 && sizeof(zecpu_library) == 48, "a new layout needs a new version");

#endif
