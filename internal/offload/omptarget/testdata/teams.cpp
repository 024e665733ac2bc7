// Teams of several threads. Each expected value follows from the OpenMP specification, and
// holds on any device.
#include "check.h"

#include <ompx.h>

enum { TEAMS = 3, THREADS = 12, N = 1000 };

// Keeps a value from the compiler.
static int opaque(int value) {
  volatile int held = value;
  return held;
}

static void sizes_are_as_asked() {
  int teams = 0, limit = 0, serial = 0, whole = 0, part = 0, refused = 0, after = 0;
  int asked = opaque(THREADS);
#pragma omp target teams num_teams(TEAMS) thread_limit(asked) map(teams, limit, serial, whole, part, refused, after)
  if (omp_get_team_num() == TEAMS - 1) {
    teams = omp_get_num_teams();
    limit = omp_get_thread_limit();
    serial = omp_get_num_threads();
#pragma omp parallel
#pragma omp atomic
    whole += omp_get_num_threads();
#pragma omp parallel num_threads(asked - 7)
#pragma omp atomic
    part += 1 << omp_get_thread_num();
#pragma omp parallel if (asked < 0)
#pragma omp atomic
    refused += 1 + omp_in_parallel();
    after = omp_get_level();
  }
  EXPECT(teams, TEAMS);
  EXPECT(limit, THREADS);
  EXPECT(serial, 1);
  EXPECT(whole, THREADS * THREADS);
  EXPECT(part, 31);
  EXPECT(refused, 1);
  EXPECT(after, 0);
}

static void nested_regions_have_one_thread() {
  int wrong = 0, count = 0;
#pragma omp target parallel num_threads(4) map(wrong, count)
  {
    int outer = omp_get_thread_num();
#pragma omp parallel num_threads(2)
    {
      bool is_right = omp_get_level() == 2 && omp_get_active_level() == 1 && omp_get_num_threads() == 1 &&
                      omp_get_ancestor_thread_num(1) == outer && omp_get_team_size(1) == 4;
#pragma omp atomic
      wrong += !is_right;
#pragma omp barrier
#pragma omp atomic
      count++;
    }
#pragma omp atomic
    wrong += omp_get_thread_num() != outer;
  }
  EXPECT(wrong, 0);
  EXPECT(count, 4);
}

#pragma omp declare target
// Returns the value of the next thread.
__attribute__((noinline)) static int rotate(int *ring, int value) {
  int me = omp_get_thread_num();
  ring[me] = value;
#pragma omp barrier
  value = ring[(me + 1) % omp_get_num_threads()];
#pragma omp barrier
  return value;
}

__attribute__((noinline)) static void scale(int *values, int count, int factor) {
#pragma omp parallel for
  for (int i = 0; i < count; i++) values[i] *= factor;
}
#pragma omp end declare target

static void barriers_in_called_functions() {
  int out[TEAMS][THREADS] = {};
  int turns = opaque(5);
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(out)
  {
    int ring[THREADS];
#pragma omp parallel
    {
      int value = 100 * omp_get_team_num() + omp_get_thread_num();
      for (int i = 0; i < turns + omp_get_team_num(); i++) value = rotate(ring, value);
      out[omp_get_team_num()][omp_get_thread_num()] = value;
    }
  }
  for (int team = 0; team < TEAMS; team++)
    for (int i = 0; i < THREADS; i++) EXPECT(out[team][i], 100 * team + (i + turns + team) % THREADS);
}

static void serial_code_between_regions() {
  int out[TEAMS] = {};
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(out)
  {
    int values[THREADS], total = omp_get_team_num();
    for (int round = 0; round < 3; round++) {
#pragma omp parallel
      values[omp_get_thread_num()] = total + omp_get_thread_num();
      scale(values, THREADS, 2);
      total = values[THREADS - 1] - values[1] + values[0];
    }
    out[omp_get_team_num()] = total;
  }
  // Each round makes 2 * total + 20.
  for (int team = 0; team < TEAMS; team++) EXPECT(out[team], 8 * team + 140);
}

