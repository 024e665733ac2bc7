/* Kernels run on a stack of their own, one for each thread. The thread's may be
 * small, and is not ours to overflow. */
#ifndef ZECPU_STACK_H
#define ZECPU_STACK_H

#include <stdint.h>

/* Gives this thread its kernel stack, if it has none yet. Returns 0 if there is no memory. */
int zecpu_provide_stack(void);

/* Calls a function on the base of the kernel stack, which is for what must outlast a fault. */
void *zecpu_on_kernel_stack(void *(*function)(void *), void *argument);

/* Calls a function on the rest of it. A guard between the two stops an overrun of a private array. */
void zecpu_leave_base(void *(*function)(void *), void *argument);

/* Calls a function on the thread's own stack, which is the only one that Go can be entered
 * from. It takes up to seven integers or pointers. The result is one word, to be cast. */
#define ZECPU_ON_THREAD_STACK(function, ...)                           \
  ((void)sizeof((function(__VA_ARGS__), 0)), /* checks the types */    \
   zecpu_on_thread_stack((void *)function, (uintptr_t[]){ZECPU_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)}))
#define ZECPU_WORDS(a, b, c, d, e, f, g, ...) (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), (uintptr_t)(e), (uintptr_t)(f), (uintptr_t)(g)
uintptr_t zecpu_on_thread_stack(void *function, const uintptr_t arguments[7]);

/* Tells whether an address is among the frames of this thread's kernels, or within margin below them. */
int zecpu_near_stack(const void *address, uintptr_t margin);

#endif
