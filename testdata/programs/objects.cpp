// What real constructors do. It also builds as a host program, with -DHOST, and
// must then print the same: the host's compiler is the oracle.
#include <cassert>
#include <cmath>
#include <cstring>

#pragma omp begin declare target
#ifdef HOST
#include <cstdio>
#define KERNEL void
#else
#include "device.h"
#endif

volatile int seed = 3;

struct Shape {
  virtual int area() const = 0;
  virtual ~Shape() {}
};
struct Named {
  const char *name;
  Named(const char *name) : name(name) { printf("+%s\n", name); }
  ~Named() { printf("-%s\n", name); }
};
struct Square : Named, Shape {
  int side;
  Square(int side) : Named("square"), side(side) {}
  int area() const override { return side * side; }
};
struct Box : Shape {
  short width;
  long height;
  Box(int width, int height) : width(width), height(height) {}
  int area() const override { return width * height; }
};

Square square(seed);
Box box(seed, -seed - 4);
Shape *shapes[] = {&square, &box};
Named row[3] = {"first", "second", "third"};

struct Heap {
  int n, *fibonacci;
  Heap() : n(seed * 4), fibonacci(new int[n]) {
    assert(n == 12);
    for (int i = 0; i < n; i++) fibonacci[i] = slowly(i);
  }
  ~Heap() {
    printf("fibonacci %d\n", fibonacci[n - 1]);
    delete[] fibonacci;
  }
  static int slowly(int i) { return i < 2 ? i : slowly(i - 1) + slowly(i - 2); }
} heap;

struct __attribute__((packed)) Packed {
  char tag;
  double value;
  int primes[3];
};
Packed packed = {'p', 0.5, {7, 11, 13}};

struct Text {
  char bytes[40];
  Text() {
    memset(bytes, '.', sizeof bytes);
    memcpy(bytes + seed, "device", seed * 2);
    bytes[seed * 4] = 0;
  }
} text;

struct Pair {
  float root;
  double sine;
};
__attribute__((noinline)) Pair measure(int x) { return {sqrtf(x), std::sin(double(x))}; }
Pair pair = measure(seed);

int twice(int x) { return 2 * x; }
int negated(int x) { return -x; }
int (*steps[])(int) = {twice, negated, twice};

int ticket() {
  static int next = seed * 100;
  return next++;
}

KERNEL report() {
  for (Shape *s : shapes) printf("area %d\n", s->area());
  int x = seed;
  for (auto step : steps) x = step(x);
  printf("steps %d\n", x);
  printf("packed %c %.2f %d\n", packed.tag, packed.value, packed.primes[seed - 2]);
  printf("text %s %d\n", text.bytes, int(strlen(text.bytes)));
  printf("pair %.5f %.10f\n", pair.root, pair.sine);
  for (int i = 0; i < 2; i++) printf("ticket %d\n", ticket());
  printf("[%5d|%-5d|%05d|%+d|%#x|%#o|%hhd|%hu|%ld|%llu|%%]\n", seed, seed, -seed, seed, 255 * seed, 8 * seed, 100 * seed,
         -seed, -(1l << 40) * seed, -1ull * seed);
  printf("[%8.3f|%-10.2e|%g|%g|%G|%a|%f|%*d|%.*s|%6s|%-6s|%c]\n", seed / 7.0, seed * 1234.5, seed * 1e5, seed * 1e6,
         seed * 1e-10, seed / 4.0, seed * HUGE_VAL, -seed, 1, seed, "abcdef", "ab", "cd", 'a' + seed);
}
#pragma omp end declare target

#ifdef HOST
int main() { report(); }
#endif
