// Package cxxname demangles the C++ names in images, at a bounded cost.
package cxxname

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

const (
	maxLengthLog2 = 12 // back-references let a short name expand exponentially
	// The demangler may parse what follows a conversion operator twice, so
	// each one that is nested in another doubles its time.
	maxConversions = 6
)

// Demangle returns a C++ name in source form, cut at 4,096 bytes. Any other
// name, and one that is past a limit, stays as it is.
func Demangle(name string) (readable string) {
	// The demangler would also rewrite clang's _GLOBAL__I_000101, as if it
	// were keyed to a variable 000101.
	if !strings.HasPrefix(name, "_Z") || len(name) > 1<<maxLengthLog2 || strings.Count(name, "cv") > maxConversions {
		return name
	}
	defer func() {
		if recover() != nil {
			readable = name
		}
	}()
	return demangle.Filter(name, demangle.MaxLength(maxLengthLog2))
}
