// qsort and bsearch. The sort is stable, so that equal elements come out as
// glibc's merge sort leaves them, but it merges in place and needs no heap.
#include "library.h"

namespace {

template <class Compare> class Sorter {
  char *base;
  size_t size;
  Compare compare;

  bool less(size_t i, size_t j) { return compare(base + j * size, base + i * size) > 0; }

  template <class Word> void reverse_as(size_t first, size_t last) {
    size_t words = size / sizeof(Word);
    for (; first + 1 < last; first++, last--)
      for (size_t i = 0; i < words; i++) exchange(((Word *)base)[first * words + i], ((Word *)base)[(last - 1) * words + i]);
  }

  NOINLINE void reverse(size_t first, size_t last) {
    if (((size_t)base | size) % sizeof(u32) == 0) reverse_as<u32>(first, last);
    else reverse_as<u8>(first, last);
  }

  // Two sorted runs, one after the other.
  struct Runs {
    size_t first, middle, last;
  };

  // Cuts the longer run in half, and the other where that half's first element
  // belongs. Exchanging the two inner pieces leaves two smaller merges.
  void split(Runs r, Runs &left, Runs &right) {
    bool first_is_longer = r.middle - r.first >= r.last - r.middle;
    size_t pivot = first_is_longer ? (r.first + r.middle) / 2 : (r.middle + r.last) / 2;
    size_t low = first_is_longer ? r.middle : r.first, high = first_is_longer ? r.last : r.middle;
    while (low < high) {
      size_t probe = (low + high) / 2;
      if (first_is_longer ? less(probe, pivot) : !less(pivot, probe)) low = probe + 1;
      else high = probe;
    }
    size_t from = min(pivot, low), to = max(pivot, low), middle = from + (to - r.middle);
    reverse(from, r.middle);
    reverse(r.middle, to);
    reverse(from, to);
    left = {r.first, from, middle};
    right = {middle, to, r.last};
  }

  // The larger half waits while the smaller is merged, so few ever wait.
  void merge(Runs r) {
    Runs waiting[48];
    for (int count = 0;;) {
      bool merged = r.first == r.middle || r.middle == r.last || !less(r.middle, r.middle - 1);
      if (merged || r.last - r.first == 2) {
        if (!merged) reverse(r.first, r.last);
        if (count == 0) return;
        count--;
        r = waiting[count];
        continue;
      }
      Runs left, right;
      split(r, left, right);
      if (left.last - left.first > right.last - right.first) exchange(left, right);
      waiting[count] = right;
      count++;
      r = left;
    }
  }

public:
  Sorter(void *base, size_t size, Compare compare) : base((char *)base), size(size), compare(compare) {}

  void sort(size_t count) {
    for (size_t run = 1; run < count; run *= 2)
      for (size_t first = 0; first + run < count; first += 2 * run) merge({first, first + run, min(first + 2 * run, count)});
  }
};

} // namespace

extern "C" {

void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  Sorter(base, size, compare).sort(count);
}

void qsort_r(void *base, size_t count, size_t size, int (*compare)(const void *, const void *, void *), void *context) {
  Sorter(base, size, [=](const void *a, const void *b) { return compare(a, b, context); }).sort(count);
}

void *bsearch(const void *key, const void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = (low + high) / 2;
    char *element = (char *)base + middle * size;
    int order = compare(key, element);
    if (order == 0) return element;
    if (order < 0) high = middle;
    else low = middle + 1;
  }
  return nullptr;
}
}
