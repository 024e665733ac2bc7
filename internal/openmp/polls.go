package openmp

// A thread of a scheduled kernel runs until it waits. One that spins on a flag, with no call of the runtime,
// would keep the thread that is to set the flag from running. So each read that may be such a spin is followed by a call:
//
//	while (!atomic_load(&flag)) {}    =>    while (!atomic_load(&flag)) poll();

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

func (x *expander) markPolls() {
	for _, f := range x.Functions {
		if x.isRuntime[f.Def.Result] || !contains(f, x.seesOtherThreads) {
			continue
		}
		users := x.usersIn(f)
		polls := map[spirv.ID]bool{}
		for _, block := range f.Blocks {
			for i := range block.Insts {
				if in := &block.Insts[i]; x.seesOtherThreads(in) {
					polls[in.Result] = x.maySpin(f, users, block.Label, in.Result)
				}
			}
		}
		x.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			b.Add(in)
			if polls[in.Result] {
				b.Call(x.internal("poll"))
			}
		})
	}
}

// seesOtherThreads reports whether an instruction is a read that a program may use to wait for another thread's write.
func (x *expander) seesOtherThreads(in *spirv.Inst) bool {
	const volatile = 1
	switch in.Op {
	case spirv.OpLoad:
		return in.Word(1)&volatile != 0
	case spirv.OpAtomicLoad:
		return !strings.HasPrefix(x.Name(x.base(in.ID(0)).Result), "_ZGV") // the guard of a static local
	}
	return in.Op == spirv.OpAtomicExchange || isCompareExchange(in.Op)
}

func isCompareExchange(op spirv.Op) bool {
	return op == spirv.OpAtomicCompareExchange || op == spirv.OpAtomicCompareExchangeWeak
}

// use is an instruction that takes a value, and its block.
type use struct {
	*spirv.Inst
	block spirv.ID
}

// usersIn lists the uses of each value. The uses of a local variable are the loads from any part of it.
func (x *expander) usersIn(f *spirv.Function) map[spirv.ID][]use {
	users := map[spirv.ID][]use{}
	for _, block := range f.Blocks {
		for i := range block.Insts {
			in := &block.Insts[i]
			for operand := range x.Operands(in) {
				if id := spirv.ID(*operand); x.Def(id) != nil && !isLocalVariable(x.Def(id)) {
					users[id] = append(users[id], use{in, block.Label})
				}
			}
			if in.Op == spirv.OpLoad && isLocalVariable(x.base(in.ID(0))) {
				variable := x.base(in.ID(0)).Result
				users[variable] = append(users[variable], use{in, block.Label})
			}
		}
	}
	return users
}

// maySpin reports whether the value that a block reads decides a branch that can lead back to that block, or is returned.
// A value that goes on to be the comparand of a compare-exchange is of a lock-free update, which waits for nobody.
func (x *expander) maySpin(f *spirv.Function, users map[spirv.ID][]use, block, read spirv.ID) bool {
	const comparand = 5
	leadsBack := x.blocksReaching(f, block)
	spins := false
	derived := map[spirv.ID]bool{}
	for work := []spirv.ID{read}; len(work) > 0; work = work[1:] {
		value := work[0]
		if derived[value] {
			continue
		}
		derived[value] = true
		for _, u := range users[value] {
			switch {
			case isCompareExchange(u.Op) && u.ID(comparand) == value:
				return false
			case u.Op == spirv.OpReturnValue:
				spins = true
			case u.Op == spirv.OpBranchConditional || u.Op == spirv.OpSwitch:
				spins = spins || leadsBack[u.block]
			case u.Op == spirv.OpStore && isLocalVariable(x.base(u.ID(0))):
				work = append(work, x.base(u.ID(0)).Result)
			case u.Result != 0:
				work = append(work, u.Result)
			}
		}
	}
	return spins
}

// blocksReaching returns the blocks from whose end there is a path to the target.
func (x *expander) blocksReaching(f *spirv.Function, target spirv.ID) map[spirv.ID]bool {
	reaching := map[spirv.ID]bool{}
	leadsThere := func(label spirv.ID) bool { return label == target || reaching[label] }
	for before := -1; before < len(reaching); {
		before = len(reaching)
		for _, block := range slices.Backward(f.Blocks) {
			if slices.ContainsFunc(x.successors(&block), leadsThere) {
				reaching[block.Label] = true
			}
		}
	}
	return reaching
}
