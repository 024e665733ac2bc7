/* In a C program, each call of the driver goes through a trampoline, called a gate here.
 * It makes the call between zeoffload_enter and zeoffload_leave, as guest.h requires. */
#include <level_zero/ze_api.h>

#include "../../internal/offload/guest/guest.h"

#pragma GCC visibility push(hidden)

/* libzeoffload.so's zeoffload_enter and zeoffload_leave. In a Go program they are null, and there are no gates. */
extern zeoffload_call (*gates_enter)(zeoffload_layer);
extern void (*gates_leave)(const zeoffload_call *);

/* Returns what to hand out for the driver's function of a name, or NULL for NULL. */
void *gate_for(const char *name, void *function);

/* Returns what a call gives when it fails: a result, unless it is one of those that return a handle or a number. */
uint32_t failure_of(const char *name, ze_result_t result);

/* Prints why a call is refused, unless that was the last reason too. */
void say_once(const char *reason);

#pragma GCC visibility pop
