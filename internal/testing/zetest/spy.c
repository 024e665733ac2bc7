#include "_cgo_export.h"

/* A call with fewer arguments leaves the rest undefined, and its callee ignores them. */
#define PARAMETERS \
  uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h, uintptr_t i, \
      uintptr_t j, uintptr_t k, uintptr_t l, uintptr_t m, uintptr_t o

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
  EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define SLOTS(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) /* in octal */

#define DEFINE(n) \
  static uint32_t slot##n(PARAMETERS) { return zetestCalled(n, (uintptr_t[]){a, b, c, d, e, f, g, h, i, j, k, l, m, o}); }
SLOTS(DEFINE)

void *zt_trampoline(int slot) {
#define ADDRESS(n) slot##n,
  static void *const all[ZT_SLOTS] = {SLOTS(ADDRESS)};
  return all[slot];
}

uint32_t zt_forward(void *function, uintptr_t *x) {
  return ((uint32_t(*)(PARAMETERS))function)(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8], x[9], x[10], x[11], x[12], x[13]);
}
