// Barriers, critical regions, locks, and the constructs that choose one thread.
#include "runtime.h"

// omp_nest_lock_t. Its owner is whichever thread has it among its nested_locks.
struct NestedLock {
  u32 lock, depth;
};

INLINE bool holds(NestedLock *lock) {
  bool found = false;
#pragma unroll
  for (void *held : self.nested_locks) found |= held == lock;
  return found;
}

// Replaces the first entry of nested_locks that is from, and returns whether there was one.
INLINE bool replace_held(void *from, void *to) {
  bool done = false;
#pragma unroll
  for (void *&held : self.nested_locks) {
    bool is_it = !done && held == from;
    held = is_it ? to : held;
    done |= is_it;
  }
  return done;
}

INLINE void become_owner(NestedLock *lock) {
  if (!replace_held(nullptr, lock)) __zeoffload_fail("a thread holds more than 8 nested locks");
  lock->depth = 0;
}

extern "C" {

void __kmpc_barrier(void *, int) { team_barrier(); }
void __kmpc_barrier_simple_spmd(void *, int) { team_barrier(); }
void __kmpc_barrier_simple_generic(void *, int) { team_barrier(); }
void __kmpc_aligned_barrier(void *, int) { team_barrier(); }

// Cancellation is off, as omp_get_cancellation says.
int __kmpc_cancel(void *, int, int) { return false; }
int __kmpc_cancellationpoint(void *, int, int) { return false; }
int __kmpc_cancel_barrier(void *, int) {
  team_barrier();
  return false;
}

// A thread that spins on a flag flushes in each iteration, so this is where it lets the others run.
void __kmpc_flush(void *) {
  __zeoffload_omp_fence();
  if (self.controls.threads > 1) __zeoffload_omp_wait(RETRY);
}

// Follows each read that the program may be spinning on. Most such loops end by themselves, so it seldom yields.
void __zeoffload_omp_poll() {
  self.polls++;
  if (self.polls % 16 == 0 && self.controls.threads > 1) __zeoffload_omp_yield();
}

int __kmpc_single(void *, int) { return self.controls.thread == 0; }
int __kmpc_master(void *, int) { return self.controls.thread == 0; }
int __kmpc_masked(void *, int, int filter) { return self.controls.thread == u32(filter); }
void __kmpc_end_single(void *, int) {}
void __kmpc_end_master(void *, int) {}
void __kmpc_end_masked(void *, int) {}
void __kmpc_scope(void *, int, void *) {}
void __kmpc_end_scope(void *, int, void *) {}

// One work-item can't read another's private memory, so a kernel that calls this has teams of one.
void __kmpc_copyprivate(void *, int, size_t, void *, void *, int) {}

void __kmpc_critical(void *, int, u32 *lock) { acquire(lock); }
void __kmpc_critical_with_hint(void *, int, u32 *lock, u32) { acquire(lock); }
void __kmpc_end_critical(void *, int, u32 *lock) { release(lock); }

void omp_init_lock(u64 *lock) { *lock = 0; }
void omp_init_lock_with_hint(u64 *lock, int) { *lock = 0; }
void omp_destroy_lock(u64 *) {}
void omp_set_lock(u32 *lock) { acquire(lock); }
void omp_unset_lock(u32 *lock) { release(lock); }

// A caller may spin on this.
int omp_test_lock(u32 *lock) {
  if (__zeoffload_try_lock(lock)) return true;
  __zeoffload_omp_wait(RETRY);
  return false;
}

void omp_init_nest_lock(u64 *lock) { *lock = 0; }
void omp_init_nest_lock_with_hint(u64 *lock, int) { *lock = 0; }
void omp_destroy_nest_lock(u64 *) {}

void omp_set_nest_lock(NestedLock *lock) {
  if (!holds(lock)) {
    acquire(&lock->lock);
    become_owner(lock);
  }
  lock->depth++;
}

int omp_test_nest_lock(NestedLock *lock) {
  if (!holds(lock)) {
    if (!omp_test_lock(&lock->lock)) return 0;
    become_owner(lock);
  }
  return ++lock->depth;
}

void omp_unset_nest_lock(NestedLock *lock) {
  lock->depth--;
  if (lock->depth > 0) return;
  replace_held(lock, nullptr);
  release(&lock->lock);
}
}
