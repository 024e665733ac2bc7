#ifndef ZECPU_TRACE_H
#define ZECPU_TRACE_H

#include <signal.h>
#include <stdint.h>

enum { ZECPU_TRACE_DEPTH = 64 };
enum { ZECPU_TRACE_CALL, ZECPU_TRACE_ACCESS, ZECPU_TRACE_OVERFLOW };

/* Where a kernel was when it failed or was stopped. */
typedef struct {
  uint32_t cause, depth;
  /* An address in the current instruction of each function, innermost first. */
  uintptr_t stack[ZECPU_TRACE_DEPTH];
} zecpu_trace;

/* Loads the C library's unwinder in advance, as a signal handler can't do that safely. */
void zecpu_prepare_traces(void);

/* Returns the load address of a library that dlopen opened. */
uintptr_t zecpu_load_address(void *handle);

/* These record this thread's stack, unless trace is NULL. The second is for a signal handler that is ending
 * the launch. */
void zecpu_trace_caller(zecpu_trace *trace);
void zecpu_trace_signal(zecpu_trace *trace, const siginfo_t *info, void *context);

/* The fault handler calls this first. If the unwinder itself has faulted, on a stack that the kernel
 * overwrote, this ends the walk and doesn't return. */
void zecpu_end_trace(void);

#endif
