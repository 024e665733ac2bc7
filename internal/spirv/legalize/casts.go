package legalize

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// insertCasts gives each operand the type that its instruction needs. LLVM's pointers have no
// pointee, so its back end has to guess one, and often guesses differently in two places. A call of
// a library's function, or one from a dispatcher, may differ from the callee in the same way.
//
//	%x = OpLoad %float %pointer_to_byte    becomes    %p = OpBitcast %pointer_to_float %pointer_to_byte
//	                                                  %x = OpLoad %float %p
//
// A cast between pointers changes no address, so the meaning is the one that LLVM had.
func (p *program) insertCasts() {
	for _, f := range p.Functions {
		incoming := phiOperands(f)
		blocks := f.Blocks
		block, left := -1, 0 // the block that is being rewritten, and how many of its instructions are to come
		p.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			if left == 0 {
				block++
				left = len(blocks[block].Insts)
			}
			left--
			if left == 0 {
				for _, operand := range incoming[blocks[block].Label] {
					*operand.value = uint32(convert(b, spirv.ID(*operand.value), operand.t))
				}
			}
			p.addWithCasts(b, f, in)
		})
	}
}

// phiOperand is a value that a phi of type t takes from one block.
type phiOperand struct {
	value *uint32
	t     spirv.ID
}

// phiOperands lists them by the block that they come from.
func phiOperands(f *spirv.Function) map[spirv.ID][]phiOperand {
	incoming := map[spirv.ID][]phiOperand{}
	for in := range f.All {
		for i := 0; in.Op == spirv.OpPhi && i+1 < len(in.Args); i += 2 {
			incoming[in.ID(i+1)] = append(incoming[in.ID(i+1)], phiOperand{&in.Args[i], in.Type})
		}
	}
	return incoming
}

func (p *program) addWithCasts(b *spirv.Builder, f *spirv.Function, in spirv.Inst) {
	cast := func(operand int, t spirv.ID) { in.Args[operand] = uint32(convert(b, in.ID(operand), t)) }
	pointTo := func(operand int, t spirv.ID) { cast(operand, b.Pointer(classOf(b, in.ID(operand)), t)) }
	switch in.Op {
	case spirv.OpBitcast, spirv.OpPtrCastToGeneric, spirv.OpGenericCastToPtr, spirv.OpCopyObject, spirv.OpConvertPtrToU, spirv.OpConvertUToPtr:
		if b.Layout(in.Type).Kind == spirv.Pointer || b.Layout(b.TypeOf(in.ID(0))).Kind == spirv.Pointer {
			convertInto(b, in.Result, in.ID(0), in.Type)
			return
		}
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		addAs(b, in, typeChain(b, &in))
		return
	case spirv.OpFunctionCall:
		p.addCall(b, in)
		return
	case spirv.OpCompositeExtract:
		addAs(b, in, memberAt(b, b.TypeOf(in.ID(0)), in.Args[1:]))
		return
	case spirv.OpCompositeInsert:
		cast(1, in.Type)
		cast(0, memberAt(b, in.Type, in.Args[2:]))
	case spirv.OpCompositeConstruct:
		for i := 0; b.Layout(in.Type).Kind != spirv.Vector && i < len(in.Args); i++ {
			cast(i, memberAt(b, in.Type, []uint32{uint32(i)}))
		}
	case spirv.OpLoad:
		if classOf(b, in.ID(0)) != spirv.StorageClassInput {
			pointTo(0, in.Type)
		}
	case spirv.OpStore:
		pointTo(0, b.TypeOf(in.ID(1)))
	case spirv.OpAtomicStore:
		pointTo(0, b.TypeOf(in.ID(3)))
	case spirv.OpCopyMemory:
		size := b.Constant(64, pointee(b.Editor, b.TypeOf(in.ID(0))).Size)
		in.Op = spirv.OpCopyMemorySized
		in.Args = []uint32{in.Args[0], in.Args[1], uint32(size)}
	case spirv.OpReturnValue:
		cast(0, f.Def.Type)
	case spirv.OpSelect:
		cast(1, in.Type)
		cast(2, in.Type)
	case spirv.OpPtrEqual, spirv.OpPtrNotEqual:
		if classOf(b, in.ID(0)) != classOf(b, in.ID(1)) {
			cast(0, b.Pointer(spirv.StorageClassGeneric, b.Int(8)))
		}
		cast(1, b.TypeOf(in.ID(0)))
	case spirv.OpGroupAsyncCopy:
		element := pointee(b.Editor, b.TypeOf(in.ID(1)))
		for element.Kind == spirv.Array { // LLVM may give both pointers the type of a whole variable
			element = element.Elem
		}
		pointTo(1, element.Def.Result)
		pointTo(2, element.Def.Result)
		cast(3, b.Int(64))
		cast(4, b.Int(64))
	case spirv.OpExtInst:
		if operand, t := accessOf(b, &in); t != 0 && operand < len(in.Args) {
			pointTo(operand, t)
		}
	default:
		if isAtomic(in.Op) {
			pointTo(0, in.Type)
		}
	}
	b.Add(in)
}

