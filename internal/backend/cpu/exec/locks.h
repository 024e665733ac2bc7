/* The locks that kernels take through the driver: OpenMP's locks, the device library's, and the guards of
 * static locals. A launch that fails must not leave any of them held.
 *
 * A held lock stores its owner's number, which identifies a thread. When a launch ends early, the thread
 * abandons its number and later takes a new one. A thread that finds an abandoned number in a lock takes the
 * lock over. So nothing has to track the locks that a launch holds, or write to memory that may have been
 * freed. Storing zero releases a lock. */
#ifndef ZECPU_LOCKS_H
#define ZECPU_LOCKS_H

#include "../abi/abi.h"

/* Takes away this thread's owner number, and returns it. Returns 0 if the thread has none. */
zecpu_u32 zecpu_disown_locks(void);

/* Lets other threads take the locks that an owner holds. */
void zecpu_abandon_locks(zecpu_u32 owner);

/* These are the environment's functions, and abi.h has their contracts. */
zecpu_u32 zecpu_try_lock(char *lock);
zecpu_u32 zecpu_acquire_guard(char *guard);

#endif
