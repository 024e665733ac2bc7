package structor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// C++ destroys objects in reverse order of their construction. clang lists their destructors
// in order of declaration, all with the default priority, and init_priority makes the two differ:
//
//	User user;                                      // constructed second
//	Log log __attribute__((init_priority(200)));    // constructed first, and listed last
//
// So this file finds out when each object is constructed, from the constructors' code.

// The names that tell which object a function or a variable belongs to. The first two are clang's.
const (
	// StubPrefix is followed by the name of the object that the function destroys.
	StubPrefix = "__dtor_"
	// InitializerPrefix starts the name of a function that constructs one object.
	InitializerPrefix = "__cxx_global_var_init"
	// MarkerPrefix starts the name of a variable that is written when an object has been
	// constructed, and again by its stub. Unlike the object's own stores, these are never optimised away.
	MarkerPrefix = "__constructed_"
)

// destructor is an entry with the time of its object's construction.
type destructor struct {
	Entry
	isObject bool
	site
}

// site is a place that the constructors pass once an object is constructed.
type site struct {
	rank     int      // the constructor's place in running order
	step     int      // among the markers
	function spirv.ID // zero if no constructor runs
	marker   spirv.ID // the site is the store to it; if zero, the function's return
}

// orderDestructors returns the destructors in the order of their table, which is run from the end.
// As on the host, objects are destroyed before the other functions of their priority are called.
func orderDestructors(e *spirv.Editor, constructors, entries []Entry) []destructor {
	if len(entries) == 0 {
		return nil
	}
	constructors = slices.SortedStableFunc(slices.Values(constructors), byPriority)
	t := newTracer(e)
	// An object that no constructor writes keeps its place among those of default priority.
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
		// Each file that has an inline variable has a stub for it, and so has each library.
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
			unknown.rank, unknown.step = at.rank, at.step
		}
		objects = append(objects, destructor{entry, true, at})
	}
	slices.SortStableFunc(objects, func(a, b destructor) int { return cmp.Or(a.rank-b.rank, a.step-b.step) })
	return append(functions, objects...)
}

// tracer follows the constructors, and notes where each variable is first written.
type tracer struct {
	e       *spirv.Editor
	named   map[string][]spirv.ID // the variables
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
			written = variableAt(t.e, in.ID(1)) // a constructor's this
		}
		if _, known := t.sites[written]; known || written == 0 {
			continue
		}
		at := site{rank: rank, function: function}
		if t.isMarker(written) {
			t.steps++
			at.step, at.marker = t.steps, written
		}
		t.sites[written] = at
	}
}

func (t *tracer) isMarker(variable spirv.ID) bool {
	return strings.HasPrefix(t.e.Name(variable), MarkerPrefix)
}

func (t *tracer) markerOf(stub spirv.ID) spirv.ID {
	for in := range t.e.Function(stub).All {
		if variable := variableAt(t.e, in.ID(0)); in.Op == spirv.OpStore && t.isMarker(variable) {
			return variable
		}
	}
	return 0
}

// objectOf returns the variable that a stub destroys, or zero. Several files may each have one of that name.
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

// variableAt returns the variable at module scope that a pointer is plainly derived from, or zero.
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
