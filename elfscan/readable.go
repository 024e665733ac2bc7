package elfscan

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Readable returns the function's name as its source spells it: "before()"
// for _Z6beforev. A symbol that names no function reads as itself.
func (s Symbol) Readable() string {
	if s.Function == "" {
		return s.Name
	}
	// clang wraps an object's destructor in a function named after the object.
	if object, ok := strings.CutPrefix(s.Function, "__dtor_"); ok {
		return "__dtor_" + Demangle(object)
	}
	return Demangle(s.Function)
}

// Demangle returns a C++ name in source form, cut at 4,096 bytes. Any other
// name, and one that is longer than that to begin with, stays as it is.
func Demangle(name string) (readable string) {
	const maxLengthLog2 = 12 // back-references let a short name expand exponentially
	// The demangler would also rewrite clang's _GLOBAL__I_000101, as if it
	// were keyed to a variable 000101.
	if !strings.HasPrefix(name, "_Z") || len(name) > 1<<maxLengthLog2 {
		return name
	}
	defer func() {
		if recover() != nil {
			readable = name
		}
	}()
	return demangle.Filter(name, demangle.MaxLength(maxLengthLog2))
}
