// A library that imports from base.cpp.
#include "libraries.h"
#pragma omp begin declare target

volatile int seed = 3;
int factor;

int maths::scale(int x) { return x * factor; }

__attribute__((constructor(65535))) void scale_up() { factor = seed, note(20), printf("scale up\n"); }
__attribute__((destructor(101))) void scale_down() { note(-20), printf("scale down\n"); }
#pragma omp end declare target
