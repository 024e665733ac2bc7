package openmp

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// The sizes of the runtime's structures, in 64-bit words. runtime.h asserts that they are enough.
const (
	threadWords = 32
	frameWords  = 12
	teamWords   = 13
)

// warpSize is WARP_SIZE of runtime.h.
const warpSize = 32

// rebuildKernels gives each kernel that uses the runtime a new body. It returns the variables that hold their plans.
func (x *expander) rebuildKernels() (plans []spirv.ID) {
	done := map[spirv.ID]Plan{} // one function may be several entry points
	for _, k := range x.Kernels() {
		if !x.factsOf(k.ID).has(usesThread) {
			continue
		}
		if _, isDone := done[k.ID]; !isDone {
			done[k.ID] = x.rebuildKernel(k.ID)
		}
		if x.target.Managed {
			plans = append(plans, x.AddVariable(done[k.ID].variableName(k.Name), spirv.Exported, x.Int(32), x.Constant(32, 0)))
		}
	}
	return plans
}

func (x *expander) rebuildKernel(id spirv.ID) Plan {
	plan := x.plan(id, true)
	w := x.writeKernel(id, plan)
	if w.gaveUp && plan.Shape == ForkJoin {
		w = x.writeKernel(id, x.plan(id, false))
	}
	if w.gaveUp {
		w = x.writeKernel(id, Plan{Shape: Serial, MaxThreads: 1, Flags: plan.Flags & NeedsLaunch})
	}
	if x.factsOf(id).has(usesWarps) && plan.Shape == Bare && !x.HasMode(id, spirv.ExecutionModeSubgroupSize) {
		x.Require(spirv.CapabilitySubgroupDispatch)
		x.AddMode(id, spirv.ExecutionModeSubgroupSize, warpSize)
	}
	return w.plan
}

func (x *expander) writeKernel(id spirv.ID, plan Plan) *writer {
	f := x.Function(id)
	f.Blocks = x.sources[id].Blocks // an earlier attempt has replaced them
	args := idsOf(f.Params)
	launch := x.Constant(64, 0)
	if plan.Shape == Bare && plan.Flags&NeedsLaunch != 0 && x.target.Managed {
		launch = x.addParameter(f, x.Pointer(spirv.StorageClassCrossWorkgroup, x.Int(8)))
	}
	w := &writer{expander: x, plan: plan}
	if plan.MaxThreads > 1 {
		w.limitThreadsToScratch(id)
	}
	x.Define(f, func(b *spirv.Builder) {
		w.b = b
		w.start(launch)
		switch plan.Shape {
		case Scheduled:
			w.schedule(func() { w.inline(id, args, beforeRegion) })
		case ForkJoin:
			w.forkAndJoin(func() { w.inline(id, args, beforeRegion) })
		case Uniform:
			w.inline(id, args, beforeRegion)
			b.Emit(spirv.OpReturn, 0)
		default:
			w.inline(id, args, alone)
			b.Emit(spirv.OpReturn, 0)
		}
	})
	x.tidy(f)
	if plan.Shape.HasWorkers() && !w.gaveUp {
		w.shareVariables(f)
		x.repairDominance(f)
	}
	return w
}

// limitThreadsToScratch makes room for the largest record of the kernel's reductions, once for each thread.
func (w *writer) limitThreadsToScratch(kernel spirv.ID) {
	var words uint64
	for id := range w.Reach([]spirv.ID{kernel}) {
		f := w.sources[id]
		if f == nil || !w.factsOf(id).has(reduces) {
			continue
		}
		for in := range f.All {
			if w.callee(in) == reduceThreads {
				words = max(words, w.readReduction(f, in).words)
			}
		}
	}
	if words == 0 {
		return
	}
	w.plan.MaxThreads = min(w.plan.MaxThreads, uint32(scratchBytes/8/words))
	w.plan.WantedThreads = min(w.plan.WantedThreads, w.plan.MaxThreads)
	w.scratchWords = words * uint64(w.plan.MaxThreads)
}

// start makes the thread's state.
func (w *writer) start(launch spirv.ID) {
	w.thread = w.privateWords(threadWords)
	word := func(value uint32) spirv.ID { return w.Constant(32, uint64(value)) }
	item, threads := word(0), word(1)
	hasOwnGroup := w.target.Managed && w.plan.Shape != detached // libomptarget's groups lie along x
	switch {
	case w.plan.Shape == Bare, w.plan.MaxThreads == 1 && hasOwnGroup:
	case hasOwnGroup:
		item = w.callRuntime("item_in_row")
		threads = w.callRuntime("items_in_row", word(w.plan.MaxThreads))
	default:
		item = w.callRuntime("item")
		threads = w.callRuntime("items", word(w.plan.MaxThreads))
	}
	team := w.Null(w.Pointer(spirv.StorageClassWorkgroup, w.Int(8)))
	if w.plan.Shape.HasWorkers() {
		team = w.sharedWords("team", teamWords)
	}
	w.callRuntime("start", word(uint32(w.plan.Shape)), item, threads, word(uint32(w.plan.Flags&SpansGroups)), launch, team)
}

