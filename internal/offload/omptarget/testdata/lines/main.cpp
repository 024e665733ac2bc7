// Fails on the device at the line that its argument names.
#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <cstring>

#include "lines.h"

#pragma omp begin declare target
volatile int zero;
int (*volatile no_function)(int);
#pragma omp end declare target

int main(int, char **argv) {
  auto is = [&](const char *name) { return !strcmp(argv[1], name); };
  int out[64] = {};
  if (is("region")) {
#pragma omp target
    {
      out[0] = 1;
      *nowhere = 2; // in region
    }
  }
  if (is("loop")) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) {
      out[i] = i;
      if (i == 40)
        out[i] += nowhere[i]; // in loop
    }
  }
  if (is("division")) {
#pragma omp target parallel for
    for (int i = 0; i < 64; i++) {
      out[i] = 5 / (zero + 1);
      out[i] += i / zero; // in division
    }
  }
  if (is("other_file")) {
#pragma omp target
    in_other_file(nowhere); // in call
  }
  if (is("header")) {
#pragma omp target
    {
      int *p = nowhere;
      std::reverse(p, p + 9 + zero); // in header
    }
  }
  if (is("memcpy")) {
#pragma omp target
    memcpy(out, nowhere, 100 + zero); // in memcpy
  }
  if (is("abort")) {
#pragma omp target
    {
      out[0] = zero;
      if (out[0] == 0)
        abort(); // in abort
    }
  }
  if (is("assert")) {
#pragma omp target
    {
      assert(zero == 0);
      assert(zero == 1); // in assert
    }
  }
  if (is("pointer")) {
#pragma omp target
    out[0] = no_function(1); // in pointer
  }
  if (is("constructor")) { // the constructor runs when the first region loads the image
#pragma omp target
    out[0] = 1;
  }
  if (is("destructor")) {
#pragma omp target
    bad_destructor = true;
  }
}
