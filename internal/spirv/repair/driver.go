package repair

import (
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// ForDriver rewrites a module for a driver that is stricter than the CPU device:
//
//	an access chain that counts bytes     =>  the same offset from the base, cast to a byte pointer
//	a variable in the generic space       =>  a global one, and a cast
//	a composite of computed addresses     =>  a specialisation constant
//	a LinkOnceODR definition              =>  an ordinary export
//	an atomic load of one byte            =>  a volatile load and a memory barrier
//
// If older is set, the driver predates SPIR-V 1.4, and there are three more rewrites:
//
//	OpPtrEqual, OpPtrNotEqual, OpPtrDiff  =>  integer operations on the addresses
//	several switch cases to one phi       =>  the same cases through a new block
//	a variable whose id is over 16 bits   =>  a module with new ids
//
// Each rewrite computes the same values as the original. The function that performs it says why.
func ForDriver(m *spirv.Module, older bool) (code []byte, err error) {
	defer spirv.Catch(&err)
	e := m.Edit()
	for _, in := range e.Globals {
		// The index is already a byte offset, so it is right for a base that points to bytes.
		if e.CountsBytes(in) {
			bytes := e.AddGlobal(spirv.OpSpecConstantOp, in.Type, spirv.ID(spirv.OpBitcast), in.ID(1))
			in.Args = []uint32{in.Args[0], uint32(bytes), in.Args[3]}
		}
	}
	placeGenericVariables(e)
	markSpecComposites(e)
	exportLinkOnce(e)
	for _, f := range e.Functions {
		e.Rewrite(f, lowerAtomicByteLoad)
		if older {
			joinCases(e, f)
			e.Rewrite(f, compareAddresses)
		}
	}
	// Intel's 22.43 reads the ids in an entry point's interface as instructions. It skips only those with a word count of zero.
	if older && slices.ContainsFunc(e.Variables, func(v *spirv.Inst) bool { return v.Result > math.MaxUint16 }) {
		e = e.Renumbered()
	}
	return e.Bytes(), nil
}

// placeGenericVariables moves to global memory each variable that is in the generic address space, as none may be.
// clang puts one there if OpenMP's allocate directive names it.
func placeGenericVariables(e *spirv.Editor) {
	const global = spirv.StorageClassCrossWorkgroup
	casts := map[spirv.ID]spirv.ID{}
	for _, v := range slices.Clone(e.Variables) {
		if spirv.StorageClass(v.Args[0]) != spirv.StorageClassGeneric {
			continue
		}
		operands := []spirv.ID{spirv.ID(global)}
		if len(v.Args) > 1 {
			operands = append(operands, v.ID(1))
		}
		placed := e.AddGlobal(spirv.OpVariable, e.Pointer(global, e.Layout(v.Type).Pointee), operands...)
		e.CopyDecorations(placed, v.Result)
		if name, linkage := e.Linkage(v.Result); name != "" {
			e.SetLinkage(placed, name, linkage)
		}
		casts[v.Result] = e.AddGlobal(spirv.OpSpecConstantOp, v.Type, spirv.ID(spirv.OpPtrCastToGeneric), placed)
	}
	e.Replace(casts)
}

// markSpecComposites makes a specialisation constant of each composite that has one as a member, as SPIR-V
// requires. LLVM 22 forgets to, where the member is a computed address.
func markSpecComposites(e *spirv.Editor) {
	isSpec := func(member uint32) bool {
		in := e.Def(spirv.ID(member))
		return in != nil && in.Op >= spirv.OpSpecConstantTrue && in.Op <= spirv.OpSpecConstantOp
	}
	for changed := true; changed; {
		changed = false
		for _, in := range e.Globals {
			if in.Op == spirv.OpConstantComposite && slices.ContainsFunc(in.Args, isSpec) {
				in.Op = spirv.OpSpecConstantComposite
				changed = true
			}
		}
	}
}

// exportLinkOnce turns LinkOnceODR definitions into ordinary exports. That is sound because linking has left only
// one copy of each.
func exportLinkOnce(e *spirv.Editor) {
	export := func(id spirv.ID) {
		if e.LinkOnce(id) {
			e.SetLinkage(id, e.Name(id), spirv.Exported)
		}
	}
	for _, v := range e.Variables {
		export(v.Result)
	}
	for _, f := range e.Functions {
		export(f.Def.Result)
	}
	e.ForgoExtension(spirv.LinkOnceExtension)
}

// lowerAtomicByteLoad replaces an atomic load of one byte, which Intel's compiler doesn't support and which the
// guard of every static local uses. A load of a byte can't be torn, so a volatile load followed by a memory
// barrier is equivalent.
func lowerAtomicByteLoad(b *spirv.Builder, in spirv.Inst) {
	if in.Op != spirv.OpAtomicLoad || b.Layout(in.Type).Size != 1 {
		b.Add(in)
		return
	}
	const volatile = 1
	b.Add(spirv.Inst{Op: spirv.OpLoad, Type: in.Type, Result: in.Result, Args: []uint32{in.Args[0], volatile}})
	b.Emit(spirv.OpMemoryBarrier, 0, in.ID(1), in.ID(2))
}

// compareAddresses rewrites a comparison or a difference of pointers as one of their 64-bit addresses.
func compareAddresses(b *spirv.Builder, in spirv.Inst) {
	switch in.Op {
	case spirv.OpPtrEqual:
		in.Op = spirv.OpIEqual
		in.Args = addresses(b, in)
	case spirv.OpPtrNotEqual:
		in.Op = spirv.OpINotEqual
		in.Args = addresses(b, in)
	case spirv.OpPtrDiff:
		in.Op, in.Args = difference(b, in)
	}
	b.Add(in)
}

// addresses converts an instruction's two pointer operands to integers.
func addresses(b *spirv.Builder, in spirv.Inst) []uint32 {
	first := b.Emit(spirv.OpConvertPtrToU, b.Int(64), in.ID(0))
	second := b.Emit(spirv.OpConvertPtrToU, b.Int(64), in.ID(1))
	return []uint32{uint32(first), uint32(second)}
}

// difference returns the opcode and the operands that replace an OpPtrDiff. That instruction counts elements
// rather than bytes, and its result may have any width.
func difference(b *spirv.Builder, in spirv.Inst) (spirv.Op, []uint32) {
	size := b.Layout(b.Layout(b.TypeOf(in.ID(0))).Pointee).Size
	if size == 0 {
		spirv.Refuse("%v at byte %d: its elements have no size", in.Op, in.Offset)
	}
	long := b.Int(64)
	both := addresses(b, in)
	bytes := b.Emit(spirv.OpISub, long, spirv.ID(both[0]), spirv.ID(both[1]))
	if in.Type == long {
		return spirv.OpSDiv, []uint32{uint32(bytes), uint32(b.Constant(64, size))}
	}
	return spirv.OpSConvert, []uint32{uint32(b.Emit(spirv.OpSDiv, long, bytes, b.Constant(64, size)))}
}
