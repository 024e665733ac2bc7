// Each way in which device code can fail, in a kernel, a constructor and a destructor.
#include <cassert>

#pragma omp begin declare target
#include "device.h"

volatile int zero;
int *volatile nowhere = (int *)64;

namespace trap {
enum { wild = 1, overflow, assertion, unreachable, division, spin };

__attribute__((noinline)) int bottomless(int n) {
  if (zero == -1) return n;
  zero = bottomless(n + 1); // a store after the call, so that no compiler makes a loop of it
  return n;
}

// Called through a pointer, or the optimiser would take it that the call never happens.
void dead_end() { __builtin_unreachable(); }
void (*volatile way)() = dead_end;

__attribute__((noinline)) void spring(int how) {
  switch (how) {
  case wild: *nowhere = 1; break;
  case overflow: zero = bottomless(0); break;
  case assertion: assert(zero == 1); break;
  case unreachable: way(); break;
  case division: zero = 70 / zero; break;
  case spin:
    printf("spinning\n");
    while (zero == 0) {}
  }
}

// Tests replace this word in the image, as nothing runs before a constructor.
volatile int at_start = 0x5eed5eed;
volatile int at_end;

__attribute__((constructor(101))) void harmless() { zero = 0; }
__attribute__((constructor(102))) void enter() { spring(at_start); }
__attribute__((destructor(102))) void leave() { spring(at_end); }
__attribute__((destructor(101))) void tidy() { zero = 0; }
} // namespace trap

KERNEL fail(int how) { trap::spring(how); }
KERNEL arm(int how) { trap::at_end = how; }
KERNEL answer(GLOBAL int *out) { out[__spirv_BuiltInGlobalInvocationId(0)] = 42; }
#pragma omp end declare target
