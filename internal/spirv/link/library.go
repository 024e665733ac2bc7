package link

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Library is a module from which images copy just the definitions that they need, as from a static library. It
// is safe for concurrent use.
type Library struct {
	name    string
	e       *spirv.Editor
	symbols []*symbol
	exports map[string]*symbol
}

// NewLibrary takes ownership of a module, which must have no constructors. The name is used in errors.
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

// Supply resolves an image's imports from the library, and reports whether it resolved any. It copies each such
// function or variable into the image, with everything that it uses. The copies are internal to the image. An
// import for which elsewhere returns true is left alone.
//
// The definitions that are named in also are copied too, for a caller that is about to add calls of them.
func Supply(e *spirv.Editor, library *Library, elsewhere func(name string) bool, also ...string) bool {
	symbols := listSymbols(e, "the image")
	var roots []spirv.ID
	for _, s := range symbols {
		if export := library.exports[s.name]; s.role == imported && export != nil && !elsewhere(s.name) {
			roots = append(roots, export.id)
		}
	}
	for _, name := range also {
		roots = append(roots, library.exports[name].id)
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

// ExportHidden exports a module's hidden functions, and reports whether it had any. It skips names that start
// with two underscores, which belong to the compiler.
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

// Import turns each definition whose name matches into an import, so that another module's definition is used
// instead.
func Import(e *spirv.Editor, match func(name string) bool) (changed bool) {
	for _, s := range listSymbols(e, "") {
		if s.role != strong && s.role != weak && s.role != inferredWeak || !match(s.name) {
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

// Strong lists the names of the module's strong definitions: those that no other module may define.
func Strong(e *spirv.Editor) (names []string) {
	for _, s := range listSymbols(e, "") {
		if s.role == strong {
			names = append(names, s.name)
		}
	}
	return names
}
