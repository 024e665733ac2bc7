// Worksharing loops and distribute. clang numbers a loop's iterations upwards from zero,
// with inclusive bounds, and skips a loop that has none.
#include "runtime.h"

enum Schedule {
  STATIC_CHUNKED = 33,
  STATIC = 34,
  DYNAMIC = 35,
  GUIDED = 36,
  RUNTIME = 37,
  BALANCED_CHUNKED = 45,
  FIRST_ORDERED = 65,
  LAST_ORDERED = 72,
  DISTRIBUTE_CHUNKED = 91,
  FUSED = 93, // clang 23's distribute and for in one; __zeoffload_omp_distribute_fused has done the first half
  MODIFIERS = 3 << 29,
};

// One share of a loop: its first chunk, and the distance to each next one. An empty share starts past the loop's end.
struct Share {
  u64 first, last, stride;
  bool has_last_iteration;
};

// Cuts a loop into one block for each of count takers, with sizes that differ by one at most.
INLINE Share in_blocks(u64 first, u64 last, u64 taker, u64 count) {
  u64 iterations = last + 1 - first;
  u64 size = iterations / count, longer = iterations % count;
  u64 from = taker < count ? first + taker * size + min(taker, longer) : last + 1;
  u64 end = taker < count ? from + size + (taker < longer) : from;
  // There is no second chunk. The stride leads just past the end, so that the loop's index can't overflow.
  return {from, end - 1, last + 1 - from, from < end && end == last + 1};
}

// Deals chunks out to count takers in turn. largest is the most that the loop's index can hold.
INLINE Share in_chunks(u64 first, u64 last, u64 chunk, u64 taker, u64 count, u64 largest) {
  u64 chunks = last + 1 == first ? 0 : (last - first) / chunk + 1;
  // The loop adds the stride once more after the last chunk. If that would overflow, the first taker gets every chunk.
  count = min(count, max<u64>(chunks, 1));
  if (chunks > count && count * chunk > largest - last) count = 1;
  bool has_any = taker < count && taker < chunks;
  u64 from = has_any ? first + taker * chunk : last + 1;
  u64 to = has_any && taker + 1 < chunks ? from + chunk - 1 : last;
  u64 stride = chunks > count ? count * chunk : last + 1 - from;
  return {from, to, stride, has_any && (chunks - 1) % count == taker};
}

// in_chunks for chunks of one, which is clang's default on a device. Each thread's index is its number plus the same
// start, and all have the same stride. The vectorizer of a CPU device needs to see that.
INLINE Share one_by_one(u64 first, u64 last, u64 taker, u64 count, u64 largest) {
  if (count > 1 && count > largest - last) count = 1; // the index would overflow
  u64 from = taker < count ? first + taker : last + 1;
  return {from, from, count, first <= last && (last - first) % count == taker};
}

// The threads that share a loop, and which of them this is. A work-item beyond the team's size is none of them.
struct Takers {
  u64 own, count;
};

INLINE bool is_spread() { return self.spans_groups && self.controls.level == 1; }

INLINE Takers takers() {
  const Controls &c = self.controls;
  if (!is_spread()) return {c.thread, c.threads};
  return {c.thread < c.threads ? u64(group_id()) * c.threads + c.thread : ~u64(0), u64(group_count()) * c.threads};
}

// Tells the distribute loop around this one whether this thread has the values of its lastprivate variables.
// In a UNIFORM kernel each thread has its own copy of the team's variables, and only one thread's is right.
INLINE void note_last_iteration(bool has_it) {
  if (self.team_has_last && self.controls.level == 1) *self.team_has_last = has_it && self.controls.block_has_last;
}

INLINE bool has_chunks(int schedule) { return schedule == STATIC_CHUNKED || schedule == BALANCED_CHUNKED || schedule == FUSED; }

// Returns what a loop's marks take. The iterations of a longer chunk run in order, and the program may rely on that.
INLINE u64 mark_for(long chunk) { return self.controls.level == 1 && !self.next_loop_is_ordered && chunk <= 1 ? self.region_mark : 0; }

