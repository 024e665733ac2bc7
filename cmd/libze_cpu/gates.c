#include "gates.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "../../internal/ze/ddi.h"

zeoffload_call (*gates_enter)(zeoffload_layer);
void (*gates_leave)(const zeoffload_call *);

void say_once(const char *reason) {
  static const char *_Atomic last;
  if (atomic_exchange(&last, reason) != reason) fprintf(stderr, "libze_cpu.so: %s\n", reason);
}

/* Every parameter of Level Zero is an integer, a pointer or a structure of integers. On x86-64 and AArch64 those take
 * registers and stack slots, and a callee ignores any extra. x86-64 needs the most: six registers, and eight slots for an
 * IPC handle. The result is a whole word, as some calls return a handle. */
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n
typedef uintptr_t word;
typedef word entry_point(PARAMETERS);

enum { GATE_COUNT = 256 };
static entry_point *_Atomic behind[GATE_COUNT];
static _Atomic uint32_t refusals[GATE_COUNT]; /* what each returns if Go can't be called */

__attribute__((always_inline)) static inline word pass(PARAMETERS, int gate) {
  zeoffload_call call = gates_enter(ZEOFFLOAD_DRIVER);
  word result = refusals[gate];
  if (call.refusal) say_once(call.refusal);
  else result = behind[gate](ARGUMENTS);
  gates_leave(&call);
  return result;
}

/* Calls X with each of 0x00 to 0xff. */
#define SIXTEEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9) X(n##a) X(n##b) X(n##c) X(n##d) X(n##e) X(n##f)
#define EACH_GATE(X)                                                                                                            \
  SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
  SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)

#define DEFINE(number) static word gate_##number(PARAMETERS) { return pass(ARGUMENTS, number); }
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

uint32_t failure_of(const char *name, ze_result_t result) {
#define VALUE_CALL(call, failure) \
  if (strcmp(name, call) == 0) return failure;
  ZO_DDI_VALUE_CALLS(VALUE_CALL)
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
    if (!atomic_compare_exchange_strong(&behind[n], &taken, function) && taken != function) continue;
    refusals[n] = failure_of(name, ZE_RESULT_ERROR_DEVICE_LOST);
    return gates[n];
  }
  return NULL;
}
