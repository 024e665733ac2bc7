package repair

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/multiword"
)

// This file splits values into lanes for NarrowIntegers, and joins them again. Every lane is represented as an
// integer: a Boolean as one bit, a float as its bit pattern, and a pointer as its address.

func laneType(t *spirv.Type) *spirv.Type {
	if t.Kind == spirv.Vector {
		return t.Elem
	}
	return t
}

func laneCount(t *spirv.Type) int {
	if t.Kind == spirv.Vector {
		return int(t.Len)
	}
	return 1
}

func laneBits(t *spirv.Type) int {
	t = laneType(t)
	switch {
	case t.Kind == spirv.Bool:
		return 1
	case t.OddWidth(), t.Kind == spirv.Int && t.Bits == 1:
	case t.Kind < spirv.Int || t.Kind > spirv.Pointer || uint64(t.Bits) != 8*t.Size || t.Size > 8:
		refuseAt(t.Def, "can't be in an operation with an integer of an odd width")
	}
	return t.Bits
}

// widthOf returns the total number of bits in a type's lanes.
func widthOf(t *spirv.Type) int { return laneCount(t) * laneBits(t) }

// split cuts an integer into the lanes of a type.
func split(x multiword.Int, t *spirv.Type) []multiword.Int {
	lanes := make([]multiword.Int, laneCount(t))
	for i := range lanes {
		lanes[i] = x.Field(i*laneBits(t), laneBits(t))
	}
	return lanes
}

// whole returns all the lanes of a value as one integer.
func (n *narrowing) whole(id spirv.ID) multiword.Int { return multiword.Join(n.lanes(id)) }

// lanes returns the lanes of a vector, or the single lane of a scalar.
func (n *narrowing) lanes(id spirv.ID) []multiword.Int {
	if lanes := n.known[id]; lanes != nil {
		return lanes
	}
	in := n.Defined(id)
	t := n.Layout(in.Type)
	const mostLanes = 1024
	if laneCount(t) > mostLanes {
		refuseAt(t.Def, "has too many lanes to be in an operation with an integer of an odd width")
	}
	switch in.Op {
	case spirv.OpConstantNull, spirv.OpConstantFalse, spirv.OpUndef:
		return split(n.emitter.Constant(widthOf(t)), t)
	case spirv.OpConstantTrue:
		return split(n.emitter.Constant(1, 1), t)
	case spirv.OpConstant:
		return split(n.literal(widthOf(t), in.Args), t)
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		return n.construct(in)
	}
	return n.unpack(id, t)
}

// construct returns the lanes of a vector that is made of scalars and smaller vectors.
func (n *narrowing) construct(in *spirv.Inst) (lanes []multiword.Int) {
	t := n.Layout(in.Type)
	for i := range in.Args {
		if part := n.Layout(n.TypeOf(in.ID(i))); laneCount(part) >= laneCount(t) {
			refuseAt(in, "operand %d is no smaller than the result", i)
		}
		lanes = append(lanes, n.lanes(in.ID(i))...)
	}
	return fit(in, lanes, t)
}

// fit checks that there are as many lanes as t has, and resizes each to t's lane width.
func fit(in *spirv.Inst, lanes []multiword.Int, t *spirv.Type) []multiword.Int {
	if len(lanes) != laneCount(t) {
		refuseAt(in, "%d lanes stand where %d are expected", len(lanes), laneCount(t))
	}
	fitted := make([]multiword.Int, len(lanes))
	for i, lane := range lanes {
		fitted[i] = lane.Field(0, laneBits(t))
	}
	return fitted
}

func (n *narrowing) literal(bits int, words []uint32) multiword.Int {
	digits := make([]uint64, (len(words)+1)/2)
	for i, w := range words {
		digits[i/2] |= uint64(w) << (i % 2 * 32)
	}
	return n.emitter.Constant(bits, digits...)
}

