package harness

// #include <stdio.h>
import "C"

// flushC writes out what a driver or an extension has printed through C's
// stdout, which Go's exit would drop.
func flushC() { C.fflush(C.stdout) }
