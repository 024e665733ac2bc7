package pass

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// A parallel region can count its threads with a reduction, by adding to it outside its worksharing loops. If it doesn't,
// the CPU device is free to choose their number. The optimiser blurs the difference, so this pass records it first:
//
//	call @__kmpc_nvptx_parallel_reduce_nowait_v2(@location, …)   =>   call @__kmpc_nvptx_parallel_reduce_nowait_v2(null, …)
//
// No runtime reads that argument. Package openmp takes a null to mean that only loops add to the reduction.

func (u *unit) markLoopReductions() {
	const listArg = 2
	for _, call := range u.Instructions() {
		if !isCallOf(call, "__kmpc_nvptx_parallel_reduce_nowait_v2") {
			continue
		}
		skipped := inLoopsOrAfter(call)
		copies := listed(call.Args()[listArg])
		if len(copies) > 0 && !slices.ContainsFunc(copies, func(v llvm.Value) bool { return !isOnlyPrepared(v, skipped) }) {
			call.SetOperand(0, call.Args()[0].Type().Null())
		}
	}
}

// inLoopsOrAfter returns the instructions of a function's worksharing loops, and those that follow one of its calls.
func inLoopsOrAfter(call llvm.Value) map[llvm.Value]bool {
	instructions := call.Following(func(llvm.Value) bool { return false })
	endsLoop := func(in llvm.Value) bool {
		return isCallOf(in, "__kmpc_for_static_fini") || isCallOf(in, "__kmpc_dispatch_deinit")
	}
	all := call.Parent().Instructions()
	for _, in := range all {
		if (isCallOf(in, forInit) || isCallOf(in, "__kmpc_dispatch_init_")) && slices.ContainsFunc(all, endsLoop) {
			instructions = append(instructions, in.Following(endsLoop)...)
		}
	}
	set := map[llvm.Value]bool{}
	for _, in := range instructions {
		set[in] = true
	}
	return set
}

// listed returns what is stored in the elements of an array.
func listed(array llvm.Value) (values []llvm.Value) {
	for _, element := range array.Users() {
		if element.Opcode() != llvm.GetElementPtr {
			continue
		}
		for _, store := range element.Users() {
			if store.Opcode() == llvm.Store {
				values = append(values, store.Operands()[0])
			}
		}
	}
	return values
}

// isOnlyPrepared reports whether the instructions that are not skipped only give a private copy its first value, and list it.
func isOnlyPrepared(address llvm.Value, skipped map[llvm.Value]bool) bool {
	isVariable := isCallOf(address, "__kmpc_alloc_shared") || address.Opcode() == llvm.AddrSpaceCast && address.Operands()[0].Opcode() == llvm.Alloca
	if !isVariable {
		return false
	}
	writes, listings := 0, 0
	for _, user := range address.Users() {
		switch {
		case skipped[user], isCallOf(user, "llvm.lifetime."), isCallOf(user, "__kmpc_free_shared"):
		case user.Opcode() != llvm.Store:
			return false
		case user.Operands()[0] == address:
			listings++
		default:
			writes++
		}
	}
	return writes <= 1 && listings <= 1
}
