package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// refuseLostCopies detects a clang bug that can't be repaired, and reports it as a compile error:
//
//	#pragma omp target teams distribute lastprivate(x)
//	for (...) x = ...;
//	use(x);   // clang leaves the old value here
//
// OpenMP says that such a lastprivate or linear scalar is mapped tofrom. Without an explicit map clause, clang
// passes it by value instead, so the device has no address to copy it back to. The code is refused only if the
// host may read the variable afterwards.
func (u *unit) refuseLostCopies(host func() llvm.Module) {
	onDevice := lostCopies(u.Module)
	if len(onDevice) == 0 {
		return
	}
	byRegion := map[string][]parameter{}
	for _, param := range lostCopies(host()) {
		region := regionOf(param.function)
		byRegion[region] = append(byRegion[region], param)
	}
	for _, param := range onDevice {
		region := regionOf(param.function)
		onHost := byRegion[region]
		if len(onHost) == 0 || slices.ContainsFunc(onHost, parameter.isReadAfterRegion) {
			spirv.Refuse("clang would lose the last value of a lastprivate or linear variable of %s; "+
				"name it in map(tofrom:) too", region)
		}
	}
}

// parameter identifies one parameter of a function.
type parameter struct {
	function llvm.Value
	index    int
}

// lostCopies lists the by-value parameters into which the last iteration of a region's loop copies a variable.
func lostCopies(m llvm.Module) (lost []parameter) {
	for _, in := range m.Instructions() {
		var last llvm.Value
		switch {
		case isCallOf(in, forInit) || isCallOf(in, distributeInit):
			last = in.Args()[lastArg]
		case isCallOf(in, "__kmpc_dispatch_next_"):
			last = in.Args()[lastArg-1]
		default:
			continue
		}
		f := in.Parent()
		if !strings.Contains(f.Name(), "omp_outlined") || !regionName.MatchString(f.Name()) {
			continue
		}
		for _, branch := range branchesOn(last) {
			for _, store := range branch.Guarded() {
				if store.Opcode() != llvm.Store || store.Operands()[0].Opcode() != llvm.Load {
					continue
				}
				if index := slices.Index(f.Params(), firstStored(f, store.Operands()[1])); index >= 0 {
					lost = append(lost, parameter{f, index})
				}
			}
		}
	}
	return lost
}

// firstStored returns the value of the first store to an address, in the order of the function's text, or nil.
func firstStored(f, address llvm.Value) llvm.Value {
	for _, in := range f.Instructions() {
		if in.Opcode() == llvm.Store && in.Operands()[1] == address {
			return in.Operands()[0]
		}
	}
	return llvm.Value{}
}

// isReadAfterRegion traces a parameter of the host's version of a region back to the variable that it came from, and
// reports whether that variable may be read after the region. If it can't trace the parameter, it
// conservatively reports true.
func (p parameter) isReadAfterRegion() bool {
	callers := p.function.Users()
	if len(callers) == 0 {
		return true
	}
	return slices.ContainsFunc(callers, func(call llvm.Value) bool {
		switch {
		case call.Opcode() != llvm.Call:
			return true
		case call.Callee() == p.function:
			return isReadAfterRegion(call, call.Args()[p.index])
		case isCallOf(call, "__kmpc_fork_"): // the call has three arguments before the captures, but the function has two
			return isReadAfterRegion(call, call.Args()[p.index+1])
		}
		return true
	})
}

// isReadAfterRegion is the step of parameter.isReadAfterRegion for one argument of a call.
func isReadAfterRegion(call, arg llvm.Value) bool {
	f := call.Parent()
	if index := slices.Index(f.Params(), arg); index >= 0 {
		return parameter{f, index}.isReadAfterRegion()
	}
	if arg.IsNil() || arg.Opcode() != llvm.Load {
		return true
	}
	// A scalar is passed through a pointer-sized temporary.
	copied := firstStored(f, arg.Operands()[0])
	if regionName.MatchString(f.Name()) {
		return isReadAfterRegion(call, copied)
	}
	return copied.IsNil() || copied.Opcode() != llvm.Load || mayBeReadAfter(call, copied.Operands()[0])
}

// mayBeReadAfter reports whether a variable's value at a call may be read after it.
func mayBeReadAfter(call, variable llvm.Value) bool {
	if variable.Opcode() != llvm.Alloca {
		return true
	}
	overwrites := func(in llvm.Value) bool {
		isStore := in.Opcode() == llvm.Store && in.Operands()[1] == variable
		return isStore || isCallOf(in, "llvm.lifetime.") && slices.Contains(in.Args(), variable)
	}
	// If the variable is mapped, a store on the host doesn't overwrite the device's copy.
	isMapped := slices.ContainsFunc(variable.Users(), isMapItem)
	later := call.Following(func(in llvm.Value) bool { return overwrites(in) && !isMapped })
	return slices.ContainsFunc(variable.Users(), func(user llvm.Value) bool {
		escapes := user.Opcode() != llvm.Load && !overwrites(user) && !isMapItem(user)
		return escapes || !overwrites(user) && slices.Contains(later, user)
	})
}

// isMapItem reports whether an instruction stores an address in one of the argument arrays of a target data
// construct.
func isMapItem(in llvm.Value) bool {
	if in.Opcode() != llvm.Store || in.Operands()[1].Opcode() != llvm.GetElementPtr {
		return false
	}
	array := in.Operands()[1].Operands()[0]
	return slices.ContainsFunc(array.Users(), func(element llvm.Value) bool {
		return slices.ContainsFunc(element.Users(), func(user llvm.Value) bool { return isCallOf(user, "__tgt_target_data_") })
	})
}
