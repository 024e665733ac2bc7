// The integer arithmetic of <stdlib.h> and <inttypes.h>.

#define ARITHMETIC(T, prefix)                   \
  struct prefix##div_t {                        \
    T quotient, remainder;                      \
  };                                            \
  T prefix##abs(T x) { return x < 0 ? -x : x; } \
  prefix##div_t prefix##div(T x, T y) { return {x / y, x % y}; }

extern "C" {
ARITHMETIC(int, )
ARITHMETIC(long, l)
ARITHMETIC(long, ll)
ARITHMETIC(long, imax)
}
