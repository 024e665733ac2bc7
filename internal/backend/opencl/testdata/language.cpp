// What C++ has and OpenCL lacks. The comments give the right values.
#include <cassert>
#include <cstdio>
#include <cstdlib>

#pragma omp begin declare target
#define KERNEL extern "C" __attribute__((device_kernel)) void
#define GLOBAL __attribute__((address_space(1)))
#define NOINLINE __attribute__((noinline))
unsigned long __spirv_BuiltInGlobalInvocationId(int);
void __spirv_ControlBarrier(int, int, int);

static int id() { return __spirv_BuiltInGlobalInvocationId(0); }

volatile int zero;

NOINLINE int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// Two functions that call each other, with a structure that each changes its own copy of.
struct Tally {
  long odd, even, spare[3];
};
long walk_even(int n, Tally t);
NOINLINE long walk_odd(int n, Tally t) {
  t.odd += n;
  long rest = walk_even(n - 1, t);
  return rest + t.odd;
}
NOINLINE long walk_even(int n, Tally t) {
  if (n == 0) return 1000 * t.even;
  t.even += n;
  return walk_odd(n - 1, t) + t.even;
}

// Each call points to a variable in its caller's frame.
struct Link {
  int value;
  const Link *up;
};
NOINLINE int digits(int n, const Link *up) {
  Link here = {n, up};
  if (n > 1) return digits(n - 1, &here) + zero;
  int number = 0;
  for (const Link *l = &here; l; l = l->up) number = 10 * number + l->value;
  return number;
}

// A virtual function that calls others of its own type.
struct Node {
  virtual int value(int x) const = 0;
};
struct Unknown : Node {
  Unknown() { zero = 0; }
  int value(int x) const override { return x; }
};
struct Sum : Node {
  const Node *left, *right;
  Sum(const Node *left, const Node *right) : left(left), right(right) {}
  int value(int x) const override { return left->value(x) + right->value(x); }
};
struct Product : Sum {
  using Sum::Sum;
  int value(int x) const override { return left->value(x) * right->value(x); }
  int twice(int x) const { return 2 * x; }
};
Unknown unknown;
Product square(&unknown + zero, &unknown);
Sum polynomial(&square + zero, &unknown);
int (Product::*volatile members[])(int) const = {&Product::twice, &Product::value};

// For the work-item i: fibonacci(i % 16), 6024, 12345, i * i + i, and then 2 * i or, if i is odd, i * i.
KERNEL recurse(GLOBAL int *out) {
  int i = id();
  const Node *volatile root = &polynomial;
  out += 5 * i;
  out[0] = fibonacci(i % 16);
  out[1] = walk_even(4 + zero, Tally{}) + 7; // 1000 * (4 + 2) + (4 + 6) + (3 + 4) + 7
  out[2] = digits(5 + zero, nullptr);
  out[3] = root->value(i);
  out[4] = (square.*members[i % 2])(i);
}

int initialisations;

NOINLINE int first_use() { return __atomic_add_fetch(&initialisations, 1, __ATOMIC_RELAXED) + 41; }

// Every work-item gets 42, and a block of its own. It writes 42 + the sum of 0 to i % 50, by way of a block that grows.
KERNEL allocate(GLOBAL int *out) {
  static int once = first_use();
  int i = id(), n = i % 50 + 1, sum = once;
  int *volatile block = (int *)malloc(sizeof(int));
  block[0] = 0;
  block = (int *)realloc(block, n * sizeof(int));
  for (int k = 1; k < n; k++) block[k] = k;
  void *volatile aligned = aligned_alloc(256, 256);
  for (int k = 0; k < n; k++) sum += block[k];
  out[i] = sum + (unsigned long)aligned % 256;
  free(aligned);
  free(block);
}

NOINLINE int bottomless(int n) {
  if (zero == -1) return n;
  zero = bottomless(n + 1) * 0;
  return n;
}

struct Unfinished;
NOINLINE void use_early(Unfinished *object);
struct Unfinished {
  Unfinished() { use_early(this); }
  virtual void missing() = 0;
};
struct Finished : Unfinished {
  void missing() override {}
};
void use_early(Unfinished *object) { object->missing(); }

enum { SUCCEED, ASSERT, ABORT, EXIT, PURE_VIRTUAL, WILD_CALL, OVERFLOW, SECOND_FREE, HUGE_MALLOC, DIVIDE };

void *volatile block; // not a local, or the optimiser would take the allocations off the heap

NOINLINE void misbehave(int how) {
  switch (how) {
  case ASSERT: assert(zero == 1); break; // in assert
  case ABORT: abort();
  case EXIT: exit(-3);
  case PURE_VIRTUAL: Finished(); break;
  case WILD_CALL: ((int (*)(short))(64ul + zero))(1); break;
  case OVERFLOW: zero = bottomless(0) * 0; break;
  case SECOND_FREE:
    block = malloc(8);
    free(block);
    free(block);
    break;
  case HUGE_MALLOC:
    block = malloc((1ul << 40) + zero);
    assert(block == nullptr);
    break;
  case DIVIDE: block = (void *)long(70 / zero); break;
  }
}

// Each work-item writes 1, and then 2 if it goes on. Only the third misbehaves.
KERNEL fail(GLOBAL volatile int *out, int how) {
  out[id()] = 1;
  misbehave(id() == 2 ? how : SUCCEED);
  out[id()] = 2;
}

// Each work-item adds 1 before a barrier, and 10 times its neighbour's value after it.
KERNEL fail_around_barriers(GLOBAL volatile int *out, int how) {
  const int workgroup = 2, global_memory = 0x210;
  assert(how != ASSERT || id() != 2);
  out[id()] += 1;
  assert(zero == 0);
  __spirv_ControlBarrier(workgroup, workgroup, global_memory);
  int neighbour = out[id() ^ 1];
  assert(neighbour == 1 || how != SUCCEED);
  __spirv_ControlBarrier(workgroup, workgroup, global_memory);
  out[id()] += 10 * neighbour;
}

KERNEL flood(int lines) {
  for (int i = 0; i < lines; i++) printf("%.0s", "the text is not printed, but its record takes room");
}

// It prints "abc|ab|(null)|1 2|text" to standard output, and "7 errors" to standard error.
KERNEL print() {
  char unended[3] = {'a', 'b', char('c' + zero)};
  const char *volatile none = nullptr;
  printf("%.3s|%.*s|%s|", unended, 2 + zero, unended, none);
  unended[0] = 'x';
  printf(zero ? "%d, %d|" : "%d %d|", 1, 2);
  puts("text");
  fprintf(stderr, "%d errors\n", 7 + zero);
}
#pragma omp end declare target
