#include "gates.h"

#include <level_zero/ze_api.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

zeoffload_call (*gates_enter)(zeoffload_layer);
void (*gates_leave)(const zeoffload_call *);

void say_once(const char *reason) {
  static const char *_Atomic last;
  if (atomic_exchange(&last, reason) != reason) fprintf(stderr, "libze_cpu.so: %s\n", reason);
}

/* Every parameter of Level Zero is an integer or a pointer, and no call of the driver has more than
 * twelve. On x86-64 and AArch64 each takes one register or stack slot, and a callee ignores any extra. */
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l
typedef uintptr_t word;
typedef ze_result_t entry_point(PARAMETERS);

enum { GATE_COUNT = 256 };
static entry_point *_Atomic behind[GATE_COUNT];

__attribute__((always_inline)) static inline ze_result_t pass(PARAMETERS, entry_point *function) {
  zeoffload_call call = gates_enter(ZEOFFLOAD_DRIVER);
  ze_result_t result = ZE_RESULT_ERROR_DEVICE_LOST;
  if (call.refusal) say_once(call.refusal);
  else result = function(ARGUMENTS);
  gates_leave(&call);
  return result;
}

/* Calls X with each of 0x00 to 0xff. */
#define SIXTEEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9) X(n##a) X(n##b) X(n##c) X(n##d) X(n##e) X(n##f)
#define EACH_GATE(X)                                                                                                            \
  SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
  SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)

#define DEFINE(n) static ze_result_t gate_##n(PARAMETERS) { return pass(ARGUMENTS, behind[n]); }
#define NAME(n) gate_##n,
EACH_GATE(DEFINE)
static entry_point *const gates[GATE_COUNT] = {EACH_GATE(NAME)};

/* zeDriverGetExtensionFunctionAddress gives out entry points too. */
static ze_result_t (*_Atomic find_extension)(ze_driver_handle_t, const char *, void **);

static ze_result_t find_gated_extension(ze_driver_handle_t driver, const char *name, void **function) {
  ze_result_t result = find_extension(driver, name, function);
  if (result == ZE_RESULT_SUCCESS) *function = gate_for(name, *function);
  return result;
}

void *gate_for(const char *name, void *function) {
  if (!function || !gates_enter) return function;
  if (strcmp(name, "zeDriverGetExtensionFunctionAddress") == 0) {
    find_extension = function;
    function = find_gated_extension;
  }
  for (int n = 0; n < GATE_COUNT; n++) {
    entry_point *taken = NULL;
    if (atomic_compare_exchange_strong(&behind[n], &taken, function) || taken == function) return gates[n];
  }
  return NULL;
}
