// Package elfscan finds and decodes the symbols with which LLVM marks the global constructors and
// destructors of a device image. Package ctordtor uses them to run those functions.
//
// Each symbol is an 8-byte variable that holds a function pointer. Its name has one of these forms:
//
//	__init_array_object_<function>_<hash>_<priority>
//	__fini_array_object_<function>_<hash>_<priority>
//
// The hash, or both the function and the hash, may be absent. For example,
// __init_array_object__Z5setupv_1f3a9c_101 marks the constructor setup(), with priority 101.
package elfscan

import (
	"debug/elf"
	"errors"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

var (
	// ErrInvalidBinary matches the errors for a damaged ELF and a malformed symbol.
	ErrInvalidBinary = errkind.ErrInvalidBinary
	// ErrNoSymbolTable says that a binary has no symbol table to scan. The binary may still have constructors.
	ErrNoSymbolTable = errors.New("the binary has no symbol table")
)

// Kind tells constructors from destructors.
type Kind int

// The kinds.
const (
	Constructor Kind = iota
	Destructor
)

// String returns "constructor" or "destructor".
func (k Kind) String() string {
	if k == Destructor {
		return "destructor"
	}
	return "constructor"
}

func (k Kind) prefix() string {
	if k == Destructor {
		return "__fini_array_object_"
	}
	return "__init_array_object_"
}

// Symbol is one constructor or destructor.
type Symbol struct {
	Name     string // the symbol, as the binary spells it
	Function string // the function's mangled name, or "" if the symbol has none
	Kind     Kind
	Priority uint16
}

// Scan returns an ELF's symbols of one kind, in the order of its symbol table.
func Scan(binary []byte, kind Kind) ([]Symbol, error) {
	f, err := elffile.Open(binary)
	if err != nil {
		return nil, err
	}
	defined, err := f.Defined()
	if errors.Is(err, elf.ErrNoSymbols) {
		return nil, ErrNoSymbolTable
	}
	if err != nil {
		return nil, err
	}
	names := make([]string, len(defined))
	for i, s := range defined {
		names[i] = s.Name
	}
	return Decode(names, kind)
}

// Decode returns the symbols of one kind among names, in the same order. It ignores repeats of a name.
func Decode(names []string, kind Kind) ([]Symbol, error) {
	var symbols []Symbol
	seen := map[string]bool{}
	for _, name := range names {
		rest, ok := strings.CutPrefix(name, kind.prefix())
		if !ok || seen[name] {
			continue
		}
		seen[name] = true
		function, digits := cutLast(rest)
		priority, err := strconv.ParseUint(digits, 10, 16)
		if err != nil {
			return nil, errkind.Errorf(ErrInvalidBinary, "symbol %q: priority %q is not a decimal number from 0 to 65535", name, digits)
		}
		if head, hash := cutLast(function); head != "" && isHash(hash) {
			function = head
		}
		symbols = append(symbols, Symbol{name, function, kind, uint16(priority)})
	}
	return symbols, nil
}

func cutLast(s string) (before, after string) {
	i := strings.LastIndexByte(s, '_')
	return s[:max(i, 0)], s[i+1:]
}

// isHash reports whether s looks like a 64-bit hash in hexadecimal. LLVM drops leading zeros, so the length
// varies. But a field as short as the "add" of "vec_add" is taken to be part of the function's name.
func isHash(s string) bool {
	_, err := strconv.ParseUint(s, 16, 64)
	return err == nil && len(s) >= 6
}
