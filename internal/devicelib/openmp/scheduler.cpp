// The scheduler of a SCHEDULED kernel.
//
// SPIR-V requires every work-item of a group to reach the same barrier. OpenMP's threads don't: workers
// idle while one thread runs serial code, and a region may have fewer threads than the group. So each
// thread is a coroutine, and the kernel is a loop of rounds with one barrier:
//
//   for (point = __zeoffload_omp_first_point();; point = __zeoffload_omp_next_point()) {
//     run from point until the thread calls __zeoffload_omp_suspend, unless point is STAY;
//     if (__zeoffload_omp_end_round()) return;    // the barrier
//   }
//
// Before the barrier, each thread records why it waits. After it, all of them read the same records, and
// each decides whether it can go on. A fast thread may already be writing the next round's records
// meanwhile, so there are two sets, which are used in turn. A record holds the number of
// its round, so nobody has to clear it.
#include "runtime.h"

// A resume point is one of these, or a number that package openmp gives to a call of __zeoffload_omp_wait.
enum { STAY = 0, START = 1 };

INLINE LOCAL Team::Round &this_round() { return self.team->rounds[self.round % 2]; }

// Several threads may store to a record at once.
INLINE void record(LOCAL u32 &field, u32 value) { __atomic_store_n(&field, value, __ATOMIC_RELAXED); }

extern "C" {

u32 __zeoffload_omp_first_point() {
  if (self.item == 0) {
    for (LOCAL Team::Round &round : self.team->rounds) round.busy = round.at_barrier = round.forked = round.finished = 0;
  }
  self.round = 1;
  self.waiting = IDLE;
  self.resume_point = STAY;
  return self.item == 0 ? START : STAY; // an idle worker records nothing, so it can't race with the above
}

void __zeoffload_omp_suspend(Wait why, u32 resume_point) {
  self.waiting = why;
  self.resume_point = resume_point;
}

// Returns whether the kernel has finished, which is the same for every thread.
u32 __zeoffload_omp_end_round() {
  LOCAL Team::Round &round = this_round();
  Wait why = self.waiting;
  if (why == RETRY || why == TURN) record(round.busy, self.round);
  if (why == TURN) record(round.whose_turn, self.item);
  if (why == BARRIER) record(round.at_barrier, self.round);
  if (why == FINISHED) round.finished = self.round;
  if (why == FORK) {
    round.forked = self.round;
    self.team->region = self.resume_point;
  }
  __zeoffload_omp_group_barrier();
  return round.finished == self.round;
}

u32 __zeoffload_omp_next_point() {
  LOCAL Team::Round &round = this_round();
  u32 number = self.round++;
  Wait why = self.waiting;
  if (why == IDLE) return round.forked == number && self.item < self.team->controls.threads ? self.team->region : u32(STAY);
  bool goes_on = true;
  // A thread that has finished the region counts as being at every barrier.
  if (why == BARRIER || why == JOIN) goes_on = round.busy != number;
  if (why == JOIN) goes_on = goes_on && round.at_barrier != number;
  if (why == TURN) goes_on = round.whose_turn == self.item;
  return goes_on ? self.resume_point : u32(STAY);
}
}
