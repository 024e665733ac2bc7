// Destructors and atexit's handlers run in the reverse order of their registration:
// +global, +local, handler, -local, -global.
#include <cstdio>
#include <cstdlib>

#pragma omp begin declare target
struct Noisy {
  const char *name;
  Noisy(const char *name) : name(name) { printf("+%s\n", name); }
  ~Noisy() { printf("-%s\n", name); }
} global("global");

extern "C" __attribute__((device_kernel)) void entry() {
  static Noisy local("local");
  atexit([] { printf("%s\n", "handler"); });
}
#pragma omp end declare target
