// What zeoffload rewrites for a back end: constructors, a library, virtual calls, recursion, printf, the heap and failures.
#pragma omp begin declare target
#define KERNEL extern "C" __attribute__((device_kernel)) void
#define GLOBAL __attribute__((address_space(1)))
#define NOINLINE __attribute__((noinline))
extern "C" int printf(const char *, ...);
extern "C" void *malloc(unsigned long);
extern "C" void free(void *);
extern "C" void abort();
unsigned long __spirv_BuiltInGlobalInvocationId(int);
void record(int event);

static int id() { return __spirv_BuiltInGlobalInvocationId(0); }

__attribute__((constructor(202))) void second() { record(3); }
__attribute__((constructor(201))) void first() { record(2); }
__attribute__((destructor(201))) void last() { record(4), printf("%s\n", "destructed"); }

struct Shape {
  virtual int area(int side) const = 0;
};
struct Square : Shape {
  Square() {}
  int area(int side) const override { return side * side; }
};
struct Triangle : Shape {
  Triangle() {}
  int area(int side) const override { return side * side / 2; }
};
Square square;
Triangle triangle;
const Shape *volatile shapes[2] = {&square, &triangle};

KERNEL areas(GLOBAL int *data) { data[id()] = shapes[id() % 2]->area(data[id()]); }

NOINLINE int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL recurse(GLOBAL int *data) { data[id()] = fibonacci(data[id()]); }

KERNEL print(GLOBAL int *data) { printf("%s %d %#x\n", "value", *data, *data); }

// Adds up the numbers from 1 to n, by way of a block of the heap.
KERNEL allocate(GLOBAL int *data) {
  int n = data[id()], sum = 0;
  volatile int *block = (int *)malloc(n * sizeof(int));
  for (int i = 0; i < n; i++) block[i] = i + 1;
  for (int i = 0; i < n; i++) sum += block[i];
  free((void *)block);
  data[id()] = sum;
}

KERNEL refuse_zero(GLOBAL int *data) {
  if (data[id()] == 0) abort();
  data[id()] = 1;
}
#pragma omp end declare target
