// OpenMP's device runtime: what the files share.
//
// A team is a work-group, and a thread is a work-item. The runtime is never run as it stands.
// Package internal/openmp inlines it into each kernel, and gives meaning to the
// "intrinsics" below. The optimiser of the device's driver then folds away what the kernel doesn't use.
#pragma once

#include "library.h"

#define GLOBAL __attribute__((opencl_global))
#define LOCAL __attribute__((opencl_local))
#define INLINE static inline __attribute__((always_inline))

// A host address that has a counterpart on the device: a function, or a vtable.
struct Counterpart {
  u64 host, size, device;
};

// What libomptarget says of the device. internal/offload/omptarget/environment.go writes this and Launch.
struct Device {
  u32 number, count, processors, max_teams;
  u64 counterpart_count; // they follow, by rising host address
};

// The address of the Device. It is zero in constructors, and if libomptarget has not loaded the module.
extern "C" u64 __zeoffload_omp_device;

INLINE const GLOBAL Device *this_device() { return (const GLOBAL Device *)__zeoffload_omp_device; }

// What a kernel's dyn_ptr points to.
struct Launch {
  u64 dynamic_memory, dynamic_size; // of ompx_dyn_cgroup_mem: the first team's, and the size of each team's
  u32 finished_teams;               // of a reduction across teams; zero between launches
  u32 has_one_thread;               // the clauses or the environment allow a team no more
  // Each team's record for that reduction follows.
};

// How a kernel's work-items play their threads. These are the constants of internal/openmp/plan.go.
enum Shape : u32 {
  SERIAL,    // a team has one thread
  UNIFORM,   // every work-item runs all the code, and meets the same barriers
  FORK_JOIN, // one work-item runs the serial code, and all run each region together
  SCHEDULED, // work-items are coroutines; see scheduler.cpp
  BARE,      // ompx_bare, or a kernel that is no target region: each work-item is a team of its own
  DETACHED,  // a function that was called through a pointer from another module, which passed no Thread
};

// The internal control variables. A parallel region or a task gets a copy, and the original is put back afterwards.
struct Controls {
  u32 thread, threads; // this thread's number in the innermost team, and that team's size
  u32 level;
  u32 wanted_threads; // nthreads-var
  u32 max_active_levels;
  u32 default_device, schedule, chunk, allocator;
  u32 is_explicit_task, is_final_task;
  u32 block_has_last; // the team's share of the distribute loop has its last iteration
};

// What is left for this thread of a loop with a dynamic schedule.
struct Dispatch {
  u64 next, last, chunk, stride;
  u32 is_done, has_last_iteration;
  u32 is_independent; // any iteration may go to any thread
};

// What a parallel region or a task saves of the code around it.
struct Frame {
  Controls controls;
  Dispatch dispatch;
};

// Why a thread lets the others of its team run.
enum Wait : u32 {
  RETRY,    // to try a lock again, or to see a flag that another thread sets
  BARRIER,  // until no thread is still on its way to a barrier
  TURN,     // until it is the only thread that has been woken from TURN in this round
  FORK,     // the initial thread has posted a parallel region
  JOIN,     // the initial thread waits for the others to finish that region
  IDLE,     // a worker waits for the next region
  FINISHED, // the initial thread has reached the end of the kernel
};

// The state of a FORK_JOIN or a SCHEDULED team, in work-group memory. The rounds are scheduler.cpp's.
struct Team {
  struct Round {
    u32 busy, at_barrier, forked, finished; // each holds the number of the last round in which a thread was so
    u32 whose_turn;
  } rounds[2];
  u32 region; // where the posted parallel region starts
  Controls controls;
  u64 launch; // only the initial thread runs the code that is told this
};

enum { WARP_SIZE = 32, MOST_NESTED_LOCKS = 8 };

