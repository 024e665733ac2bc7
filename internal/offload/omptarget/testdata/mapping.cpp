// Tests the device data environment against the rules of OpenMP 5.1, section 2.21.7.
#include <stdint.h>

#include "check.h"

static void memory_is_separate() {
  int in = 1, out = 2, host = 1;
#pragma omp target map(to : in) map(from : out, host)
  {
    in = 10;
    out = 20;
    host = omp_is_initial_device();
  }
  EXPECT(in, 1);
  EXPECT(out, 20);
  EXPECT(host, 0);
  EXPECT(PRESENT(&in), 0);
}

static void only_the_first_and_last_reference_copy() {
  int x = 1;
#pragma omp target enter data map(to : x)
  x = 2;
#pragma omp target enter data map(to : x)
  EXPECT(on_device(&x), 1);
#pragma omp target map(tofrom : x)
  x += 10;
#pragma omp target exit data map(from : x)
  EXPECT(x, 2);
#pragma omp target exit data map(from : x)
  EXPECT(x, 11);
  EXPECT(PRESENT(&x), 0);
#pragma omp target exit data map(from : x)
  EXPECT(x, 11);
}

static void always_delete_and_hold() {
  int x = 1;
#pragma omp target enter data map(alloc : x)
#pragma omp target enter data map(alloc : x)
#pragma omp target map(always, present, tofrom : x)
  x += 10;
  EXPECT(x, 11);
#pragma omp target exit data map(delete : x)
  EXPECT(PRESENT(&x), 0);

#pragma omp target data map(ompx_hold, tofrom : x)
  {
#pragma omp target exit data map(delete : x)
#pragma omp target exit data map(release : x)
    EXPECT(PRESENT(&x), 1);
#pragma omp target map(x)
    x++;
    EXPECT(x, 11);
  }
  EXPECT(x, 12);
  EXPECT(PRESENT(&x), 0);
}

static void sections() {
  int a[10] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, *p = a, sum = 0;
#pragma omp target data map(a[4 : 3])
  {
    EXPECT(PRESENT(&a[3]) + 2 * PRESENT(&a[4]) + 4 * PRESENT(&a[6]) + 8 * PRESENT(&a[7]), 6);
    a[3] = a[5] = -1;
#pragma omp target map(sum) // p is at the section's base, and a is mapped implicitly
    {
      sum = p[4] + a[5];
      a[6] = 60;
    }
  }
  EXPECT(sum, 4 + 5);
  EXPECT(a[3], -1);
  EXPECT(a[5], 5);
  EXPECT(a[6], 60);
}

static void a_construct_counts_once() {
  int a[8] = {1, 2, 3, 4, 5, 6, 7, 8}, *p = a, *q = a;
#pragma omp target map(to : p[0 : 8]) map(from : q[0 : 8])
  q[0] = p[7];
  EXPECT(a[0], 8);
#pragma omp target map(alloc : p[0 : 8]) map(tofrom : q[2 : 2])
  q[2] += q[3];
  EXPECT(a[2], 7);
#pragma omp target map(p[1 : 2]) map(q[0 : 8]) // the smaller section comes first
  q[7] = p[1];
  EXPECT(a[7], 2);
#pragma omp target enter data map(to : p[0 : 8], q[0 : 4])
#pragma omp target exit data map(release : p[0 : 8])
  EXPECT(PRESENT(a), 0);
}

struct Record {
  char tag;
  int first, unmapped[5];
  alignas(64) int aligned;
  int *data;
};

static void members_and_attachment() {
  int values[4] = {1, 2, 3, 4};
  Record r = {'r', 5, {}, 6, values};
  uintptr_t address = 1;
#pragma omp target map(r.first, r.aligned, r.data[1 : 2]) map(from : address)
  {
    r.first += r.data[1];
    r.data[2] = r.aligned;
    address = (uintptr_t)&r.aligned;
  }
  EXPECT(r.first, 7);
  EXPECT(values[2], 6);
  EXPECT(r.data, values);
  EXPECT(address % 64, 0);

#pragma omp target enter data map(to : r)
#pragma omp target enter data map(to : r.data[0 : 4])
  r.first = 100;
#pragma omp target update to(r) // this must not overwrite the attached pointer
#pragma omp target
  r.data[0] = r.first++;
  EXPECT(values[0], 1);
#pragma omp target update from(r)
  EXPECT(r.first, 101);
  EXPECT(r.data, values);
#pragma omp target exit data map(from : r.data[0 : 4])
#pragma omp target exit data map(delete : r)
  EXPECT(values[0], 100);
}

