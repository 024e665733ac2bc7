/* Each thread runs kernels on a separate stack. The thread's own stack may be small, and it belongs to the
 * host program, so a kernel must not overflow it. */
#ifndef ZECPU_STACK_H
#define ZECPU_STACK_H

#include <stdint.h>

/* Gives this thread its kernel stack, if it has none yet. Returns 0 if there is no memory. */
int zecpu_provide_stack(void);

/* Calls a function on the base of the kernel stack. The base holds the state that must survive a fault. */
void *zecpu_on_kernel_stack(void *(*function)(void *), void *argument);

/* Calls a function on the main part of the kernel stack. A guard region keeps an overrun of a private array
 * from reaching the base. */
void zecpu_leave_base(void (*function)(void *), void *argument);

/* Calls a function on the thread's own stack, as Go can be entered only from there. The function may take up
 * to seven integers or pointers. The result is one word, which the caller casts. */
#define ZECPU_ON_THREAD_STACK(function, ...)                           \
  ((void)sizeof((function(__VA_ARGS__), 0)), /* checks the types */    \
   zecpu_on_thread_stack((void *)function, (uintptr_t[]){ZECPU_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)}))
#define ZECPU_WORDS(a, b, c, d, e, f, g, ...) \
  (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), (uintptr_t)(e), (uintptr_t)(f), (uintptr_t)(g)
uintptr_t zecpu_on_thread_stack(void *function, const uintptr_t arguments[7]);

/* Tells whether an address is in the region for this thread's kernel frames, or within margin bytes below
 * it. */
int zecpu_near_stack(const void *address, uintptr_t margin);

#endif