// rebuildDetached is for a function that may be entered with no thread: from another module, or through a pointer.
func (x *expander) rebuildDetached(id spirv.ID) {
	f := x.Function(id)
	w := &writer{expander: x, plan: Plan{Shape: detached, MaxThreads: mostThreads}}
	x.Define(f, func(b *spirv.Builder) {
		w.b = b
		w.start(x.Constant(64, 0))
		w.leave(f, w.callClone(id, idsOf(f.Params)))
	})
	x.tidy(f)
}

// clone is a copy of a function that takes the address of the thread's state as an extra, last parameter.
type clone struct {
	of         spirv.ID
	isDetached bool
}

func (x *expander) threadType() spirv.ID { return x.Pointer(spirv.StorageClassGeneric, x.Int(8)) }

// cloneOf declares a clone. writeClones gives it its body.
func (x *expander) cloneOf(c clone) spirv.ID {
	if x.isImport(c.of) {
		c.isDetached = false
	}
	if id := x.clones[c]; id != 0 {
		return id
	}
	original := x.sources[c.of]
	if original == nil {
		original = x.Function(c.of)
	}
	f := x.AddFunction(original.Def.ID(1))
	for i, param := range original.Params {
		x.CopyDecorations(f.Params[i].Result, param.Result)
	}
	x.addParameter(f, x.threadType())
	id := f.Def.Result
	x.clones[c] = id
	name := x.Name(c.of)
	switch {
	case !x.isImport(c.of):
		x.SetName(id, name)
		x.unwritten = append(x.unwritten, c)
	case x.target.IsSupplied(name + waitingSuffix):
		x.SetLinkage(id, name+waitingSuffix, spirv.Imported)
	default:
		x.SetLinkage(id, name+threadSuffix, spirv.Imported)
	}
	return id
}

func (x *expander) writeClones() {
	for len(x.unwritten) > 0 {
		c := x.unwritten[0]
		x.unwritten = x.unwritten[1:]
		f := x.Function(x.clones[c])
		params := idsOf(f.Params)
		last := len(params) - 1
		w := &writer{expander: x, thread: params[last], plan: Plan{Shape: Serial, MaxThreads: 1}, inClone: true}
		if c.isDetached {
			w.plan.Shape = detached
		}
		x.Define(f, func(b *spirv.Builder) {
			w.b = b
			w.leave(f, w.inline(c.of, params[:last], alone))
		})
		x.tidy(f)
	}
}

// exportClones lets another module pass its thread to this one's exported functions. It returns the clones.
func (x *expander) exportClones() (exported []spirv.ID) {
	kernels := x.Kernels()
	for _, f := range slices.Clone(x.Functions) {
		id := f.Def.Result
		name, linkage := x.Linkage(id)
		isKernel := slices.ContainsFunc(kernels, func(k spirv.Symbol) bool { return k.ID == id })
		if linkage != spirv.Exported || isKernel || !x.factsOf(id).has(usesThread) {
			continue
		}
		suffix := threadSuffix
		if x.factsOf(id).has(waits | reduces | needsOneThread) {
			suffix = waitingSuffix
		}
		copied := x.cloneOf(clone{of: id})
		if x.LinkOnce(id) {
			x.SetLinkOnce(copied, name+suffix)
		} else {
			x.SetLinkage(copied, name+suffix, spirv.Exported)
		}
		exported = append(exported, copied)
	}
	return exported
}

// addParameter appends a parameter to a function.
func (x *expander) addParameter(f *spirv.Function, t spirv.ID) spirv.ID {
	var types []spirv.ID
	for _, param := range f.Params {
		types = append(types, param.Type)
	}
	f.Def.Args[1] = uint32(x.Signature(f.Def.Type, append(types, t)...))
	param := &spirv.Inst{Op: spirv.OpFunctionParameter, Type: t, Result: x.NewID()}
	f.Params = append(f.Params, nil)
	x.SetParam(f, len(f.Params)-1, param)
	return param.Result
}

func idsOf(params []*spirv.Inst) []spirv.ID {
	ids := make([]spirv.ID, len(params))
	for i, param := range params {
		ids[i] = param.Result
	}
	return ids
}
