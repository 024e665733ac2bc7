// The types in the signatures of std::string's members. Each has the name and
// the layout of libstdc++'s, and is passed in the same way.
#pragma once

#include "library.h"

namespace std {

template <class Char> struct char_traits;

template <class Char> struct allocator {
  allocator() {}
  allocator(const allocator &) {}
  ~allocator() {}
};

template <class Char, class Traits> struct basic_string_view {
  size_t size;
  const Char *data;
};

template <class Char> struct initializer_list {
  const Char *data;
  size_t size;
};

template <class Iterator> struct reverse_iterator {
  Iterator base;
  reverse_iterator(Iterator base) : base(base) {}
  reverse_iterator(const reverse_iterator &other) : base(other.base) {}
};

} // namespace std

namespace __gnu_cxx {

template <class Pointer, class Container> struct __normal_iterator {
  Pointer at;
};

} // namespace __gnu_cxx
