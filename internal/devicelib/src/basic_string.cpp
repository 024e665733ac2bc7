// std::string. libstdc++'s headers declare its instantiation extern, so an
// unoptimised program imports every member that it calls, private ones too.
// The names and the layout are therefore libstdc++'s, for its C++11 ABI.
#include "string_types.h"

// A helper of our own, which is not exported.
#define HELPER __attribute__((internal_linkage))

namespace std {
inline namespace __cxx11 {

template <class Char, class Traits, class Allocator> class basic_string {
  using String = basic_string;
  using View = basic_string_view<Char, Traits>;
  using List = initializer_list<Char>;
  using Iterator = __gnu_cxx::__normal_iterator<Char *, String>;
  using Position = __gnu_cxx::__normal_iterator<const Char *, String>;

  enum : size_t { local_capacity = 15 };

  Char *text;
  size_t count;
  union {
    Char local[local_capacity + 1];
    size_t allocated; // without the final null
  };

public:
  static const size_t npos = -1;

  struct _Alloc_hider {
    Char *text;
    _Alloc_hider(Char *text, const Allocator &) : text(text) {}
    _Alloc_hider(Char *text, Allocator &&) : text(text) {}
  };

  struct __sv_wrapper {
    View view;
    __sv_wrapper(View view) : view(view) {}
  };

#include "basic_string_storage.h"
#include "basic_string_edit.h"
#include "basic_string_search.h"

  basic_string() : text(local) { _M_set_length(0); }
  basic_string(const Allocator &) : String() {}
  basic_string(const String &s) { construct(s.text, s.count); }
  basic_string(const String &s, const Allocator &) : String(s) {}
  basic_string(const String &s, size_t at, size_t n) { construct(s.text + s._M_check(at, "basic_string::basic_string"), s._M_limit(at, n)); }
  basic_string(const String &s, size_t at, size_t n, const Allocator &) : String(s, at, n) {}
  basic_string(const String &s, size_t at, const Allocator &) : String(s, at, npos) {}
  basic_string(const Char *s, size_t n, const Allocator &) { construct(n ? not_null(s) : s, n); }
  basic_string(const Char *s, const Allocator &) { construct(s, strlen(not_null(s))); }
  basic_string(size_t n, Char c, const Allocator &) : text(local) { _M_construct(n, c); }
  basic_string(List list, const Allocator &) { construct(list.data, list.size); }
  basic_string(__sv_wrapper wrapper, const Allocator &) { construct(wrapper.view.data, wrapper.view.size); }
  basic_string(String &&s) { take(s); }
  basic_string(String &&s, const Allocator &) { take(s); }
  ~basic_string() { _M_dispose(); }

  Char *data() { return text; }
  const Char *data() const { return text; }
  const Char *c_str() const { return text; }
  size_t size() const { return count; }
  size_t length() const { return count; }
  bool empty() const { return count == 0; }
  operator View() const { return {count, text}; }
  static View _S_to_string_view(View view) { return view; }

  Allocator get_allocator() const { return {}; }
  Allocator &_M_get_allocator() { return *(Allocator *)this; }
  const Allocator &_M_get_allocator() const { return *(const Allocator *)this; }

  Char &operator[](size_t i) { return text[i]; }
  const Char &operator[](size_t i) const { return text[i]; }
  Char &at(size_t i) { return text[check_index(i)]; }
  const Char &at(size_t i) const { return text[check_index(i)]; }
  Char &front() { return text[0]; }
  const Char &front() const { return text[0]; }
  Char &back() { return text[count - 1]; }
  const Char &back() const { return text[count - 1]; }

  Iterator begin() { return {text}; }
  Iterator end() { return {text + count}; }
  Position begin() const { return {text}; }
  Position end() const { return {text + count}; }
  Position cbegin() const { return begin(); }
  Position cend() const { return end(); }
  reverse_iterator<Iterator> rbegin() { return {end()}; }
  reverse_iterator<Iterator> rend() { return {begin()}; }
  reverse_iterator<Position> rbegin() const { return {end()}; }
  reverse_iterator<Position> rend() const { return {begin()}; }
  reverse_iterator<Position> crbegin() const { return {end()}; }
  reverse_iterator<Position> crend() const { return {begin()}; }

  String substr(size_t at, size_t n) const { return String(*this, _M_check(at, "basic_string::substr"), n); }

  size_t copy(Char *to, size_t n, size_t at) const {
    n = _M_limit(_M_check(at, "basic_string::copy"), n);
    _S_copy(to, text + at, n);
    return n;
  }

  size_t _M_check(size_t at, const char *caller) const {
    if (at > count) __throw_out_of_range_fmt("%s: position %zu is beyond the size %zu", caller, at, count);
    return at;
  }

  // Returns how many of n characters from at on exist.
  size_t _M_limit(size_t at, size_t n) const { return min(n, count - at); }

private:
  HELPER size_t check_index(size_t i) const {
    if (i >= count) __throw_out_of_range_fmt("basic_string::at: index %zu is not below the size %zu", i, count);
    return i;
  }

  HELPER static const Char *not_null(const Char *s) {
    if (!s) __throw_logic_error("basic_string: constructed from a null pointer");
    return s;
  }
};

template <class Char, class Traits, class Allocator> const size_t basic_string<Char, Traits, Allocator>::npos;

using string = basic_string<char, char_traits<char>, allocator<char>>;
static_assert(sizeof(string) == 32);

template class basic_string<char, char_traits<char>, allocator<char>>;

} // namespace __cxx11

template struct allocator<char>;

} // namespace std

// In C++20, libstdc++ constrains the default constructor, which is part of its name.
#define DEFAULT_CONSTRUCTOR(variant) \
  extern "C" void _ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE##variant##EvQ26is_default_constructible_vIT1_E(std::string *s) { \
    s->_M_data(s->_M_local_data());  \
    s->_M_set_length(0);             \
  }
DEFAULT_CONSTRUCTOR(C1)
DEFAULT_CONSTRUCTOR(C2)
