/* What the files of this package share. */
#ifndef ZEOFFLOAD_GUEST_INTERNAL_H
#define ZEOFFLOAD_GUEST_INTERNAL_H

#include "guest.h"

#pragma GCC visibility push(hidden)

/* An entry of runtime.sigtable. */
typedef struct {
  int32_t flags;
  const char *name;
  intptr_t name_length;
} go_signal;

/* The library's constructor, by way of package entry. */
void zeoffload_loaded(void (*start)(int argc, char **argv), go_signal *signals);

/* Starts Go's runtime, once. Returns NULL, or why it can't be used. */
const char *zeoffload_start(void);

/* The signals that an instruction raises. Go and the CPU device need to catch their own. */
enum { FAULT_COUNT = 5 };
extern const int zeoffload_faults[FAULT_COUNT];

/* These go before and after the start of Go's runtime. The first returns 0 for a table that it doesn't know. */
int zeoffload_hide_signals(go_signal *signals);
void zeoffload_share_faults(void);

/* Adds SA_ONSTACK to the program's handlers, where Go can't do without it. */
#if defined(__aarch64__)
void zeoffload_move_handlers(void);
#else
static inline void zeoffload_move_handlers(void) {}
#endif

void zeoffload_hold_loader_for_go(uintptr_t handle);

#pragma GCC visibility pop

#endif
