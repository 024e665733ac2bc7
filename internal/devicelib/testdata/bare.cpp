// A kernel that needs no OpenMP runtime, heap or doubles, so that any GPU can take it.
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

static int ascending(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

int main() {
  char text[64] = "2.5e1 and more";
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) map(text)
  {
    float x = strtof(text, nullptr);
    if (errno || !isdigit(text[0])) exit(3);
    int root = __builtin_cabsf(__builtin_csqrtf(__builtin_complex(-x, 0.0f)));
    int length = snprintf(text, sizeof text, "%d.000 %d", root, rand());
    qsort(text, length, 1, ascending);
    fprintf(stderr, "%s\n", strchr(text, '.'));
  }
  puts("launched");
}
