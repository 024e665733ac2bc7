/* Reads lines of the form "NAME COUNT". For each, it does the named work COUNT times and then prints a line.
 * It exits with a failure if a result is wrong. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1 << 22, MOST_RANGES = 100000, RANGE = 8, PACKETS = 512, PACKET = 2048 };

static void need(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "wrong result: %s\n", what);
  exit(1);
}

#pragma omp begin declare target
/* Folds a packet's little-endian words into one. Portable code reads each word byte by byte. */
static unsigned long long checksum(const unsigned char *packet) {
  unsigned long long state = 0;
  for (const unsigned char *p = packet; p < packet + PACKET; p += 8) {
    unsigned long long word = 0;
    for (int i = 7; i >= 0; i--) word |= (unsigned long long)p[i] << 8 * i;
    state = 5 * state + word;
  }
  return state;
}
#pragma omp end declare target

int main(void) {
  double *a = malloc(N * sizeof *a), *b = malloc(N * sizeof *b), *c = malloc(N * sizeof *c);
  int page[1024] = {0}, *ranges = calloc(MOST_RANGES * RANGE, sizeof *ranges), mapped = 0, count;
  unsigned seed = 1;
  for (int i = 0; i < N; i++) a[i] = 0, b[i] = i % 4, c[i] = 2;
  unsigned char *packets = malloc(PACKETS * PACKET);
  unsigned long long checksums = 0;
  for (int i = 0; i < PACKETS * PACKET; i++) packets[i] = i % 251;
  for (int i = 0; i < PACKETS; i++) checksums += checksum(packets + i * PACKET);
#pragma omp target enter data map(to : a[0 : N], b[0 : N], c[0 : N], packets[0 : PACKETS * PACKET])

  for (char name[16]; scanf("%15s %d", name, &count) == 2; puts("done"), fflush(stdout)) {
#define WORK(title) for (int n = strcmp(name, title) ? 0 : count; n > 0; n--)
    WORK("empty") {
#pragma omp target
      ;
    }
    WORK("page") {
      int before = page[5];
#pragma omp target map(page)
      page[5]++;
      need(page[5] == before + 1, name);
    }
    WORK("triad") {
      double scale = n;
#pragma omp target teams distribute parallel for
      for (int i = 0; i < N; i++) a[i] = b[i] + scale * c[i];
#pragma omp target update from(a[N - 1 : 1])
      need(a[N - 1] == 3 + 2 * scale, name);
    }
    WORK("dot") {
      double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
      for (int i = 0; i < N; i++) sum += b[i] * c[i];
      need(sum == 3.0 * N, name);
    }
    WORK("bytes") {
      unsigned long long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
      for (int i = 0; i < PACKETS; i++) sum += checksum(packets + i * PACKET);
      need(sum == checksums, name);
    }
    for (; strcmp(name, "map") == 0 && mapped < count; mapped++) {
#pragma omp target enter data map(alloc : ranges[mapped * RANGE : RANGE])
    }
    WORK("look") {
      seed = seed * 1664525 + 1013904223;
      need(omp_target_is_present(&ranges[(seed >> 8) % mapped * RANGE + 1], omp_get_default_device()), name);
    }
  }
  return 0;
}