static void rows_of_pointers() {
  int cells[3][2] = {{1, 2}, {3, 4}, {5, 6}}, *rows[3] = {cells[0], cells[1], cells[2]}, **m = rows, sum = 0;
#pragma omp target enter data map(to : m[0 : 3])
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : m[i][0 : 2])
  }
  memset(cells, 0, sizeof cells);
#pragma omp target map(sum)
  for (int i = 0; i < 3; i++) sum += m[i][0] * m[i][1];
  for (int i = 0; i < 3; i++) {
#pragma omp target exit data map(release : m[i][0 : 2])
  }
#pragma omp target exit data map(from : m[0 : 3])
  EXPECT(sum, 2 + 12 + 30);
  EXPECT(rows[1], cells[1]);
}

static void private_copies() {
  int big[1000], sum = 0;
  double scale = 2.5;
  char small = 3;
  for (int i = 0; i < 1000; i++) big[i] = i;
#pragma omp target firstprivate(big) map(from : sum)
  {
    sum = big[999] + scale * 2 + small;
    big[0] = 7;
    scale = 0;
  }
  EXPECT(sum, 999 + 5 + 3);
  EXPECT(big[0], 0);
  EXPECT(scale * 2, 5);
}

static void device_pointers() {
  int a[4] = {1, 2, 3, 4}, *p = a, x = 5, *absent = &x;
#pragma omp target data map(a[1 : 3])
  {
    int *wanted = (int *)omp_get_mapped_ptr(a + 1, DEVICE) - 1;
#pragma omp target data use_device_ptr(p)
    {
      EXPECT(p, wanted);
#pragma omp target is_device_ptr(p)
      p[2] = 30;
#pragma omp target // programs often leave is_device_ptr out
      p[3] = 40;
    }
    EXPECT(a[2], 3);
  }
  EXPECT(a[2] + a[3], 70);
#pragma omp target data use_device_ptr(absent)
  EXPECT(absent, &x);
#pragma omp target data map(x) use_device_addr(x)
  {
    EXPECT(&x == absent, 0);
#pragma omp target has_device_addr(x)
    x++;
  }
  EXPECT(x, 6);

  uintptr_t kept = 0;
#pragma omp target map(from : kept)
  kept = (uintptr_t)absent;
  EXPECT(kept, &x);

  int seen = 0;
#pragma omp target teams distribute parallel for map(seen)
  for (int i = 0; i < 1; i++) seen = absent ? absent[i] : -1;
  EXPECT(seen, -1);
}

struct Vector {
  int size, *items;
};
#pragma omp declare mapper(Vector v) map(v, v.items[0 : v.size])

struct Pair {
  Vector left;
  int total;
};
#pragma omp declare mapper(whole : Pair p) map(p.total, p.left)

static void mappers() {
  enum { COUNT = 300 };
  static int items[COUNT][2];
  static Vector vectors[COUNT];
  for (int i = 0; i < COUNT; i++) {
    items[i][0] = i;
    vectors[i] = {2, items[i]};
  }
#pragma omp target teams distribute map(vectors[0 : COUNT])
  for (int i = 0; i < COUNT; i++) vectors[i].items[1] = vectors[i].items[0] * vectors[i].size;
  for (int i = 0; i < COUNT; i++) {
    EXPECT(items[i][1], 2 * i);
    EXPECT(vectors[i].items, items[i]);
    EXPECT(PRESENT(items[i]), 0);
  }

  Pair pair = {{2, items[7]}, 0};
#pragma omp target map(mapper(whole), tofrom : pair)
  pair.total = pair.left.items[0] + pair.left.items[1];
  EXPECT(pair.total, 21);

  Vector v = {2, items[1]};
#pragma omp target enter data map(to : v)
#pragma omp target enter data map(to : v)
  items[1][0] = 50;
#pragma omp target update to(v)
  EXPECT(on_device(items[1]), 50);
#pragma omp target map(always, from : v)
  v.items[1] = 51;
  EXPECT(items[1][1], 51);
#pragma omp target exit data map(delete : v)
  EXPECT(PRESENT(&v) + PRESENT(items[1]), 0);
}

template <class T> static void strided_updates() {
  T grid[6][8] = {}, line[20] = {};
#pragma omp target data map(grid, line)
  {
    for (int i = 0; i < 48; i++) grid[i / 8][i % 8] = line[i % 20] = 1;
#pragma omp target update to(line[3 : 4 : 5])
#pragma omp target update to(grid[0 : 2 : 2][1 : 3 : 2])
#pragma omp target update to(grid[4 : 2][6 : 2])
  }
  for (int i = 0; i < 20; i++) EXPECT(line[i], i % 5 == 3);
  for (int y = 0; y < 6; y++)
    for (int x = 0; x < 8; x++) EXPECT(grid[y][x], ((y == 0 || y == 2) && (x == 1 || x == 3 || x == 5)) || (y >= 4 && x >= 6));
}

