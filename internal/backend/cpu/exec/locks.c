#include "locks.h"

#include <sched.h>
#include <stdint.h>

#include "guard.h"

/* An owner's number has 24 bits, and is stored above the low byte of the lock's word. In the guard of a
 * static local, that low byte says whether the variable has been initialised. */
enum { OWNERS = 1 << 24, OWNER_SHIFT = 8 };

static uint64_t abandoned[OWNERS / 64];
static __thread uint32_t own_number __attribute__((tls_model("initial-exec")));

static uint32_t own_word(void) {
  static uint32_t count;
  while (!own_number) {
    uint32_t number = __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED) % OWNERS;
    /* The number may have been abandoned before the count wrapped. */
    __atomic_fetch_and(&abandoned[number / 64], ~(1ull << number % 64), __ATOMIC_RELAXED);
    own_number = number;
  }
  return own_number << OWNER_SHIFT;
}

zecpu_u32 zecpu_disown_locks(void) {
  uint32_t number = own_number;
  own_number = 0;
  return number;
}

void zecpu_abandon_locks(zecpu_u32 owner) {
  if (owner) __atomic_fetch_or(&abandoned[owner / 64], 1ull << owner % 64, __ATOMIC_RELEASE);
}

static int is_free(uint32_t word) {
  uint32_t owner = word >> OWNER_SHIFT;
  return !word || __atomic_load_n(&abandoned[owner / 64], __ATOMIC_ACQUIRE) >> owner % 64 & 1;
}

zecpu_u32 zecpu_try_lock(char *lock) {
  uint32_t word = __atomic_load_n((uint32_t *)lock, __ATOMIC_RELAXED);
  if (!is_free(word)) {
    /* The caller will try again, and the holder may be waiting for this core. */
    static _Atomic unsigned failures;
    if (++failures % 1024 == 0) sched_yield();
    return 0;
  }
  return __sync_bool_compare_and_swap((uint32_t *)lock, word, own_word());
}

zecpu_u32 zecpu_acquire_guard(char *guard) {
  for (;; sched_yield()) {
    uint32_t word = __atomic_load_n((uint32_t *)guard, __ATOMIC_ACQUIRE);
    if ((uint8_t)word) return 0;
    if (word == own_word()) zecpu_fail("the initialiser of a static local needs that same variable");
    if (!is_free(word)) continue;
    if (__sync_bool_compare_and_swap((uint32_t *)guard, word, own_word())) return 1;
  }
}
