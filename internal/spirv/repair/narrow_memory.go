package repair

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/multiword"
)

// This file rewrites the loads, stores and access chains for NarrowIntegers.

// The bits of a memory operand.
const volatileAccess, alignedAccess, nontemporalAccess = 1, 2, 4

// storeSize returns the bytes that a load or a store of an odd type touches.
func storeSize(t *spirv.Type) int { return (widthOf(t) + 7) / 8 }

// piece is a part of a memory access that fits one ordinary integer.
type piece struct {
	offset, bits int // in bits
	pointer      spirv.ID
	access       []spirv.ID // its memory operand
}

// pieces splits a load or a store of type t into accesses of 8, 4, 2 or 1 bytes. operand is the index at which
// the instruction has its memory operand, if it has one.
func (n *narrowing) pieces(in *spirv.Inst, t *spirv.Type, operand int) (pieces []piece) {
	pointer := n.Layout(n.TypeOf(in.ID(0)))
	if pointer.Kind != spirv.Pointer {
		refuseAt(in, "%%%d is not a pointer", in.ID(0))
	}
	align := int(t.Align)
	if in.Word(operand)&alignedAccess != 0 {
		align = max(1, int(in.Word(operand+1)))
	}
	flags := in.Word(operand)&(volatileAccess|nontemporalAccess) | alignedAccess
	bytePointer := n.Pointer(pointer.Storage, n.Int(8))
	start := n.emitter.Emit(spirv.OpBitcast, bytePointer, in.ID(0))
	for offset := 0; offset < storeSize(t); {
		size := min(8, 1<<(bits.Len(uint(storeSize(t)-offset))-1))
		address := start
		if offset > 0 {
			address = n.emitter.Emit(spirv.OpInBoundsPtrAccessChain, bytePointer, start, n.Constant(64, uint64(offset)))
		}
		if size > 1 {
			address = n.emitter.Emit(spirv.OpBitcast, n.Pointer(pointer.Storage, n.Int(8*size)), address)
		}
		pieceAlign := 1 << bits.TrailingZeros(uint(align|offset|size))
		pieces = append(pieces, piece{8 * offset, 8 * size, address, []spirv.ID{spirv.ID(flags), spirv.ID(pieceAlign)}})
		offset += size
	}
	return pieces
}

func (n *narrowing) load(in *spirv.Inst, t *spirv.Type) []multiword.Int {
	var parts []multiword.Int
	for _, p := range n.pieces(in, t, 1) {
		value := n.emitter.Emit(spirv.OpLoad, n.Int(p.bits), append([]spirv.ID{p.pointer}, p.access...)...)
		parts = append(parts, n.emitter.Value(p.bits, value))
	}
	return split(multiword.Join(parts), t)
}

func (n *narrowing) store(in *spirv.Inst) {
	x := n.whole(in.ID(1))
	for _, p := range n.pieces(in, n.Layout(n.TypeOf(in.ID(1))), 2) {
		n.emitter.Emit(spirv.OpStore, 0, append([]spirv.ID{p.pointer, x.Field(p.offset, p.bits).ID()}, p.access...)...)
	}
}

// copyMemory turns a copy of an odd type into a sized copy, as the container may be larger than the type.
func (n *narrowing) copyMemory(in *spirv.Inst) {
	if t, err := n.Pointee(n.TypeOf(in.ID(0))); err == nil && t.OddWidth() {
		size := n.Constant(64, uint64(storeSize(t)))
		in.Op = spirv.OpCopyMemorySized
		in.Args = append([]uint32{in.Args[0], in.Args[1], uint32(size)}, in.Args[2:]...)
	}
}

func isAccessChain(op spirv.Op) bool {
	return op == spirv.OpAccessChain || op == spirv.OpInBoundsAccessChain ||
		op == spirv.OpPtrAccessChain || op == spirv.OpInBoundsPtrAccessChain
}

// accessChain widens odd indexes. It refuses the address of a lane of an odd vector, as lanes are not
// byte-aligned.
func (n *narrowing) accessChain(in *spirv.Inst) {
	for i := 1; i < len(in.Args); i++ {
		n.widenOperand(in, i, true)
	}
	if !n.oddVectors {
		return
	}
	indexes := in.Args[1:]
	if in.Op == spirv.OpPtrAccessChain || in.Op == spirv.OpInBoundsPtrAccessChain {
		indexes = indexes[1:]
	}
	path := make([]uint32, len(indexes))
	for i, index := range indexes {
		member, _ := n.Literal(spirv.ID(index)) // only a structure's index must be known
		path[i] = uint32(member)
	}
	if t := n.oddVectorAt(n.Layout(n.TypeOf(in.ID(0))).Pointee, path); t != nil {
		refuseAt(in, "a lane of a vector of %d-bit integers has no address", t.Elem.Bits)
	}
}

// oddVectorAt follows a path of indexes into a type. If the last index selects a lane of an odd vector, it
// returns that vector's type, and otherwise nil.
func (n *narrowing) oddVectorAt(composite spirv.ID, path []uint32) *spirv.Type {
	if !n.oddVectors || len(path) == 0 {
		return nil
	}
	t := n.Layout(composite)
	for _, index := range path[:len(path)-1] {
		switch {
		case t.Kind == spirv.Array:
			t = t.Elem
		case t.Kind == spirv.Struct && uint64(index) < t.Len:
			t = t.Fields[index].Type
		}
	}
	if t.Kind != spirv.Vector || !t.OddWidth() {
		return nil
	}
	return t
}
