#include "shared.h"
#pragma omp begin declare target

namespace geo {
template <class T, int N> struct Vec { T at[N]; };
struct Empty {};
struct Base {
  Base() = default;
  int id;

protected:
  char flag; // which lets a derived class use the padding after it
};
struct Body : Empty, Base {
  char kind;
  struct { short inner; };
  Vec<float, 3> speed;
  static int count;
};
enum class Side : unsigned char { Left, Right = 200 };
int Body::count = 4;
} // namespace geo

volatile int seed = 20;
struct Counter {
  int total;
  Counter() : total(seed + 1) {}
} counter;

__attribute__((device_kernel)) void push(geo::Body *bodies, geo::Vec<float, 3> by, geo::Side side, bool twice, padded *, _Complex float z) {
  bodies[1].kind = 'k';
  bodies[1].inner = (int)side;
  bodies[1].speed.at[2] += by.at[2] * (twice ? 2 : 1) + __imag__ z;
  counter.total += bodies[1].id;
}

union Cell {
  struct { char tag; double weight; } tagged;
  unsigned words[4];
};
extern "C" __attribute__((device_kernel)) void read_cell(unsigned *out, Cell cell) { *out = cell.words[1]; }
#pragma omp end declare target
