package openmp

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Shape is how a kernel's work-items play their threads. The values are those of internal/devicelib/openmp/runtime.h.
type Shape uint32

// The shapes; see the package's comment.
const (
	Serial Shape = iota
	Uniform
	ForkJoin
	Scheduled
	Bare // ompx_bare, or a kernel that is no target region
	detached
)

// HasWorkers reports whether only the initial thread runs a kernel's serial code, while the others wait for its regions.
func (s Shape) HasWorkers() bool { return s == ForkJoin || s == Scheduled }

// Plan tells libomptarget how to launch a kernel.
type Plan struct {
	Shape Shape
	// MaxThreads is the largest team that the kernel can have.
	MaxThreads uint32
	// WantedThreads is the most that its num_threads clauses ask for. It is MaxThreads if that is not
	// known until run time, and zero if there is no such clause.
	WantedThreads uint32
	// RecordWords is the size of each team's record in the launch environment, in 64-bit words.
	RecordWords uint32
	Flags       Flags
}

// A plan is kept in the name of an exported variable. The host can read that from a native binary too, and without asking the device.
const (
	planMark   = "_zeoffload_plan_"
	planFormat = "%d_%d_%d_%d_%d"
)

func (p Plan) variableName(kernel string) string {
	return kernel + planMark + fmt.Sprintf(planFormat, p.Shape, p.MaxThreads, p.WantedThreads, p.RecordWords, p.Flags)
}

// Plans returns the plan of each kernel, given the names of an expanded module's variables.
func Plans(variables []string) map[string]Plan {
	plans := map[string]Plan{}
	for _, name := range variables {
		kernel, numbers, _ := strings.Cut(name, planMark)
		var p Plan
		if _, err := fmt.Sscanf(numbers, planFormat, &p.Shape, &p.MaxThreads, &p.WantedThreads, &p.RecordWords, &p.Flags); err == nil {
			plans[kernel] = p
		}
	}
	return plans
}

// Flags are the rest of a Plan.
type Flags uint32

// The flags.
const (
	// SpansGroups says that the kernel's one team may be spread over any number of work-groups.
	SpansGroups Flags = 1 << iota
	// CanTellThreads says that the program may see how many threads a team has.
	CanTellThreads
	// PrefersFew says that it was made for a Target that prefers one thread.
	PrefersFew
	// NeedsLaunch says that the kernel reads its launch environment. A Bare kernel takes that as an extra, last argument.
	NeedsLaunch
	// InLanes says that a team is one work-item, which runs the iterations of its loops in SIMD lanes, as if those were its threads.
	InLanes
	// AnyTeams says that the program can't tell if it gets fewer teams than it asks for.
	AnyTeams
)

const (
	// mostThreads is LLVM's limit for SPIR-V.
	mostThreads = 1024
	// scratchBytes is the most work-group memory that a kernel uses for the records of its reductions.
	scratchBytes = 16 << 10
	// sharedBytes is the most that it uses for the variables of its serial code. Intel's GPUs have 64 KiB in all.
	sharedBytes = 32 << 10
)

// environment is what clang records of a kernel.
type environment struct {
	isSPMD               bool // every thread may run the serial code
	maxThreads, maxTeams uint64
}

// readEnvironment returns false for a kernel that is no target region, or is ompx_bare.
func (x *expander) readEnvironment(kernel spirv.ID) (env environment, isRegion bool) {
	// The indexes of three members of ConfigurationEnvironmentTy.
	const mode, maxThreads, maxTeams = 2, 4, 6
	const spmd, noLoop = 2, 6
	for _, id := range x.serialCode(kernel) {
		for in := range x.sources[id].All {
			if x.callee(in) != "__kmpc_target_init" {
				continue
			}
			variable := x.base(x.argument(in, 0))
			if variable.Op != spirv.OpVariable || len(variable.Args) < 2 {
				return env, true
			}
			configuration := x.member(variable.ID(1), 0)
			modeID := x.member(configuration, mode)
			env.isSPMD = x.isConstant(modeID, spmd) || x.isConstant(modeID, noLoop)
			env.maxThreads, _ = x.Literal(x.member(configuration, maxThreads))
			env.maxTeams, _ = x.Literal(x.member(configuration, maxTeams))
			return env, true
		}
	}
	return env, false
}

