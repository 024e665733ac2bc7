package openmp

// This file rewrites those calls of the runtime whose meaning can be read from the function that makes them.

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// The calls that have no function in the runtime, because this package writes their code.
const (
	reduceThreads = "__kmpc_nvptx_parallel_reduce_nowait_v2"
	reduceTeams22 = "__kmpc_nvptx_teams_reduce_nowait_v2"
	reduceTeams23 = "__kmpc_gpu_xteam_reduce_nowait"
	ballot        = "ompx_ballot_sync"
	shuffleDown   = "ompx_shfl_down_sync_" // and a letter for the type
)

var taskCalls = []string{"__kmpc_omp_task", "__kmpc_omp_task_with_deps", "__kmpc_omp_task_complete_if0", "__kmpc_taskloop", "__kmpc_taskloop_5"}

func isParallel(name string) bool {
	return name == "__kmpc_parallel_51" || name == "__kmpc_parallel_60"
}

func isReduction(name string) bool {
	return name == reduceThreads || name == reduceTeams22 || name == reduceTeams23
}

func isIntercepted(name string) bool {
	return isParallel(name) || isReduction(name) || name == ballot || strings.HasPrefix(name, shuffleDown) ||
		slices.Contains(taskCalls, name) || strings.HasPrefix(name, internalPrefix)
}

// The arguments of __kmpc_parallel_60.
const (
	parallelCondition = 2
	parallelThreads   = 3
	parallelRegion    = 5
	parallelArgs      = 7
)

// The arguments of __kmpc_for_static_init_* and __kmpc_distribute_static_init_*.
const (
	loopSchedule = 2
	loopUpper    = 5
	loopChunk    = 8
)

// Two of the schedules, as internal/devicelib/openmp/loops.cpp has them.
const (
	staticChunked = 33
	fused         = 93
)

// privatizeSharedLocals turns clang's request for memory that other threads can see back into a variable:
//
//	%p = call __kmpc_alloc_shared(8)   =>   %p = OpVariable [8 x i8] Function
//
// clang asks for that whenever a local's address is taken. Only the serial code before a parallel region can
// really share its variables, and shareVariables moves those. Large variables stay on the heap, as stacks are small.
func (x *expander) privatizeSharedLocals() {
	const largest = 16 << 10
	isCallOf := func(in *spirv.Inst, name string) bool {
		return in.Op == spirv.OpFunctionCall && x.isImport(in.ID(0)) && x.Name(in.ID(0)) == name && !x.target.IsSupplied(name)
	}
	isSmall := func(in *spirv.Inst) bool {
		if !isCallOf(in, "__kmpc_alloc_shared") {
			return false
		}
		size, ok := x.Literal(x.argument(in, 0))
		return ok && size <= largest
	}
	isFree := func(in *spirv.Inst) bool { return isCallOf(in, "__kmpc_free_shared") }
	for _, f := range x.Functions {
		// An optimiser may merge two frees into one, whose block can't be traced. Then all stay as they are.
		isUntraced := func(in *spirv.Inst) bool {
			return isFree(in) && !isCallOf(x.uncast(x.argument(in, 0)), "__kmpc_alloc_shared")
		}
		if !contains(f, isSmall) || contains(f, isUntraced) {
			continue
		}
		dropped := map[spirv.ID]bool{}
		for in := range f.All {
			if isFree(in) && isSmall(x.uncast(x.argument(in, 0))) {
				dropped[in.Result] = true
			}
		}
		x.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			switch {
			case isSmall(&in):
				x.replaceWithVariable(b, &in)
			case !dropped[in.Result]:
				b.Add(in)
			}
		})
	}
}

func (x *expander) replaceWithVariable(b *spirv.Builder, call *spirv.Inst) {
	const widestAlignment = 128
	size, _ := x.Literal(x.argument(call, 0))
	size = max(size, 1)
	variable := b.Variable(x.Array(x.Int(8), size))
	x.Decorate(variable, spirv.DecorationAlignment, uint32(min(size&-size, widestAlignment)))
	x.privatized[variable] = true
	if name := x.Name(call.Result); name != "" {
		x.SetName(variable, name)
	}
	define(b, call, b.Convert(variable, call.Type))
}