// accessOf returns the operand of an OpenCL.std instruction that is a pointer, and what it must point to.
// A runtime chooses among its built-ins by that type. It returns zeros for an instruction that has none.
func accessOf(b *spirv.Builder, in *spirv.Inst) (operand int, t spirv.ID) {
	const first = 2 // after the set and the instruction's number
	switch name := spirv.OpenCLStd(in.Args[1]).String(); {
	case name == "vloadn":
		return first + 1, laneOf(b, in.Type).Def.Result
	case name == "vstoren":
		return first + 2, laneOf(b, b.TypeOf(in.ID(first))).Def.Result
	case strings.HasPrefix(name, "vload"):
		return first + 1, b.Declare(spirv.OpTypeFloat, 0, 16)
	case strings.HasPrefix(name, "vstore"):
		return first + 2, b.Declare(spirv.OpTypeFloat, 0, 16)
	case name == "sincos" || name == "modf" || name == "fract":
		return first + 1, in.Type
	case name == "frexp" || name == "lgamma_r":
		return first + 1, withLanesOf(b, in.Type, b.Int(32))
	case name == "remquo":
		return first + 2, withLanesOf(b, in.Type, b.Int(32))
	}
	return 0, 0
}

// isAtomic reports whether an instruction is an atomic one that returns the value at its first operand.
func isAtomic(op spirv.Op) bool {
	return op >= spirv.OpAtomicLoad && op <= spirv.OpAtomicXor && op != spirv.OpAtomicStore ||
		op == spirv.OpAtomicFAddEXT || op == spirv.OpAtomicFMinEXT || op == spirv.OpAtomicFMaxEXT
}

// addAs adds an instruction that yields a t, and converts that to the type that its users expect.
func addAs(b *spirv.Builder, in spirv.Inst, t spirv.ID) {
	if t == in.Type {
		b.Add(in)
		return
	}
	value := b.NewID()
	b.Add(spirv.Inst{Op: in.Op, Type: t, Result: value, Args: in.Args})
	convertInto(b, in.Result, value, in.Type)
}

func (p *program) addCall(b *spirv.Builder, call spirv.Inst) {
	callee := b.Function(call.ID(0))
	if len(call.Args)-1 < len(callee.Params) {
		spirv.Refuse("the function %s takes %d arguments, but is called with %d", p.spell(call.ID(0)), len(callee.Params), len(call.Args)-1)
	}
	call.Args = call.Args[:1+len(callee.Params)]
	for i, param := range callee.Params {
		call.Args[1+i] = uint32(convert(b, call.ID(1+i), param.Type))
	}
	if b.Layout(call.Type).Kind == spirv.Void {
		call.Type = callee.Def.Type
	}
	addAs(b, call, callee.Def.Type)
}

// typeChain returns the type that an access chain leads to, and makes its indexes valid.
func typeChain(b *spirv.Builder, chain *spirv.Inst) spirv.ID {
	t := pointee(b.Editor, b.TypeOf(chain.ID(0)))
	first := 1
	if hasElement(chain.Op) {
		first = 2
	}
	args := slices.Clone(chain.Args[:first])
	for _, index := range idsOf(chain.Args[first:]) {
		value, known := b.Literal(index)
		switch {
		case t.Elem != nil:
			args = append(args, uint32(index))
			t = t.Elem
		case known && t.Kind == spirv.Struct && value < t.Len:
			args = append(args, uint32(b.Constant(32, value))) // LLVM writes a zero as OpConstantNull
			t = t.Fields[value].Type
		case known && value == 0: // LLVM may give the base the type of its own first member
		default:
			spirv.Refuse("%v at byte %d: an index doesn't fit %v", chain.Op, chain.Offset, t.Def.Op)
		}
	}
	chain.Args = args
	return b.Pointer(classOf(b, chain.ID(0)), t.Def.Result)
}

