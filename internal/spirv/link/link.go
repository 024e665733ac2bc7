// Package link links SPIR-V modules into one, as a linker does with object files.
//
//	a.spv:   import  twice          kernel k calls twice
//	b.spv:   export  twice
//	linked:  export  twice          kernel k calls b's twice
//
// It accepts what compilers really emit, which a strict linker would refuse:
//
//   - An import and its definition may disagree on pointer types. The linker adds casts.
//   - Without zeoffload's plugin, clang loses part of the linkage. It exports no function, and an inline
//     variable looks like any other. The linker then infers the linkage from the names; see symbols.go.
package link

import (
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
)

// ExactLinkage is the stamp on a module in which every function and variable has the linkage that it had in the
// source, so that none has to be inferred.
const ExactLinkage = "zeoffload.exact-linkage"

// Linker links modules: call Add for each, and then Finish. The zero value is ready to use.
type Linker struct {
	out     *spirv.Editor
	symbols []*symbol
	entries []structor.Entry // the constructors and destructors of all the modules, in link order
	inexact bool             // some module lacks the ExactLinkage stamp
}

// Add takes ownership of a module and adds it to the link. The name is used in the errors of Finish.
func (l *Linker) Add(name string, e *spirv.Editor) (err error) {
	defer spirv.Catch(&err)
	entries := structor.Take(e)
	symbols := listSymbols(e, name)
	l.inexact = l.inexact || !isExact(e)
	if l.out == nil {
		l.out = e
	} else {
		ids := l.out.Absorb(e, nil)
		for i := range entries {
			entries[i].Function = ids[entries[i].Function]
		}
		for _, s := range symbols {
			s.id = ids[s.id]
		}
	}
	l.symbols = append(l.symbols, symbols...)
	l.entries = append(l.entries, entries...)
	return nil
}

// Finish resolves the symbols, and returns the linked module. A symbol that no module defines stays an import,
// for the device or a library to supply. Add must have been called at least once.
func (l *Linker) Finish() (code []byte, err error) {
	defer spirv.Catch(&err)
	e := l.out
	e.Compact()
	bindings := resolve(e, l.symbols)
	apply(e, bindings)
	for i, entry := range l.entries {
		if b, bound := bindings[entry.Function]; bound {
			l.entries[i].Function = b.to.id
		}
	}
	structor.Install(e, l.entries)
	// Each file has been checked for miscompiles. Checking the linked module would give false positives.
	e.Stamp(repair.Trusted)
	if l.inexact {
		e.Unstamp(func(text string) bool { return text == ExactLinkage })
	}
	e.Compact()
	return e.Bytes(), nil
}

// Repair finishes the link of a module that spirv-link has linked. It binds imports to hidden functions, and
// merges the copies of each inline variable. It reports whether it changed anything.
func Repair(e *spirv.Editor) bool {
	bindings := resolve(e, listSymbols(e, ""))
	apply(e, bindings)
	return len(bindings) > 0
}
