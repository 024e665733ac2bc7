/* How the C libraries call into libzeoffload.so. Every call of Go code lies
 * between zeoffload_enter and zeoffload_leave. */
#ifndef ZEOFFLOAD_GUEST_H
#define ZEOFFLOAD_GUEST_H

#include <stdint.h>

#include "../../backend/cpu/exec/fpmode.h"

/* What is being called. A runtime may call the driver, through a Level Zero loader. */
typedef enum { ZEOFFLOAD_NO_LAYER, ZEOFFLOAD_RUNTIME, ZEOFFLOAD_DRIVER } zeoffload_layer;

typedef struct {
  const char *refusal;   /* why Go can't be called, or NULL */
  zeoffload_layer outer; /* that the thread was in before */
  uint32_t unblocked;    /* the signals to block again, a bit each */
  zecpu_fpmode fpmode;   /* the program's; Go's own arithmetic would trap by it, and raise its flags */
} zeoffload_call;

/* Starts Go's runtime if need be, and prepares the calling thread. */
zeoffload_call zeoffload_enter(zeoffload_layer layer);

/* Undoes zeoffload_enter, whether or not that refused. */
void zeoffload_leave(const zeoffload_call *call);

/* Tells whether this is the child of a fork that came after the first use. */
int zeoffload_is_forked(void);

/* Tells whether this thread is in the middle of a call. Only a signal handler can find that it is. */
int zeoffload_is_interrupted(void);

/* These go before and after a call from Go to the program's own code, which may call us again. */
zeoffload_layer zeoffload_begin_callback(void);
void zeoffload_end_callback(zeoffload_layer layer);

/* Calls work with the dynamic loader's lock held. Package loaderlock says why. */
void zeoffload_hold_loader(void (*work)(uintptr_t), uintptr_t argument);

#endif
