#include "lines.h"

#pragma omp begin declare target
int *volatile nowhere;
bool bad_destructor;

void in_other_file(int *p) {
  p[3] = 1; // in other_file
}

struct Object {
  int *where;
  Object() {
    where = nowhere; // in stop
#if defined(BAD_CONSTRUCTOR) && defined(__SPIRV__)
    *where = 1; // in constructor
#endif
  }
  ~Object() {
    if (bad_destructor)
      *where = 2; // in destructor
  }
};

Object object;
#pragma omp end declare target