INLINE Share share_of_thread(int schedule, u64 first, u64 last, long chunk, u64 largest) {
  Takers t = takers();
  if (self.next_loop_is_ordered) t.count = 1;
  // A thread that is alone in its work-group takes one block, which the driver can vectorize. If there are
  // other groups then the team is spread, and the program can tell only if a chunk is cut in two.
  bool takes_block = self.controls.threads == 1 && (chunk <= 1 || !is_spread());
  if (!has_chunks(schedule) || takes_block) return in_blocks(first, last, t.own, t.count);
  return chunk > 1 ? in_chunks(first, last, chunk, t.own, t.count, largest) : one_by_one(first, last, t.own, t.count, largest);
}

template <class Index> constexpr u64 largest_of = Index(-1) < 0 ? ~u64(0) >> (65 - 8 * sizeof(Index)) : Index(-1);

template <class Index, class Step> INLINE void give(Share share, int *has_last, Index *lower, Index *upper, Step *stride) {
  *has_last = share.has_last_iteration;
  *lower = share.first;
  *upper = share.last;
  *stride = share.stride;
}

// is_combined is for the loop of "distribute parallel for" with chunks of one. clang's code
// for that ignores the chunk's end, and steps by the stride up to the end of the team's block.
template <class Index, class Step>
INLINE void begin_loop(int schedule, int *has_last, Index *lower, Index *upper, Step *stride, Step chunk, bool is_combined) {
  schedule &= ~MODIFIERS;
  Takers t = takers();
  Share share = is_combined ? one_by_one(*lower, *upper, t.own, t.count, largest_of<Index>)
                            : share_of_thread(schedule, *lower, *upper, chunk, largest_of<Index>);
  note_last_iteration(share.has_last_iteration);
  if (schedule == FUSED) share.has_last_iteration &= self.controls.block_has_last;
  if (is_combined || !has_chunks(schedule)) {
    share.first = __zeoffload_mark_loop(share.first, mark_for(chunk));
  } else {
    share.first = __zeoffload_mark_chunk_start(share.first, mark_for(chunk));
    share.last = __zeoffload_mark_chunk_end(share.last, mark_for(chunk));
  }
  give(share, has_last, lower, upper, stride);
}

template <class Index, class Step> INLINE void begin_distribute(int schedule, int *has_last, Index *lower, Index *upper, Step *stride, Step chunk) {
  Share share = (schedule & ~MODIFIERS) == DISTRIBUTE_CHUNKED && chunk > 0
                    ? in_chunks(*lower, *upper, chunk, group_id(), group_count(), largest_of<Index>)
                    : in_blocks(*lower, *upper, group_id(), group_count());
  self.controls.block_has_last = share.has_last_iteration;
  if (self.shape == UNIFORM) self.team_has_last = has_last;
  give(share, has_last, lower, upper, stride);
}

// The threads of a team advance together, so none is ever free sooner than another. A dynamic or guided
// schedule therefore deals its chunks out in turn, which needs no shared counter. An ordered loop goes to thread 0.
INLINE void begin_dispatch(int schedule, u64 first, u64 last, long chunk) {
  const Controls &c = self.controls;
  schedule &= ~MODIFIERS;
  bool is_ordered = schedule >= FIRST_ORDERED && schedule <= LAST_ORDERED;
  bool has_chunks = schedule == STATIC_CHUNKED || schedule == DYNAMIC || schedule == GUIDED;
  if (schedule == RUNTIME) {
    enum { KIND = 0xff, OMP_SCHED_DYNAMIC = 2, OMP_SCHED_GUIDED = 3 };
    chunk = c.chunk;
    has_chunks = chunk > 0 || (c.schedule & KIND) == OMP_SCHED_DYNAMIC || (c.schedule & KIND) == OMP_SCHED_GUIDED;
  }
  Takers t = takers();
  if (is_ordered) t.count = 1;
  chunk = max(chunk, 1l);
  if (c.threads == 1 && chunk == 1) has_chunks = false; // as in share_of_thread
  Share share = has_chunks && t.count > 1 ? in_chunks(first, last, chunk, t.own, t.count, ~u64(0)) : in_blocks(first, last, t.own, t.count);
  self.dispatch.is_independent = !is_ordered && chunk == 1;
  self.dispatch.next = share.first;
  self.dispatch.last = last;
  self.dispatch.chunk = share.last + 1 - share.first;
  self.dispatch.stride = share.stride;
  self.dispatch.is_done = share.first == last + 1;
  self.dispatch.has_last_iteration = share.has_last_iteration;
  note_last_iteration(share.has_last_iteration);
}

