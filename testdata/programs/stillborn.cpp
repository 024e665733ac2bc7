// The second of three constructors fails, so the destructor must never run.
#pragma omp begin declare target
#include "device.h"

int *volatile nowhere;

__attribute__((constructor(101))) void fine() { printf("fine\n"); }
__attribute__((constructor(102))) void crash() { *nowhere = 1; }
__attribute__((constructor(103))) void late() { printf("late\n"); }
__attribute__((destructor)) void never() { printf("destructor\n"); }
#pragma omp end declare target
