// Device code that fails. The host chooses how through `mode` before it unloads.
#include <cassert>

#pragma omp begin declare target
#include "device.h"

volatile int mode;
int *volatile nowhere;
volatile int zero;

__attribute__((noinline)) int bottomless(int n) {
  if (mode == 0) return n;
  zero = bottomless(n + 1); // a store after the call, so that no compiler makes a loop of it
  return n;
}

void misbehave() {
  switch (mode) {
  case 1: *nowhere = 1; break;
  case 2: zero = 70 / zero; break;
  case 3: assert(zero == 1); break;
  case 4: zero = bottomless(0); break;
  case 5: printf("%s", (const char *)8 + zero); break;
  }
}

volatile int id; // which the host may set, to tell programs apart

__attribute__((destructor)) void leave() {
  printf("leaving %d\n", id);
  misbehave();
}

KERNEL act() { misbehave(); }
#pragma omp end declare target
