package repair

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/multiword"
)

// NarrowIntegers rewrites integers of odd widths, which need SPV_ALTERA_arbitrary_precision_integers
// or SPV_INTEL_int4, as integers of 8, 16, 32 and 64 bits.
//
//	%x = OpLoad %i24 %p               %low  = OpLoad %i16 (%p)
//	%y = OpIAdd %i24 %x %one    =>    %high = OpLoad %i8 (%p + 2)
//	                                  %y    = ((%low | %high << 16) + 1) & 0xffffff
//
// Each odd type is replaced by a "container" type with the size and alignment that LLVM gives the odd type, so
// no structure, array or access chain changes its layout. Up to 64 bits, the container is the next larger
// ordinary integer. Above that, it is a structure of 64-bit words. A vector is treated as one integer made of
// all its lanes, as LLVM stores it; above 64 bits, its container is a vector of words.
//
// An instruction that only moves a value, such as a phi or a call, moves the container. The container's spare
// bits may hold anything, as they do when a structure is loaded with its padding, so every other instruction
// masks them off first. A load or a store of the odd type itself touches only the bytes that hold its bits. So
// both the values and the memory accesses are those of the original.
func NarrowIntegers(e *spirv.Editor) bool {
	n := narrowing{
		Editor:  e,
		emitter: multiword.NewEmitter(e),
		odd:     map[spirv.ID]*spirv.Type{},
		with:    map[spirv.ID]spirv.ID{},
		known:   map[spirv.ID][]multiword.Int{},
	}
	n.chooseContainers()
	if len(n.odd) == 0 && !e.Requires(spirv.CapabilityArbitraryPrecisionIntegersALTERA) && !e.Requires(spirv.CapabilityInt4TypeINTEL) {
		return false
	}
	for _, in := range e.Globals {
		n.constant(in)
	}
	kernels := map[spirv.ID]bool{}
	for _, k := range e.Kernels() {
		kernels[k.ID] = true
	}
	for _, f := range e.Functions {
		n.signature(f, kernels[f.Def.Result])
		e.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			n.emitter.Builder = b
			n.instruction(b, &in, kernels)
		})
	}
	e.Replace(n.with)
	e.Forgo(spirv.CapabilityArbitraryPrecisionIntegersALTERA, "SPV_ALTERA_arbitrary_precision_integers", "SPV_INTEL_arbitrary_precision_integers")
	e.Forgo(spirv.CapabilityInt4TypeINTEL, "SPV_INTEL_int4")
	for _, in := range e.Globals {
		if in.Op == spirv.OpTypeInt && in.Args[0] > 1 {
			e.Int(int(in.Args[0])) // declares the width's own capability, which the removed extension may have covered
		}
	}
	e.Compact() // vectors of containers, and function types, may now be declared twice
	return true
}

// narrowing is the state of NarrowIntegers. Values keep their odd types until the pass's last step, which
// replaces the types by their containers.
type narrowing struct {
	*spirv.Editor
	emitter    *multiword.Emitter
	odd        map[spirv.ID]*spirv.Type     // the odd types, by id
	oddVectors bool                         // some odd type is a vector
	with       map[spirv.ID]spirv.ID        // each odd type's container, and each odd constant's replacement
	known      map[spirv.ID][]multiword.Int // the lanes of the results that were rewritten
}

// These limits bound the amount of code that one instruction expands to.
const (
	maxIntegerBits = 4096
	maxVectorBits  = 16 * 64
)

func (n *narrowing) chooseContainers() {
	for _, in := range n.Globals {
		if in.Op != spirv.OpTypeInt && in.Op != spirv.OpTypeVector {
			continue
		}
		t, err := n.Type(in.Result)
		if in.Op == spirv.OpTypeInt && in.Args[0] > maxIntegerBits {
			spirv.Refuse("the module has an integer of %d bits; the limit is %d", in.Args[0], maxIntegerBits)
		}
		if err == nil && t.OddWidth() {
			n.odd[in.Result] = t
			n.with[in.Result] = n.container(t)
			n.oddVectors = n.oddVectors || t.Kind == spirv.Vector
		}
	}
}

