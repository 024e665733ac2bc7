// Package structor finds a module's global constructors and destructors, in whatever
// form its compiler gave them, and rewrites them in the one form that package ctordtor runs.
//
// That form is clang 23's. Each function has an exported variable that points to it,
// such as __init_array_object_setup_1f3a9c_101, and one kernel of each kind calls the
// pointers in a table that the host fills.
package structor

import (
	"cmp"
	"slices"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// DefaultPriority is that of a function whose source gives none. It is the lowest.
const DefaultPriority = 65535

// Entry is one constructor or destructor.
type Entry struct {
	Kind     elfscan.Kind
	Function spirv.ID
	Priority uint16

	symbol string // the name of its variable, if the module had one
}

// protocol has the names of one kind's parts.
type protocol struct {
	kind                       elfscan.Kind
	kernel, prefix, start, end string
	table                      string // the name of LLVM's own list
}

var protocols = [...]protocol{
	elfscan.Constructor: {elfscan.Constructor, "spirv$device$init", "__init_array_object_", "__init_array_start", "__init_array_end", "llvm.global_ctors"},
	elfscan.Destructor:  {elfscan.Destructor, "spirv$device$fini", "__fini_array_object_", "__fini_array_start", "__fini_array_end", "llvm.global_dtors"},
}

// Take removes the constructors and destructors from a module, all but their functions,
// and returns them in the module's order. It refuses those that it can't recover.
func Take(e *spirv.Editor) []Entry {
	found := find(e)
	found.remove()
	return found.entries
}

// Install adds entries to a module that has none.
func Install(e *spirv.Editor, entries []Entry) {
	for _, p := range protocols {
		p.install(e, ofKind(entries, p.kind))
	}
}

// Normalize makes a whole program ready for package ctordtor: it has the one form, each object
// is destroyed once and in reverse order of construction, and what is given to __cxa_atexit
// runs too. It reports whether that took any change.
func Normalize(e *spirv.Editor) bool {
	found := find(e)
	constructors, listed := ofKind(found.entries, elfscan.Constructor), ofKind(found.entries, elfscan.Destructor)
	destructors := orderDestructors(e, constructors, listed)
	destructors = addExitHandlers(e, destructors)
	entries := constructors
	for _, d := range destructors {
		entries = append(entries, d.Entry)
	}
	if found.isNormal && slices.Equal(entries[len(constructors):], listed) {
		return false
	}
	found.remove()
	Install(e, entries)
	return true
}

func ofKind(entries []Entry, kind elfscan.Kind) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return entry.Kind != kind })
}

// Flatten gives all of a module's entries the default priority, in the order that they had.
// Linked with others, the module is then constructed as a whole, as a shared library is.
func Flatten(e *spirv.Editor) {
	entries := Take(e)
	slices.SortStableFunc(entries, byPriority)
	for i := range entries {
		entries[i].Priority, entries[i].symbol = DefaultPriority, ""
	}
	Install(e, entries)
}

func byPriority(a, b Entry) int { return cmp.Compare(a.Priority, b.Priority) }