// memberAt returns the type of a composite's member.
func memberAt(b *spirv.Builder, composite spirv.ID, indexes []uint32) spirv.ID {
	t := b.Layout(composite)
	for _, i := range indexes {
		if uint64(i) >= t.Len {
			spirv.Refuse("%v has no member %d", t.Def.Op, i)
		}
		t = t.Member(uint64(i)).Type
	}
	return t.Def.Result
}

func classOf(b *spirv.Builder, pointer spirv.ID) spirv.StorageClass {
	t := b.Layout(b.TypeOf(pointer))
	if t.Kind != spirv.Pointer {
		spirv.Refuse("an %v is used as a pointer", t.Def.Op)
	}
	return t.Storage
}

// convert returns a value as another type.
func convert(b *spirv.Builder, value, t spirv.ID) spirv.ID {
	if b.TypeOf(value) == t {
		return value
	}
	result := b.NewID()
	convertInto(b, result, value, t)
	return result
}

// convertInto is convert for a result whose id is given.
func convertInto(b *spirv.Builder, result, value, t spirv.ID) {
	op, operands := conversion(b, value, t)
	in := spirv.Inst{Op: op, Type: t, Result: result}
	for _, id := range operands {
		in.Args = append(in.Args, uint32(id))
	}
	b.Add(in)
}

// conversion emits all but the last instruction of a conversion, and returns that.
func conversion(b *spirv.Builder, value, t spirv.ID) (spirv.Op, []spirv.ID) {
	from, to := b.Layout(b.TypeOf(value)), b.Layout(t)
	operand := []spirv.ID{value}
	switch {
	case from == to:
		return spirv.OpCopyObject, operand
	case from.Kind == spirv.Pointer && to.Kind == spirv.Pointer:
		return pointerConversion(b, value, from, to)
	case from.Kind == spirv.Pointer && to.Kind == spirv.Int:
		return spirv.OpConvertPtrToU, operand
	case from.Kind == spirv.Int && to.Kind == spirv.Pointer:
		return spirv.OpConvertUToPtr, operand
	case from.Kind == spirv.Int && to.Kind == spirv.Int && from.Bits != to.Bits:
		return spirv.OpUConvert, operand
	case from.Kind == spirv.Bool && to.Kind == spirv.Int:
		return spirv.OpSelect, []spirv.ID{value, b.Constant(to.Bits, 1), b.Constant(to.Bits, 0)}
	case from.Kind == spirv.Int && to.Kind == spirv.Bool:
		return spirv.OpINotEqual, []spirv.ID{value, b.Null(from.Def.Result)}
	case from.Size != to.Size || from.Size == 0 && from.Kind != to.Kind:
		spirv.Refuse("an %v of %d bytes is used as an %v of %d", from.Def.Op, from.Size, to.Def.Op, to.Size)
	}
	// Two modules may spell a structure differently, so it goes through memory.
	variable := b.Variable(from.Def.Result)
	b.Decorate(variable, spirv.DecorationAlignment, uint32(max(from.Align, to.Align)))
	b.Emit(spirv.OpStore, 0, variable, value)
	return spirv.OpLoad, []spirv.ID{b.Emit(spirv.OpBitcast, b.Pointer(spirv.StorageClassFunction, t), variable)}
}

func pointerConversion(b *spirv.Builder, value spirv.ID, from, to *spirv.Type) (spirv.Op, []spirv.ID) {
	// repointed is the value with its own storage class, and the new pointee.
	repointed := func() []spirv.ID {
		if from.Pointee == to.Pointee {
			return []spirv.ID{value}
		}
		return []spirv.ID{b.Emit(spirv.OpBitcast, b.Pointer(from.Storage, to.Pointee), value)}
	}
	switch {
	case from.Storage == to.Storage:
		return spirv.OpBitcast, []spirv.ID{value}
	case to.Storage == spirv.StorageClassGeneric:
		return spirv.OpPtrCastToGeneric, repointed()
	case from.Storage == spirv.StorageClassGeneric:
		return spirv.OpGenericCastToPtr, repointed()
	}
	return spirv.OpConvertUToPtr, []spirv.ID{b.Emit(spirv.OpConvertPtrToU, b.Int(64), value)}
}
