// <ctype.h> in the "C" locale. glibc's macros index tables from -128 to 255.
#include "library.h"

namespace {

// The bits of glibc's table, on a little-endian machine.
enum : u16 {
  blank = 0x1, cntrl = 0x2, punct = 0x4, alnum = 0x8, upper = 0x100, lower = 0x200,
  alpha = 0x400, digit = 0x800, xdigit = 0x1000, space = 0x2000, print = 0x4000, graph = 0x8000,
};

constexpr u16 classes_of(int c) {
  u16 classes = 0;
  if (is_upper(c)) classes |= upper | alpha | alnum;
  if (is_lower(c)) classes |= lower | alpha | alnum;
  if (is_digit(c)) classes |= digit | alnum;
  if (digit_value(c) < 16) classes |= xdigit;
  if (is_space(c)) classes |= space;
  if (c == ' ' || c == '\t') classes |= blank;
  if ((c >= 0 && c < ' ') || c == 127) classes |= cntrl;
  if (c >= ' ' && c < 127) classes |= print;
  if (c > ' ' && c < 127) classes |= digit_value(c) < 36 ? graph : graph | punct;
  return classes;
}

// glibc maps a negative char, other than EOF, to its unsigned value.
constexpr int unsigned_value(int c) { return c >= -128 && c < EOF ? c + 256 : c; }
constexpr int lower_case(int c) { return to_lower(unsigned_value(c)); }
constexpr int upper_case(int c) { return to_upper(unsigned_value(c)); }

template <class T> struct Table {
  T entries[384];
};

template <class T> constexpr Table<T> tabulate(T function(int)) {
  Table<T> table = {};
  for (int c = -128; c < 256; c++) table.entries[c + 128] = function(c);
  return table;
}

// Returns the address of a pointer to the entry for 0.
template <class T, T function(int)> const T *const *locate() {
  static constexpr Table<T> table = tabulate(function);
  static const T *const origin = table.entries + 128;
  return &origin;
}

} // namespace

#define TEST(name) int is##name(int c) { return classes_of(c) & name; }

extern "C" {
const u16 *const *__ctype_b_loc() { return locate<u16, classes_of>(); }
const int *const *__ctype_tolower_loc() { return locate<int, lower_case>(); }
const int *const *__ctype_toupper_loc() { return locate<int, upper_case>(); }

TEST(alnum) TEST(alpha) TEST(blank) TEST(cntrl) TEST(digit) TEST(graph)
TEST(lower) TEST(print) TEST(punct) TEST(space) TEST(upper) TEST(xdigit)

int tolower(int c) { return lower_case(c); }
int toupper(int c) { return upper_case(c); }
int isascii(int c) { return (c & ~127) == 0; }
int toascii(int c) { return c & 127; }
}
