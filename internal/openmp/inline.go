package openmp

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// place is where code stands among the parallel regions of a kernel that has several threads.
type place int

const (
	alone        place = iota // it has its innermost team to itself, so nothing waits and a region is a call
	beforeRegion              // the serial code
	inRegion                  // the outermost parallel region
)

const (
	// enoughInstructions ends the inlining of functions that a clone would serve as well.
	enoughInstructions = 20_000
	// mostInstructions ends all inlining. A chain of functions that each call the next twice would double in size at each step.
	mostInstructions = 500_000
)

// writer writes one function, with the runtime and whatever must be inlined in it.
//
// It also makes every pointer to private memory a generic one. clang's helpers mix the two up, which a GPU may
// not survive. And a variable can then move to work-group memory without any change to its uses.
type writer struct {
	*expander
	b       *spirv.Builder
	plan    Plan
	thread  spirv.ID // the address of the thread's state
	inClone bool

	inlining     []spirv.ID // the functions that are being inlined, from the outermost
	inShuffle    int        // how many of those are a reduction's shuffle function
	regions      int        // how many parallel regions the code is in
	instructions int
	// gaveUp says that the kernel can't have several threads after all, and must be written again.
	gaveUp bool

	// line is the OpLine of the code that is being copied, or nil. The runtime's code has the line of its call.
	line *spirv.Inst
	// lastLine is the latest that was written, in the block lastLineBlock. An OpLine holds only to the end of its block.
	lastLine      *spirv.Inst
	lastLineBlock spirv.ID

	scratchWords uint64
	coroutine
	forkJoin
	serialVariables []spirv.ID // those of the code before a region
	serialBytes     uint64
}

// inlined is one call that is being inlined.
type inlined struct {
	source *spirv.Function
	place  place
	ids    map[spirv.ID]spirv.ID // the copy of each of the source's parameters, labels and results
	ends   map[spirv.ID]spirv.ID // the block in which each of its blocks ends, as inlining splits them
	phis   [][]uint32
	// results has the value and the block of each return, as a phi takes them.
	results []spirv.ID
	after   spirv.ID
	onHeap  []spirv.ID // variables to free at the return
}

// generic returns the type that a value of type t has in the code that is written.
func (w *writer) generic(t spirv.ID) spirv.ID {
	in := w.Def(t)
	if in == nil || in.Op != spirv.OpTypePointer {
		return t
	}
	switch class, pointee := spirv.StorageClass(in.Args[0]), w.Def(in.ID(1)); {
	case class == spirv.StorageClassGeneric && pointee != nil && pointee.Op == spirv.OpTypeFunction: // LLVM's wrong guess at a parameter's type
		return w.Pointer(class, w.Int(8))
	case class == spirv.StorageClassFunction:
		return w.Pointer(spirv.StorageClassGeneric, in.ID(1))
	}
	return t
}

// value returns the copy of one of the source's values.
func (w *writer) value(c *inlined, id spirv.ID) spirv.ID {
	if copied, isLocal := c.ids[id]; isLocal {
		return copied
	}
	if t := w.TypeOf(id); w.Function(id) == nil && w.generic(t) != t { // a null or undefined pointer
		return w.Null(w.generic(t))
	}
	return id
}

// inline writes a function's body in place of a call, and returns its result, or zero.
func (w *writer) inline(function spirv.ID, args []spirv.ID, at place) spirv.ID {
	source := w.sources[function]
	if len(args) != len(source.Params) {
		spirv.Refuse("%q takes %d arguments, but is called with %d", w.Name(function), len(source.Params), len(args))
	}
	c := &inlined{source: source, place: at, ids: map[spirv.ID]spirv.ID{}, ends: map[spirv.ID]spirv.ID{}, after: w.NewID()}
	for i, param := range source.Params {
		c.ids[param.Result] = w.pass(c, param, args[i])
	}
	for _, block := range source.Blocks {
		c.ids[block.Label] = w.NewID()
		w.instructions += len(block.Insts)
		for _, in := range block.Insts {
			if in.Result != 0 {
				c.ids[in.Result] = w.NewID()
				w.Reserve(c.ids[in.Result], w.generic(in.Type))
			}
		}
	}

	callLine := w.line
	w.inlining = append(w.inlining, function)
	w.b.Emit(spirv.OpBranch, 0, c.ids[source.Blocks[0].Label])
	for _, block := range source.Blocks {
		w.b.Label(c.ids[block.Label])
		if !w.isRuntime[function] {
			w.line = nil
		}
		for i := range block.Insts {
			w.copy(c, &block.Insts[i])
		}
		c.ends[c.ids[block.Label]] = w.b.Block()
	}
	w.inlining = w.inlining[:len(w.inlining)-1]
	w.line = callLine
	for _, phi := range c.phis {
		for i := 1; i < len(phi); i += 2 {
			phi[i] = uint32(c.ends[spirv.ID(phi[i])])
		}
	}

	w.b.Label(c.after)
	result := w.merge(w.generic(source.Def.Type), c.results)
	for _, block := range c.onHeap {
		w.callRuntime("free", block)
	}
	return result
}

