// A mapped object holds the host's address of its vtable. A virtual call on the device must find the device counterpart.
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
