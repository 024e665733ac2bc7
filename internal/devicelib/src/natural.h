// Natural numbers that are large enough to convert any double exactly.
#pragma once

#include "library.h"

namespace {

class Natural {
  // 800 decimal digits or 5 to the 1130, and a word to spare.
  static constexpr int capacity = 86;
  u32 words[capacity]; // the least significant first
  int size = 0;

  void trim() {
    while (size > 0 && words[size - 1] == 0) size--;
  }

public:
  explicit Natural(u64 value) {
    for (; value; value >>= 32, size++) words[size] = value;
  }

  bool is_zero() const { return size == 0; }
  int bit_length() const { return size ? 32 * size - __builtin_clz(words[size - 1]) : 0; }

  NOINLINE void multiply_add(u32 factor, u32 addend) {
    u64 carry = addend;
    for (int i = 0; i < size; i++) {
      carry += (u64)words[i] * factor;
      words[i] = carry;
      carry >>= 32;
    }
    if (carry == 0) return;
    words[size] = carry;
    size++;
  }

  void multiply_by_power(u32 base, int exponent) {
    while (exponent > 0) {
      u32 factor = 1;
      for (; exponent > 0 && factor <= u32(-1) / base; exponent--) factor *= base;
      multiply_add(factor, 0);
    }
  }

  // Returns the remainder.
  u32 divide(u32 divisor) {
    u64 rest = 0;
    for (int i = size - 1; i >= 0; i--) {
      rest = rest << 32 | words[i];
      words[i] = rest / divisor;
      rest %= divisor;
    }
    trim();
    return rest;
  }

  bool less_than(const Natural &other) const {
    if (size != other.size) return size < other.size;
    for (int i = size - 1; i >= 0; i--)
      if (words[i] != other.words[i]) return words[i] < other.words[i];
    return false;
  }

  // The other number must be no larger.
  void subtract(const Natural &other) {
    long borrow = 0;
    for (int i = 0; i < size; i++) {
      borrow += (long)words[i] - (i < other.size ? other.words[i] : 0);
      words[i] = borrow;
      borrow >>= 32;
    }
    trim();
  }
};

} // namespace
