// Package link joins SPIR-V modules into one, as a linker joins objects.
//
// It takes what compilers really emit. An import and its definition may differ in their
// pointers' types. And a module that was not built with zeoffload's plugin for clang has
// lost part of its linkage: its functions are hidden, and an inline variable looks like
// any other. The names then stand in for it; see symbols.go.
package link

import (
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
)

// ExactLinkage is the stamp of a module in which each function and variable has the linkage that its source gave it.
const ExactLinkage = "zeoffload.exact-linkage"

// Linker collects modules. The zero value has none.
type Linker struct {
	out     *spirv.Editor
	symbols []*symbol
	entries []structor.Entry
	inexact bool
}

// Add links in a module, which it takes over. The name is for the errors of Finish.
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

// Finish resolves the symbols, and returns the linked module. What no module defines
// stays an import, for the device or a library to supply. At least one must have been added.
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
	e.Stamp(repair.Trusted) // each file has been checked, and together they would show false signs
	if l.inexact {
		e.Unstamp(func(text string) bool { return text == ExactLinkage })
	}
	e.Compact()
	return e.Bytes(), nil
}

// Repair finishes what spirv-link leaves undone in a module: it binds imports to hidden
// functions, and makes one of the copies of an inline variable. It reports whether there were any.
func Repair(e *spirv.Editor) bool {
	bindings := resolve(e, listSymbols(e, ""))
	apply(e, bindings)
	return len(bindings) > 0
}
