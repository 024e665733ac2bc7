/* libLLVMOffload.so. It exports the functions of LLVM 22's OffloadAPI.h, and forwards each to libzeoffload.so. */
#include <stdio.h>
#include <stdio_ext.h>

#include "../../../internal/offload/guest/guest.h"
#include "../../../libzeoffload/ol_bridge.h"

#define EXPORT __attribute__((visibility("default")))

/* Returns the error for a call that can't enter Go. A result must stay valid for ever, and this may run in a signal
 * handler, where malloc is not safe. So each of the few reasons, which are string constants, claims a static slot. */
static zeo_ol_error *refuse(const char *reason) {
  enum { UNSUPPORTED = 13, ROOM = 16 };
  static zeo_ol_error results[ROOM] = {[0 ... ROOM - 1] = {UNSUPPORTED, NULL}};
  for (zeo_ol_error *result = results;; result++) {
    char *known = NULL;
    __atomic_compare_exchange_n(&result->details, &known, (char *)reason, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (!known || known == reason || result == &results[ROOM - 1]) return result;
  }
}

static zeoffload_call begin_call(void) {
  /* Kernels print straight to the file descriptor, so the host's buffered output has to go first. */
  if (__fpending(stdout)) fflush(stdout);
  return zeoffload_enter(ZEOFFLOAD_RUNTIME);
}

#define LIST(...) __VA_ARGS__

/* Defines a function, and its form with a source location. LLVM uses the location only for tracing, so it is ignored. */
#define DEFINE(name, parameters, located, arguments)                                                   \
  EXPORT zeo_ol_error *ol##name parameters {                                                           \
    __attribute__((cleanup(zeoffload_leave))) zeoffload_call call = begin_call();                      \
    return call.refusal ? refuse(call.refusal) : zeo_ol##name arguments;                               \
  }                                                                                                    \
  EXPORT zeo_ol_error *ol##name##WithCodeLoc located {                                                 \
    (void)location;                                                                                    \
    return ol##name arguments;                                                                         \
  }
#define FORWARD(name, parameters, arguments) DEFINE(name, parameters, (LIST parameters, void *location), arguments)

ZEO_OL_FUNCTIONS(FORWARD)
DEFINE(Init, (void), (void *location), ())
DEFINE(ShutDown, (void), (void *location), ())
