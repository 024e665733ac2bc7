// The containers that have parts out of line, smart pointers, and new and delete.
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <new>
#include <set>
#include <unordered_map>

#include "compare.h"

#pragma omp begin declare target
template <class Iterator> static unsigned long digest(Iterator first, Iterator last) {
  unsigned long sum = 0;
  for (; first != last; ++first) sum = 31 * sum + *first;
  return sum;
}

#define SAME_BOTH_WAYS(c) SAME(digest(c.begin(), c.end()) ^ 3 * digest(c.rbegin(), c.rend()))

// Rounds alternate between growing and shrinking, down to no element. The
// invariants of a red-black tree are checked on libstdc++'s own nodes.
static int black_height(const std::_Rb_tree_node_base *node) {
  if (!node) return 1;
  int left = black_height(node->_M_left), right = black_height(node->_M_right);
  if (left != right || !left) return 0;
  if (node->_M_color == std::_S_black) return left + 1;
  return node->_M_parent->_M_color == std::_S_black ? left : 0;
}

static void trees(Log *log) {
  std::multiset<int> keys;
  std::map<int, int> counts;
  EACH_ROUND {
    for (int i = 0; i < 30; i++) {
      int key = draw(log) % 100;
      bool grow = draw(log) % 8 < (log->round % 16 < 6 ? 6 : 1);
      auto next = keys.lower_bound(key);
      if (grow) keys.insert(key);
      else if (!keys.empty()) keys.erase(next == keys.end() ? --next : next);
      if (grow) counts[key]++;
      else counts.erase(key);
      SAME(black_height(keys.end()._M_node->_M_parent) > 0);
    }
    SAME_BOTH_WAYS(keys);
    for (auto &[key, count] : counts) SAME(1000 * key + count);
  }
}

static void lists(Log *log) {
  std::list<int> a, b;
  EACH_ROUND {
    for (int i = draw(log) % 5; i > 0; i--) a.insert(std::next(a.begin(), draw(log) % (a.size() + 1)), draw(log) % 50);
    switch (draw(log) % 6) {
    case 0: a.reverse(); break;
    case 1: a.swap(b); break;
    case 2: a.splice(a.end(), b, std::next(b.begin(), b.size() / 2), b.end()); break;
    case 3: a.sort(); break;
    case 4: a.remove_if([](int x) { return x % 3; }); break;
    default: b.clear();
    }
    SAME_BOTH_WAYS(a);
    SAME_BOTH_WAYS(b);
  }
}

static void tables(Log *log) {
  EACH_ROUND {
    std::unordered_map<int, int> table;
    if (log->round % 2) table.max_load_factor((1 + draw(log) % 8) / 4.0f);
    if (log->round % 3 == 0) table.reserve(draw(log) % (1 << log->round % 16));
    for (int i = draw(log) % 200; i > 0; i--) table[draw(log) % 1000] = i;
    unsigned long order = 0;
    for (auto &entry : table) order = 31 * order + entry.first;
    SAME(order);
    SAME(table.bucket_count());
  }
}

struct alignas(512) Aligned {
  int value = 5;
};

static void owners(Log *log) {
  std::weak_ptr<long> watcher;
  {
    auto first = std::make_shared<long>(42), second = first;
    watcher = first;
    SAME(*watcher.lock() + second.use_count());
  }
  SAME(watcher.expired());

  Aligned *one = new Aligned, *several = new (std::nothrow) Aligned[3];
  SAME(uintptr_t(opaque((char *)one)) % 512 + uintptr_t(opaque((char *)several)) % 512 + several[2].value);
  delete one;
  delete[] several;
  volatile size_t huge = SIZE_MAX / 2;
  SAME(opaque(new (std::nothrow) char[huge]) == nullptr);
}

static void exercise(Log *log) {
  trees(log);
  lists(log);
  tables(log);
  owners(log);
}
#pragma omp end declare target