// merge returns the value that a block gets from its predecessors, which come in the form that a phi takes.
func (w *writer) merge(t spirv.ID, incoming []spirv.ID) spirv.ID {
	switch {
	case w.Layout(t).Kind == spirv.Void:
		return 0
	case len(incoming) == 0: // the block is never reached
		return w.Null(t)
	}
	return w.b.Emit(spirv.OpPhi, t, incoming...)
}

// pass returns the value that a parameter has in an inlined call.
func (w *writer) pass(c *inlined, param *spirv.Inst, arg spirv.ID) spirv.ID {
	arg = w.b.Convert(arg, w.generic(param.Type))
	isOutermost := len(w.inlining) == 0 // its caller has made the copy
	if !w.ByValue(param.Result) || isOutermost {
		return arg
	}
	copied := w.variable(c, w.Layout(param.Type).Pointee, param.Result)
	w.b.Emit(spirv.OpCopyMemory, 0, copied, arg)
	return copied
}

// variable returns the generic address of a new variable of type t, which stands for the source's original.
func (w *writer) variable(c *inlined, t, original spirv.ID) spirv.ID {
	pointer := w.Pointer(spirv.StorageClassGeneric, t)
	mayBeShared := w.plan.Shape.HasWorkers() && c.place == beforeRegion && !w.isRuntime[c.source.Def.Result]
	layout := w.Layout(t)
	alignment := layout.Align
	if decoration := w.Decoration(original, spirv.DecorationAlignment); decoration != nil {
		alignment = max(alignment, uint64(decoration.Word(2)))
	}
	if mayBeShared && w.serialBytes+layout.Size > sharedBytes && layout.Size > 64 {
		block := w.callRuntime("allocate", w.Constant(64, layout.Size), w.Constant(64, alignment))
		c.onHeap = append(c.onHeap, block)
		return w.b.Convert(block, pointer)
	}
	variable := w.b.Variable(t)
	w.Decorate(variable, spirv.DecorationAlignment, uint32(alignment))
	if name := w.Name(original); name != "" {
		w.SetName(variable, name)
	}
	if w.plan.Flags&InLanes != 0 && w.regions == 0 { // the lanes are to share it
		w.Decorate(variable, spirv.DecorationAliased)
	}
	if mayBeShared {
		w.serialVariables = append(w.serialVariables, variable)
		w.serialBytes += spirv.AlignUp(layout.Size, 8)
	}
	return w.b.Emit(spirv.OpPtrCastToGeneric, pointer, variable)
}

// privateWords returns the generic address of a new variable for the runtime.
func (w *writer) privateWords(count uint64) spirv.ID {
	return w.b.Convert(w.b.Variable(w.Array(w.Int(64), count)), w.threadType())
}

