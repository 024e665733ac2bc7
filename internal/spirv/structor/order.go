package structor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// C++ destroys objects in reverse order of their construction. clang lists their destructors in order of
// declaration instead, all with the default priority. With init_priority, the two orders differ:
//
//	User user;                                     // constructed second
//	Log log __attribute__((init_priority(200)));   // constructed first, but listed last
//
//	clang destroys:   log, user
//	after this pass:  user, log
//
// This file traces the constructors in running order to find where each object is constructed, and sorts the
// destructors to match.

// These name prefixes identify the object that a function or a variable belongs to. The first two are clang's.
const (
	// StubPrefix starts the name of a stub: a function that destroys one object. The object's name follows.
	StubPrefix = "__dtor_"
	// InitializerPrefix starts the name of a function that constructs one object.
	InitializerPrefix = "__cxx_global_var_init"
	// MarkerPrefix starts the name of a marker, which zeoffload's plugin adds for each object. The marker is
	// written once the object is constructed, and again by the object's stub. Unlike the stores to the object
	// itself, these stores are never optimised away.
	MarkerPrefix = "__constructed_"
)

// destructor is an entry, with the place where its object is constructed.
type destructor struct {
	Entry
	isObject bool
	site
}

// site is a point in the constructors' code at which an object has been constructed.
type site struct {
	rank     int      // the constructor's index in running order
	step     int      // the marker's index in running order
	function spirv.ID // zero if no constructor runs
	marker   spirv.ID // the site is the store to this marker; if it is zero, the site is the function's return
}

// orderDestructors returns the destructors in table order; the table is run from its end. As on the host,
// objects are destroyed before the other destructors of their priority are called.
func orderDestructors(e *spirv.Editor, constructors, entries []Entry) []destructor {
	if len(entries) == 0 {
		return nil
	}
	constructors = slices.SortedStableFunc(slices.Values(constructors), byPriority)
	t := newTracer(e)
	// An object that no constructor writes keeps its declaration order among the objects of default priority.
	var unknown site
	for rank, c := range constructors {
		t.trace(rank, c.Function)
		unknown.function = c.Function
		if c.Priority < DefaultPriority {
			unknown.rank = rank + 1
		}
	}
	firstDefault := unknown.rank
	var functions, objects []destructor
	destroyed := map[string]bool{}
	for _, entry := range entries {
		name, isObject := strings.CutPrefix(e.Name(entry.Function), StubPrefix)
		if !isObject || entry.Priority != DefaultPriority {
			functions = append(functions, destructor{Entry: entry})
			continue
		}
		object := t.objectOf(entry.Function, name)
		// Every file and library that uses an inline variable has a stub for it, but only one stub must run.
		switch t.linkageOf(object, name) {
		case spirv.Imported:
			continue
		case spirv.Exported:
			if destroyed[name] {
				continue
			}
			destroyed[name] = true
		}
		at, known := t.sites[cmp.Or(t.markerOf(entry.Function), object)]
		if !known {
			at = unknown
		} else if at.rank >= firstDefault {
			unknown.rank = at.rank
			unknown.step = at.step
		}
		objects = append(objects, destructor{entry, true, at})
	}
	slices.SortStableFunc(objects, func(a, b destructor) int { return cmp.Or(a.rank-b.rank, a.step-b.step) })
	return append(functions, objects...)
}

// tracer walks the constructors, and records where each variable is first written.
type tracer struct {
	e       *spirv.Editor
	named   map[string][]spirv.ID // the variables, by name
	sites   map[spirv.ID]site
	visited map[spirv.ID]bool
	steps   int
}

func newTracer(e *spirv.Editor) *tracer {
	t := &tracer{e: e, named: map[string][]spirv.ID{}, sites: map[spirv.ID]site{}, visited: map[spirv.ID]bool{}}
	for _, v := range e.Variables {
		name := e.Name(v.Result)
		t.named[name] = append(t.named[name], v.Result)
	}
	return t
}

func (t *tracer) trace(rank int, function spirv.ID) {
	if t.visited[function] {
		return
	}
	t.visited[function] = true
	for in := range t.e.Function(function).All {
		var written spirv.ID
		switch in.Op {
		case spirv.OpStore, spirv.OpCopyMemory, spirv.OpCopyMemorySized:
			written = variableAt(t.e, in.ID(0))
		case spirv.OpFunctionCall:
			name := t.e.Name(in.ID(0))
			if strings.HasPrefix(name, InitializerPrefix) || clangConstructor.MatchString(name) {
				t.trace(rank, in.ID(0))
			}
			written = variableAt(t.e, in.ID(1)) // the this pointer of a C++ constructor
		}
		if _, known := t.sites[written]; known || written == 0 {
			continue
		}
		at := site{rank: rank, function: function}
		if t.isMarker(written) {
			t.steps++
			at.step = t.steps
			at.marker = written
		}
		t.sites[written] = at
	}
}

func (t *tracer) isMarker(variable spirv.ID) bool {
	return strings.HasPrefix(t.e.Name(variable), MarkerPrefix)
}

// markerOf returns the marker that a stub writes, or zero.
func (t *tracer) markerOf(stub spirv.ID) spirv.ID {
	for in := range t.e.Function(stub).All {
		if variable := variableAt(t.e, in.ID(0)); in.Op == spirv.OpStore && t.isMarker(variable) {
			return variable
		}
	}
	return 0
}

// objectOf returns the variable that a stub destroys, or zero. The name alone may not be enough, as several
// files can each have a static variable of that name.
func (t *tracer) objectOf(stub spirv.ID, name string) spirv.ID {
	if len(t.named[name]) == 1 {
		return t.named[name][0]
	}
	for in := range t.e.Function(stub).All {
		for operand := range t.e.Operands(in) {
			if variable := variableAt(t.e, spirv.ID(*operand)); variable != 0 && t.e.Name(variable) == name {
				return variable
			}
		}
	}
	return 0
}

func (t *tracer) linkageOf(object spirv.ID, name string) spirv.Linkage {
	if object == 0 && len(t.named[name]) > 0 {
		object = t.named[name][0]
	}
	_, linkage := t.e.Linkage(object)
	return linkage
}

// variableAt returns the global variable from which a pointer is derived by casts and access chains, or zero.
func variableAt(e *spirv.Editor, pointer spirv.ID) spirv.ID {
	const mostSteps = 16
	for range mostSteps {
		in := e.Def(pointer)
		if in == nil {
			return 0
		}
		op, base := in.Op, in.ID(0)
		if op == spirv.OpSpecConstantOp {
			op, base = spirv.Op(in.Args[0]), in.ID(1)
		}
		switch op {
		case spirv.OpVariable:
			if spirv.StorageClass(in.Word(0)) == spirv.StorageClassFunction {
				return 0
			}
			return pointer
		case spirv.OpBitcast, spirv.OpPtrCastToGeneric, spirv.OpGenericCastToPtr, spirv.OpCopyObject, spirv.OpPhi,
			spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
			pointer = base
		default:
			return 0
		}
	}
	return 0
}