// The way in which GPU programs add up a block.
static void tree_in_team_memory() {
  int sums[TEAMS] = {};
#pragma omp target teams num_teams(TEAMS) thread_limit(64) map(sums)
  {
    int part[64];
#pragma omp allocate(part) allocator(omp_pteam_mem_alloc)
#pragma omp parallel
    {
      int me = omp_get_thread_num();
      part[me] = me + omp_get_team_num();
      for (int step = 32; step > 0; step /= 2) {
#pragma omp barrier
        if (me < step) part[me] += part[me + step];
      }
      if (me == 0) sums[omp_get_team_num()] = part[0];
    }
  }
  for (int team = 0; team < TEAMS; team++) EXPECT(sums[team], 2016 + 64 * team);
}

// OpenMP forbids this, but programs that come from CUDA do it, and there a thread that has left no longer counts.
static void some_threads_leave_early() {
  int out[THREADS] = {}, count = opaque(7);
#pragma omp target teams num_teams(1) thread_limit(THREADS) map(out)
  {
    int staged[THREADS];
#pragma omp parallel
    if (int me = omp_get_thread_num(); me < count) {
      staged[me] = 10 * me;
#pragma omp barrier
      out[me] = staged[count - 1 - me];
    }
  }
  for (int i = 0; i < THREADS; i++) EXPECT(out[i], i < count ? 60 - 10 * i : 0);
}

#define PRAGMA(text) _Pragma(#text)
#define RECORD_OWNERS(...)                                     \
  PRAGMA(omp target parallel num_threads(4) map(owner, times)) \
  PRAGMA(omp for schedule(__VA_ARGS__))                        \
  for (int i = 0; i < 23; i++) {                               \
    owner[i] = omp_get_thread_num();                           \
    times[i]++;                                                \
  }

static void schedules() {
  int owner[23] = {}, times[23] = {};
  RECORD_OWNERS(static, 3)
  for (int i = 0; i < 23; i++) EXPECT(owner[i], i / 3 % 4);
  RECORD_OWNERS(static)
  EXPECT(owner[0], 0);
  EXPECT(owner[22], 3);
  for (int i = 1; i < 23; i++) EXPECT(owner[i] == owner[i - 1] || owner[i] == owner[i - 1] + 1, true);
  RECORD_OWNERS(dynamic, 2)
  for (int i = 1; i < 23; i += 2) EXPECT(owner[i], owner[i - 1]);
  RECORD_OWNERS(guided)
  RECORD_OWNERS(runtime)
  for (int i = 0; i < 23; i++) EXPECT(times[i], 5);

  int order[23] = {}, next = 0;
#pragma omp target parallel for num_threads(4) ordered schedule(dynamic) map(order, next)
  for (int i = 0; i < 23; i++)
#pragma omp ordered
    order[next++] = i;
  for (int i = 0; i < 23; i++) EXPECT(order[i], i);
}

static void combined_loops() {
  int team[N] = {}, times[N] = {}, last = 0;
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(THREADS) dist_schedule(static, 50) map(team, times)
  for (int i = 0; i < N; i++) {
    team[i] = omp_get_team_num();
    times[i]++;
  }
  for (int i = 0; i < N; i++) EXPECT(team[i], i / 50 % TEAMS);
  long count = opaque(N);
#pragma omp target teams distribute parallel for map(times, last) lastprivate(last)
  for (long i = count - 1; i >= 0; i--) {
    times[i]++;
    last = 7 + i;
  }
  EXPECT(last, 7);
#pragma omp target parallel for collapse(2) map(times)
  for (unsigned i = 0; i < N / 8; i++)
    for (unsigned j = 0; j < 8; j++) times[8 * i + j]++;
#pragma omp target teams distribute map(times)
  for (int i = 0; i < N; i += 10)
#pragma omp parallel for
    for (int j = 0; j < 10; j++) times[i + j]++;
  for (int i = 0; i < N; i++) EXPECT(times[i], 4);
}

struct Best {
  float value;
  short index;
};
#pragma omp declare reduction(best : Best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) initializer(omp_priv = {-1, -1})