// define gives the result of an instruction that is being replaced its value.
func define(b *spirv.Builder, in *spirv.Inst, value spirv.ID) {
	if b.Layout(in.Type).Kind != spirv.Void {
		b.Add(spirv.Inst{Op: spirv.OpCopyObject, Type: in.Type, Result: in.Result, Args: []uint32{uint32(b.Convert(value, in.Type))}})
	}
}

// callWith emits a call, and converts each argument to its parameter's type.
func callWith(b *spirv.Builder, function spirv.ID, args ...spirv.ID) spirv.ID {
	params := b.Function(function).Params
	if len(params) != len(args) {
		spirv.Refuse("%q takes %d arguments, but is called with %d", b.Name(function), len(params), len(args))
	}
	converted := make([]spirv.ID, len(args))
	for i, arg := range args {
		converted[i] = b.Convert(arg, params[i].Type)
	}
	return b.Call(function, converted...)
}

// simplifyCalls rewrites the calls for tasks and for loops.
func (x *expander) simplifyCalls() {
	for _, f := range x.Functions {
		needsRewrite := func(in *spirv.Inst) bool {
			name := x.callee(in)
			return slices.Contains(taskCalls, name) || strings.Contains(name, "_static_init_") || startsTaskReduction(name)
		}
		if x.isRuntime[f.Def.Result] || !contains(f, needsRewrite) {
			continue
		}
		original := &spirv.Function{Def: f.Def, Params: f.Params, Blocks: f.Blocks}
		unread := x.unreadRecords(f)
		x.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			switch name := x.callee(&in); {
			case in.Op == spirv.OpStore && unread[x.base(in.ID(0)).Result] && x.isCallback(in.ID(1)):
			case slices.Contains(taskCalls, name):
				define(b, &in, x.callForTask(b, original, &in))
			case strings.HasPrefix(name, "__kmpc_distribute_static_init_"):
				b.Add(x.withDefaultDistribution(in))
			case strings.HasPrefix(name, "__kmpc_for_static_init_") && x.isCombinedLoop(original, &in):
				callWith(b, x.internal("combined_init_"+strings.TrimPrefix(name, "__kmpc_for_static_init_")), arguments(&in)...)
			default:
				b.Add(in)
			}
		})
	}
}

func startsTaskReduction(name string) bool { return strings.HasPrefix(name, "__kmpc_taskred_") }

// unreadRecords returns the tasks and the descriptions of task reductions that a function makes. The runtime never
// calls the functions in those through their addresses, and storing the addresses would need function pointers.
func (x *expander) unreadRecords(f *spirv.Function) map[spirv.ID]bool {
	records := map[spirv.ID]bool{}
	for in := range f.All {
		switch name := x.callee(in); {
		case startsTaskReduction(name):
			records[x.base(in.ID(len(in.Args)-1)).Result] = true
		case strings.HasSuffix(name, "_task_alloc"):
			records[in.Result] = true
		}
	}
	return records
}

// isCallback reports whether a value is the address of a function that clang has written for such a record.
func (x *expander) isCallback(value spirv.ID) bool {
	function := x.functionOf(value)
	name := x.Name(function)
	return function != 0 && (strings.HasPrefix(name, ".red_") || strings.HasPrefix(name, ".omp_task_destructor"))
}

// withDefaultDistribution gives each team one block of a distribute loop that has no dist_schedule clause.
// clang asks for chunks of the team's size instead, which would start a parallel region for each chunk.
func (x *expander) withDefaultDistribution(call spirv.Inst) spirv.Inst {
	chunk := x.argument(&call, loopChunk)
	source := x.follow(chunk, func(op spirv.Op) bool {
		return op == spirv.OpUConvert || op == spirv.OpSConvert || op == spirv.OpCopyObject
	})
	if x.callee(source) == "__kmpc_get_hardware_num_threads_in_block" {
		call.Args = slices.Clone(call.Args)
		call.Args[1+loopChunk] = uint32(x.Null(x.TypeOf(chunk)))
	}
	return call
}

// isCombinedLoop recognises the form that clang gives "distribute parallel for" with chunks of one: it never reads the chunk's end.
func (x *expander) isCombinedLoop(f *spirv.Function, call *spirv.Inst) bool {
	const modifiers = 3 << 29
	schedule, _ := x.Literal(x.argument(call, loopSchedule))
	schedule &^= modifiers
	if schedule != staticChunked && schedule != fused || !x.isConstant(x.argument(call, loopChunk), 1) {
		return false
	}
	upper := x.base(x.argument(call, loopUpper))
	return !contains(f, func(in *spirv.Inst) bool { return in.Op == spirv.OpLoad && x.base(in.ID(0)).Result == upper.Result })
}

