package harness

// #include <stdio.h>
import "C"

// flushC flushes C's stdout, through which a driver or an extension may have printed.
// A Go program exits without flushing it.
func flushC() { C.fflush(C.stdout) }
