// Tests the OpenMP runtime that the CPU device supplies to code inside target regions.
#include <limits.h>
#include <math.h>
#include <ompx.h>

#include <complex>

#include "check.h"

enum { N = 1003 };
static int hits[N];

// Checks that every iteration ran once. The caller's line is mixed into both values, so that a failure shows it.
static void expect_each_once(int line) {
  for (int i = 0; i < N; i++) EXPECT(hits[i] * 1000 + line, 1000 + line);
  memset(hits, 0, sizeof hits);
}

#define PRAGMA(text) _Pragma(#text)
#define LOOP(Index, directive)                                     \
  {                                                                \
    int last = -1;                                                 \
    PRAGMA(omp target directive lastprivate(last) map(hits, last)) \
    for (Index i = 0; i < N; i++) {                                \
      hits[i]++;                                                   \
      last = i;                                                    \
    }                                                              \
    expect_each_once(__LINE__);                                    \
    EXPECT(last, N - 1);                                           \
  }

static void schedules() {
  LOOP(int, teams distribute)
  LOOP(long, teams distribute num_teams(7) dist_schedule(static, 10))
  LOOP(unsigned, teams distribute parallel for)
  LOOP(unsigned long, teams distribute parallel for num_teams(2000))
  LOOP(int, teams distribute parallel for simd dist_schedule(static, 64) schedule(static, 5))
  LOOP(long, teams distribute parallel for schedule(dynamic, 3))
  LOOP(int, parallel for schedule(guided))
  LOOP(unsigned, parallel for schedule(runtime))
  LOOP(int, parallel for schedule(auto))
  LOOP(int, parallel for schedule(static, 4))
  LOOP(unsigned, parallel for)
  LOOP(long, parallel for simd schedule(static, 1))
  LOOP(int, teams distribute parallel for schedule(static, 1))

  int owner[12], order = 0;
#pragma omp target teams distribute num_teams(3) dist_schedule(static, 2) map(from : owner)
  for (int i = 0; i < 12; i++) owner[i] = omp_get_team_num();
  for (int i = 0; i < 12; i++) EXPECT(owner[i], i / 2 % 3);

#pragma omp target parallel for ordered schedule(dynamic) map(order)
  for (int i = 5; i > 0; i -= 2) {
#pragma omp ordered
    order = order * 10 + i;
  }
  EXPECT(order, 531);
}

// Long loops are strip-mined. That must give the same results as running the iterations one at a time,
// even if arrays overlap, or a branch that is never taken divides by zero.
static void strip_mining() {
  volatile int hidden = 0;
  int none = hidden, columns = 100 + none, grid[700] = {}, sums[N] = {}, spared[N] = {};
#pragma omp target teams distribute parallel for collapse(2) num_teams(2) map(grid)
  for (int y = 0; y < 7; y++)
    for (int x = 1; x < columns; x++) grid[y * columns + x] += 1000 * y + x;
  for (int i = 0; i < 700; i++) EXPECT(grid[i], i % 100 ? i / 100 * 1000 + i % 100 : 0);

#pragma omp target map(sums, spared)
  {
    int *to = sums + 1 + none;
    for (int i = 0; i < N - 1; i++) to[i] = sums[i] + i + 1;
    for (int i = 0; i < N; i++) spared[i] = i > columns * 20 ? i / none + columns / none : i;
  }
  for (int i = 0; i < N; i++) EXPECT(sums[i] + spared[i], i * (i + 1) / 2 + i);
}

struct Range {
  int low, high;
};
#pragma omp declare reduction(widen:Range : omp_out = {omp_in.low < omp_out.low ? omp_in.low : omp_out.low, \
                                                       omp_in.high > omp_out.high ? omp_in.high : omp_out.high}) \
    initializer(omp_priv = {INT_MAX, INT_MIN})

static void reductions() {
  long sum = 5;
  double half = 0;
  int most = -1, bins[4] = {}, teams = 0;
  Range range = {50, 50};
#pragma omp target teams distribute parallel for reduction(+ : sum, half) reduction(max : most)
  for (int i = 0; i < 100000; i++) {
    sum += i;
    half += 0.5;
    most = i % 777 > most ? i % 777 : most;
  }
  EXPECT(sum, 5 + 100000L * 99999 / 2);
  EXPECT(half, 50000);
  EXPECT(most, 776);
#pragma omp target teams distribute reduction(+ : bins[0 : 4]) reduction(widen : range) num_teams(9)
  for (int i = 0; i < N; i++) {
    bins[i % 4]++;
    range = {i < range.low ? i : range.low, i > range.high ? i : range.high};
  }
  EXPECT(bins[2] * 1000 + bins[3], 251 * 1000 + 250);
  EXPECT(range.low * 10000 + range.high, N - 1);
#pragma omp target teams reduction(+ : teams) num_teams(1500) thread_limit(2) // more teams than LLVM's reduction buffer has records
#pragma omp parallel reduction(+ : teams)
  teams += 1;
  EXPECT(teams, 3000);
}

static void queries_tell_the_truth() {
  int threads = 0, said = 0, teams = 0, levels = 0, limit = 0;
#pragma omp target teams num_teams(4) thread_limit(8) map(threads, said, teams, levels, limit)
  {
    int outside = omp_get_level();
#pragma omp parallel
    {
#pragma omp atomic
      threads++;
#pragma omp barrier
#pragma omp master
      {
#pragma omp atomic
        said += omp_get_num_threads();
      }
#pragma omp parallel
      if (omp_get_team_num() == 3) {
        teams = omp_get_num_teams();
        levels = 10 * outside + omp_get_level();
        limit = omp_get_thread_limit();
      }
    }
  }
  EXPECT(threads, said);
  EXPECT(threads >= 4 && limit >= 1 && limit <= 8, 1);
  EXPECT(teams, 4);
  EXPECT(levels, 2);

#pragma omp target map(from : limit)
  limit = omp_get_max_teams();
#pragma omp target teams distribute map(teams)
  for (int i = 0; i < 100000; i++)
    if (i == 0) teams = omp_get_num_teams();
  EXPECT(teams <= limit, 1);
}