// unpack splits a value of type t that is not a constant into lanes.
func (n *narrowing) unpack(id spirv.ID, t *spirv.Type) []multiword.Int {
	bits := laneBits(t)
	switch {
	case t.OddWidth() && t.Size > 8:
		return split(n.emitter.Unpack(id, (widthOf(t)+63)/64), t)
	case t.OddWidth():
		return split(n.emitter.Value(8*int(t.Size), id), t)
	case t.Kind == spirv.Vector:
		var lanes []multiword.Int
		for i := range t.Len {
			lane := n.emitter.Emit(spirv.OpCompositeExtract, t.Elem.Def.Result, id, spirv.ID(i))
			lanes = append(lanes, n.unpack(lane, t.Elem)...)
		}
		return lanes
	case t.Kind == spirv.Float:
		id = n.emitter.Emit(spirv.OpBitcast, n.Int(bits), id)
	case t.Kind == spirv.Pointer:
		id = n.emitter.Emit(spirv.OpConvertPtrToU, n.Int(bits), id)
	case t.Kind == spirv.Int && bits == 1:
		id = n.emitter.Emit(spirv.OpINotEqual, n.Bool(), id, n.Null(t.Def.Result))
	}
	return []multiword.Int{n.emitter.Value(bits, id)}
}

// pack joins lanes into a value of type t, or of t's container if t is odd.
func (n *narrowing) pack(lanes []multiword.Int, t *spirv.Type) spirv.ID {
	id := t.Def.Result
	switch {
	case t.OddWidth() && t.Size > 8:
		return multiword.Join(lanes).Pack(n.with[id])
	case t.OddWidth():
		return multiword.Join(lanes).Field(0, 8*int(t.Size)).ID()
	case t.Kind == spirv.Vector:
		parts := make([]spirv.ID, len(lanes))
		for i := range lanes {
			parts[i] = n.pack(lanes[i:i+1], t.Elem)
		}
		if n.emitter.Builder == nil {
			return n.Declare(spirv.OpConstantComposite, id, parts...)
		}
		vector := n.Null(id)
		for i, part := range parts {
			vector = n.emitter.Emit(spirv.OpCompositeInsert, id, part, vector, spirv.ID(i))
		}
		return vector
	case t.Kind == spirv.Float:
		return n.emitter.Emit(spirv.OpBitcast, id, lanes[0].ID())
	case t.Kind == spirv.Pointer:
		return n.emitter.Emit(spirv.OpConvertUToPtr, id, lanes[0].ID())
	case t.Kind == spirv.Int && t.Bits == 1:
		return n.emitter.Emit(spirv.OpSelect, id, lanes[0].ID(), n.Declare(spirv.OpConstant, id, 1), n.Null(id))
	}
	return lanes[0].ID()
}

// constant finds the replacement of a global that has or uses an odd type.
func (n *narrowing) constant(in *spirv.Inst) {
	t := n.odd[in.Type]
	switch {
	case in.Op == spirv.OpSpecConstantOp && n.involvesOdd(in):
		n.constantOperation(in)
	case t == nil:
	case in.Op == spirv.OpSpecConstant && t.Size <= 8:
		in.Args[len(in.Args)-1] &= 1<<((t.Bits-1)%32+1) - 1
	case in.Op == spirv.OpSpecConstant:
		refuseAt(in, "a specialization constant can't have over 64 bits")
	case in.Op == spirv.OpConstant, in.Op == spirv.OpConstantComposite, in.Op == spirv.OpSpecConstantComposite:
		n.refuseTruncated(in, t)
		n.known[in.Result] = n.lanes(in.Result)
		n.with[in.Result] = n.pack(n.known[in.Result], t)
	}
}

func (n *narrowing) constantOperation(in *spirv.Inst) {
	operation, err := in.Unwrap()
	switch {
	case err != nil:
		spirv.Refuse("%v", err)
	case !operation.Op.IsConstantOperation():
		refuseAt(in, "can't perform %v", operation.Op)
	case isAccessChain(operation.Op):
		n.accessChain(operation)
	case !n.onlyMoves(operation):
		n.with[in.Result] = n.evaluate(operation)
	}
}

// refuseTruncated refuses a wide constant that may have lost bits. Before version 23, LLVM's back end writes
// zeros above the lowest 64 bits, so the true value can't be known.
func (n *narrowing) refuseTruncated(in *spirv.Inst, t *spirv.Type) {
	const llvmBackEnd, firstRight = 43, 23
	tool, version := n.Generator()
	if tool != llvmBackEnd || version >= firstRight || in.Op != spirv.OpConstant || t.Bits <= 64 {
		return
	}
	if !slices.ContainsFunc(in.Args[min(2, len(in.Args)):], func(word uint32) bool { return word != 0 }) {
		spirv.Refuse("LLVM %d keeps only 64 bits of a constant, and the image has one of %d bits; build it with `zeoffload cc`", version, t.Bits)
	}
}
