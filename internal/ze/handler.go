package ze

/*
#include <signal.h>

static void zo_read_fault_handler(struct sigaction *now) { sigaction(SIGSEGV, NULL, now); }

static void zo_adapt_fault_handler(const struct sigaction *before) {
  struct sigaction now;
  zo_read_fault_handler(&now);
  if (now.sa_handler == before->sa_handler || now.sa_flags & SA_ONSTACK) return;
  now.sa_flags |= SA_ONSTACK;
  for (int number = 1; number < NSIG; number++)
    if (sigismember(&before->sa_mask, number) == 1) sigaddset(&now.sa_mask, number);
  sigaction(SIGSEGV, &now, NULL);
}
*/
import "C"

// faultHandler is the handler of SIGSEGV before a call in which a driver may install its own.
//
// Intel's does for a discrete card, to migrate shared memory: in zeInit up to release 25.40,
// and in the first shared allocation since. It leaves out SA_ONSTACK, so its handler would run
// on a goroutine's small stack and overwrite what lies below.
type faultHandler struct{ before C.struct_sigaction }

func watchFaultHandler() *faultHandler {
	h := &faultHandler{}
	C.zo_read_fault_handler(&h.before)
	return h
}

// adapt moves a handler that is new to the signal stack. As it passes other faults on to the
// one before it, it also gets the signals blocked that that one expects. Any other is left alone.
func (h *faultHandler) adapt() { C.zo_adapt_fault_handler(&h.before) }
