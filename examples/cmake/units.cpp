#include "survey.h"

#pragma omp begin declare target
static struct Units : Part {
  int per_foot;
  Units() : Part("units"), per_foot(12) {}
} units;

int inches(int feet) { return feet * units.per_foot; }
#pragma omp end declare target
