// A program that imports functions and variables from scale.cpp and base.cpp.
#include "libraries.h"
#pragma omp begin declare target

int first;
int *volatile entries = journal; // an initial value that lies in another module

// The most urgent priority still comes after the libraries' least urgent.
__attribute__((constructor(101))) void user_up() { first = maths::scale(5), note(30), printf("user up\n"); }
__attribute__((destructor(65535))) void user_down() { note(-30), printf("user down\n"); }

KERNEL apply(GLOBAL int *values) {
  unsigned long i = __spirv_BuiltInGlobalInvocationId(0);
  values[i] = maths::scale(values[i]) + factor;
}

KERNEL tally(GLOBAL int *out) { note(40), *out = entries[2]; }
#pragma omp end declare target
