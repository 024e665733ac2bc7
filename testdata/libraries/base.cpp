// A library at the bottom of the others: it keeps a journal of what has run.
#include "libraries.h"
#pragma omp begin declare target

int journal[32];
static volatile int length; // its own, which its functions reach from inside other modules

void note(int event) { journal[length++ & 31] = event; }

namespace {
struct Life {
  Life() { note(10), printf("base up\n"); }
  ~Life() { note(-10), printf("base down\n"); }
} life;
} // namespace
#pragma omp end declare target
