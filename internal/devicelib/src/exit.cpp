// The ways to end a launch: exit, failed checks, and what C++ would throw.
#include "library.h"

namespace {

// Joins strings without snprintf, which would bring all of printf into each
// image that uses a container.
class Message {
  char text[512];
  size_t length = 0;

public:
  NOINLINE Message &add(const char *part, size_t limit = -1) {
    size_t size = strnlen(part, min(limit, sizeof text - 1 - length));
    copy_bytes(text + length, part, size);
    length += size;
    return *this;
  }

  Message &add_number(u64 n) {
    u64 unit = 1;
    while (n / unit >= 10) unit *= 10;
    for (; unit; unit /= 10) add(&"0123456789"[n / unit % 10], 1);
    return *this;
  }

  [[noreturn]] void fail() {
    text[length] = 0;
    __zeoffload_fail(text);
  }
};

void describe_throw(Message &m, const char *type) { m.add("the C++ library threw ").add(type).add(", and a device has no exceptions"); }

[[noreturn]] NOINLINE void fail_to_throw(const char *type, const char *what = nullptr) {
  Message m;
  describe_throw(m, type);
  if (what) m.add(": ").add(what);
  m.fail();
}

} // namespace

extern "C" {
[[noreturn]] void exit(int status) { __zeoffload_exit(status); }
[[noreturn]] void _exit(int status) { __zeoffload_exit(status); }
[[noreturn]] void _Exit(int status) { __zeoffload_exit(status); }
[[noreturn]] void quick_exit(int status) { __zeoffload_exit(status); }

void __chk_fail() { __zeoffload_fail("_FORTIFY_SOURCE found a buffer overflow"); }
void __cxa_pure_virtual() { __zeoffload_fail("called a pure virtual function"); }
void __cxa_deleted_virtual() { __zeoffload_fail("called a deleted virtual function"); }
void __cxa_bad_cast() { fail_to_throw("bad_cast"); }
void __cxa_bad_typeid() { fail_to_throw("bad_typeid"); }
void __cxa_throw_bad_array_new_length() { fail_to_throw("bad_array_new_length"); }
}

#define THROWS(type) void __throw_##type() { fail_to_throw(#type); }
#define THROWS_WITH_TEXT(type) void __throw_##type(const char *what) { fail_to_throw(#type, what); }

namespace std {

void terminate() { __zeoffload_fail("called std::terminate"); }

void __glibcxx_assert_fail(const char *file, int line, const char *function, const char *condition) {
  Message m;
  if (file && function) m.add(file, 160).add(":").add_number(line).add(": ").add(function, 200).add(": ");
  m.add("assertion failed: ").add(condition ? condition : "undefined behaviour").fail();
}

THROWS(bad_alloc)
THROWS(bad_array_new_length)
THROWS(bad_cast)
THROWS(bad_exception)
THROWS(bad_function_call)
THROWS(bad_typeid)
THROWS_WITH_TEXT(domain_error)
THROWS_WITH_TEXT(invalid_argument)
THROWS_WITH_TEXT(length_error)
THROWS_WITH_TEXT(logic_error)
THROWS_WITH_TEXT(out_of_range)
THROWS_WITH_TEXT(overflow_error)
THROWS_WITH_TEXT(range_error)
THROWS_WITH_TEXT(runtime_error)
THROWS_WITH_TEXT(underflow_error)
void __throw_system_error(int) { fail_to_throw("system_error"); }

// libstdc++'s formats have only %s and %zu.
void __throw_out_of_range_fmt(const char *format, ...) {
  Message m;
  describe_throw(m, "out_of_range");
  m.add(": ");
  va_list args;
  va_start(args, format);
  for (const char *p = format; *p; p++) {
    if (p[0] == '%' && p[1] == 's') {
      m.add(va_arg(args, const char *));
      p++;
    } else if (p[0] == '%' && p[1] == 'z' && p[2] == 'u') {
      m.add_number(va_arg(args, size_t));
      p += 2;
    } else {
      m.add(p, 1);
    }
  }
  va_end(args);
  m.fail();
}

} // namespace std
