package openmp

import (
	"maps"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// fact is something that a function does, itself or through what it calls.
type fact uint32

const (
	usesThread     fact = 1 << iota // it needs the thread's state
	forks                           // it starts a parallel region
	asksThreads                     // it can tell how many threads its team has, or which of them it is
	asksTeams                       // likewise for teams
	setsThreads                     // it calls omp_set_num_threads
	resizesTeams                    // by that, or by omp_set_max_active_levels
	polls                           // it may spin until another thread has done something
	usesAtomics                     // or locks
	needsOneThread                  // it goes wrong in a team of several
	usesLaunch                      // it reads the kernel's launch environment
	usesWarps                       // it has a ballot or a shuffle

	// The rest are about the innermost team, so a function doesn't get them from the regions that it starts.
	waits         // for the other threads, other than in a reduction
	hasBarrier    // of OpenMP's
	reduces       // among the team's threads
	reducesByTurn // and can't use the shuffle function for that
	reducesMore   // and may add to that outside its loops
	sharesLoop    // it has a worksharing loop
	isFused       // which is of clang 23's fused schedule
	distributes   // it has a distribute loop

	ofInnermostTeam = waits | hasBarrier | reduces | reducesByTurn | reducesMore | sharesLoop | isFused | distributes
)

// facts describes one function.
type facts struct {
	all     fact
	calls   []spirv.ID // directly, through a pointer, or as a task
	regions []region   // that it starts itself
}

// has reports whether the function has any of the facts.
func (f *facts) has(some fact) bool { return f.all&some != 0 }

// region is a call that starts a parallel region.
type region struct {
	function  spirv.ID
	threads   spirv.ID // from the num_threads clause, or -1
	condition spirv.ID // from the if clause, or 1
}

var factsByName = func() map[string]fact {
	byName := map[string]fact{}
	add := func(f fact, names string) {
		for name := range strings.FieldsSeq(names) {
			byName[name] |= f
		}
	}
	add(usesThread, internalPrefix+"thread")
	add(usesThread|waits, internalPrefix+"wait")
	// A flush may be in a loop that spins until another thread has done something.
	add(asksThreads, `omp_get_thread_num omp_get_num_threads omp_get_max_threads omp_get_thread_limit omp_get_teams_thread_limit
		omp_in_parallel omp_get_active_level omp_get_team_size omp_get_ancestor_thread_num __kmpc_masked __kmpc_flush
		ompx_thread_id ompx_block_dim`)
	add(asksTeams, "omp_get_team_num omp_get_num_teams ompx_block_id ompx_grid_dim __kmpc_get_hardware_num_blocks")
	add(setsThreads|resizesTeams, "omp_set_num_threads")
	add(resizesTeams, "omp_set_max_active_levels")
	add(usesThread|polls, internalPrefix+"yield")
	add(usesAtomics, "__zeoffload_try_lock")
	add(needsOneThread, "__kmpc_copyprivate ompx_sync_block ompx_sync_block_acq_rel ompx_sync_block_divergent")
	add(usesLaunch|asksTeams, "llvm_omp_target_dynamic_shared_alloc llvm_omp_get_dynamic_shared __kmpc_get_dynamic_shared")
	add(hasBarrier, "__kmpc_barrier __kmpc_barrier_simple_spmd __kmpc_barrier_simple_generic __kmpc_aligned_barrier __kmpc_cancel_barrier")
	// These don't affect the kernel's shape, but have to be replaced in a function of this package's writing.
	add(usesThread, internalPrefix+"group_barrier "+internalPrefix+"fence")
	return byName
}()

// The suffixes under which a library exports the clone of a function that takes the caller's thread.
const (
	threadSuffix  = ".omp"
	waitingSuffix = ".omp.waits"
)

func (x *expander) factsOf(id spirv.ID) *facts {
	if f := x.facts[id]; f != nil {
		return f
	}
	return &facts{}
}

// analyse finds the facts of every function, and keeps its body as it is now.
func (x *expander) analyse() {
	x.sources = map[spirv.ID]*spirv.Function{}
	x.facts = map[spirv.ID]*facts{}
	for _, f := range x.Functions {
		id := f.Def.Result
		x.facts[id] = &facts{all: x.factsByName(id)}
		if len(f.Blocks) > 0 {
			x.sources[id] = &spirv.Function{Def: new(*f.Def), Params: slices.Clone(f.Params), Blocks: f.Blocks}
		}
	}
	for id, f := range x.sources {
		for in := range f.All {
			x.note(x.facts[id], f, in)
		}
	}
	// Which functions are called through pointers depends on their facts, and the other way round.
	addressTaken := x.addressTaken()
	for changed := true; changed; {
		x.propagate()
		count := len(x.pointedTo)
		x.pointedTo = slices.DeleteFunc(slices.Clone(addressTaken), func(id spirv.ID) bool { return !x.factsOf(id).has(usesThread) })
		changed = len(x.pointedTo) > count
		if changed {
			x.noteIndirectCalls()
		}
	}
}

func (x *expander) factsByName(id spirv.ID) fact {
	name := x.Name(id)
	switch {
	case x.isRuntime[id]:
		return factsByName[name] | factsOfLoop(name)
	case !x.isImport(id):
		return 0
	case x.target.IsSupplied(name + waitingSuffix):
		return usesThread | asksThreads | asksTeams | usesAtomics | needsOneThread
	case x.target.IsSupplied(name + threadSuffix):
		return usesThread | asksThreads | asksTeams | usesAtomics
	case x.target.MayUseRuntime != nil && x.target.MayUseRuntime(name):
		return asksTeams | needsOneThread
	}
	return factsByName[name]
}

func factsOfLoop(name string) fact {
	switch {
	case strings.HasPrefix(name, "__kmpc_distribute_static_init_"):
		return distributes
	case startsLoop(name):
		return sharesLoop
	}
	return 0
}

func startsLoop(name string) bool {
	return strings.HasPrefix(name, "__kmpc_for_static_init_") || strings.HasPrefix(name, internalPrefix+"combined_init_") ||
		strings.HasPrefix(name, "__kmpc_dispatch_init_")
}

// note adds what one instruction of f does.
func (x *expander) note(into *facts, f *spirv.Function, in *spirv.Inst) {
	if isAtomic(in.Op) && !x.isRuntime[f.Def.Result] {
		into.all |= usesAtomics
	}
	if in.Op != spirv.OpFunctionCall {
		return
	}
	into.calls = append(into.calls, in.ID(0))
	switch name := x.callee(in); {
	case isParallel(name):
		function := x.functionOf(x.argument(in, parallelRegion))
		if x.sources[function] == nil || len(x.sources[function].Params) < 2 {
			spirv.Refuse("a parallel region's function is not known")
		}
		into.all |= usesThread | forks
		into.regions = append(into.regions, region{function, x.argument(in, parallelThreads), x.argument(in, parallelCondition)})
	case name == reduceThreads:
		into.all |= usesThread | reduces
		if x.readReduction(f, in).words == 0 {
			into.all |= reducesByTurn
		}
		if !x.isNull(x.argument(in, 0)) { // the clang plugin says so by a null location
			into.all |= reducesMore
		}
	case isReduction(name):
		into.all |= usesThread
	case name == ballot || strings.HasPrefix(name, shuffleDown):
		into.all |= usesThread | usesWarps | needsOneThread
	case startsLoop(name) && x.isConstant(x.argument(in, loopSchedule), fused):
		into.all |= isFused
	case name != "" && !strings.HasSuffix(name, "_task_alloc"):
		for _, arg := range arguments(in) {
			if task := x.functionOf(arg); task != 0 {
				into.calls = append(into.calls, task)
			}
		}
	}
}

// propagate gives each function the facts of those that it calls.
func (x *expander) propagate() {
	for changed := true; changed; {
		changed = false
		for _, f := range x.facts {
			before := f.all
			for _, callee := range f.calls {
				f.all |= x.factsOf(callee).all
			}
			for _, r := range f.regions {
				f.all |= x.factsOf(r.function).all &^ ofInnermostTeam
			}
			changed = changed || f.all != before
		}
	}
}

// addressTaken lists the functions whose address goes anywhere but to the runtime.
func (x *expander) addressTaken() (taken []spirv.ID) {
	for in := range x.All {
		isDerivation := isCast(in.Op) || in.Op == spirv.OpSpecConstantOp || in.Op == spirv.OpConstantFunctionPointerINTEL
		if isDerivation || x.callee(in) != "" {
			continue
		}
		for operand := range x.Operands(in) {
			isCallee := in.Op == spirv.OpFunctionCall && operand == &in.Args[0]
			if isCallee || x.Def(spirv.ID(*operand)) == nil || in.Op == spirv.OpExtInst {
				continue
			}
			if function := x.functionOf(spirv.ID(*operand)); function != 0 {
				taken = append(taken, function)
			}
		}
	}
	slices.Sort(taken)
	return slices.Compact(taken)
}

// candidates returns the functions that use a thread's state, and that an indirect call may be of.
func (x *expander) candidates(call *spirv.Inst) []spirv.ID {
	return slices.DeleteFunc(slices.Clone(x.pointedTo), func(id spirv.ID) bool {
		f := x.Function(id)
		if len(f.Params) != len(call.Args)-1 || x.Layout(f.Def.Type).Kind != x.Layout(call.Type).Kind {
			return true
		}
		for i, param := range f.Params {
			if x.Layout(param.Type).Kind != x.Layout(x.TypeOf(call.ID(i+1))).Kind {
				return true
			}
		}
		return false
	})
}

// noteIndirectCalls leaves out the kernels that run constructors and destructors. Those have no OpenMP state to pass on,
// and a driver names the one that fails by the pointer that they call.
func (x *expander) noteIndirectCalls() {
	callers := maps.Clone(x.sources)
	for _, k := range x.Kernels() {
		if strings.HasPrefix(k.Name, "spirv$device$") {
			delete(callers, k.ID)
		}
	}
	for id, f := range callers {
		for in := range f.All {
			if in.Op == spirv.OpFunctionPointerCallINTEL {
				x.facts[id].calls = append(x.facts[id].calls, x.candidates(in)...)
			}
		}
	}
}

// serialCode lists a function and all that it calls, but not the regions that those start.
func (x *expander) serialCode(root spirv.ID) []spirv.ID {
	found := []spirv.ID{root}
	seen := map[spirv.ID]bool{root: true}
	for i := 0; i < len(found); i++ {
		for _, callee := range x.factsOf(found[i]).calls {
			if !seen[callee] && x.sources[callee] != nil && !x.isRuntime[callee] {
				seen[callee] = true
				found = append(found, callee)
			}
		}
	}
	return found
}
