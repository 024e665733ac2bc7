// An OpenCL runtime shuts down before the program's own exit handlers run.
#include <cstdio>
#include <omp.h>

#pragma omp begin declare target
volatile int seed = 7;
int value;
struct Object {
  Object() { value = 2 * seed; }
  ~Object() {
#ifdef __SPIRV__
    printf("destructed with %d\n", value);
#endif
  }
} object;
#pragma omp end declare target

// Its destructor frees device memory after that.
struct Holder {
  void *memory = nullptr;
  ~Holder() { omp_target_free(memory, 0); }
} holder;

int main() {
  holder.memory = omp_target_alloc(1 << 28, 0);
  value = 0;
#pragma omp target update from(value)
  printf("constructed with %d\n", value);
  value = 3;
#pragma omp target update to(value)
}
