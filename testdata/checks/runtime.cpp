// What OpenCL C can't say: recursion, function pointers, the heap and C's
// library. The kernels have the parameters of those in bugs.cl.
#include <array>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <vector>

#pragma omp begin declare target
#define GLOBAL __attribute__((address_space(1)))
#define KERNEL(name) \
  extern "C" __attribute__((device_kernel)) void name(GLOBAL int *out, GLOBAL const int *in, int n, __attribute__((address_space(3))) int *scratch)
#define NOINLINE __attribute__((noinline))

unsigned long __spirv_BuiltInGlobalInvocationId(int), __spirv_BuiltInLocalInvocationId(int);
__attribute__((convergent)) void __spirv_ControlBarrier(int, int, int);
#define ID ((int)__spirv_BuiltInGlobalInvocationId(0))
#define LID ((int)__spirv_BuiltInLocalInvocationId(0))


NOINLINE static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL(recursion) { out[ID] = fibonacci(ID); }

// Each takes the value of the next of 8 work-items, turns times over.
NOINLINE static int pass(int *scratch, int x, int turns) {
  if (!turns) return x;
  scratch[LID] = x;
  __spirv_ControlBarrier(2, 2, 0x110);
  x = scratch[(LID + 1) % 8];
  __spirv_ControlBarrier(2, 2, 0x110);
  return 1000 + 2 * pass(scratch, x, turns - 1);
}

struct Step {
  virtual int run(int *scratch, int x) { return -x; }
};
struct Pass : Step {
  int run(int *scratch, int x) override { return pass(scratch, x, 1); }
};

KERNEL(barrier_in_recursion) { out[ID] = pass((int *)scratch, ID, n / 8); }

KERNEL(barrier_behind_pointer) {
  Step plain;
  Pass passing;
  Step *volatile step = ID < 8 ? &passing : &plain;
  out[ID] = step->run((int *)scratch, ID);
}

KERNEL(c_library) {
  char *volatile text = (char *)malloc(2 * n + 1);
  memset(text, 'x', ID), text[ID] = 0;
  memcpy(text + ID, text, ID), text[2 * ID] = 0;
  out[ID] = strlen(text) + (int)pow(n, 2) + (int)sqrtf(4.0f * ID * ID);
  free(text);
}

KERNEL(containers) {
  std::vector<int> squares;
  for (int i = 0; i <= ID; i++) squares.push_back(i * i);
  out[ID] = squares.at(ID);
}

KERNEL(thrown) { out[ID] = std::array<int, 8>{}.at(n); }

NOINLINE __attribute__((optnone)) static int *escape(int n) {
  int gone = n, *p = &gone; // a volatile load may be a spin, and would have the function inlined
  return p;
}

KERNEL(after_return) { out[ID] = *escape(n); }

KERNEL(heap_end) {
  volatile int *block = (int *)malloc(4 * n);
  block[ID + 1] = 1;
  free((void *)block);
}

KERNEL(heap_freed) {
  int *volatile block = (int *)malloc(4 * n);
  free(block);
  out[ID] = *(volatile int *)block;
}

KERNEL(heap_freed_twice) {
  int *volatile block = (int *)malloc(4 * n);
  free(block), free(block);
}

volatile int seed = 3;
int limit, copy, count;
__attribute__((constructor(101))) void too_early() { copy = limit + seed, count += seed; }
__attribute__((constructor(102))) void set_limit() { limit = seed, count += seed; }
#pragma omp end declare target