// callForTask passes the runtime the functions that a task was allocated with, so that they can be called directly.
func (x *expander) callForTask(b *spirv.Builder, f *spirv.Function, call *spirv.Inst) spirv.ID {
	const entryOfAlloc = 5
	name := x.callee(call)
	task := x.argument(call, 2)
	alloc := x.base(task)
	if !strings.HasSuffix(x.callee(alloc), "_task_alloc") {
		if name != "__kmpc_omp_task" {
			spirv.Refuse("%s is called with a task that the same function has not allocated", name)
		}
		return callWith(b, x.internal("resubmit_task"), task)
	}
	entry := x.argument(alloc, entryOfAlloc)
	destructors := x.Constant(64, 0)
	for _, value := range x.storedIn(f, alloc) {
		if function := x.functionOf(value); function != 0 && strings.Contains(x.Name(function), "omp_task_destructor") {
			destructors = x.FunctionPointer(function)
		}
	}
	arg := func(i int) spirv.ID { return x.argument(call, i) }
	switch name {
	case "__kmpc_omp_task_complete_if0":
		return callWith(b, x.internal("complete_task"), task, entry, destructors)
	case "__kmpc_taskloop":
		return callWith(b, x.internal("taskloop"), task, entry, destructors, arg(10), arg(4), arg(5), arg(6), arg(8), arg(9), x.Constant(32, 0))
	case "__kmpc_taskloop_5":
		return callWith(b, x.internal("taskloop"), task, entry, destructors, arg(11), arg(4), arg(5), arg(6), arg(8), arg(9), arg(10))
	}
	return callWith(b, x.internal("run_task"), task, entry, destructors)
}

// reduction is a call that combines private copies.
type reduction struct {
	list, shuffle spirv.ID
	// words is the size of the record that the shuffle function moves, or zero if that function can't be used.
	words uint64
}

// listArgument returns which argument of a reduction is its list of variables. The shuffle function comes next.
func listArgument(name string) int {
	switch name {
	case reduceThreads:
		return 2
	case reduceTeams22:
		return 4
	}
	return 1
}

// readReduction looks at the variables that a function puts in a reduction's list.
func (x *expander) readReduction(f *spirv.Function, call *spirv.Inst) reduction {
	const mostWords = 8
	at := listArgument(x.callee(call))
	r := reduction{list: x.argument(call, at), shuffle: x.argument(call, at+1)}
	list := x.base(r.list)
	if !isLocalVariable(list) || x.functionOf(r.shuffle) == 0 {
		return r
	}
	// A list has a pointer to each variable. An array section's size, or the address of its start, is not one.
	elements := x.storedIn(f, list)
	contents, err := x.Contents(list)
	if err != nil || uint64(len(elements)) != contents.Size/8 {
		return r
	}
	var words uint64
	for _, element := range elements {
		size := x.sizeIfMovable(x.uncast(element))
		if size == 0 {
			return r
		}
		words += size/8 + uint64(bits.OnesCount64(size%8)) // it is moved in pieces of 8, 4, 2 and 1 bytes
	}
	if words <= mostWords {
		r.words = words
	}
	return r
}

// sizeIfMovable returns the size of a variable whose bytes mean the same to another thread, or else zero.
func (x *expander) sizeIfMovable(variable *spirv.Inst) uint64 {
	if !isLocalVariable(variable) {
		return 0
	}
	t, err := x.Contents(variable)
	if err != nil {
		return 0
	}
	// A variable from privatizeSharedLocals has lost its type. One that is this small can't point into itself.
	isUntypedScalar := t.Kind == spirv.Array && t.Elem.Size == 1 && t.Size <= 8 && x.privatized[variable.Result]
	if isUntypedScalar || t.Kind != spirv.Array && !holdsPointers(t) {
		return t.Size
	}
	return 0
}

func holdsPointers(t *spirv.Type) bool {
	switch t.Kind {
	case spirv.Vector, spirv.Array:
		return holdsPointers(t.Elem)
	case spirv.Struct:
		return slices.ContainsFunc(t.Fields, func(f spirv.Field) bool { return holdsPointers(f.Type) })
	}
	return t.Kind == spirv.Pointer
}
