package openmp

// This file writes the calls that have no function in the runtime: parallel regions, reductions and the intrinsics.

import (
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// SPIR-V's scopes and memory semantics.
const (
	scopeDevice    = 1
	scopeWorkgroup = 2
	scopeSubgroup  = 3

	sequentiallyConsistent = 0x10
	workgroupMemory        = 0x100
	globalMemory           = 0x200
)

// markPrefix starts the names of the runtime's marks on loops.
const markPrefix = "__zeoffload_mark_"

// callFrom writes a call of the source's. original is that call, and call its copy.
func (w *writer) callFrom(c *inlined, original, call *spirv.Inst) spirv.ID {
	args := arguments(call)
	word := func(value uint64) spirv.ID { return w.Constant(32, value) }
	const allMemory = sequentiallyConsistent | workgroupMemory | globalMemory
	name := w.callee(original)
	intrinsic, isInternal := strings.CutPrefix(name, internalPrefix)
	switch {
	case isParallel(name):
		w.parallel(call, c.place)
	case isReduction(name):
		r := w.readReduction(c.source, original)
		r.list = w.value(c, r.list)
		r.shuffle = w.value(c, r.shuffle)
		return w.reduce(r, name == reduceThreads, c.place)
	case name == ballot:
		return w.ballot(w.argument(call, 0), w.argument(call, 1))
	case strings.HasPrefix(name, shuffleDown):
		lane := w.callRuntime("lane_above", w.argument(call, 2), w.argument(call, 3))
		w.Require(spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformShuffle)
		return w.b.Emit(spirv.OpGroupNonUniformShuffle, call.Type, word(scopeSubgroup), w.argument(call, 1), lane)
	case strings.HasPrefix(name, markPrefix) && w.plan.Flags&InLanes == 0:
		return args[0]
	case name == "__kmpc_target_init" && w.target.Managed:
		w.callRuntime("set_launch", w.argument(call, 1))
		return w.call(call.ID(0), args, c.place)

	case !isInternal || !w.isImport(call.ID(0)):
		return w.call(call.ID(0), args, c.place)
	case intrinsic == "thread":
		return w.thread
	case intrinsic == "wait":
		w.wait(args[0], c.place)
	case intrinsic == "yield":
		if w.plan.Shape == Scheduled {
			w.wait(word(waitRetry), c.place)
		}
	case intrinsic == "group_barrier":
		w.b.Emit(spirv.OpControlBarrier, 0, word(scopeWorkgroup), word(scopeWorkgroup), word(allMemory))
	case intrinsic == "fence":
		w.b.Emit(spirv.OpMemoryBarrier, 0, word(scopeDevice), word(allMemory))
	case strings.HasPrefix(intrinsic, "call_"):
		w.callKnown(args[0], args[1:], intrinsic == "call_shuffle", c.place)
	default:
		spirv.Refuse("%s is unknown", name)
	}
	return 0
}

// callKnown calls a function that the runtime was given the address of.
func (w *writer) callKnown(address spirv.ID, args []spirv.ID, isShuffle bool, at place) {
	function := w.functionOf(address)
	switch {
	case function == 0 && w.isNull(address):
	case w.sources[function] == nil:
		spirv.Refuse("OpenMP's runtime is given a function that is not known")
	case isShuffle:
		w.inShuffle++
		w.inline(function, args, alone)
		w.inShuffle--
	default:
		w.call(function, args, at)
	}
}

// The values of the runtime's Wait that this package needs.
const (
	waitRetry    = 0
	waitBarrier  = 1
	waitFork     = 3
	waitFinished = 6
)

func (w *writer) wait(why spirv.ID, at place) {
	switch {
	case w.plan.Shape == detached && !w.isConstant(why, waitRetry):
		w.callRuntime("cannot_wait")
	case at != inRegion || w.plan.MaxThreads == 1:
	case w.plan.Shape == Scheduled:
		w.suspend(why)
	case w.isConstant(why, waitBarrier):
		w.callRuntime("barrier")
	default:
		w.gaveUp = true
	}
}

// parallel writes a parallel region, with a direct call of its function.
func (w *writer) parallel(call *spirv.Inst, at place) {
	function := w.functionOf(w.argument(call, parallelRegion))
	words := w.argument(call, parallelArgs)
	if w.factsOf(function).has(isFused) {
		w.callRuntime("distribute_fused", words)
	}
	condition, threads := w.argument(call, parallelCondition), w.argument(call, parallelThreads)
	if w.plan.Flags&InLanes != 0 && w.regions == 0 {
		w.callRuntime("mark_region", condition, threads)
	}
	w.regions++
	defer func() { w.regions-- }()
	if at != beforeRegion || w.plan.Shape == Uniform {
		saved := w.privateWords(frameWords)
		if at == beforeRegion {
			w.callRuntime("begin_uniform", saved, condition, threads)
			w.inlineRegion(function, w.regionArguments(function, words))
		} else {
			w.callRuntime("begin_serialized", saved)
			w.call(function, w.regionArguments(function, words), alone)
		}
		w.callRuntime("end_region", saved)
		return
	}
	saved := w.sharedWords("frame", frameWords) // only the initial thread needs one, so the others need not keep room for it
	posted := w.post(words, uint64(len(w.sources[function].Params)-2))
	region := func() { w.inlineRegion(function, w.regionArguments(function, posted)) }
	w.callRuntime("post", saved, condition, threads)
	if w.plan.Shape == ForkJoin {
		w.forkRegion(function, region)
	} else {
		w.suspend(w.Constant(32, waitFork))
		w.callRuntime("enter_posted")
		region()
		w.inline(w.internal("join"), nil, inRegion)
	}
	w.callRuntime("end_region", saved)
}

// regionArguments loads the arguments of a region's function from the array that clang has put them in.
func (w *writer) regionArguments(function, words spirv.ID) []spirv.ID {
	// The first two point to numbers that clang only passes back to the runtime.
	zero := w.privateWords(1)
	w.store(zero, w.Constant(64, 0))
	args := []spirv.ID{zero, zero}
	for i, param := range w.sources[function].Params[2:] {
		args = append(args, w.loadWord(words, uint64(i), w.generic(param.Type)))
	}
	return args
}

func (w *writer) inlineRegion(function spirv.ID, args []spirv.ID) {
	if w.instructions >= mostInstructions {
		w.gaveUp = true
		return
	}
	w.inline(function, args, inRegion)
}

// wordAt returns the address of an element of an array of 64-bit words.
func (w *writer) wordAt(words spirv.ID, i uint64) spirv.ID {
	first := w.pointerTo(words, w.Int(64))
	return w.b.Emit(spirv.OpInBoundsPtrAccessChain, w.TypeOf(first), first, w.Constant(64, i))
}

// loadWord reads a region's argument. clang stores each as a generic pointer, even a number.
func (w *writer) loadWord(words spirv.ID, i uint64, t spirv.ID) spirv.ID {
	word := w.threadType()
	return w.b.Convert(w.b.Emit(spirv.OpLoad, word, w.pointerTo(w.wordAt(words, i), word)), t)
}

// post copies a region's arguments to where the other threads can read them, and returns that address.
func (w *writer) post(words spirv.ID, count uint64) spirv.ID {
	const granule = 16 // so that most regions use the same variable
	posted := w.sharedWords("arguments", spirv.AlignUp(max(count, 1), granule))
	for i := range count {
		w.store(w.wordAt(posted, i), w.loadWord(words, i, w.threadType()))
	}
	return posted
}

// sharedWords returns a variable in work-group memory. A kernel uses each for one thing at a time, so all kernels can have the same ones.
func (x *expander) sharedWords(purpose string, count uint64) spirv.ID {
	name := internalPrefix + purpose + "_" + strconv.FormatUint(count, 10)
	if x.shared[name] == 0 {
		x.shared[name] = x.addWorkgroupVariable(x.Array(x.Int(64), count))
		x.SetName(x.shared[name], name)
	}
	return x.shared[name]
}

func (x *expander) addWorkgroupVariable(t spirv.ID) spirv.ID {
	const class = spirv.StorageClassWorkgroup
	return x.AddGlobal(spirv.OpVariable, x.Pointer(class, t), spirv.ID(class))
}

// reduce returns whether the thread is to combine its private copies into the originals.
func (w *writer) reduce(r reduction, amongThreads bool, at place) spirv.ID {
	if !amongThreads {
		return w.reduceTeams(r, w.callRuntime("is_initial"))
	}
	hasPart := w.Constant(32, 1)
	switch {
	case w.plan.Shape == detached:
		return w.callRuntime("reduce_threads_in_turn")
	case at != inRegion:
		return hasPart
	case w.plan.MaxThreads == 1:
	case r.words == 0:
		hasPart = w.inline(w.internal("reduce_threads_in_turn"), nil, inRegion)
	default:
		scratch := w.sharedWords("records", w.scratchWords)
		hasPart = w.inline(w.internal("reduce_threads"), []spirv.ID{r.shuffle, r.list, scratch, w.Constant(32, r.words)}, inRegion)
	}
	if w.plan.Flags&SpansGroups != 0 {
		return w.reduceTeams(r, hasPart)
	}
	return hasPart
}

// reduceTeams uses the launch environment's records if it can. They serve one reduction in a launch.
func (w *writer) reduceTeams(r reduction, hasPart spirv.ID) spirv.ID {
	if r.words == 0 || !w.target.Managed || w.inClone || w.plan.RecordWords > 0 {
		return w.callRuntime("reduce_teams_in_turn", hasPart)
	}
	w.plan.RecordWords = uint32(r.words)
	w.plan.Flags |= NeedsLaunch
	return w.callRuntime("reduce_teams", r.shuffle, r.list, w.Constant(32, r.words), hasPart)
}

// ballot is ompx_ballot_sync. A warp is a sub-group of warpSize work-items.
func (w *writer) ballot(mask, predicate spirv.ID) spirv.ID {
	w.Require(spirv.CapabilityGroupNonUniform, spirv.CapabilityGroupNonUniformBallot)
	isSet := w.b.Emit(spirv.OpINotEqual, w.Bool(), predicate, w.Null(w.TypeOf(predicate)))
	words := w.Declare(spirv.OpTypeVector, 0, w.Int(32), 4)
	votes := w.b.Emit(spirv.OpGroupNonUniformBallot, words, w.Constant(32, scopeSubgroup), isSet)
	first := w.b.Emit(spirv.OpCompositeExtract, w.Int(32), votes, 0)
	return w.b.Emit(spirv.OpBitwiseAnd, w.TypeOf(mask), w.b.Convert(first, w.TypeOf(mask)), mask)
}
