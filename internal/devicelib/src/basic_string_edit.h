// The members of basic_string that change its text. Each is a replacement, and
// the new text may be part of the old.

bool _M_disjunct(const Char *s) const { return size_t(s) - size_t(text) > count; }

// Replaces removed characters at p, which tail characters follow, with added
// ones from within the string. There is room.
void _M_replace_cold(Char *p, size_t removed, const Char *s, size_t added, size_t tail) {
  if (added <= removed) {
    _S_move(p, s, added);
    _S_move(p + added, p + removed, tail);
    return;
  }
  // What the source has of the tail moves with the tail.
  size_t unmoved = s < p + removed ? min<size_t>(added, p + removed - s) : 0;
  _S_move(p + added, p + removed, tail);
  _S_move(p, s, unmoved);
  _S_move(p + unmoved, s + unmoved + (added - removed), added - unmoved);
}

// A null s leaves the added characters unset.
NOINLINE String &_M_replace(size_t at, size_t removed, const Char *s, size_t added) {
  _M_check_length(removed, added, "basic_string::_M_replace");
  size_t length = count - removed + added, tail = count - at - removed;
  if (length > capacity()) {
    _M_mutate(at, removed, s, added);
  } else if (_M_disjunct(s)) {
    _S_move(text + at + added, text + at + removed, tail);
    if (s) _S_copy(text + at, s, added);
  } else {
    _M_replace_cold(text + at, removed, s, added, tail);
  }
  _M_set_length(length);
  return *this;
}

NOINLINE String &_M_replace_aux(size_t at, size_t removed, size_t added, Char c) {
  _M_replace(at, removed, nullptr, added);
  _S_assign(text + at, added, c);
  return *this;
}

String &_M_append(const Char *s, size_t n) { return _M_replace(count, 0, s, n); }
void _M_assign(const String &s) { assign(s.text, s.count); }
void _M_erase(size_t at, size_t n) { _M_replace(at, n, nullptr, 0); }

NOINLINE String &replace(size_t at, size_t n, const Char *s, size_t added) {
  return _M_replace(at, _M_limit(_M_check(at, "basic_string::replace"), n), s, added);
}

String &replace(size_t at, size_t n, size_t added, Char c) {
  return _M_replace_aux(at, _M_limit(_M_check(at, "basic_string::replace"), n), added, c);
}

NOINLINE String &replace(size_t at, size_t n, const String &s, size_t from, size_t added) {
  return replace(at, n, s.text + s._M_check(from, "basic_string::replace"), s._M_limit(from, added));
}

String &replace(size_t at, size_t n, const String &s) { return replace(at, n, s.text, s.count); }
String &replace(size_t at, size_t n, const Char *s) { return replace(at, n, s, strlen(s)); }
String &replace(Position a, Position b, const Char *s, size_t n) { return replace(a.at - text, b.at - a.at, s, n); }
String &replace(Position a, Position b, size_t n, Char c) { return replace(a.at - text, b.at - a.at, n, c); }
String &replace(Position a, Position b, const String &s) { return replace(a, b, s.text, s.count); }
String &replace(Position a, Position b, const Char *s) { return replace(a, b, s, strlen(s)); }
String &replace(Position a, Position b, List list) { return replace(a, b, list.data, list.size); }
String &replace(Position a, Position b, Char *first, Char *last) { return replace(a, b, first, size_t(last - first)); }
String &replace(Position a, Position b, const Char *first, const Char *last) { return replace(a, b, first, size_t(last - first)); }
String &replace(Position a, Position b, Iterator first, Iterator last) { return replace(a, b, first.at, last.at); }
String &replace(Position a, Position b, Position first, Position last) { return replace(a, b, first.at, last.at); }

String &assign(const Char *s, size_t n) { return _M_replace(0, count, s, n); }
String &assign(const Char *s) { return assign(s, strlen(s)); }
String &assign(const String &s) { return assign(s.text, s.count); }
String &assign(const String &s, size_t from, size_t n) { return replace(0, count, s, from, n); }
String &assign(size_t n, Char c) { return _M_replace_aux(0, count, n, c); }
String &assign(List list) { return assign(list.data, list.size); }

// A short source is copied, and a long one takes this string's block in exchange.
String &assign(String &&s) {
  if (s._M_is_local()) assign(s);
  else swap(s);
  s.clear();
  return *this;
}

String &operator=(const String &s) { return assign(s); }
String &operator=(String &&s) { return assign(static_cast<String &&>(s)); }
String &operator=(const Char *s) { return assign(s); }
String &operator=(Char c) { return assign(1, c); }
String &operator=(List list) { return assign(list); }

String &append(const Char *s, size_t n) { return _M_append(s, n); }
String &append(const Char *s) { return append(s, strlen(s)); }
String &append(const String &s) { return append(s.text, s.count); }
String &append(const String &s, size_t from, size_t n) { return replace(count, 0, s, from, n); }
String &append(size_t n, Char c) { return _M_replace_aux(count, 0, n, c); }
String &append(List list) { return append(list.data, list.size); }

String &operator+=(const String &s) { return append(s); }
String &operator+=(const Char *s) { return append(s); }
String &operator+=(List list) { return append(list); }

String &operator+=(Char c) {
  push_back(c);
  return *this;
}

void push_back(Char c) {
  if (count == capacity()) _M_mutate(count, 0, nullptr, 1);
  text[count] = c;
  _M_set_length(count + 1);
}

String &insert(size_t at, const Char *s, size_t n) { return replace(at, 0, s, n); }
String &insert(size_t at, const Char *s) { return replace(at, 0, s); }
String &insert(size_t at, const String &s) { return replace(at, 0, s); }
String &insert(size_t at, const String &s, size_t from, size_t n) { return replace(at, 0, s, from, n); }
String &insert(size_t at, size_t n, Char c) { return replace(at, 0, n, c); }
Iterator insert(Position p, Char c) { return insert(p, 1, c); }

Iterator insert(Position p, size_t n, Char c) {
  size_t at = p.at - text;
  insert(at, n, c);
  return {text + at};
}

Iterator insert(Position p, List list) {
  size_t at = p.at - text;
  insert(at, list.data, list.size);
  return {text + at};
}

String &erase(size_t at, size_t n) { return _M_replace(at, _M_limit(_M_check(at, "basic_string::erase"), n), nullptr, 0); }
Iterator erase(Position p) { return erase(p, Position{p.at + 1}); }

Iterator erase(Position first, Position last) {
  _M_erase(first.at - text, last.at - first.at);
  return {const_cast<Char *>(first.at)};
}

void pop_back() { _M_set_length(count - 1); }
void clear() { _M_set_length(0); }
void resize(size_t n) { resize(n, 0); }

void resize(size_t n, Char c) {
  if (n > count) append(n - count, c);
  else _M_set_length(n);
}