template <class Index, class Step> INLINE int next_chunk(int *has_last, Index *lower, Index *upper, Step *stride) {
  Dispatch &d = self.dispatch;
  if (d.is_done) return false;
  u64 left = d.last - d.next;
  d.is_done = d.stride > left;
  u64 first = __zeoffload_mark_loop(d.next, d.is_independent ? mark_for(1) : 0);
  give({first, d.next + min(d.chunk - 1, left), 1, d.is_done && d.has_last_iteration}, has_last, lower, upper, stride);
  d.next += d.stride;
  return true;
}

extern "C" {

#define LOOPS(suffix, Index, Step)                                                                                                    \
  void __kmpc_for_static_init_##suffix(void *, int, int schedule, int *last, Index *lower, Index *upper, Step *stride, Step, Step chunk) { \
    begin_loop(schedule, last, lower, upper, stride, chunk, false);                                                                   \
  }                                                                                                                                   \
  void __zeoffload_omp_combined_init_##suffix(void *, int, int schedule, int *last, Index *lower, Index *upper, Step *stride, Step, Step) { \
    begin_loop(schedule, last, lower, upper, stride, Step(1), true);                                                                  \
  }                                                                                                                                   \
  void __kmpc_distribute_static_init_##suffix(void *, int, int schedule, int *last, Index *lower, Index *upper, Step *stride, Step, Step chunk) { \
    begin_distribute(schedule, last, lower, upper, stride, chunk);                                                                    \
  }                                                                                                                                   \
  void __kmpc_dispatch_init_##suffix(void *, int, int schedule, Index first, Index last, Step, Step chunk) {                          \
    begin_dispatch(schedule, first, last, chunk);                                                                                     \
  }                                                                                                                                   \
  int __kmpc_dispatch_next_##suffix(void *, int, int *last, Index *lower, Index *upper, Step *stride) {                               \
    return next_chunk(last, lower, upper, stride);                                                                                    \
  }                                                                                                                                   \
  void __kmpc_dispatch_fini_##suffix(void *, int) {}

LOOPS(4, int, int)
LOOPS(4u, u32, int)
LOOPS(8, long, long)
LOOPS(8u, u64, long)

void __kmpc_for_static_fini(void *, int) {}
void __kmpc_distribute_static_fini(void *, int) {}
void __kmpc_dispatch_deinit(void *, int) {}

// Narrows the bounds that a FUSED loop's region is about to get, from the whole loop to this team's block.
void __zeoffload_omp_distribute_fused(u64 *bounds) {
  Share share = in_blocks(bounds[0], bounds[1], group_id(), group_count());
  bounds[0] = share.first;
  bounds[1] = share.last;
  self.controls.block_has_last = share.has_last_iteration;
}

// One thread runs all the iterations of an ordered loop, so they are in order already.
void __kmpc_ordered(void *, int) {}
void __kmpc_end_ordered(void *, int) {}
void __kmpc_doacross_init(void *, int, int, void *) { self.next_loop_is_ordered = true; }
void __kmpc_doacross_wait(void *, int, void *) {}
void __kmpc_doacross_post(void *, int, void *) {}
void __kmpc_doacross_fini(void *, int) { self.next_loop_is_ordered = false; }
}