// member returns a member of a constant structure, or zero.
func (x *expander) member(constant spirv.ID, i int) spirv.ID {
	in := x.Def(constant)
	if in == nil || in.Op != spirv.OpConstantComposite && in.Op != spirv.OpSpecConstantComposite {
		return 0
	}
	return spirv.ID(in.Word(i))
}

// plan chooses the shape of a kernel. It is never ForkJoin if mayJoin is false.
func (x *expander) plan(kernel spirv.ID, mayJoin bool) Plan {
	all := x.factsOf(kernel)
	p := Plan{Shape: Serial, MaxThreads: 1}
	if all.has(usesLaunch) {
		p.Flags |= NeedsLaunch
	}
	env, isRegion := x.readEnvironment(kernel)
	if !isRegion {
		p.Shape = Bare
		return p
	}
	var regions []region
	var inRegions facts
	for _, id := range x.serialCode(kernel) {
		regions = append(regions, x.factsOf(id).regions...)
	}
	for _, r := range regions {
		inRegions.all |= x.factsOf(r.function).all
	}
	if len(regions) == 0 || all.has(needsOneThread) {
		return p
	}

	wanted := x.wantedThreads(regions, all)
	onlyLoops := !slices.ContainsFunc(regions, func(r region) bool { return !x.isOnlyLoops(r.function) })
	isCombined := env.isSPMD && (all.has(distributes) || inRegions.has(isFused))
	// Outside its loops, a region may add something to a reduction once for each thread.
	mayCountThreads := inRegions.has(reducesMore) && wanted > 0 && !isCombined
	canTell := all.has(asksThreads) || !onlyLoops || mayCountThreads
	// In a uniform kernel, each work-item has its own copy of the variables of the serial code.
	mayShareAtomically := inRegions.has(usesAtomics) && x.sharesVariables(kernel)
	mayCopyVariables := env.isSPMD && onlyLoops && !mayShareAtomically
	isUniform := mayCopyVariables && !inRegions.has(waits|reducesByTurn)
	maySpread := mayCopyVariables && x.target.Managed && env.maxTeams == 1 && !isCombined && !canTell && !all.has(asksTeams) && !inRegions.has(hasBarrier)
	oneThread := x.target.PreferOneThread && !canTell
	inLanes := oneThread && x.target.HasLanes && x.target.Managed && !all.has(resizesTeams)
	if inLanes && env.maxThreads != 1 {
		p.Flags |= InLanes | NeedsLaunch
	}
	if inLanes && isCombined && !all.has(asksTeams) {
		p.Flags |= AnyTeams
	}

	switch {
	case maySpread && oneThread:
		p.Shape = Uniform
		p.Flags |= SpansGroups
		return p
	case inLanes:
		return p
	case isUniform && (isCombined || !oneThread):
		p.Shape = Uniform
		if maySpread {
			p.Flags |= SpansGroups
		}
	case oneThread:
		return p
	default:
		p.Shape = Scheduled
	}
	p.MaxThreads = mostThreads
	p.WantedThreads = wanted
	if p.Shape == Scheduled && mayJoin {
		if may, maxThreads := x.mayForkAndJoin(kernel, regions); may {
			p.Shape = ForkJoin
			p.MaxThreads = maxThreads
		}
	}
	if x.target.PreferOneThread {
		p.Flags |= PrefersFew
	}
	if canTell {
		p.Flags |= CanTellThreads
	}
	return p
}

func (x *expander) wantedThreads(regions []region, all *facts) (most uint32) {
	if all.has(setsThreads) {
		return mostThreads
	}
	for _, r := range regions {
		switch count, isConstant := x.Literal(r.threads); {
		case !isConstant:
			return mostThreads
		case count <= math.MaxInt32: // else it is -1
			most = max(most, uint32(min(count, mostThreads)))
		}
	}
	return most
}

