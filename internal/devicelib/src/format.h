// The engine of the printf family.
#pragma once

#include "library.h"

namespace zeoffload {

// Output collects text in a buffer. When that is full, a stream's text is
// written out as the start of one write, and a string's is cut short.
struct Output {
  char *buffer;
  size_t capacity;
  int descriptor = 0; // or 0 for a string
  size_t used = 0, total = 0;

  void put(const char *text, size_t size);
  void repeat(char c, long count);
};

// Conversion is one specification, such as %-8.3f.
struct Conversion {
  bool left, plus, space, alternate, zeros;
  long width, precision; // the latter is negative if there is none
  int size;              // of an integer argument, in bytes
  char letter;

  const char *sign(bool negative) const { return negative ? "-" : plus ? "+" : space ? " " : ""; }

  // These go round a body of the given length. begin writes the sign, the
  // prefix of the base and any padding on the left, and returns what end takes.
  long begin(Output &out, const char *sign, const char *base, long length) const;
  void end(Output &out, long padding) const { out.repeat(' ', padding); }
};

// Returns the length of the text, or -1 with errno set.
int format(Output &out, const char *text, va_list args);

// Takes a double's bits, so that a device without doubles can print the rest.
void format_float(Output &out, Conversion &c, u64 bits);

// Writes the digits of value so that they stop at end, and returns their start. 0 has none.
char *write_digits(char *end, u64 value, u32 base, bool capitals);

} // namespace zeoffload
