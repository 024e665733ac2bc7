/* Where compiled kernels meet the CPU driver. Both include this file, and the
 * key of every built binary covers it. It includes nothing, so that building a
 * kernel needs no system headers. */
#ifndef ZECPU_ABI_H
#define ZECPU_ABI_H

#define ZECPU_ABI_VERSION 1

typedef __UINT32_TYPE__ zecpu_u32;
typedef __UINT64_TYPE__ zecpu_u64;

/* One scalar of printf's arguments. A float is widened to a double. */
typedef struct {
  zecpu_u64 bits;
  zecpu_u32 size;  /* in bytes, as the kernel passed it */
  zecpu_u32 lanes; /* of the argument that starts here, else 0 */
} zecpu_printf_arg;

/* The import table: what a kernel can ask of the driver. */
typedef struct {
  /* Ends the launch with a message. */
  __attribute__((noreturn)) void (*fail)(const char *format, ...);
  zecpu_u32 (*printf)(char *format, char *args, zecpu_u32 count);
  char *(*malloc)(zecpu_u64 size);
  void (*free)(char *block);
  /* Tells whether an address is on the calling thread's stack. */
  zecpu_u32 (*on_stack)(char *address);
  /* For a loop that waits on another work-group: lets other threads run. */
  void (*pause)(void);
  /* Calls a function that an extension has added, and fails the launch if it
   * does. block has the result and then the arguments, in 8 bytes each. */
  void (*call)(char *function, char *block, char *name);
} zecpu_environment;

/* What is the same for a whole launch. */
typedef struct {
  zecpu_u32 group_count[3];
  zecpu_u32 group_size[3];
  zecpu_u32 global_offset[3];
  zecpu_u32 local_size; /* bytes of work-group memory, arguments included */
  zecpu_u32 lanes;      /* work-items in a strand: the kernel's, or 1 */
  const char *args;
} zecpu_dispatch;

/* A run of work-groups for one worker, numbered with x fastest. */
typedef struct {
  zecpu_u64 first, end;
  char *local;  /* work-group memory */
  char *frames; /* frame_size bytes for each strand of a group */
} zecpu_groups;

typedef void zecpu_entry(const zecpu_environment *, const zecpu_dispatch *, const zecpu_groups *);

typedef struct {
  zecpu_entry *entry;
  zecpu_u64 frame_size;
  zecpu_u32 lanes; /* neighbours along x that run together, as a strand */
  zecpu_u32 subgroup_size;
} zecpu_kernel;

/* A binary's one dynamic symbol, zecpu_module. Its arrays follow the order of
 * the SPIR-V's entry points and exported variables, which gives the names. */
typedef struct {
  zecpu_u32 abi_version;
  zecpu_u32 local_size; /* bytes of work-group variables */
  zecpu_u32 kernel_count, global_count;
  const zecpu_kernel *kernels;
  void *const *globals;
} zecpu_library;

_Static_assert(sizeof(zecpu_printf_arg) == 16, "lower/printf.go writes these");
_Static_assert(sizeof(zecpu_dispatch) == 56 && sizeof(zecpu_groups) == 32, "a new layout needs a new version");
_Static_assert(sizeof(zecpu_kernel) == 24 && sizeof(zecpu_library) == 32, "a new layout needs a new version");

#endif
