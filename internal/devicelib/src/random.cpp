// The generators of <stdlib.h>. Each gives the sequence that glibc's does.
#include "library.h"

namespace {

// rand and random add lagged words: x[n] = x[n-31] + x[n-3].
class Additive {
  static constexpr u32 degree = 31, lag = 3;
  u32 words[degree];
  u32 oldest;
  bool seeded;

  u32 step() {
    u32 newest = (oldest + lag) % degree;
    words[newest] += words[oldest];
    oldest = (oldest + 1) % degree;
    return words[newest] >> 1;
  }

public:
  // Fills the words from Park and Miller's generator, and drops ten rounds.
  NOINLINE void seed(u32 value) {
    constexpr long modulus = 2147483647;
    long word = value ? (int)value : 1;
    for (u32 i = 0; i < degree; i++) {
      words[i] = word;
      word = (word * 16807 % modulus + modulus) % modulus;
    }
    oldest = 0;
    seeded = true;
    for (u32 i = 0; i < 10 * degree; i++) step();
  }

  u32 next() {
    if (!seeded) seed(1);
    return step();
  }
};

Additive additive;
u32 additive_lock;

// The rand48 family: x[n+1] = (multiplier x[n] + addend) mod 2^48.
constexpr u64 default_multiplier = 0x5deece66d, default_addend = 11;
u64 multiplier = default_multiplier, addend = default_addend;
u16 state48[3];

u64 load48(const u16 *x) { return x[0] | (u64)x[1] << 16 | (u64)x[2] << 32; }

void store48(u16 *x, u64 value) {
  for (int i = 0; i < 3; i++) x[i] = value >> 16 * i;
}

u64 next48(u16 *x) {
  u64 value = (load48(x) * multiplier + addend) & 0xffffffffffff;
  store48(x, value);
  return value;
}

void restart48(u64 value, u64 new_multiplier, u64 new_addend) {
  store48(state48, value);
  multiplier = new_multiplier;
  addend = new_addend;
}

} // namespace

extern "C" {

int rand() {
  int value;
  with_lock(additive_lock, [&] { value = additive.next(); });
  return value;
}

void srand(u32 seed) {
  with_lock(additive_lock, [&] { additive.seed(seed); });
}

long random() { return rand(); }
void srandom(u32 seed) { srand(seed); }

// Joins 11, 10 and 10 bits from three steps of the C standard's example.
int rand_r(u32 *seed) {
  u32 value = 0;
  for (int i = 0; i < 3; i++) {
    *seed = *seed * 1103515245 + 12345;
    value = value << 10 | (*seed >> 16 & (i == 0 ? 2047 : 1023));
  }
  return value;
}

double erand48(u16 *x) { return next48(x) * 0x1p-48; }
long nrand48(u16 *x) { return next48(x) >> 17; }
long jrand48(u16 *x) { return (int)(next48(x) >> 16); }
double drand48() { return erand48(state48); }
long lrand48() { return nrand48(state48); }
long mrand48() { return jrand48(state48); }
void srand48(long seed) { restart48((u64)(u32)seed << 16 | 0x330e, default_multiplier, default_addend); }
void lcong48(u16 *parameters) { restart48(load48(parameters), load48(parameters + 3), parameters[6]); }

u16 *seed48(u16 *seed) {
  static u16 previous[3];
  u64 value = load48(seed);
  store48(previous, load48(state48));
  restart48(value, default_multiplier, default_addend);
  return previous;
}
}
