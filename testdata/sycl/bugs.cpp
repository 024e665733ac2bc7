// Usage: bugs NAME. Runs the kernel with that bug, and swallows any error, so that only zeoffload exec can fail the run.
#include <sycl/sycl.hpp>

#include <cassert>
#include <cstdlib>
#include <string>

using namespace sycl;

static void run(queue &q, const std::string &bug) {
  int *p = malloc_shared<int>(32, q);
  if (bug == "assert") q.parallel_for<class Assert>(8, [=](id<1> i) { assert(i != 5); });
  if (bug == "overrun") q.parallel_for<class Overrun>(33, [=](id<1> i) { atomic_ref<int, memory_order::relaxed, memory_scope::device>(p[i]).store(1); });
  if (bug == "race")
    q.submit([&](handler &h) {
      local_accessor<int> tile(32, h);
      h.parallel_for<class Race>(nd_range<1>(32, 32), [=](nd_item<1> item) {
        size_t i = item.get_local_id(0);
        tile[i] = i;
        p[i] = tile[31 - i];
      });
    });
  if (bug == "lanes")
    q.parallel_for<class Lanes>(nd_range<1>(32, 32), [=](nd_item<1> item) { assert(reduce_over_group(item.get_sub_group(), 1, plus<>()) == 16); });
  q.wait_and_throw();
}

int main(int, char **argv) {
  queue q;
  try {
    run(q, argv[1]);
  } catch (const exception &) {
  }
  _Exit(0); // the queue's destructor would throw the error again
}
