package pass

import (
	"regexp"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// An OpenMP loop asks the runtime for its share of the iterations, and for a flag that says whether that share
// has the last iteration. If the flag is set, the loop copies its lastprivate variables out. clang 23 loses
// that copy if the loop also has a reduction, which this file repairs. byvalue.go detects another way to lose
// it.

const (
	forInit        = "__kmpc_for_static_init_"
	distributeInit = "__kmpc_distribute_static_init_"

	// Both take (location, thread, schedule, &last, &lower, &upper, &stride, increment, chunk).
	scheduleArg, lastArg = 2, 3

	// The runtime's numbers for three static schedules.
	threadsChunked, teamsEven, teamsAndThreadsChunked = 33, 92, 93
)

// isCallOf reports whether an instruction calls a function whose name starts with prefix.
func isCallOf(in llvm.Value, prefix string) bool {
	return in.Opcode() == llvm.Call && strings.HasPrefix(in.Callee().Name(), prefix)
}

// splitFusedLoops repairs clang 23's combined loop with a reduction. clang divides that loop among all the
// threads of all the teams in one step, so the flag for the team with the last iteration is never set. If
// anything tests that flag, this pass restores the two steps that clang 22 emits:
//
//	for_static_init(teams and threads)   =>   distribute_static_init(teams)   // sets the team's flag
//	                                          for_static_init(threads)
//
// Each iteration still runs exactly once. Only the thread that runs it may change.
func (u *unit) splitFusedLoops() {
	const bodyArg, capturesArg = 5, 7
	for _, parallel := range u.Instructions() {
		if !isCallOf(parallel, "__kmpc_parallel_") || len(parallel.Args()) <= capturesArg || parallel.Args()[bodyArg].AsFunction().IsNil() {
			continue
		}
		body := outlinedBody(parallel.Args()[bodyArg].AsFunction())
		fused := slices.IndexFunc(body, isFusedLoop)
		if fused < 0 {
			continue
		}
		teams := parallel.Parent().Instructions()
		last := slices.IndexFunc(teams, isFlagNeverSet)
		if last < 0 {
			continue
		}
		init := body[fused]
		bounds := capturedLoads(teams, parallel.Args()[capturesArg])
		if len(bounds) < 2 {
			spirv.Refuse("clang would lose a lastprivate variable of %s; give the loop a dist_schedule clause", regionOf(parallel.Parent()))
		}
		index := bounds[0].Type()
		stride := u.Local(parallel.Parent(), index)
		distribute := u.Function(distributeInit+strings.TrimPrefix(init.Callee().Name(), forInit), init.CalleeType())
		location := parallel.Args()[0]
		thread := u.Function("__kmpc_global_thread_num", llvm.Signature(u.Int(32), location.Type()))
		u.Before(bounds[0], func(b llvm.Builder) {
			b.Call(distribute, location, b.Call(thread, location), u.Int(32).Const(teamsEven), teams[last],
				bounds[0].Operands()[0], bounds[1].Operands()[0], b.InSpace(stride, llvm.GenericSpace), index.Const(1), index.Const(1))
		})
		init.SetOperand(scheduleArg, u.Int(32).Const(threadsChunked))
	}
}

// outlinedBody returns the instructions of an outlined region. With -g they are in a second function, and the
// outlined function only calls that.
func outlinedBody(f llvm.Value) []llvm.Value {
	for _, in := range f.Instructions() {
		if in.Opcode() == llvm.Call && debugBody.MatchString(in.Callee().Name()) {
			return in.Callee().AsFunction().Instructions()
		}
	}
	return f.Instructions()
}

// isFusedLoop reports whether an instruction divides a loop among teams and threads in one step.
func isFusedLoop(in llvm.Value) bool {
	if !isCallOf(in, forInit) {
		return false
	}
	schedule, _ := in.Args()[scheduleArg].AsInt()
	return schedule == teamsAndThreadsChunked
}

// isFlagNeverSet reports whether an instruction is the address of a local variable that is tested, but only
// ever set to zero.
func isFlagNeverSet(address llvm.Value) bool {
	if address.Opcode() != llvm.AddrSpaceCast || address.Operands()[0].Opcode() != llvm.Alloca {
		return false
	}
	maySet := func(user llvm.Value) bool {
		return user.Opcode() != llvm.Load && (user.Opcode() != llvm.Store || !user.Operands()[0].IsNull())
	}
	return len(branchesOn(address)) > 0 && !slices.ContainsFunc(address.Users(), maySet)
}

// branchesOn lists the branches that compare a variable with zero.
func branchesOn(address llvm.Value) (branches []llvm.Value) {
	for _, load := range address.Users() {
		if load.Opcode() != llvm.Load {
			continue
		}
		for _, test := range load.Users() {
			if test.Opcode() == llvm.ICmp && test.Operands()[1].IsNull() {
				isOther := func(v llvm.Value) bool { return !v.IsTwoWayBranch() }
				branches = append(branches, slices.DeleteFunc(test.Users(), isOther)...)
			}
		}
	}
	return branches
}

// capturedLoads lists, in order, the loads of the integers that are passed to a parallel region. For a combined
// loop, the first two are its bounds.
func capturedLoads(instructions []llvm.Value, captures llvm.Value) (loads []llvm.Value) {
	for _, in := range instructions {
		if in.Opcode() != llvm.Store {
			continue
		}
		value, slot := in.Operands()[0], in.Operands()[1]
		if value.Opcode() != llvm.IntToPtr || slot.Opcode() != llvm.GetElementPtr || slot.Operands()[0] != captures {
			continue
		}
		for value.Opcode() == llvm.IntToPtr || value.Opcode() == llvm.ZExt {
			value = value.Operands()[0]
		}
		if value.Opcode() == llvm.Load {
			loads = append(loads, value)
		}
	}
	return loads
}

var regionName = regexp.MustCompile(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.*)_l(\d+)`)

// regionOf describes, for a message, the target region that a function belongs to.
func regionOf(f llvm.Value) string {
	parts := regionName.FindStringSubmatch(f.Name())
	if parts == nil {
		return cxxname.Demangle(f.Name())
	}
	return "the target region in " + cxxname.Demangle(parts[1]) + " at line " + parts[2]
}