func (n *narrowing) container(t *spirv.Type) spirv.ID {
	words := int(t.Size / 8)
	switch {
	case t.Size <= 8:
		return n.Int(8 * int(t.Size))
	case t.Kind == spirv.Int:
		return n.emitter.Struct(words)
	case widthOf(t) > maxVectorBits:
		spirv.Refuse("the module has a vector of %d integers of %d bits; the limit for an odd width is %d bits in all", t.Len, t.Elem.Bits, maxVectorBits)
	case words > 4:
		n.Require(spirv.CapabilityVector16)
	}
	return n.Declare(spirv.OpTypeVector, 0, n.Int(64), spirv.ID(words))
}

// isOdd reports whether a value is an integer of an odd width, or a vector of them.
func (n *narrowing) isOdd(value spirv.ID) bool { return n.odd[n.TypeOf(value)] != nil }

func (n *narrowing) involvesOdd(in *spirv.Inst) bool {
	for operand := range n.Operands(in) {
		if n.isOdd(spirv.ID(*operand)) {
			return true
		}
	}
	return n.odd[in.Type] != nil
}

// signature adapts a function's parameters and result. It drops the attributes that would sign- or zero-extend
// a container. If a kernel takes an integer of over 64 bits, the parameter becomes a by-value pointer, which is
// how kernels take any structure.
func (n *narrowing) signature(f *spirv.Function, isKernel bool) {
	if n.odd[f.Def.Type] != nil {
		n.Undecorate(f.Def.Result, spirv.DecorationFuncParamAttr)
	}
	var loads []spirv.Inst
	var types []spirv.ID
	for i, param := range f.Params {
		t := n.odd[param.Type]
		if t != nil {
			n.Undecorate(param.Result, spirv.DecorationFuncParamAttr)
		}
		if isKernel && n.isWide(param.Result) {
			const byVal = 2
			pointer := &spirv.Inst{Op: param.Op, Type: n.Pointer(spirv.StorageClassFunction, param.Type), Result: n.NewID()}
			n.SetParam(f, i, pointer)
			n.Decorate(pointer.Result, spirv.DecorationFuncParamAttr, byVal)
			n.SetName(pointer.Result, n.Name(param.Result))
			operands := []uint32{uint32(pointer.Result)}
			loads = append(loads, spirv.Inst{Op: spirv.OpLoad, Type: param.Type, Result: param.Result, Args: operands})
		}
		types = append(types, f.Params[i].Type)
	}
	if len(loads) > 0 {
		f.Def.Args[1] = uint32(n.Signature(f.Def.Type, types...))
		prepend(f, loads)
	}
}

// isWide reports whether a value is an integer whose container is a structure.
func (n *narrowing) isWide(value spirv.ID) bool {
	t := n.odd[n.TypeOf(value)]
	return t != nil && t.Kind == spirv.Int && t.Bits > 64
}

// instruction emits the replacement for one instruction of a function.
func (n *narrowing) instruction(b *spirv.Builder, in *spirv.Inst, kernels map[spirv.ID]bool) {
	switch {
	case isAccessChain(in.Op):
		n.accessChain(in)
	case in.Op == spirv.OpCopyMemory:
		n.copyMemory(in)
	case !n.involvesOdd(in), n.onlyMoves(in):
	case in.Op == spirv.OpFunctionCall:
		if kernels[in.ID(0)] && slices.ContainsFunc(in.Args[1:], func(arg uint32) bool { return n.isWide(spirv.ID(arg)) }) {
			spirv.Refuse("kernel %s takes an integer of over 64 bits, so it can't also be called as a function", n.Name(in.ID(0)))
		}
	case in.Op == spirv.OpStore:
		n.store(in)
		return
	case in.Op == spirv.OpSwitch:
		n.switchOn(in)
	case in.Op == spirv.OpCopyMemorySized:
		n.widenOperand(in, 2, false)
	case in.Op == spirv.OpVariableLengthArrayINTEL:
		n.widenOperand(in, 0, false)
	default:
		value := n.evaluate(in)
		// Decorations such as NoSignedWrap described the old operation, and don't apply to the copy.
		n.DropNotes(in.Result, func(note *spirv.Inst) bool { return note.Op != spirv.OpName })
		in.Op = spirv.OpCopyObject
		in.Args = []uint32{uint32(value)}
	}
	b.Add(*in)
}