static void reductions() {
  long sum = 5;
  char parity = 0;
  float most = -1;
#pragma omp target teams distribute parallel for thread_limit(37) reduction(+ : sum) reduction(^ : parity) reduction(max : most)
  for (int i = 0; i < N; i++) {
    sum += i;
    parity ^= i % 3 == 0;
    most = most < i % 77 ? i % 77 : most;
  }
  EXPECT(sum, 499505);
  EXPECT(parity, 0); // 334 of them
  EXPECT(most, 76);

  Best found = {-1, -1};
#pragma omp target teams distribute parallel for num_teams(TEAMS) reduction(best : found)
  for (int i = 0; i < N; i++)
    if (float value = i == 617 ? 2000 : i; value > found.value) found = {value, short(i)};
  EXPECT(found.index, 617);

  int bins[4] = {1, 1, 1, 1};
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(THREADS) reduction(+ : bins[ : 4])
  for (int i = 0; i < N; i++) bins[i % 4] += i % 4;
  for (int i = 0; i < 4; i++) EXPECT(bins[i], 1 + 250 * i);

  int rows[TEAMS] = {}, threads = 0;
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(rows) reduction(+ : threads)
  {
    int row = 0;
#pragma omp parallel for reduction(+ : row)
    for (int i = 0; i < 100; i++) row += i * omp_get_team_num();
    rows[omp_get_team_num()] = row;
#pragma omp parallel reduction(+ : threads)
    threads++;
  }
  for (int team = 0; team < TEAMS; team++) EXPECT(rows[team], 4950 * team);
  EXPECT(threads, TEAMS * THREADS);

  int spread = 0;
#pragma omp target parallel for reduction(+ : spread) map(spread)
  for (int i = 0; i < N; i++) spread += i;
  EXPECT(spread, 499500);
}

static void one_at_a_time() {
  int critical = 0, locked = 0, nested = 0, singles = 0, seen = 0, masked = -1, sections = 0;
#pragma omp target teams num_teams(1) thread_limit(THREADS) map(critical, locked, nested, singles, seen, masked, sections)
  {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    int flag = 0;
#pragma omp parallel
    {
#pragma omp single
      {
        omp_init_lock(&lock);
        omp_init_nest_lock(&nest);
        singles++;
        flag = 3;
      }
#pragma omp critical
      {
        critical += omp_get_thread_num();
        seen += flag;
      }
      omp_set_lock(&lock);
      locked += 2;
      omp_unset_lock(&lock);
      omp_set_nest_lock(&nest);
      nested += omp_test_nest_lock(&nest);
      omp_unset_nest_lock(&nest);
      omp_unset_nest_lock(&nest);
#pragma omp masked filter(5)
      masked = omp_get_thread_num();
#pragma omp sections reduction(+ : sections)
      {
        sections += 1;
#pragma omp section
        sections += 20;
      }
    }
  }
  EXPECT(critical, 66);
  EXPECT(locked, 2 * THREADS);
  EXPECT(nested, 2 * THREADS);
  EXPECT(singles, 1);
  EXPECT(seen, 3 * THREADS);
  EXPECT(masked, 5);
  EXPECT(sections, 21);
}

// The last thread waits for the first, and the first for the last.
static void threads_wait_for_each_other() {
  int got = 0;
#pragma omp target teams num_teams(1) thread_limit(THREADS) map(got)
  {
    int ball = 0;
#pragma omp parallel
    {
      int me = THREADS - 1 - omp_get_thread_num();
      for (int now = -1; now != me;) {
#pragma omp atomic read seq_cst
        now = ball;
      }
#pragma omp atomic write seq_cst
      ball = me + 1;
      // Then each waits for all, with no flush.
      for (int now = -1; now != THREADS;) {
#pragma omp atomic read relaxed
        now = ball;
      }
    }
    got = ball;
  }
  EXPECT(got, THREADS);
}

static void tasks_and_the_heap() {
  int results[THREADS] = {}, total = 0;
#pragma omp target parallel num_threads(THREADS) map(results, total)
  {
    int me = omp_get_thread_num();
    int *own = new int[me + 1];
    for (int i = 0; i <= me; i++) own[i] = i;
#pragma omp task firstprivate(me, own) shared(results)
    for (int i = 0; i <= me; i++) results[me] += own[i];
#pragma omp taskwait
    delete[] own;
#pragma omp single
#pragma omp taskloop reduction(+ : total) grainsize(7)
    for (int i = 0; i < 100; i++) total += i;
  }
  for (int i = 0; i < THREADS; i++) EXPECT(results[i], i * (i + 1) / 2);
  EXPECT(total, 4950);
}

