package ctordtor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// RunOrder takes symbols of one kind in the image's order and returns them in
// the order in which they run. Constructors go by rising priority, ties in the
// image's order; destructors go in exactly the reverse of that.
func RunOrder(symbols []elfscan.Symbol) []elfscan.Symbol {
	ordered := tableOrder(symbols)
	if len(ordered) > 0 && ordered[0].Kind == elfscan.Destructor {
		slices.Reverse(ordered)
	}
	return ordered
}

// tableOrder is the same for both kinds, as the fini kernel walks backwards.
func tableOrder(symbols []elfscan.Symbol) []elfscan.Symbol {
	keys := make([]int, len(symbols)) // a stable sort of the symbols themselves is n log² n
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
	scanned, err := []elfscan.Symbol(nil), elfscan.ErrNoSymbolTable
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
	// A driver may list the symbols in any order, and one that drops a symbol
	// must fail the look-up rather than skip it, so the image's list leads.
	names := slices.Clip(exports)
	for _, symbol := range scanned {
		names = append(names, symbol.Name)
	}
	symbols, err := elfscan.Decode(names, s.kind)
	return symbols, s.fail("scan the image's exports", "", err)
}