// copy writes the counterpart of one instruction.
func (w *writer) copy(c *inlined, original *spirv.Inst) {
	switch original.Op {
	case spirv.OpLine:
		w.line = original
		return
	case spirv.OpNoLine:
		w.line = nil
		return
	case spirv.OpPhi:
	default:
		w.writeLine()
	}
	in := *original
	in.Result = c.ids[in.Result]
	in.Type = w.generic(in.Type)
	in.Args = slices.Clone(in.Args)
	// The operands are found in the original, as the layout of a switch depends on the type of its selector.
	at := 0
	for operand := range w.Operands(original) {
		for &original.Args[at] != operand {
			at++
		}
		in.Args[at] = uint32(w.value(c, spirv.ID(*operand)))
	}

	switch in.Op {
	case spirv.OpLoopMerge, spirv.OpSelectionMerge, spirv.OpLifetimeStart, spirv.OpLifetimeStop:
		// These are hints, which inlining and coroutines may make untrue.
	case spirv.OpVariable:
		address := w.variable(c, w.Layout(in.Type).Pointee, original.Result)
		define(w.b, &in, address)
		if len(in.Args) > 1 {
			w.store(address, in.ID(1))
		}
	case spirv.OpReturnValue:
		result := w.b.Convert(in.ID(0), w.generic(c.source.Def.Type))
		c.results = append(c.results, result, w.b.Block())
		w.b.Emit(spirv.OpBranch, 0, c.after)
	case spirv.OpReturn:
		w.b.Emit(spirv.OpBranch, 0, c.after)
	case spirv.OpFunctionCall:
		define(w.b, &in, w.callFrom(c, original, &in))
	case spirv.OpFunctionPointerCallINTEL:
		define(w.b, &in, w.callIndirect(original, &in, c.place))
	case spirv.OpCopyObject, spirv.OpPtrCastToGeneric, spirv.OpGenericCastToPtr, spirv.OpBitcast:
		if w.Layout(in.Type).Kind == spirv.Pointer {
			define(w.b, &in, in.ID(0))
		} else {
			w.add(c, original, in)
		}
	default:
		w.add(c, original, in)
	}
}

// writeLine gives the instructions that follow the current line.
func (w *writer) writeLine() {
	isCurrent := w.lastLine == w.line && (w.line == nil || w.lastLineBlock == w.b.Block())
	switch {
	case isCurrent:
	case w.line == nil:
		w.b.Add(spirv.Inst{Op: spirv.OpNoLine})
	default:
		w.b.Add(spirv.Inst{Op: spirv.OpLine, Args: slices.Clone(w.line.Args)})
	}
	w.lastLine = w.line
	w.lastLineBlock = w.b.Block()
}

// add appends an instruction whose operands are already the copies.
func (w *writer) add(c *inlined, original *spirv.Inst, in spirv.Inst) {
	switch {
	case in.Op == spirv.OpPhi:
		c.phis = append(c.phis, in.Args)
	case in.Op == spirv.OpLoad:
		in.Args[0] = uint32(w.pointerTo(in.ID(0), in.Type))
	case in.Op == spirv.OpStore:
		in.Args[0] = uint32(w.pointerTo(in.ID(0), w.TypeOf(in.ID(1))))
	case in.Op == spirv.OpVariableLengthArrayINTEL && c.place != alone && w.factsOf(c.source.Def.Result).has(forks|waits|reduces):
		w.gaveUp = w.gaveUp || w.plan.Shape.HasWorkers() // it could neither be shared, nor be kept across a barrier
	}
	if in.Type == original.Type || in.Op == spirv.OpPhi || in.Op == spirv.OpLoad || in.Op == spirv.OpSelect || in.Op == spirv.OpConvertUToPtr || isAccessChain(in.Op) {
		w.b.Add(in)
		w.CopyDecorations(in.Result, original.Result)
		return
	}
	// It can only give a pointer to private memory, so that is cast afterwards.
	private := in
	private.Type = original.Type
	private.Result = w.NewID()
	w.b.Add(private)
	w.CopyDecorations(private.Result, original.Result)
	if name := w.Name(original.Result); name != "" {
		w.SetName(private.Result, name)
	}
	define(w.b, &in, private.Result)
}

// pointerTo casts a pointer to point to a t, in the same memory.
func (w *writer) pointerTo(pointer, t spirv.ID) spirv.ID {
	from := w.Layout(w.TypeOf(pointer))
	if from.Kind != spirv.Pointer || from.Pointee == t || from.Pointee == 0 {
		return pointer
	}
	return w.b.Emit(spirv.OpBitcast, w.Pointer(from.Storage, t), pointer)
}

func (w *writer) store(pointer, value spirv.ID) {
	w.b.Emit(spirv.OpStore, 0, w.pointerTo(pointer, w.TypeOf(value)), value)
}