static void exclusion() {
  int guarded = 0, counted = 0, once = 0, parts = 0;
  double halves = 0;
#pragma omp target teams distribute parallel for map(guarded, counted, halves)
  for (int i = 0; i < 200000; i++) {
#pragma omp critical
    guarded++;
#pragma omp atomic
    counted += 2;
#pragma omp atomic
    halves += 0.5;
  }
  EXPECT(guarded, 200000);
  EXPECT(counted, 400000);
  EXPECT(halves, 100000);
#pragma omp target parallel map(once, parts)
  {
#pragma omp single
    once++;
#pragma omp masked filter(100000)
    once += 100;
#pragma omp sections reduction(| : parts)
    {
#pragma omp section
      parts |= 1;
#pragma omp section
      parts |= 2;
    }
  }
  EXPECT(once, 1);
  EXPECT(parts, 3);
}

static int fibonacci(int n) {
  if (n < 2) return n;
  int a, b;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b) untied if (n > 5)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

static void tasks() {
  int result = 0;
#pragma omp target parallel map(result, hits)
#pragma omp single
  {
    result = fibonacci(12);
#pragma omp taskloop grainsize(100)
    for (int i = 0; i < N; i++) hits[i]++;
  }
  EXPECT(result, 144);
  expect_each_once(__LINE__);
}

static void allocation() {
  int sums[6], misaligned = 0;
#pragma omp target teams distribute map(from : sums) map(misaligned)
  for (int team = 0; team < 6; team++) {
    int shared[10000], *heap = (int *)omp_aligned_alloc(1024, sizeof(int), omp_default_mem_alloc);
#pragma omp parallel for
    for (int i = 0; i < 10000; i++) shared[i] = team;
    *heap = 0;
    for (int i = 0; i < 10000; i++) *heap += shared[i];
    if ((unsigned long)heap % 1024) misaligned = 1;
    sums[team] = *heap;
    omp_free(heap, omp_default_mem_alloc);
  }
  for (int team = 0; team < 6; team++) EXPECT(sums[team], 10000 * team);
  EXPECT(misaligned, 0);

  int seen = 0;
#pragma omp target teams num_teams(1) ompx_dyn_cgroup_mem(400) map(seen)
  {
    int *scratch = (int *)llvm_omp_target_dynamic_shared_alloc();
    scratch[99] = 8;
#pragma omp parallel
    seen = ((int *)llvm_omp_target_dynamic_shared_alloc())[99];
  }
  EXPECT(seen, 8);
}

static void library_calls() {
  double x = 2, root = 0;
  float angle = 0;
  char text[8] = "abc";
  int order = 0;
#pragma omp target map(root, angle, text, order)
  {
    root = pow(sqrt(x * 8), 3) + fmax(x, 3) + lround(x + 0.5) + abs(-(int)x);
    angle = atan2f(x, x);
    order = strcmp(text, "abd") < 0;
  }
  EXPECT(root, 64 + 3 + 3 + 2);
  EXPECT(angle * 1e5, 78539);
  EXPECT(order, 1);

  std::complex<double> z(3, 4), w(1, 2);
  std::complex<float> small(0, 2);
  int exponent = 0, misaligned = 1;
#pragma omp target map(z, small, root, exponent, misaligned)
  {
    root = std::abs(z) + frexp(x * 6, &exponent) * 4;
    z = z * w * w / w;
    small = small * small;
    struct alignas(512) Wide {
      char c;
    } *volatile wide = new Wide;
    misaligned = (unsigned long)wide % 512;
    delete wide;
  }
  EXPECT(root, 5 + 3);
  EXPECT(exponent, 4);
  EXPECT(lround(z.real() * 100 + z.imag()), -500 + 10);
  EXPECT(small.real(), -4);
  EXPECT(misaligned, 0);
}

static void bare_kernels() {
  int written[24], read[24];
#pragma omp target teams ompx_bare num_teams(3) thread_limit(8) map(from : written, read)
  {
    int base = ompx_block_id(0) * ompx_block_dim(0), own = ompx_thread_id(0);
    written[base + own] = base + own;
    ompx_sync_block_acq_rel();
    read[base + own] = written[base + 7 - own];
  }
  for (int i = 0; i < 24; i++) EXPECT(read[i], i ^ 7);
}

#pragma omp declare target
static int *device_counter() {
  static int counter = 40;
  return &counter;
}
#pragma omp end declare target

// No clause maps what these pointers point to. They are device pointers, though, so they must not be nulled.
static void device_pointers_outlive_their_region() {
  int *cell = nullptr, *large = nullptr, *end = nullptr, *counter = nullptr, sum = 0;
  constexpr int count = 10 << 20;
#pragma omp target map(from : cell, large, end, counter)
  {
    cell = new int(1);
    large = (int *)malloc(count * sizeof *large);
    end = large + count;
    end[-1] = 300;
    counter = device_counter();
  }
#pragma omp target map(from : sum)
  {
    sum = *cell + end[-1] + *counter;
    delete cell;
    free(large);
  }
  EXPECT(sum, 341);
}

int main() {
  schedules();
  strip_mining();
  reductions();
  queries_tell_the_truth();
  exclusion();
  tasks();
  allocation();
  device_pointers_outlive_their_region();
  library_calls();
  bare_kernels();
  return finish();
}
