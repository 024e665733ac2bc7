// What the library's files share. No file includes a system header: types and
// constants are those of glibc and libstdc++ on 64-bit Linux, declared here.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
using size_t = unsigned long;
using va_list = __builtin_va_list;

#define va_start __builtin_va_start
#define va_arg __builtin_va_arg
#define va_end __builtin_va_end
#define NOINLINE __attribute__((noinline))

enum { EOF = -1 };
enum { EBADF = 9, ENOMEM = 12, EINVAL = 22, ERANGE = 34, EOVERFLOW = 75, EILSEQ = 84 };
#define errno (*__errno_location())

template <class T> static constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> static constexpr T max(T a, T b) { return a < b ? b : a; }

template <class T> static void exchange(T &a, T &b) {
  T held = a;
  a = b;
  b = held;
}

// The classes of characters in the "C" locale.
static constexpr bool is_digit(int c) { return c >= '0' && c <= '9'; }
static constexpr bool is_upper(int c) { return c >= 'A' && c <= 'Z'; }
static constexpr bool is_lower(int c) { return c >= 'a' && c <= 'z'; }
static constexpr bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static constexpr int to_lower(int c) { return is_upper(c) ? c - 'A' + 'a' : c; }
static constexpr int to_upper(int c) { return is_lower(c) ? c - 'a' + 'A' : c; }

// Returns a digit's value in bases up to 36, and 36 for any other character.
static constexpr int digit_value(int c) {
  if (is_digit(c)) return c - '0';
  return is_lower(to_lower(c)) ? to_lower(c) - 'a' + 10 : 36;
}

extern "C" {
// The device's own.
void *malloc(size_t size);
void free(void *block);

// The functions that a device may replace. device.cpp has their contracts.
void __zeoffload_write(int descriptor, const char *text, size_t size, int more);
[[noreturn]] void __zeoffload_exit(int status);
[[noreturn]] void __zeoffload_fail(const char *reason);
void *__zeoffload_reallocate(void *block, size_t size, size_t alignment);
u32 __zeoffload_thread();
u32 __zeoffload_try_lock(u32 *lock);

int *__errno_location();
void *memchr(const void *bytes, int c, size_t size);
int memcmp(const void *a, const void *b, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int c, size_t size);
int strcmp(const char *a, const char *b);
char *strerror(int number);
size_t strlen(const char *text);
int strncasecmp(const char *a, const char *b, size_t limit);
size_t strnlen(const char *text, size_t limit);
float strtof(const char *text, char **end);
long strtol(const char *text, char **end, int base);
u64 strtoul(const char *text, char **end, int base);
double strtod(const char *text, char **end);
[[noreturn]] void __chk_fail();
}

static inline void copy_bytes(void *to, const void *from, size_t size) {
  if (size) __builtin_memcpy(to, from, size);
}

// Runs work while no other work-item does so with the same lock. The lock is
// released inside the loop, as the lanes of a GPU's thread leave it together.
template <class Work> static void with_lock(u32 &lock, Work work) {
  for (volatile bool done = false; !done;) {
    if (!__zeoffload_try_lock(&lock)) continue;
    work();
    __atomic_exchange_n(&lock, 0, __ATOMIC_RELEASE);
    done = true;
  }
}

namespace std {
[[noreturn]] void __throw_bad_alloc();
[[noreturn]] void __throw_bad_cast();
[[noreturn]] void __throw_length_error(const char *what);
[[noreturn]] void __throw_logic_error(const char *what);
[[noreturn]] void __throw_out_of_range_fmt(const char *format, ...);
} // namespace std
