#include <signal.h>

/* What a runtime may change of the process's and the thread's handling of signals. */
typedef struct {
  struct sigaction actions[NSIG];
  stack_t stack;
  sigset_t mask;
} zocl_signals;

/* Returns the present state, or NULL if there is no memory. With block set, it then blocks every signal but the faults. */
zocl_signals *zocl_save_signals(int block);

/* Undoes what a runtime has changed since, and frees the state. It must be called on the same thread. */
void zocl_restore_signals(zocl_signals *saved);
