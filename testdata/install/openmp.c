// An OpenMP program, for installed libraries to run.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int sum = 0, on_host = 1;
#pragma omp target map(tofrom : sum, on_host)
  {
    for (int i = 0; i < 100; i++) sum += i;
    on_host = omp_is_initial_device();
  }
  printf("on the %s: %d\n", on_host ? "host" : "device", sum);
}