// leave returns from the function that is being written.
func (w *writer) leave(f *spirv.Function, result spirv.ID) {
	if w.Layout(f.Def.Type).Kind == spirv.Void {
		w.b.Emit(spirv.OpReturn, 0)
		return
	}
	w.b.Emit(spirv.OpReturnValue, 0, w.b.Convert(result, f.Def.Type))
}

// callRuntime inlines the runtime's function __zeoffload_omp_NAME, for code that doesn't wait.
func (w *writer) callRuntime(name string, args ...spirv.ID) spirv.ID {
	return w.inline(w.internal(name), args, alone)
}

// call writes a call of a known function: inlined, or of its clone, or as it is.
func (w *writer) call(function spirv.ID, args []spirv.ID, at place) spirv.ID {
	f, source := w.factsOf(function), w.sources[function]
	if w.isRuntime[function] {
		if source.IsNoInline() && !f.has(usesThread) {
			return callWith(w.b, function, args...)
		}
		return w.inline(function, args, at)
	}
	canInline := source != nil && !slices.Contains(w.inlining, function) && w.instructions < mostInstructions
	mustInline := at == inRegion && f.has(waits|reduces)
	if mustInline && !canInline && w.plan.MaxThreads > 1 {
		w.gaveUp = true
	}
	// A private pointer can't point to a variable that has moved, and the shuffle function's callees mistype theirs.
	mayGetOtherMemory := w.inShuffle > 0 || at == beforeRegion && w.plan.Shape.HasWorkers()
	leadsToMarks := w.plan.Flags&InLanes != 0 && w.regions <= 1 && f.has(forks|sharesLoop) && w.instructions < enoughInstructions
	shouldInline := mustInline || leadsToMarks || at == beforeRegion && f.has(forks) ||
		mayGetOtherMemory && w.takesPrivatePointer(function) ||
		f.has(usesThread) && !w.inClone && w.instructions < enoughInstructions && source != nil && !source.IsNoInline()
	switch {
	case canInline && shouldInline && !w.gaveUp:
		return w.inline(function, args, at)
	case f.has(usesThread):
		return w.callClone(function, args)
	}
	return callWith(w.b, function, args...)
}

func (w *writer) takesPrivatePointer(function spirv.ID) bool {
	return slices.ContainsFunc(w.Function(function).Params, func(p *spirv.Inst) bool { return w.generic(p.Type) != p.Type })
}

func (w *writer) callClone(function spirv.ID, args []spirv.ID) spirv.ID {
	return callWith(w.b, w.cloneOf(clone{function, w.plan.Shape == detached}), append(slices.Clip(args), w.thread)...)
}

// callIndirect tests for each function that would need the thread's state, and calls that one directly:
//
//	f(x)   =>   f == &g ? g(x, thread) : f(x)
func (w *writer) callIndirect(original, call *spirv.Inst, at place) spirv.ID {
	pointer, args := call.ID(0), arguments(call)
	after := w.NewID()
	var results []spirv.ID
	finish := func(result spirv.ID) {
		if w.Layout(call.Type).Kind != spirv.Void {
			result = w.b.Convert(result, call.Type)
		}
		results = append(results, result, w.b.Block())
		w.b.Emit(spirv.OpBranch, 0, after)
	}
	for _, candidate := range w.candidates(original) {
		address := w.b.Convert(w.FunctionPointer(candidate), w.Int(64))
		isIt := w.b.Emit(spirv.OpIEqual, w.Bool(), w.b.Convert(pointer, w.Int(64)), address)
		direct, next := w.NewID(), w.NewID()
		w.b.Emit(spirv.OpBranchConditional, 0, isIt, direct, next)
		w.b.Label(direct)
		finish(w.call(candidate, args, at))
		w.b.Label(next)
	}
	w.writeLine()
	operands := []spirv.ID{pointer}
	for i, arg := range args {
		operands = append(operands, w.b.Convert(arg, w.TypeOf(original.ID(i+1))))
	}
	result := w.b.Emit(spirv.OpFunctionPointerCallINTEL, original.Type, operands...)
	w.CopyDecorations(result, original.Result)
	finish(result)
	w.b.Label(after)
	return w.merge(call.Type, results)
}