// isOnlyLoops reports whether a region has worksharing loops, and outside them nothing that would show how many threads run it.
// Plain stores don't: if several threads made them, that would be a race.
func (x *expander) isOnlyLoops(function spirv.ID) bool {
	return x.factsOf(function).has(sharesLoop) && x.isQuietOutsideLoops(function, 0)
}

func (x *expander) isQuietOutsideLoops(function spirv.ID, depth int) bool {
	const deepest = 4 // under -g, a region's function just calls another
	f := x.sources[function]
	if f == nil || depth > deepest {
		return false
	}
	isQuiet := func(in *spirv.Inst) bool {
		switch name := x.callee(in); {
		case isAtomic(in.Op) || in.Op == spirv.OpFunctionPointerCallINTEL || in.Op == spirv.OpExtInst && in.Word(1) == spirv.Printf:
			return false
		case name != "":
			return isQuietCall(name)
		case in.Op == spirv.OpFunctionCall:
			return x.isQuietOutsideLoops(in.ID(0), depth+1)
		}
		return true
	}
	// Each stretch outside the loops starts at the function's entry or at a loop's end.
	type position struct{ block, inst int }
	stretches := []position{{0, 0}}
	index := map[spirv.ID]int{}
	for b, block := range f.Blocks {
		index[block.Label] = b
		for i := range block.Insts {
			if name := x.callee(&block.Insts[i]); name == "__kmpc_for_static_fini" || name == "__kmpc_dispatch_deinit" {
				stretches = append(stretches, position{b, i + 1})
			}
		}
	}
	seen := map[spirv.ID]bool{}
	for i := 0; i < len(stretches); i++ {
		block := &f.Blocks[stretches[i].block]
		insts := block.Insts[stretches[i].inst:]
		end := slices.IndexFunc(insts, func(in spirv.Inst) bool { return startsLoop(x.callee(&in)) })
		if end >= 0 {
			insts = insts[:end]
		}
		if slices.ContainsFunc(insts, func(in spirv.Inst) bool { return !isQuiet(&in) }) {
			return false
		}
		for _, next := range x.successors(block) {
			if end < 0 && !seen[next] {
				seen[next] = true
				stretches = append(stretches, position{index[next], 0})
			}
		}
	}
	return true
}

func isQuietCall(name string) bool {
	return name == reduceThreads || factsByName[name]&(hasBarrier|asksThreads|asksTeams) != 0 || strings.HasPrefix(name, "__kmpc_doacross_") ||
		slices.Contains([]string{"__kmpc_for_static_fini", "__kmpc_dispatch_deinit", "__kmpc_global_thread_num"}, name)
}

// sharesVariables reports whether a kernel's serial code may give a region the address of a variable,
// other than of those that are reduced across teams.
func (x *expander) sharesVariables(kernel spirv.ID) bool {
	for _, id := range x.serialCode(kernel) {
		f := x.sources[id]
		reduced := map[spirv.ID]bool{}
		for in := range f.All {
			if name := x.callee(in); isReduction(name) {
				for _, element := range x.storedIn(f, x.base(x.argument(in, listArgument(name)))) {
					reduced[x.base(element).Result] = true
				}
			}
		}
		for variable := range x.escaping(f) {
			if !reduced[variable] {
				return true
			}
		}
	}
	return false
}

// escaping returns the variables of f whose address is stored, or is passed to a function other than the runtime's.
func (x *expander) escaping(f *spirv.Function) map[spirv.ID]bool {
	found := map[spirv.ID]bool{}
	for in := range f.All {
		if isCast(in.Op) && in.Op != spirv.OpConvertPtrToU || isAccessChain(in.Op) || x.callee(in) != "" {
			continue
		}
		switch in.Op {
		case spirv.OpLoad, spirv.OpCopyMemory, spirv.OpCopyMemorySized, spirv.OpLifetimeStart, spirv.OpLifetimeStop:
			continue
		}
		for operand := range x.Operands(in) {
			isDestination := in.Op == spirv.OpStore && operand == &in.Args[0]
			if isDestination || x.Def(spirv.ID(*operand)) == nil {
				continue
			}
			if object := x.base(spirv.ID(*operand)); isLocalVariable(object) {
				found[object.Result] = true
			}
		}
	}
	return found
}
