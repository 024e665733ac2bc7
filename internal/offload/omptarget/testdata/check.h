/* Each program checks itself, and prints "ok" only if it gets to its end with no failure. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failures;

#define EXPECT(got, want)                                                              \
  do {                                                                                 \
    long long got_ = (long long)(got), want_ = (long long)(want);                      \
    if (got_ == want_) break;                                                          \
    printf("%s:%d: %s is %lld, want %lld\n", __FILE__, __LINE__, #got, got_, want_); \
    __atomic_add_fetch(&failures, 1, __ATOMIC_RELAXED);                                \
  } while (0)

#define DEVICE omp_get_default_device()
#define HOST omp_get_initial_device()
#define PRESENT(p) omp_target_is_present(p, DEVICE)

/* Returns the program's exit status. */
static inline int finish(void) {
  if (failures) return 1;
  return puts("ok") < 0;
}

/* Reads the device's copy of an int, without changing any reference count. Returns -999 if it is not mapped. */
static inline int on_device(const int *host) {
  int value = -999;
  void *mapped = omp_get_mapped_ptr(host, DEVICE);
  if (mapped) omp_target_memcpy(&value, mapped, sizeof value, 0, 0, HOST, DEVICE);
  return value;
}
