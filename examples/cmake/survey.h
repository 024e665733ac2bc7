#pragma once
#include <cstdio>
#include <omp.h>

#pragma omp begin declare target

// The program has one of these, however many files and libraries include this header.
inline int parts = 0;

// Part prints a line when the device's copy of an object is constructed or destroyed. The host's copy is silent.
struct Part {
  const char *name;
  explicit Part(const char *name) : name(name) {
    parts++;
    say("constructed", parts);
  }
  ~Part() {
    say("destroyed", parts);
    parts--;
  }
  void say(const char *what, int number) const {
    if (!omp_is_initial_device()) printf("%d: %s %s\n", number, name, what);
  }
};

int inches(int feet);          // in the shared library
int area(int wide, int deep);  // in the static library

#pragma omp end declare target

void report(int wide, int deep);
