// Correct uses of SYCL. Each expected value is worked out by hand, and Intel's CPU OpenCL runtime gives it too.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

using namespace sycl;
namespace experimental = ext::oneapi::experimental;

static int failures;

static void expect(const char *what, long got, long want) {
  if (got == want) return;
  printf("%s: got %ld; want %ld\n", what, got, want);
  failures++;
}

// Each step needs the one before it, so any that runs early changes the result.
static void events(queue &q, int *p) {
  event last = q.memset(p, 0, 3 * sizeof *p);
  for (int step = 0; step < 20; step++) {
    event left = q.single_task(last, [=] { p[1] = p[0] + 1; });
    event right = q.single_task(last, [=] { p[2] = p[0]; });
    last = q.single_task({left, right}, [=] { p[0] = p[1] + p[2]; });
  }
  last = q.submit([&](handler &h) {
    h.depends_on(last);
    h.host_task([=] { p[0]++; });
  });
  q.single_task(last, [=] { p[0] /= 4; }).wait();
  expect("events", p[0], 1 << 18);
}

static void two_queues(queue &q, int *p) {
  queue pair[] = {{q.get_context(), q.get_device(), property::queue::in_order()}, {q.get_context(), q.get_device(), property::queue::in_order()}};
  p[0] = 0;
  event last;
  for (int step = 0; step < 9; step++) last = pair[step % 2].single_task(last, [=] { p[0] = 10 * p[0] + step; });
  last.wait();
  expect("two queues", p[0], 12345678);
}

static void buffers(queue &q) {
  buffer<int> numbers(8);
  for (int round = 0; round < 3; round++) {
    q.submit([&](handler &h) {
      accessor a(numbers, h);
      h.parallel_for(8, [=](id<1> i) { a[i] = round ? 2 * a[i] : int(i); });
    });
    host_accessor{numbers}[3]++;
  }
  expect("buffers", host_accessor{numbers}[3], 19);
}

// The range takes several groups, of which the last to finish adds up the others' sums.
static void reductions(queue &q, int *p) {
  p[0] = 0;
  q.parallel_for(range<1>(70000), reduction(p, plus<>()), [=](id<1> i, auto &sum) { sum += i % 7; }).wait();
  expect("reduction", p[0], 210000);
}

static void graphs(queue &q, int *p) {
  experimental::command_graph graph(q.get_context(), q.get_device());
  auto add = graph.add([&](handler &h) { h.single_task([=] { p[0] += 1; }); });
  graph.add([&](handler &h) { h.single_task([=] { p[0] *= 2; }); }, {experimental::property::node::depends_on(add)});
  auto ready = graph.finalize();
  p[0] = 0;
  for (int round = 0; round < 3; round++) q.ext_oneapi_graph(ready).wait();
  expect("graph", p[0], 14);
}

experimental::device_global<int> counter;
constexpr specialization_id<int> factor(1);

static void globals(queue &q, int *p) {
  int start = 6;
  q.copy(&start, counter).wait();
  q.submit([&](handler &h) {
     h.set_specialization_constant<factor>(7);
     h.single_task([=](kernel_handler k) { p[0] = counter * k.get_specialization_constant<factor>(); });
   }).wait();
  expect("device_global and a specialisation constant", p[0], 42);
}

static void arithmetic(queue &q, int *p) {
  const int operands[] = {0, 3, 1 << 30};
  std::copy_n(operands, 3, p);
  q.parallel_for(3, [=](id<1> i) {
     unsigned product;
     p[3 + i] = __builtin_mul_overflow(unsigned(p[i]), unsigned(p[1] + 2), &product) ? -1 : product;
     p[6 + i] = ext::oneapi::bfloat16(256.0f + p[1] + i[0]); // its steps are 2 here, and a tie goes to the even one
   }).wait();
  const int want[] = {0, 15, -1, 260, 260, 260};
  for (int i = 0; i < 6; i++) expect("arithmetic", p[3 + i], want[i]);
}

int main() {
  queue q;
  int *p = malloc_shared<int>(16, q);
  globals(q, p); // first, to stay clear of the bug in DPC++ that docs/sycl.md describes
  events(q, p);
  two_queues(q, p);
  buffers(q);
  reductions(q, p);
  graphs(q, p);
  arithmetic(q, p);
  free(p, q);
  return failures != 0;
}
