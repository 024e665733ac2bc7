/* An OpenMP program that calls Acme's device library. */
#include <stdio.h>

#pragma omp begin declare target
#ifdef __SPIRV__
int acme_celsius(int channel);
#else
static int acme_celsius(int channel) { return 0; }
#endif
#pragma omp end declare target

int main(void) {
  int degrees = 0;
#pragma omp target map(from : degrees)
  degrees = acme_celsius(2);
  printf("%d degrees\n", degrees);
}
