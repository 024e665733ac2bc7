#include "survey.h"

#pragma omp begin declare target
Part reporter("report");
#pragma omp end declare target

void report(int wide, int deep) {
  int result;
#pragma omp target map(from : result)
  result = area(wide, deep);
  printf("%d by %d feet is %d square inches\n", wide, deep, result);
}
