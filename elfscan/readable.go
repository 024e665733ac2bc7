package elfscan

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
)

// Readable returns the function's demangled name, such as "before()" for _Z6beforev. If the symbol has no
// function name, it returns the symbol itself.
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

// Demangle returns a mangled C++ name in source form, truncated to 4,096 bytes. It returns any other name
// unchanged, as it does one that is too long or too complex to demangle quickly.
func Demangle(name string) string { return cxxname.Demangle(name) }
