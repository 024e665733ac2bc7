// sscanf.
#include "library.h"

namespace {

struct Conversion {
  bool discard;
  size_t width; // or 0
  int size;     // of an integer; 8 also chooses double over float
  char letter;
  const char *set, *set_end; // between the brackets of %[
};

// Reads what follows a percent sign.
Conversion read_conversion(const char *&p) {
  Conversion c = {};
  c.discard = *p == '*';
  for (p += c.discard; is_digit(*p); p++) c.width = 10 * c.width + (*p - '0');
  for (c.size = 4;; p++) {
    if (*p == 'h') c.size = max(c.size / 2, 1);
    else if (*p == 'l' || *p == 'j' || *p == 'z' || *p == 't') c.size = 8;
    else break;
  }
  c.letter = *p;
  if (*p) p++;
  if (c.letter != '[') return c;
  c.set = p;
  if (*p == '^') p++;
  if (*p == ']') p++;
  while (*p && *p != ']') p++;
  c.set_end = p;
  if (*p) p++;
  else c.letter = 0;
  return c;
}

bool is_in_set(const Conversion &c, u8 byte) {
  bool negated = *c.set == '^';
  for (const char *p = c.set + negated; p < c.set_end; p++) {
    u8 low = *p, high = low;
    if (p + 2 < c.set_end && p[1] == '-' && u8(p[2]) >= low) {
      p += 2;
      high = *p;
    }
    if (byte >= low && byte <= high) return !negated;
  }
  return negated;
}

void store_integer(void *to, int size, u64 value) {
  for (int i = 0; to && i < size; i++) ((u8 *)to)[i] = value >> 8 * i;
}

// These two return how many characters they took, which is 0 for a mismatch.
size_t scan_text(const char *text, const Conversion &c, char *to) {
  size_t limit = c.width ? c.width : c.letter == 'c' ? 1 : -1, length = 0;
  for (; length < limit && text[length]; length++) {
    if (c.letter == 's' && is_space(text[length])) break;
    if (c.letter == '[' && !is_in_set(c, text[length])) break;
  }
  if (!to || length == 0) return length;
  copy_bytes(to, text, length);
  if (c.letter != 'c') to[length] = 0;
  return length;
}

size_t scan_number(const char *text, const Conversion &c, void *to) {
  char field[256], *end;
  if (c.width && c.width < sizeof field) {
    size_t length = strnlen(text, c.width);
    copy_bytes(field, text, length);
    field[length] = 0;
    text = field;
  }
  char letter = to_lower(c.letter);
  if (!memchr("aefg", letter, 4)) {
    int base = letter == 'i' ? 0 : letter == 'o' ? 8 : letter == 'x' || letter == 'p' ? 16 : 10;
    u64 value = letter == 'd' || letter == 'i' ? strtol(text, &end, base) : strtoul(text, &end, base);
    if (end != text) store_integer(to, letter == 'p' ? 8 : c.size, value);
  } else if (c.size == 8) {
    double value = strtod(text, &end);
    if (to && end != text) *(double *)to = value;
  } else {
    float value = strtof(text, &end);
    if (to && end != text) *(float *)to = value;
  }
  return end - text;
}

const char *skip_spaces(const char *p) {
  while (is_space(*p)) p++;
  return p;
}

} // namespace

extern "C" {

NOINLINE int vsscanf(const char *input, const char *format, va_list args) {
  const char *text = input;
  int assigned = 0;
  while (*format) {
    char next = *format;
    format++;
    if (is_space(next)) {
      text = skip_spaces(text);
      continue;
    }
    Conversion c = next == '%' ? read_conversion(format) : Conversion{};
    bool literal = next != '%' || c.letter == '%';
    void *to = literal || c.discard ? nullptr : va_arg(args, void *);
    if (c.letter == 'n') {
      store_integer(to, c.size, text - input);
      continue;
    }
    if (next == '%' && c.letter != 'c' && c.letter != '[') text = skip_spaces(text);
    if (!*text) return assigned ? assigned : EOF;

    size_t length = 0;
    if (literal) length = *text == next;
    else if (memchr("cs[", c.letter, 3) && c.size != 8) length = scan_text(text, c, (char *)to);
    else if (memchr("diuoxpaefg", to_lower(c.letter), 10)) length = scan_number(text, c, to);
    if (length == 0) break;
    text += length;
    assigned += to != nullptr;
  }
  return assigned;
}

#define SSCANF(name)                                     \
  int name(const char *input, const char *format, ...) { \
    va_list args;                                        \
    va_start(args, format);                              \
    int assigned = vsscanf(input, format, args);         \
    va_end(args);                                        \
    return assigned;                                     \
  }
SSCANF(sscanf)
SSCANF(__isoc99_sscanf)
SSCANF(__isoc23_sscanf)
int __isoc99_vsscanf(const char *input, const char *format, va_list args) { return vsscanf(input, format, args); }
int __isoc23_vsscanf(const char *input, const char *format, va_list args) { return vsscanf(input, format, args); }
}