template <class T> static void strided_updates_of_any_length(int n) {
  T grid[6][8] = {}, line[20] = {};
#pragma omp target data map(grid, line)
  {
    for (int i = 0; i < 48; i++) grid[i / 8][i % 8] = line[i % 20] = 1;
#pragma omp target update to(line[1 : n : 3])
#pragma omp target update to(grid[0 : n : 2][0 : 1])
#pragma omp target update to(grid[1 : 1][2 : n : 2])
#pragma omp target update to(grid[3 : n][5 : n])
  }
  for (int i = 0; i < 20; i++) EXPECT(line[i], i % 3 == 1 && i < 3 * n);
  for (int y = 0; y < 6; y++)
    for (int x = 0; x < 8; x++)
      EXPECT(grid[y][x], (x == 0 && y % 2 == 0 && y < 2 * n) || (y == 1 && x >= 2 && x % 2 == 0 && x < 2 + 2 * n) ||
                             (y >= 3 && y < 3 + n && x >= 5 && x < 5 + n));
}

#pragma omp begin declare target
int resident = 4;
#pragma omp end declare target
int linked[3] = {1, 2, 3};
#pragma omp declare target link(linked)

int twice(int x) { return 2 * x; }
#pragma omp declare target to(twice) indirect

static void declared_variables() {
  int seen = 0;
  resident = 5;
#pragma omp target map(from : seen) map(resident)
  seen = resident++;
  EXPECT(seen, 4);
#pragma omp target exit data map(delete : resident)
#pragma omp target update from(resident)
  EXPECT(resident, 5);
  EXPECT(PRESENT(&resident), 1);

  EXPECT(PRESENT(linked), 0);
  for (int round = 0; round < 2; round++) {
#pragma omp target map(linked)
    linked[0] += linked[2];
  }
  EXPECT(linked[0], 7);

  int (*volatile unknown)(int) = twice, (*function)(int) = unknown;
#pragma omp target map(from : seen)
  seen = function(21);
  EXPECT(seen, 42);
}

template <class F> static void run(F body) {
#pragma omp target
  body();
}

static void lambdas() {
  int a[2] = {1, 2}, *p = a, total = 0;
#pragma omp target data map(a, total)
  {
    a[1] = -1;
    run([p, &total] { total = p[0] + p[1]; });
    EXPECT(total, 0);
  }
  EXPECT(total, 3);
}

// After its first runs, a short region takes the runtime's fast path.
static void repeated_regions() {
  int kept = 0, values[100][3] = {};
#pragma omp target data map(kept)
  for (int round = 0; round < 100; round++) {
    int in = round, length = round % 3 + 1;
    Record r = {'r', round, {}, 0, values[round]};
#pragma omp target map(to : in) map(r, r.data[0 : length], kept)
    {
      r.data[length - 1] = r.first + in;
      r.first++;
      in++;
      kept++;
    }
    EXPECT(values[round][length - 1], 2 * round);
    EXPECT(r.first - in, 1);
    EXPECT(r.data, values[round]);
    EXPECT(PRESENT(&r) + kept, 0);
  }
  EXPECT(kept, 100);
}

// Unmapped pointers that a region uses only as numbers keep their values.
static void host_pointers_as_numbers(int one) {
  alignas(64) char text[64];
  char *begin = text + one, *cursor = text + 5 * one, *odd = text + 3 * one;
  char marks[16] = {};
#pragma omp target map(marks)
  {
    marks[cursor - begin] = 1;
    *(char *)((uintptr_t)marks + (uintptr_t)cursor + 2 - (uintptr_t)begin) = 2;
    *(char *)((uintptr_t)marks + ((uintptr_t)odd & 15)) = 3;
    *(char *)((uintptr_t)marks + one) = (uintptr_t)begin + one == (uintptr_t)odd - 1;
  }
  EXPECT(marks[4] * 1000 + marks[6] * 100 + marks[3] * 10 + marks[1], 1231);
}

int main(int one, char **) {
  host_pointers_as_numbers(one);
  memory_is_separate();
  only_the_first_and_last_reference_copy();
  always_delete_and_hold();
  sections();
  a_construct_counts_once();
  members_and_attachment();
  rows_of_pointers();
  private_copies();
  device_pointers();
  mappers();
  strided_updates<char>();
  strided_updates<int>();
  for (int n = 0; n <= 3; n++) {
    strided_updates_of_any_length<char>(n);
    strided_updates_of_any_length<double>(n);
  }
  declared_variables();
  lambdas();
  repeated_regions();
  return finish();
}
