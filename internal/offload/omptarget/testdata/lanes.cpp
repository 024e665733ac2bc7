// Loops that the CPU device runs in SIMD lanes, and loops that it must not. Every sum is exact in any order.
// A function's name says which kind its loops are, and the test compares that with the compiler's dump.
#include "check.h"

enum { N = 1003, SIZE = 4 * N };
static int in[SIZE], out[SIZE];

static void clear() {
  for (int &x : out) x = -1;
}

static void lanes_reductions(int n) {
  float sum = 0.5f;
  double product = 3;
  int least = 1000, greatest = 0;
  unsigned char bits = 0x80;
#pragma omp target teams distribute parallel for map(to : in) reduction(+ : sum) reduction(* : product) reduction(min : least) \
    reduction(^ : bits) reduction(max : greatest)
  for (int i = 0; i < n; i++) {
    sum += in[i];
    if (i % 100 == 7) product *= 2;
    least = in[i] < least ? in[i] : least;
    bits ^= in[i];
    greatest = i > greatest ? i : greatest;
  }
  for (int i = 0; i < n; i++) {
    sum -= in[i];
    if (i % 100 == 7) product /= 2;
    bits ^= in[i];
  }
  EXPECT(2 * sum, 1);
  EXPECT(product, 3);
  EXPECT(bits, 0x80);
  EXPECT(least, (n ? -50 : 1000));
  EXPECT(greatest, (n ? n - 1 : 0));
}

// The rows may be longer than a batch, shorter, or one element long. The quotients of negative numbers round up.
static void lanes_rows(int depth, int height, int width) {
  clear();
  int last = -1;
#pragma omp target teams distribute parallel for collapse(3) map(out, last) lastprivate(last)
  for (int z = 0; z < depth; z++)
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++) out[(z * height + y) * width + x] = last = z << 20 | y << 10 | x;
  int n = depth * height * width;
  for (int i = 0; i < n; i++) EXPECT(out[i], (i / width / height << 20 | i / width % height << 10 | i % width));
  EXPECT(out[n], -1);
  EXPECT(last, out[n - 1]);

#pragma omp target teams distribute parallel for map(out)
  for (int i = 0; i < n; i++) out[i] = (i - 70) / width * 1000 + (i - 70) % width + (unsigned(i) - 9) / 64u + ((i - 33) >> 4);
  for (int i = 0; i < n; i++) EXPECT(out[i], int((i - 70) / width * 1000 + (i - 70) % width + (unsigned(i) - 9) / 64u + ((i - 33) >> 4)));
}

// Each team shares an array among its threads, and keeps it from one parallel region to the next.
static void lanes_team_array(int threads, int n) {
  clear();
#pragma omp target teams distribute map(to : in) map(out)
  for (int t = 0; t < 3; t++) {
    int tile[100], total = 0;
    for (int round = 0; round < n / 25; round++) {
#pragma omp parallel for num_threads(threads) reduction(+ : total)
      for (int i = 0; i < n; i++) {
        tile[i] = in[t * n + i] + (round ? tile[i] : 0);
        total += tile[i];
      }
    }
    out[t] = total;
  }
  for (int t = 0; t < 3; t++) {
    int row = 0;
    for (int i = 0; i < n; i++) row += in[t * n + i];
    EXPECT(out[t], (1 + 2 + 3) * row);
  }
}

static void lanes_private_array(int n) {
#pragma omp target teams distribute parallel for map(to : in) map(out)
  for (int i = 0; i < N; i++) {
    int own[32];
    for (int k = 0; k < n; k++) own[k] = in[i + k] + k;
    int total = 0;
    for (int k = 0; k < n; k++) total += k * own[n - 1 - k];
    out[i] = total;
  }
  for (int i = 0; i < N; i++) {
    int total = 0;
    for (int k = 0; k < n; k++) total += k * (in[i + n - 1 - k] + n - 1 - k);
    EXPECT(out[i], total);
  }
}

// Most batches have only small numbers. Some have a wide or a negative one, or the greatest that is still narrow.
static void lanes_wide_division(long three) {
  static long x[N], y[N];
  for (int i = 0; i < N; i++) x[i] = i % 200 == 50 ? -7L * i : i % 200 == 150 ? 1L << (31 + i % 7) : (1L << 31) - 1 - i * i;
#pragma omp target teams distribute parallel for map(to : x) map(from : y)
  for (int i = 0; i < N; i++) y[i] = x[i] / three + x[i] % (i + 1) + (unsigned long)x[i] / 1000;
  for (int i = 0; i < N; i++) EXPECT(y[i], x[i] / three + x[i] % (i + 1) + (unsigned long)x[i] / 1000);
}

static void lanes_simd(int n) {
  float sum = 0;
#pragma omp target map(to : in) map(sum)
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += in[i];
  for (int i = 0; i < n; i++) sum -= in[i];
  EXPECT(sum, 0);
}

// With one thread, an iteration may read what the one before has written.
static void lanes_of_one_thread(int one) {
  out[0] = 0;
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(one) map(out)
  for (int i = 1; i < N; i++) out[i] = out[i - one] + 1;
  EXPECT(out[N - 1], N - 1);
#pragma omp target parallel for num_threads(one) map(out)
  for (int i = 1; i < N; i++) out[i] = out[i - one] + 2;
  EXPECT(out[N - 1], 2 * (N - 1));
#pragma omp target parallel for if (parallel : one > 1) map(out)
  for (int i = 1; i < N; i++) out[i] = out[i - one] + 3;
  EXPECT(out[N - 1], 3 * (N - 1));
}

static void scalar_chunks(int one) {
#pragma omp target parallel for schedule(static, 10) map(out)
  for (int i = 0; i < 1000; i++) out[i] = i % 10 ? out[i - one] + 1 : i;
  for (int i = 0; i < 1000; i++) EXPECT(out[i], i);
}

static void scalar_safelen(int two) {
  out[0] = out[1] = 0;
#pragma omp target map(out)
#pragma omp simd safelen(2)
  for (int i = 2; i < N; i++) out[i] = out[i - two] + 1;
  EXPECT(out[N - 1], (N - 1) / 2);
}

static void scalar_histogram() {
  int bins[4] = {};
#pragma omp target teams distribute parallel for reduction(+ : bins)
  for (int i = 0; i < 1000; i++) bins[i & 3]++;
  for (int count : bins) EXPECT(count, 250);
}

// What a region adds outside its loop shows how many threads it has.
static void counting_threads() {
  int total = 0;
#pragma omp target map(total)
#pragma omp parallel num_threads(4) reduction(+ : total)
  {
    total += 1000;
#pragma omp for nowait
    for (int i = 0; i < 100; i++) total++;
  }
  EXPECT(total, 4100);
}

int main(int one, char **) {
  for (int i = 0; i < SIZE; i++) in[i] = i * 37 % 101 - 50;
  for (int n : (int[]){0, 1, 15, 16, 33, 64, N}) lanes_reductions(n);
  for (int width : (int[]){1, 2, 7, 16, 37, 130}) lanes_rows(3, 9, width);
  lanes_team_array(8 * one, 75 * one);
  lanes_private_array(20 * one);
  lanes_wide_division(3 * one);
  lanes_simd(N * one);
  lanes_of_one_thread(one);
  scalar_chunks(one);
  scalar_safelen(2 * one);
  scalar_histogram();
  counting_threads();
  return finish();
}
