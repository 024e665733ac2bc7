// Reductions. Each function tells a thread whether it is to combine its private copies into the originals.
//
// The quick way needs no lock, and gives the same rounding in every run. It uses the "shuffle function"
// that clang writes for each reduction, which is meant to fetch the variables of another lane with
// __kmpc_shuffle_int*, and combine them with its own. Our __kmpc_shuffle_int* reads and writes a
// record in memory instead, so the same function can publish a thread's variables, or fetch anyone's.
//
// That function is wrong for array sections, and can't move a structure that holds
// pointers. For those, each thread combines its own copies, one thread at a time.
#include "runtime.h"

// The shuffle function's last three arguments, for each thing that we want of it.
#define NO_CHANGE 1, 0, 2
#define COMBINE 0, 1, 2
#define REPLACE 1, 1, 1

INLINE void publish(u64 shuffle, void *list, u64 *record) {
  self.words = record;
  self.is_publishing = true;
  __zeoffload_omp_call_shuffle(shuffle, list, NO_CHANGE);
}

INLINE void read_from(u64 *record) {
  self.words = record;
  self.is_publishing = false;
}

INLINE u64 shuffle_word(u64 value) {
  u64 *word = self.words++;
  if (!self.is_publishing) return *word;
  *word = value;
  return value;
}

static u32 reduction_lock;

extern "C" {

int __kmpc_shuffle_int32(int value, short, short) { return shuffle_word(value); }
long __kmpc_shuffle_int64(long value, short, short) { return shuffle_word(value); }

// Combines a team's copies into those of thread 0, in a tree of 16 branches. scratch has a record of that many words for each work-item.
int __zeoffload_omp_reduce_threads(u64 shuffle, void *list, LOCAL u64 *scratch, u32 words) {
  constexpr u32 branches = 16;
  u32 thread = self.controls.thread, threads = self.controls.threads;
  if (threads == 1) return thread == 0;
  u64 *records = (u64 *)scratch;
  for (u32 step = 1; step < threads; step *= branches) {
    if (thread < threads && (thread & (step - 1)) == 0) publish(shuffle, list, records + thread * words);
    team_barrier();
    u32 end = thread & (step * branches - 1) ? 0 : min(thread + step * branches, threads);
    for (u32 other = thread + step; other < end; other += step) {
      read_from(records + other * words);
      __zeoffload_omp_call_shuffle(shuffle, list, COMBINE);
    }
  }
  team_barrier(); // the next reduction may use the same records
  return thread == 0;
}

// The thread then has the originals to itself until it next waits.
int __zeoffload_omp_reduce_threads_in_turn() {
  if (self.controls.threads > 1) __zeoffload_omp_wait(TURN);
  return true;
}

// The thread of each team that has its part publishes that, and the last to do so combines them all. No team waits for another.
int __zeoffload_omp_reduce_teams(u64 shuffle, void *list, u32 words, int has_part) {
  u32 teams = group_count();
  if (!has_part || teams == 1) return has_part;
  u64 *records = (u64 *)(self.launch + 1);
  publish(shuffle, list, records + u64(group_id()) * words);
  if (__atomic_fetch_add(&self.launch->finished_teams, 1, __ATOMIC_ACQ_REL) != teams - 1) return false;
  self.launch->finished_teams = 0;
  read_from(records);
  __zeoffload_omp_call_shuffle(shuffle, list, REPLACE);
  for (u32 team = 1; team < teams; team++) {
    read_from(records + u64(team) * words);
    __zeoffload_omp_call_shuffle(shuffle, list, COMBINE);
  }
  return true;
}

// Only one work-item of a group asks for the lock, and it only ever waits for a team that is running.
// No call marks where clang's code has finished combining, but the end of the kernel is near.
int __zeoffload_omp_reduce_teams_in_turn(int has_part) {
  if (!has_part || group_count() == 1 || self.holds_reduction_lock) return has_part;
  while (!__zeoffload_try_lock(&reduction_lock)) continue;
  self.holds_reduction_lock = true;
  return true;
}

void __zeoffload_omp_end_reduction() {
  if (self.holds_reduction_lock) release(&reduction_lock);
  self.holds_reduction_lock = false;
}

int __zeoffload_omp_is_initial() { return self.item == 0; }

// clang 22 passes the result to the reduction across teams, which ignores it.
void *__kmpc_reduction_get_fixed_buffer() { return nullptr; }
void __kmpc_nvptx_end_reduce_nowait(int) {}
}
