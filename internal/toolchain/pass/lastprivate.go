package pass

import (
	"regexp"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// A loop asks OpenMP's runtime for its share of the iterations, and for a flag that says whether
// it has the last. If so, it copies its lastprivate variables out. clang 23 loses that copy beside a reduction;
// byvalue.go has another way to lose it.

const (
	forInit        = "__kmpc_for_static_init_"
	distributeInit = "__kmpc_distribute_static_init_"

	// Both take (location, thread, schedule, &last, &lower, &upper, &stride, increment, chunk).
	scheduleArg, lastArg = 2, 3

	threadsChunked, teamsEven, teamsAndThreadsChunked = 33, 92, 93
)

func isCallOf(in llvm.Value, prefix string) bool {
	return in.Opcode() == llvm.Call && strings.HasPrefix(in.Callee().Name(), prefix)
}

// distributeAgain mends clang 23's combined loop with a reduction. That is shared among all the
// threads of all teams in one step, so the teams' own flag is never set. If anything tests that
// flag, the loop is shared among the teams first, and then among each one's threads, as in clang 22.
func (u *unit) distributeAgain() {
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

// outlinedBody returns a region's instructions. With -g they are in a second function, which the outlined one only calls.
func outlinedBody(f llvm.Value) []llvm.Value {
	for _, in := range f.Instructions() {
		if in.Opcode() == llvm.Call && debugBody.MatchString(in.Callee().Name()) {
			return in.Callee().AsFunction().Instructions()
		}
	}
	return f.Instructions()
}

func isFusedLoop(in llvm.Value) bool {
	if !isCallOf(in, forInit) {
		return false
	}
	schedule, _ := in.Args()[scheduleArg].AsInt()
	return schedule == teamsAndThreadsChunked
}

// isFlagNeverSet reports whether an instruction is the address of a local that is tested, and only ever set to zero.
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
				branches = append(branches, slices.DeleteFunc(test.Users(), func(v llvm.Value) bool { return !v.IsTwoWayBranch() })...)
			}
		}
	}
	return branches
}

// capturedLoads lists, in order, the loads whose integers are passed to a parallel region. A combined loop's bounds are first.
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

// regionOf describes the target region that a function is a part of.
func regionOf(f llvm.Value) string {
	parts := regionName.FindStringSubmatch(f.Name())
	if parts == nil {
		return cxxname.Demangle(f.Name())
	}
	return "the target region in " + cxxname.Demangle(parts[1]) + " at line " + parts[2]
}
