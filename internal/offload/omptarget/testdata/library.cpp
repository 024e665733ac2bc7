// The shared library that loader.cpp and plain.c open.
#include <stdio.h>

#pragma omp begin declare target
int calls = 100;

volatile int seven = 7;
struct Noisy {
  int value = seven;
  Noisy() { say("constructed"); }
  ~Noisy() { say("destructed"); }
  void say(const char *what) {
#ifdef __SPIRV__
    printf("library %s at %d\n", what, value + calls);
#endif
  }
} noisy;
#pragma omp end declare target

extern "C" int *counter() { return &calls; }

extern "C" int count() {
  int seen;
#pragma omp target map(from : seen)
  seen = ++calls;
  return seen;
}

#ifdef EARLY
// This region runs inside dlopen.
extern "C" {
int early = count();
}
#endif
