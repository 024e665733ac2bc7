// Package cxxname demangles the C++ names in images, such as _Z6beforev to before(). The names come from files
// that may be damaged, so it bounds the time and the memory that one name can take.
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

// Demangle returns a mangled C++ name in source form, truncated to 4,096 bytes. It returns any other name
// unchanged, as it does one that exceeds a limit.
func Demangle(name string) string { return demangleWith(name) }

func demangleWith(name string, options ...demangle.Option) (readable string) {
	// Only _Z names are demangled. The demangler would misread clang's _GLOBAL__I_000101 as "global constructors
	// keyed to 000101".
	if !strings.HasPrefix(name, "_Z") || len(name) > 1<<maxLengthLog2 || strings.Count(name, "cv") > maxConversions {
		return name
	}
	defer func() {
		if recover() != nil {
			readable = name
		}
	}()
	return demangle.Filter(name, append(options, demangle.MaxLength(maxLengthLog2))...)
}
