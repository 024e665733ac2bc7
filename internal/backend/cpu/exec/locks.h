/* The locks that kernels take through the driver: OpenMP's, the device library's,
 * and the guards of static locals.
 *
 * A held lock's word names its owner, which is a number that the thread has. A
 * thread whose launch ends early abandons its number and takes a new one. Whoever
 * then finds the old number in a lock takes that lock over. So nothing has to
 * list a launch's locks, or write to memory that may be gone. Storing zero
 * releases a lock. */
#ifndef ZECPU_LOCKS_H
#define ZECPU_LOCKS_H

#include "../abi/abi.h"

/* Returns the thread's number as an owner, or 0 if it has none, and leaves it with none. */
zecpu_u32 zecpu_disown_locks(void);

/* Lets others take the locks that name an owner. */
void zecpu_abandon_locks(zecpu_u32 owner);

/* These are the environment's functions, and abi.h has their contracts. */
zecpu_u32 zecpu_try_lock(char *lock);
zecpu_u32 zecpu_try_nest_lock(char *lock, zecpu_u32 item);
zecpu_u32 zecpu_acquire_guard(char *guard);

#endif
