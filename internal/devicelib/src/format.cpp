// Reads a printf format, and converts all but floating-point numbers.
#include "format.h"

namespace zeoffload {

NOINLINE void Output::put(const char *text, size_t size) {
  total += size;
  for (;;) {
    size_t part = min(size, capacity - used);
    copy_bytes(buffer + used, text, part);
    used += part;
    if (part == size || !descriptor) return;
    __zeoffload_write(descriptor, buffer, used, true);
    used = 0;
    text += part;
    size -= part;
  }
}

NOINLINE void Output::repeat(char c, long count) {
  for (; count > 0 && (descriptor || used < capacity); count--) put(&c, 1);
  total += max(count, 0L);
}

NOINLINE long Conversion::begin(Output &out, const char *sign, const char *base, long length) const {
  size_t sign_length = strlen(sign), base_length = strlen(base);
  long padding = width - length - sign_length - base_length;
  if (!left && !zeros) out.repeat(' ', padding);
  out.put(sign, sign_length);
  out.put(base, base_length);
  if (!left && zeros) out.repeat('0', padding);
  return left ? padding : 0;
}

NOINLINE char *write_digits(char *end, u64 value, u32 base, bool capitals) {
  for (; value; value /= base) {
    u32 digit = value % base;
    end--;
    *end = digit < 10 ? '0' + digit : (capitals ? 'A' : 'a') + digit - 10;
  }
  return end;
}

namespace {

long read_count(const char *&p, va_list &args) {
  if (*p == '*') {
    p++;
    return va_arg(args, int);
  }
  long count = 0;
  for (; is_digit(*p); p++) count = min(10 * count + (*p - '0'), 1L << 32);
  return count;
}

// Reads what follows a percent sign, and leaves p at the letter.
Conversion read_conversion(const char *&p, va_list &args) {
  Conversion c = {};
  for (;; p++) {
    if (*p == '-') c.left = true;
    else if (*p == '+') c.plus = true;
    else if (*p == ' ') c.space = true;
    else if (*p == '#') c.alternate = true;
    else if (*p == '0') c.zeros = true;
    else if (*p != '\'') break; // the "C" locale groups no digits
  }
  c.width = read_count(p, args);
  if (c.width < 0) {
    c.left = true;
    c.width = -c.width;
  }
  c.precision = -1;
  if (*p == '.') {
    p++;
    c.precision = read_count(p, args);
  }
  for (c.size = 4;; p++) {
    if (*p == 'h') c.size = max(c.size / 2, 1);
    else if (*p == 'l' || *p == 'j' || *p == 'z' || *p == 't' || *p == 'q') c.size = 8;
    else break;
  }
  c.letter = *p;
  return c;
}

NOINLINE void format_text(Output &out, Conversion &c, const char *text, size_t length) {
  c.zeros = false;
  long padding = c.begin(out, "", "", length);
  out.put(text, length);
  c.end(out, padding);
}

void format_string(Output &out, Conversion &c, const char *text) {
  if (!text) text = c.precision < 0 || c.precision >= 6 ? "(null)" : "";
  format_text(out, c, text, strnlen(text, c.precision < 0 ? -1 : c.precision));
}

// Returns false for a character that the "C" locale lacks.
bool format_wide_string(Output &out, Conversion &c, const u32 *text) {
  long length = 0;
  for (; length != c.precision && text[length]; length++)
    if (text[length] > 127) return false;
  c.zeros = false;
  long padding = c.begin(out, "", "", length);
  for (long i = 0; i < length; i++) out.repeat(text[i], 1);
  c.end(out, padding);
  return true;
}

NOINLINE void format_integer(Output &out, Conversion &c, u64 value) {
  char letter = to_lower(c.letter);
  bool is_signed = letter == 'd' || letter == 'i';
  int unused = 64 - 8 * c.size;
  value = is_signed ? u64(long(value << unused) >> unused) : value << unused >> unused;
  bool negative = is_signed && long(value) < 0;
  u32 base = letter == 'x' || letter == 'p' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;

  char room[64], *end = room + sizeof room;
  char *digits = write_digits(end, negative ? -value : value, base, is_upper(c.letter));
  long length = end - digits, least = c.precision < 0 ? 1 : c.precision;
  if (c.alternate && base == 8) least = max(least, length + 1);
  char prefix[] = {'0', letter == 'p' ? 'x' : c.letter, 0};
  if (!c.alternate || value == 0 || base == 8 || base == 10) prefix[0] = 0;

  if (c.precision >= 0) c.zeros = false;
  long padding = c.begin(out, is_signed || letter == 'p' ? c.sign(negative) : "", prefix, max(least, length));
  out.repeat('0', least - length);
  out.put(digits, length);
  c.end(out, padding);
}

void format_pointer(Output &out, Conversion &c, u64 address) {
  c.alternate = true;
  c.size = 8;
  if (address) format_integer(out, c, address);
  else format_text(out, c, "(nil)", 5);
}

void store_count(void *to, int size, size_t count) {
  for (int i = 0; i < size; i++) ((u8 *)to)[i] = count >> 8 * i;
}

bool is_one_of(char c, const char *set) { return memchr(set, c, strlen(set)); }

// Returns 0, or a value for errno.
int convert(Output &out, Conversion &c, va_list &args) {
  if (is_one_of(c.letter, "diuoxXbB")) {
    format_integer(out, c, c.size == 8 ? va_arg(args, u64) : va_arg(args, u32));
  } else if (is_one_of(c.letter, "fFeEgGaA")) {
    format_float(out, c, __builtin_bit_cast(u64, va_arg(args, double)));
  } else if (c.letter == 's') {
    const void *text = va_arg(args, const void *);
    if (c.size == 8 && text) return format_wide_string(out, c, (const u32 *)text) ? 0 : EILSEQ;
    format_string(out, c, (const char *)text);
  } else if (c.letter == 'c') {
    u32 code = va_arg(args, u32);
    if (c.size == 8 && code > 127) return EILSEQ;
    char byte = code;
    format_text(out, c, &byte, 1);
  } else if (c.letter == 'p') {
    format_pointer(out, c, va_arg(args, u64));
  } else if (c.letter == 'n') {
    store_count(va_arg(args, void *), c.size, out.total);
  } else if (c.letter == 'm') {
    format_string(out, c, strerror(errno));
  } else if (c.letter == '%') {
    out.repeat('%', 1);
  } else {
    return EINVAL;
  }
  return 0;
}

} // namespace

NOINLINE int format(Output &out, const char *p, va_list given) {
  va_list args;
  __builtin_va_copy(args, given);
  int error = 0;
  while (*p && !error) {
    const char *start = p;
    while (*p && *p != '%') p++;
    out.put(start, p - start);
    if (!*p) break;
    p++;
    Conversion c = read_conversion(p, args);
    error = max(c.width, c.precision) > __INT_MAX__ ? EOVERFLOW : convert(out, c, args);
    p++;
  }
  va_end(args);
  if (!error && out.total > __INT_MAX__) error = EOVERFLOW;
  if (!error) return out.total;
  errno = error;
  return -1;
}

} // namespace zeoffload
