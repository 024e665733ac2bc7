package ctordtor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// RunOrder takes symbols of one kind in the image's order, and returns them in the order in which they run.
// Constructors run in ascending order of priority, with ties in the image's order. Destructors run in exactly
// the reverse of that order.
func RunOrder(symbols []elfscan.Symbol) []elfscan.Symbol {
	ordered := tableOrder(symbols)
	if len(ordered) > 0 && ordered[0].Kind == elfscan.Destructor {
		slices.Reverse(ordered)
	}
	return ordered
}

// tableOrder sorts symbols by ascending priority, with ties in the image's order. That is the table's order for
// both kinds, as the fini kernel walks its table backwards.
func tableOrder(symbols []elfscan.Symbol) []elfscan.Symbol {
	// Sorting indexes takes O(n log n) time. A stable sort of the symbols themselves would take O(n log² n).
	keys := make([]int, len(symbols))
	for i := range keys {
		keys[i] = i
	}
	slices.SortFunc(keys, func(a, b int) int { return cmp.Or(cmp.Compare(symbols[a].Priority, symbols[b].Priority), a-b) })
	ordered := make([]elfscan.Symbol, len(symbols))
	for i, key := range keys {
		ordered[i] = symbols[key]
	}
	return ordered
}

// discover returns the stage's symbols in the image's order.
func (s stage) discover() ([]elfscan.Symbol, error) {
	native, err := s.m.NativeBinary()
	if err != nil {
		return nil, s.fail("get the native binary that holds", s.kernel, err)
	}
	var scanned []elfscan.Symbol
	err = elfscan.ErrNoSymbolTable
	if elffile.Is(native) {
		scanned, err = elfscan.Scan(native, s.kind)
	}
	exports, known := s.m.Exports()
	switch stripped := errors.Is(err, elfscan.ErrNoSymbolTable); {
	case stripped && !known:
		return nil, s.fail("find the functions for", s.kernel, errkind.Errorf(ErrInvalidBinary,
			"%w and no SPIR-V; load the SPIR-V instead, or build the binary with -ze-allow-zebin", err))
	case !stripped && err != nil:
		return nil, s.fail("scan the native binary", "", err)
	}
	// The image's exports go first, for two reasons. A driver may list its symbols in any order. And if a driver
	// has dropped a symbol, looking it up must fail, so that the constructor isn't silently skipped.
	names := slices.Clip(exports)
	for _, symbol := range scanned {
		names = append(names, symbol.Name)
	}
	symbols, err := elfscan.Decode(names, s.kind)
	return symbols, s.fail("scan the image's exports", "", err)
}
