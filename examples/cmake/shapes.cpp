#include "survey.h"

#pragma omp begin declare target
// Its constructor uses the shared library, which has been constructed by then.
static struct Shapes : Part {
  int square_foot;
  Shapes() : Part("shapes"), square_foot(inches(1) * inches(1)) {}
} shapes;

int area(int wide, int deep) { return wide * deep * shapes.square_foot; }
#pragma omp end declare target
