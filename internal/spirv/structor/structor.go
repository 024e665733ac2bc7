// Package structor finds a module's global constructors and destructors ("structors", in LLVM's term), in
// whatever form the compiler emitted them. It rewrites them in one canonical form, which is the only one that
// package ctordtor has to run.
//
// The canonical form is clang 23's. Each function has an exported variable that points to it, and whose name
// has the priority. Two kernels call the pointers in tables that the host fills. For example:
//
//	before:  llvm.global_ctors = [{101, setup, null}]
//
//	after:   __init_array_object_setup_0000000000000001_101 = &setup
//	         kernel spirv$device$init:
//	             for p in __init_array_start .. __init_array_end: (*p)()
//
// The rewrite keeps each function's priority, and the order of equal priorities, so the same functions run in
// the same order. If a constructor can't be recovered, the module is refused rather than run without it.
package structor

import (
	"cmp"
	"slices"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// DefaultPriority is the priority of a function whose source gives none. Such constructors run last.
const DefaultPriority = 65535

// Entry is one constructor or destructor.
type Entry struct {
	Kind     elfscan.Kind
	Function spirv.ID
	Priority uint16

	symbol string // the name of its pointer variable, if the module had one
}

// protocol has the symbol names that the canonical form uses for constructors, or for destructors.
type protocol struct {
	kind                       elfscan.Kind
	kernel, prefix, start, end string
	table                      string // the name of LLVM's own list
}

var protocols = [...]protocol{
	elfscan.Constructor: {
		kind: elfscan.Constructor, kernel: "spirv$device$init", prefix: "__init_array_object_",
		start: "__init_array_start", end: "__init_array_end", table: "llvm.global_ctors",
	},
	elfscan.Destructor: {
		kind: elfscan.Destructor, kernel: "spirv$device$fini", prefix: "__fini_array_object_",
		start: "__fini_array_start", end: "__fini_array_end", table: "llvm.global_dtors",
	},
}

// Take returns a module's constructors and destructors in the module's order, and removes the lists and kernels
// that refer to them. The functions themselves stay. It refuses a module whose entries it can't recover.
func Take(e *spirv.Editor) []Entry {
	found := find(e)
	found.remove()
	return found.entries
}

// Install adds entries, in the canonical form, to a module that has none.
func Install(e *spirv.Editor, entries []Entry) {
	for _, p := range protocols {
		p.install(e, ofKind(entries, p.kind))
	}
}

// Normalize prepares a whole program for package ctordtor, and reports whether it changed anything. Afterwards
// the program is in the canonical form, its objects are each destroyed once and in reverse order of
// construction, and the handlers that it registers with __cxa_atexit are run.
func Normalize(e *spirv.Editor) bool {
	found := find(e)
	constructors := ofKind(found.entries, elfscan.Constructor)
	listed := ofKind(found.entries, elfscan.Destructor)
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

// Flatten sorts a module's entries by priority, and then gives them all the default priority. When the module
// is linked with others, its constructors then run together, as those of a shared library do.
func Flatten(e *spirv.Editor) {
	entries := Take(e)
	slices.SortStableFunc(entries, byPriority)
	for i := range entries {
		entries[i].Priority = DefaultPriority
		entries[i].symbol = ""
	}
	Install(e, entries)
}

func byPriority(a, b Entry) int { return cmp.Compare(a.Priority, b.Priority) }
