package link

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Library is a module from which others take just what they need. It is safe for concurrent use.
type Library struct {
	name    string
	e       *spirv.Editor
	symbols []*symbol
	exports map[string]*symbol
}

// NewLibrary takes over a module that has no constructors. The name is for errors.
func NewLibrary(name string, e *spirv.Editor) *Library {
	l := &Library{name: name, e: e, exports: map[string]*symbol{}}
	for _, s := range listSymbols(e, name) {
		switch s.role {
		case hidden, kernel:
			continue
		case imported:
		default:
			l.exports[s.name] = s
		}
		l.symbols = append(l.symbols, s)
	}
	return l
}

// Supply copies into an image the library's functions and variables that it imports, and what
// those use, and reports whether there were any. They are the image's own from then on, and
// are not exported. The imports that elsewhere says are supplied stay as they are.
func Supply(e *spirv.Editor, library *Library, elsewhere func(name string) bool) bool {
	symbols := listSymbols(e, "the image")
	var roots []spirv.ID
	for _, s := range symbols {
		if export := library.exports[s.name]; s.role == imported && export != nil && !elsewhere(s.name) {
			roots = append(roots, export.id)
		}
	}
	if len(roots) == 0 {
		return false
	}
	taken := library.e.Reach(roots)
	ids := e.Absorb(library.e, taken)
	isRoot := map[spirv.ID]bool{}
	for _, id := range roots {
		isRoot[id] = true
	}
	for _, s := range library.symbols {
		if !taken[s.id] {
			continue
		}
		copied := &symbol{name: s.name, file: s.file, id: ids[s.id], role: s.role}
		if s.role != imported {
			e.SetLinkage(copied.id, s.name, spirv.Internal)
		}
		if s.role == imported || isRoot[s.id] {
			symbols = append(symbols, copied)
		}
	}
	e.Compact()
	apply(e, resolve(e, symbols))
	return true
}

// ExportHidden exports the functions of a module that other files could call, if its
// compiler hid them, and reports whether there were any. Names that start with two
// underscores are the compiler's own.
func ExportHidden(e *spirv.Editor) bool {
	symbols := listSymbols(e, "")
	taken := map[string]bool{}
	for _, s := range symbols {
		taken[s.name] = taken[s.name] || s.role != hidden
	}
	changed := false
	for _, s := range symbols {
		if s.role == hidden && !taken[s.name] && !strings.HasPrefix(s.name, "__") {
			e.SetLinkage(s.id, s.name, spirv.Exported)
			taken[s.name] = true
			changed = true
		}
	}
	return changed
}

// Import makes imports of the definitions that match, for another module's to be used in their place.
func Import(e *spirv.Editor, match func(name string) bool) (changed bool) {
	for _, s := range listSymbols(e, "") {
		if s.role != strong && s.role != weak && s.role != probable || !match(s.name) {
			continue
		}
		if f := e.Function(s.id); f != nil {
			f.Blocks = nil
		} else {
			variable := e.Defined(s.id)
			variable.Args = variable.Args[:1]
		}
		e.SetLinkage(s.id, s.name, spirv.Imported)
		changed = true
	}
	return changed
}

// Strong lists the functions and variables of which the module has the one definition.
func Strong(e *spirv.Editor) (names []string) {
	for _, s := range listSymbols(e, "") {
		if s.role == strong {
			names = append(names, s.name)
		}
	}
	return names
}
