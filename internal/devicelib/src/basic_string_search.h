// The members of basic_string that search and compare.

NOINLINE size_t find(const Char *s, size_t from, size_t n) const {
  if (n > count) return npos;
  for (size_t i = from; i <= count - n; i++)
    if (memcmp(text + i, s, n) == 0) return i;
  return npos;
}

NOINLINE size_t rfind(const Char *s, size_t from, size_t n) const {
  if (n > count) return npos;
  for (size_t i = min(from, count - n); i != npos; i--)
    if (memcmp(text + i, s, n) == 0) return i;
  return npos;
}

size_t find_first_of(const Char *set, size_t from, size_t n) const { return scan(set, n, from, 1, true); }
size_t find_first_not_of(const Char *set, size_t from, size_t n) const { return scan(set, n, from, 1, false); }
size_t find_last_of(const Char *set, size_t from, size_t n) const { return scan(set, n, min(from, count - 1), -1, true); }
size_t find_last_not_of(const Char *set, size_t from, size_t n) const { return scan(set, n, min(from, count - 1), -1, false); }

#define OVERLOADS(search)                                                                      \
  size_t search(const String &s, size_t from) const { return search(s.text, from, s.count); } \
  size_t search(const Char *s, size_t from) const { return search(s, from, strlen(s)); }      \
  size_t search(Char c, size_t from) const { return search(&c, from, 1); }
OVERLOADS(find)
OVERLOADS(rfind)
OVERLOADS(find_first_of)
OVERLOADS(find_first_not_of)
OVERLOADS(find_last_of)
OVERLOADS(find_last_not_of)
#undef OVERLOADS

bool starts_with(View v) const { return v.size <= count && memcmp(text, v.data, v.size) == 0; }
bool starts_with(const Char *s) const { return starts_with(View{strlen(s), s}); }
bool starts_with(Char c) const { return count && front() == c; }
bool ends_with(View v) const { return v.size <= count && memcmp(text + count - v.size, v.data, v.size) == 0; }
bool ends_with(const Char *s) const { return ends_with(View{strlen(s), s}); }
bool ends_with(Char c) const { return count && back() == c; }

// Compares two lengths.
static int _S_compare(size_t a, size_t b) { return max<long>(min<long>(a - b, __INT_MAX__), -__INT_MAX__ - 1); }

NOINLINE int compare(size_t at, size_t n, const Char *s, size_t length) const {
  n = _M_limit(_M_check(at, "basic_string::compare"), n);
  int order = memcmp(text + at, s, min(n, length));
  return order ? order : _S_compare(n, length);
}

int compare(size_t at, size_t n, const String &s, size_t from, size_t length) const {
  return compare(at, n, s.text + s._M_check(from, "basic_string::compare"), s._M_limit(from, length));
}

int compare(size_t at, size_t n, const String &s) const { return compare(at, n, s.text, s.count); }
int compare(size_t at, size_t n, const Char *s) const { return compare(at, n, s, strlen(s)); }
int compare(const String &s) const { return compare(0, count, s); }
int compare(const Char *s) const { return compare(0, count, s); }

private:
// Returns the first index, in steps from start, whose character is in the set, or is outside it.
HELPER NOINLINE size_t scan(const Char *set, size_t n, size_t start, long step, bool inside) const {
  for (size_t i = start; i < count; i += step)
    if ((memchr(set, text[i], n) != nullptr) == inside) return i;
  return npos;
}

public:
