package repair

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file works out, for TypePointers, the pointer types that each instruction needs.

// typedChains maps each untyped access chain to its typed equivalent.
var typedChains = map[spirv.Op]spirv.Op{
	spirv.OpUntypedAccessChainKHR: spirv.OpAccessChain, spirv.OpUntypedInBoundsAccessChainKHR: spirv.OpInBoundsAccessChain,
	spirv.OpUntypedPtrAccessChainKHR: spirv.OpPtrAccessChain, spirv.OpUntypedInBoundsPtrAccessChainKHR: spirv.OpInBoundsPtrAccessChain,
}

// instruction rewrites an instruction in place, and first emits the casts that it needs.
func (p *typing) instruction(in *spirv.Inst) {
	switch {
	case typedChains[in.Op] != 0:
		p.accessChain(in)
	case in.Op == spirv.OpUntypedVariableLengthArrayINTEL:
		p.finish(in, p.emit(spirv.OpVariableLengthArrayINTEL, p.Pointer(spirv.StorageClassFunction, in.ID(0)), in.ID(1)))
	case in.Op == spirv.OpUntypedGroupAsyncCopyKHR:
		p.asyncCopy(in)
	case in.Op == spirv.OpUntypedArrayLengthKHR, in.Op == spirv.OpUntypedImageTexelPointerEXT:
		refuseAt(in, "is only for shaders")
	case p.involvesUntyped(in):
		p.castOperands(in)
	}
}

func (p *typing) involvesUntyped(in *spirv.Inst) bool {
	for operand := range p.Operands(in) {
		if p.wasUntyped(spirv.ID(*operand)) {
			return true
		}
	}
	return p.untyped[in.Type] || in.Op == spirv.OpFunctionCall
}

// finish turns an instruction into a cast of the pointer typed to a byte pointer.
func (p *typing) finish(in *spirv.Inst, typed spirv.ID) {
	p.typed[in.Result] = typed
	in.Op = spirv.OpBitcast
	in.Args = []uint32{uint32(typed)}
}

func (p *typing) pointeeOf(value spirv.ID) spirv.ID { return p.Layout(p.TypeOf(value)).Pointee }

func (p *typing) castOperands(in *spirv.Inst) {
	switch op := in.Op; {
	case op == spirv.OpStore:
		p.cast(in, 0, p.TypeOf(in.ID(1)))
	case op == spirv.OpAtomicStore:
		p.cast(in, 0, p.TypeOf(in.ID(3)))
	case op == spirv.OpAtomicFlagTestAndSet, op == spirv.OpAtomicFlagClear:
		p.cast(in, 0, p.Int(32))
	case op == spirv.OpLoad, strings.HasPrefix(op.String(), "OpAtomic"):
		p.cast(in, 0, in.Type)
	case op == spirv.OpSubgroupBlockReadINTEL:
		p.cast(in, 0, p.laneOf(in.Type))
	case op == spirv.OpSubgroupBlockWriteINTEL:
		p.cast(in, 0, p.laneOf(p.TypeOf(in.ID(1))))
	case op == spirv.OpGroupWaitEvents:
		p.cast(in, 2, p.Declare(spirv.OpTypeEvent, 0))
	case op == spirv.OpCopyMemory:
		p.castToOther(in, 0, 1)
	case op == spirv.OpGroupAsyncCopy:
		p.castToOther(in, 1, 2)
	case op == spirv.OpPtrEqual, op == spirv.OpPtrNotEqual, op == spirv.OpPtrDiff:
		p.cast(in, 0, p.Int(8))
		p.cast(in, 1, p.Int(8))
	case op == spirv.OpPtrCastToGeneric, op == spirv.OpGenericCastToPtr, op == spirv.OpGenericCastToPtrExplicit,
		op == spirv.OpPtrCastToCrossWorkgroupALTERA, op == spirv.OpCrossWorkgroupCastToPtrALTERA:
		p.cast(in, 0, p.Layout(in.Type).Pointee)
	case isAccessChain(op):
		refuseAt(in, "needs typed pointers")
	case op == spirv.OpFunctionCall:
		p.castArguments(in)
	case op == spirv.OpFunctionPointerCallINTEL:
		var params []spirv.ID
		for _, argument := range in.Args[1:] {
			params = append(params, p.TypeOf(spirv.ID(argument)))
		}
		p.cast(in, 0, p.Signature(in.Type, params...))
	case op == spirv.OpExtInst && p.isOpenCL(in):
		p.castOpenCL(in)
	}
}

func (p *typing) laneOf(t spirv.ID) spirv.ID { return laneType(p.Layout(t)).Def.Result }

// castToOther handles a copy between operands i and j. It casts the untyped pointer to the type of the other.
func (p *typing) castToOther(in *spirv.Inst, i, j int) {
	if !p.wasUntyped(in.ID(i)) {
		i, j = j, i
	}
	if p.wasUntyped(in.ID(j)) {
		refuseAt(in, "both of its pointers are untyped, so nothing tells how much it copies")
	}
	p.cast(in, i, p.pointeeOf(in.ID(j)))
}

