// A mapped object holds the host's addresses of its functions, and the device finds its own.
#include "check.h"

#pragma omp begin declare target
struct Shape {
  virtual int area() { return 0; }
};

struct Square : Shape {
  int side = 5;
  int area() override { return side * side; }
};
#pragma omp end declare target

int main() {
  Square square;
  Shape *shape = &square;
  int area = -1;
#pragma omp target map(to : square) map(area)
  area = shape->area();
  EXPECT(area, 25);
  return finish();
}