// The state of one thread. It is a private variable of the kernel.
struct Thread : Frame {
  GLOBAL Launch *launch; // null unless the kernel needs one, and libomptarget has launched it
  LOCAL Team *team;
  Shape shape;
  u32 spans_groups; // the kernel's one team is spread over all its work-groups
  u32 limit;        // thread-limit-var
  u32 item;         // its work-item's number in the team, which is 0 for the initial thread
  u32 outer_thread, outer_threads; // its number and its team's size at level 1

  // Loops.
  int *team_has_last;  // the "is last" flag of the distribute loop that is running, in a UNIFORM kernel
  u32 next_loop_is_ordered;
  u64 region_mark; // from __zeoffload_mark_region, or zero

  // Reductions.
  u64 *words; // where the shuffle function reads or writes next
  u32 is_publishing;
  u32 holds_reduction_lock;

  // The scheduler.
  Wait waiting;
  u32 resume_point, round;
  u32 polls;

  void *nested_locks[MOST_NESTED_LOCKS]; // that it holds
};

// Package openmp makes variables of these sizes.
static_assert(sizeof(Thread) <= 256 && sizeof(Frame) <= 96 && sizeof(Team) <= 104);

size_t __spirv_BuiltInLocalInvocationId(int dimension);
size_t __spirv_BuiltInWorkgroupSize(int dimension);
size_t __spirv_BuiltInWorkgroupId(int dimension);
size_t __spirv_BuiltInNumWorkgroups(int dimension);

INLINE u32 group_id() { return __spirv_BuiltInWorkgroupId(0); }
INLINE u32 group_count() { return __spirv_BuiltInNumWorkgroups(0); }

// The intrinsics.
extern "C" {
Thread *__zeoffload_omp_thread();
// Suspends the thread in a SCHEDULED kernel. In a UNIFORM or a FORK_JOIN one, BARRIER is a real barrier. Otherwise it does nothing.
void __zeoffload_omp_wait(Wait why);
// Waits with RETRY in a SCHEDULED kernel. Unlike that call, it gives no reason to make a kernel SCHEDULED.
void __zeoffload_omp_yield();
// A real barrier, which orders global and work-group memory.
void __zeoffload_omp_group_barrier();
// A fence for the whole device.
void __zeoffload_omp_fence();
// Each calls its first argument, a function that is known once the call is inlined, with the others. Null is not called.
void __zeoffload_omp_call_shuffle(u64 function, void *list, u16 lane, u16 offset, u16 algorithm);
void __zeoffload_omp_call_task(u64 function, int thread, void *task);
void __zeoffload_omp_call_duplicate(u64 function, void *copy, void *pattern, int has_last);
}

// The marks tell the CPU device's compiler of a loop whose iterations it may run in SIMD lanes, unless region is zero.
// Each returns its first argument. Package openmp keeps their calls only in a kernel whose Plan has InLanes.
extern "C" {
u64 __zeoffload_mark_region(u64 may_have_threads, u64 unused);
u64 __zeoffload_mark_loop(u64 first, u64 region);
u64 __zeoffload_mark_chunk_start(u64 first, u64 region);
u64 __zeoffload_mark_chunk_end(u64 last, u64 region);
}

#define self (*__zeoffload_omp_thread())

// Waits for the other threads of the innermost team.
INLINE void team_barrier() {
  if (self.controls.threads > 1) __zeoffload_omp_wait(BARRIER);
}

// Takes a lock. A work-item must not simply spin, as the holder may be of its own sub-group, and so be held up with it.
INLINE void acquire(u32 *lock) {
  while (!__zeoffload_try_lock(lock)) __zeoffload_omp_wait(RETRY);
}

INLINE void release(u32 *lock) { __atomic_exchange_n(lock, 0, __ATOMIC_RELEASE); }

INLINE void *allocate_or_fail(size_t size) {
  void *block = malloc(size);
  if (!block && size) __zeoffload_fail("out of device memory");
  return block;
}