// Each thread has its own, whatever memory it is in.
static void allocated_variables() {
  int out[TEAMS][THREADS] = {};
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(out)
  {
    int of_team[2];
#pragma omp allocate(of_team) allocator(omp_high_bw_mem_alloc)
    of_team[1] = 100 * omp_get_team_num();
#pragma omp parallel
    {
      int own[THREADS], me = omp_get_thread_num();
#pragma omp allocate(own) allocator(omp_default_mem_alloc)
      int in_team_memory[2], constant[2];
#pragma omp allocate(in_team_memory) allocator(omp_pteam_mem_alloc)
#pragma omp allocate(constant) allocator(omp_const_mem_alloc)
      for (int i = 0; i < THREADS; i++) own[i] = me + i;
      in_team_memory[1] = constant[1] = me;
#pragma omp barrier
      out[omp_get_team_num()][me] = of_team[1] + own[me] + in_team_memory[1] + constant[1];
    }
  }
  for (int team = 0; team < TEAMS; team++)
    for (int i = 0; i < THREADS; i++) EXPECT(out[team][i], 100 * team + 4 * i);
}

static void static_local(int first) {
  int out[TEAMS] = {};
#pragma omp target teams num_teams(TEAMS) map(out)
  {
    static int once = first++;
    out[omp_get_team_num()] = once;
  }
  for (int team = 0; team < TEAMS; team++) EXPECT(out[team], 7);
}

static void dynamic_memory() {
  int out[TEAMS][THREADS] = {};
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) ompx_dyn_cgroup_mem(THREADS * sizeof(int)) map(out)
#pragma omp parallel
  {
    int *ring = (int *)llvm_omp_target_dynamic_shared_alloc();
    out[omp_get_team_num()][omp_get_thread_num()] = rotate(ring, omp_get_team_num() + omp_get_thread_num());
  }
  for (int team = 0; team < TEAMS; team++)
    for (int i = 0; i < THREADS; i++) EXPECT(out[team][i], team + (i + 1) % THREADS);
}

static void bare_kernels() {
  int sums[2][2] = {}, reversed[2][64] = {}, staged[2][64] = {};
  unsigned long votes[2] = {};
#pragma omp target teams ompx_bare num_teams(2) thread_limit(64) map(sums, votes, reversed, staged)
  {
    int me = ompx_thread_id(0), block = ompx_block_id(0), sum = me + block;
    for (int delta = 16; delta > 0; delta /= 2) sum += ompx_shfl_down_sync_i(~0ul, sum, delta, 32);
    unsigned long vote = ompx_ballot_sync(~0ul, me % (block + 2) == 0);
    if (me % 32 == 0) sums[block][me / 32] = sum;
    if (me == 0) votes[block] = vote;
    staged[block][me] = me;
    ompx_sync_block_acq_rel();
    reversed[block][me] = staged[block][63 - me];
  }
  for (int block = 0; block < 2; block++) {
    EXPECT(sums[block][0], 496 + 32 * block);
    EXPECT(sums[block][1], 1520 + 32 * block);
    for (int i = 0; i < 64; i++) EXPECT(reversed[block][i], 63 - i);
  }
  EXPECT(votes[0], 0x55555555);
  EXPECT(votes[1], 0x49249249);
}

// The kernel's argument is the address that values[0] would have, which is outside any allocation.
static void section_that_starts_late() {
  static int values[1 << 20];
  int first = opaque(1000000), *p = values;
#pragma omp target teams distribute parallel for map(from : p[first : 10])
  for (int i = first; i < first + 10; i++) p[i] = i;
  EXPECT(values[first], 1000000);
  EXPECT(values[first + 9], 1000009);
}

int main() {
  sizes_are_as_asked();
  nested_regions_have_one_thread();
  barriers_in_called_functions();
  serial_code_between_regions();
  tree_in_team_memory();
  some_threads_leave_early();
  schedules();
  combined_loops();
  reductions();
  one_at_a_time();
  threads_wait_for_each_other();
  tasks_and_the_heap();
  allocated_variables();
  static_local(7);
  dynamic_memory();
  section_that_starts_late();
  bare_kernels();
  return finish();
}
