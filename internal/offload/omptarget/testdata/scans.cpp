// Tests variable-length arrays on the device: those that clang makes for a scan, and those in the source.
#include "check.h"

#pragma clang diagnostic ignored "-Wvla-cxx-extension"
#pragma clang diagnostic ignored "-Wpass-failed"

enum { MOST = 300 };

// Each scan adds up 0, 1, 2 and so on. An exclusive one lags a step behind.
static void expect_sums(const long *sums, long total, int n, int lag) {
  for (long i = 0; i < n; i++) EXPECT(sums[i], (i - lag) * (i - lag + 1) / 2);
  EXPECT(total, n * (n - 1) / 2);
}

#define SCANS(directive)                                \
  {                                                     \
    long total = 0, sums[MOST];                         \
    _Pragma("omp target map(total) map(from : sums)")   \
    _Pragma(directive) for (int i = 0; i < n; i++) {    \
      total += i;                                       \
      _Pragma("omp scan inclusive(total)")              \
      sums[i] = total;                                  \
    }                                                   \
    expect_sums(sums, total, n, 0);                     \
    total = 0;                                          \
    _Pragma("omp target map(total) map(from : sums)")   \
    _Pragma(directive) for (int i = 0; i < n; i++) {    \
      sums[i] = total;                                  \
      _Pragma("omp scan exclusive(total)")              \
      total += i;                                       \
    }                                                   \
    expect_sums(sums, total, n, 1);                     \
  }

// Returns 1 + 4 + ... + n * n. Each level of the recursion fills an array, and reads it after the deeper levels have returned.
static long cells(int n) {
  if (n == 0) return 0;
  volatile char square[n][n];
  for (int i = 0; i < n * n; i++) square[i / n][i % n] = 1;
  long count = cells(n - 1);
  for (int i = 0; i < n * n; i++) count += square[i / n][i % n];
  return count;
}

int main(int argc, char **) {
  int n = MOST - argc;
  SCANS("omp parallel for reduction(inscan, + : total)")
  SCANS("omp parallel for simd reduction(inscan, + : total)")
  SCANS("omp simd reduction(inscan, + : total)")

  long counts[20];
#pragma omp target teams distribute parallel for map(from : counts)
  for (int i = 0; i < 20; i++) counts[i] = cells(i);
  for (int i = 0; i < 20; i++) EXPECT(counts[i], i * (i + 1) * (2 * i + 1) / 6);
  return finish();
}
