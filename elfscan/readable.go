package elfscan

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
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
// name, and one too long or too involved to read quickly, stays as it is.
func Demangle(name string) string { return cxxname.Demangle(name) }