// onlyMoves reports whether an instruction only moves values, so that it works unchanged on containers.
func (n *narrowing) onlyMoves(in *spirv.Inst) bool {
	switch in.Op {
	case spirv.OpPhi, spirv.OpUndef, spirv.OpPoisonKHR, spirv.OpFreezeKHR, spirv.OpVariable, spirv.OpReturnValue, spirv.OpFunctionPointerCallINTEL:
		return true
	case spirv.OpCompositeConstruct:
		return n.odd[in.Type] == nil
	case spirv.OpCompositeExtract:
		return n.oddVectorAt(n.TypeOf(in.ID(0)), in.Args[1:]) == nil
	case spirv.OpCompositeInsert:
		return n.oddVectorAt(in.Type, in.Args[2:]) == nil
	case spirv.OpExtInst:
		set, _ := n.Defined(in.ID(0)).Text(0)
		return set != "OpenCL.std" // debug information
	}
	return false
}

// widenOperand extends operand i, a size or an index, to 64 bits if its width is odd.
func (n *narrowing) widenOperand(in *spirv.Inst, i int, signed bool) {
	if n.isOdd(in.ID(i)) {
		in.Args[i] = uint32(n.whole(in.ID(i)).Resize(64, signed).ID())
	}
}

// switchOn rewrites a switch on an odd integer. Up to 64 bits, it zero-extends the selector and the cases. A
// wider selector is compared with each case, and the switch then selects by the number of the matching case.
func (n *narrowing) switchOn(in *spirv.Inst) {
	x := n.whole(in.ID(0))
	cases := in.Args[2:]
	words := (x.Bits() + 31) / 32
	if !n.areCases(cases, words) && x.Bits() > 64 { // LLVM 22 pads them to whole 64-bit words
		words += words % 2
	}
	if !n.areCases(cases, words) {
		refuseAt(in, "its cases are not integers of %d bits", x.Bits())
	}
	selector := n.emitter.Constant(32)
	if x.Bits() <= 64 {
		selector = x.Field(0, 32*words)
	}
	args := []uint32{0, in.Args[1]}
	for number := uint32(1); len(cases) > 0; number, cases = number+1, cases[words+1:] {
		if x.Bits() > 64 {
			selector = x.Equal(n.literal(x.Bits(), cases[:words])).Select(selector.Like(uint64(number)), selector)
			args = append(args, number, cases[words])
			continue
		}
		cases[words-1] &= 1<<(x.Bits()-32*(words-1)) - 1
		args = append(args, cases[:words+1]...)
	}
	args[0] = uint32(selector.ID())
	in.Args = args
}

// areCases reports whether words is a list of cases, each a literal of the given length followed by a label.
func (n *narrowing) areCases(words []uint32, length int) bool {
	for i := length; i < len(words); i += length + 1 {
		if label := n.Def(spirv.ID(words[i])); label == nil || label.Op != spirv.OpLabel {
			return false
		}
	}
	return len(words)%(length+1) == 0
}

// refuseAt is like spirv.Refuse, and adds the instruction's opcode and offset.
func refuseAt(in *spirv.Inst, format string, args ...any) {
	spirv.Refuse("%v", in.Errorf(format, args...))
}
