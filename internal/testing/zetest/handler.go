package zetest

/*
#include <signal.h>

static struct sigaction previous;
static _Atomic int depth;

static void pass_on(int number, siginfo_t *info, void *context) {
  depth++;
  previous.sa_sigaction(number, info, context);
  depth--;
}

static int calls_unfinished(void) { return depth; }

static void install(void) {
  struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, &previous);
}

static void uninstall(void) { sigaction(SIGSEGV, &previous, 0); }

static int is_fit_for_go(void) {
  struct sigaction now;
  sigaction(SIGSEGV, 0, &now);
  return now.sa_flags & SA_ONSTACK && sigismember(&now.sa_mask, SIGURG);
}
*/
import "C"

import "testing"

// InstallFaultHandler handles SIGSEGV as Intel's driver does, without SA_ONSTACK, until the test ends.
func InstallFaultHandler(t testing.TB) {
	C.install()
	t.Cleanup(func() { C.uninstall() })
}

// FaultHandlerSuitsGo reports whether SIGSEGV is handled on the signal stack, with Go's preemption blocked.
func FaultHandlerSuitsGo() bool { return C.is_fit_for_go() != 0 }

// UnfinishedFaults counts the faults that the installed handler passed on, and that never came back to it.
func UnfinishedFaults() int { return int(C.calls_unfinished()) }