func (p *typing) castArguments(in *spirv.Inst) {
	callee := p.Function(in.ID(0))
	if callee == nil {
		refuseAt(in, "%%%d is not a function", in.ID(0))
	}
	for i, param := range callee.Params[:min(len(callee.Params), len(in.Args)-1)] {
		if p.untyped[param.Type] || p.bytes[param.Result] != 0 || p.wasUntyped(in.ID(1+i)) {
			p.cast(in, 1+i, p.Layout(param.Type).Pointee)
		}
	}
}

func (p *typing) isOpenCL(in *spirv.Inst) bool {
	set, _ := p.Defined(in.ID(0)).Text(0)
	return set == "OpenCL.std"
}

func (p *typing) castOpenCL(in *spirv.Inst) {
	var pointee spirv.ID
	name := spirv.OpenCLStd(in.Args[1]).String()
	switch {
	case strings.Contains(name, "_half"):
		p.Require(spirv.CapabilityFloat16Buffer)
		pointee = p.Declare(spirv.OpTypeFloat, 0, 16)
	case name == "vloadn":
		pointee = p.laneOf(in.Type)
	case name == "vstoren":
		pointee = p.laneOf(p.TypeOf(in.ID(2)))
	case name == "fract", name == "modf", name == "sincos":
		pointee = in.Type
	case name == "frexp", name == "remquo", name == "lgamma_r":
		pointee = p.Int(32)
		if t := p.Layout(in.Type); t.Kind == spirv.Vector {
			pointee = p.Declare(spirv.OpTypeVector, 0, pointee, spirv.ID(t.Len))
		}
	default: // printf and prefetch, which take bytes
		return
	}
	pointer := len(in.Args) - 1
	switch {
	case strings.HasPrefix(name, "vload"): // after the set, the instruction and an offset
		pointer = 3
	case strings.HasPrefix(name, "vstore"):
		pointer = 4
	}
	p.cast(in, pointer, pointee)
}

// accessChain rewrites an untyped access chain. It follows the indexes from the base type to find the type of
// the result.
func (p *typing) accessChain(in *spirv.Inst) {
	op := typedChains[in.Op]
	t := p.Layout(in.ID(0))
	indexes := in.Args[2:]
	p.cast(in, 1, t.Def.Result)
	if op == spirv.OpPtrAccessChain || op == spirv.OpInBoundsPtrAccessChain {
		indexes = indexes[1:]
		p.refuseWrongBaseType(in)
	}
	for _, index := range indexes {
		member, known := p.Literal(spirv.ID(index))
		switch {
		case t.Kind == spirv.Array || t.Kind == spirv.Vector:
			t = t.Elem
		case t.Kind == spirv.Struct && known && member < t.Len:
			t = t.Fields[member].Type
		default:
			refuseAt(in, "%%%d selects no member of %v", index, t.Def.Op)
		}
	}
	operands := make([]spirv.ID, len(in.Args)-1)
	for i := range operands {
		operands[i] = in.ID(1 + i)
	}
	p.finish(in, p.emit(op, p.Pointer(p.Layout(in.Type).Storage, t.Def.Result), operands...))
}

// refuseWrongBaseType refuses an in-bounds access chain that steps over several copies of a single variable. Some
// releases of the Khronos translator emit this by mistake: for an address inside a global variable, they give
// the variable's type as the base type, although the index counts in a different type.
func (p *typing) refuseWrongBaseType(in *spirv.Inst) {
	base := p.Defined(in.ID(1))
	steps, known := p.Literal(in.ID(2))
	if base.Op == spirv.OpVariable && known && steps > 1 && in.Op == spirv.OpUntypedInBoundsPtrAccessChainKHR {
		refuseAt(in, "steps over %d copies of the variable %s, so its base type is wrong; "+
			"build the image without SPV_KHR_untyped_pointers", steps, p.Name(base.Result))
	}
}

// asyncCopy rewrites an untyped async copy as a typed one. The element type is an integer, or a vector of
// integers, of the element size that the instruction gives.
func (p *typing) asyncCopy(in *spirv.Inst) {
	const destination, source, elementSize, count, stride, event = 1, 2, 3, 4, 5, 6
	size, known := p.Literal(in.ID(elementSize))
	step, _ := p.Literal(in.ID(stride))
	element := p.Int(8)
	sizeType := p.TypeOf(in.ID(count))
	switch isPower := known && size != 0 && size&(size-1) == 0; {
	case isPower && size <= 8:
		element = p.Int(8 * int(size))
	case isPower && size <= 32:
		element = p.Declare(spirv.OpTypeVector, 0, p.Int(64), spirv.ID(size/8))
	case isPower && size <= 128:
		p.Require(spirv.CapabilityVector16)
		element = p.Declare(spirv.OpTypeVector, 0, p.Int(64), spirv.ID(size/8))
	case step == 1:
		bytes := in.ID(elementSize)
		if p.TypeOf(bytes) != sizeType {
			bytes = p.emit(spirv.OpUConvert, sizeType, bytes)
		}
		in.Args[count] = uint32(p.emit(spirv.OpIMul, sizeType, in.ID(count), bytes))
	default:
		refuseAt(in, "a strided copy needs elements whose size is a constant power of two, up to 128 bytes")
	}
	p.cast(in, destination, element)
	p.cast(in, source, element)
	in.Op = spirv.OpGroupAsyncCopy
	in.Args = []uint32{in.Args[0], in.Args[destination], in.Args[source], in.Args[count], in.Args[stride], in.Args[event]}
}
