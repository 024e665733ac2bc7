package spirv

import (
	"errors"
	"slices"
)

// Mend returns the module with the initial values that LLVM gets wrong put right,
// for another's driver. For an older one, the operations on pointers that came with
// SPIR-V 1.4 become operations on their addresses. The Module is left as it is.
func (m *Module) Mend(older bool) ([]byte, error) {
	r := &rewriter{Module: &Module{Major: m.Major, Minor: m.Minor, generator: m.generator, bound: m.bound}, from: m}
	body := slices.IndexFunc(m.Insts, func(in Inst) bool { return in.Op == OpFunction })
	if body < 0 {
		return m.Bytes(), nil
	}
	for _, in := range m.Insts[:body] {
		r.declare(in, m.Insts[body].Offset)
	}
	for _, in := range m.Insts[body:] {
		switch {
		case !older:
		case in.Op == OpPtrEqual:
			in.Op, in.Args = OpIEqual, r.addresses(in.Args)
		case in.Op == OpPtrNotEqual:
			in.Op, in.Args = OpINotEqual, r.addresses(in.Args)
		case in.Op == OpPtrDiff:
			if err := r.difference(&in); err != nil {
				return nil, err
			}
		}
		r.code = append(r.code, in)
	}
	r.Insts = append(r.Insts, r.code...)
	return r.Bytes(), nil
}

// rewriter holds a module's declarations, with its functions apart, so that both can grow.
type rewriter struct {
	*Module
	from *Module
	code []Inst
	long ID
}

func (r *rewriter) add(to *[]Inst, op Op, t ID, args ...uint32) uint32 {
	*to = append(*to, Inst{Op: op, Type: t, Result: r.bound, Args: args})
	r.bound++
	return uint32(r.bound - 1)
}

// declare mends an initial value for which LLVM has reused a cast that a
// function makes of a variable. Intel's compiler crashes on that.
func (r *rewriter) declare(in Inst, bodyOffset uint32) {
	inBytes := r.from.CountsBytes(&in)
	if in.Op == OpVariable || in.Op == OpSpecConstantOp || in.Op == OpConstantComposite || in.Op == OpSpecConstantComposite {
		in.Args = slices.Clone(in.Args)
		for i, id := range in.Args {
			isID := in.Op != OpVariable && in.Op != OpSpecConstantOp || i == 1
			if cast := r.from.Def(ID(id)); isID && cast != nil && cast.Op == OpPtrCastToGeneric && cast.Offset > bodyOffset {
				in.Args[i] = r.add(&r.Insts, OpSpecConstantOp, cast.Type, uint32(cast.Op), cast.Args[0])
			}
		}
	}
	if inBytes {
		bytes := r.add(&r.Insts, OpSpecConstantOp, in.Type, uint32(OpBitcast), in.Args[1])
		in.Args = []uint32{in.Args[0], bytes, in.Args[3]}
	}
	r.Insts = append(r.Insts, in)
}

// CountsBytes reports whether a constant is an access chain whose last index is
// an offset in bytes. LLVM 23 gives an address inside a variable, such as &a[2] or
// a vtable's, the indexes 0 and that offset. Its result is then a pointer to a
// byte, which those indexes can't lead to.
func (m *Module) CountsBytes(in *Inst) bool {
	if op := Op(in.Word(0)); in.Op != OpSpecConstantOp || len(in.Args) != 4 || op != OpInBoundsPtrAccessChain && op != OpPtrAccessChain {
		return false
	}
	base, offset := m.Def(in.ID(1)), m.Def(in.ID(3))
	if first, known := m.Literal(in.ID(2)); base == nil || offset == nil || !known || first != 0 {
		return false
	}
	whole, wholeErr := m.Pointee(base.Type)
	part, partErr := m.Pointee(in.Type)
	index, indexErr := m.Type(offset.Type)
	return errors.Join(wholeErr, partErr, indexErr) == nil && part.Kind == Int && part.Bits == 8 && index.Bits == 64 && // a member's index has 32
		(whole.Kind == Struct || whole.Kind == Array && whole.Elem.Size > 1)
}

// addressType returns the 64-bit integer, which a module may declare only once.
func (r *rewriter) addressType() ID {
	if r.long != 0 {
		return r.long
	}
	if i := slices.IndexFunc(r.Insts, func(in Inst) bool { return in.Op == OpTypeInt && in.Args[0] == 64 }); i >= 0 {
		r.long = r.Insts[i].Result
		return r.long
	}
	r.Insts = slices.Insert(r.Insts, 0, Inst{Op: OpCapability, Args: []uint32{uint32(CapabilityInt64)}})
	r.long = ID(r.add(&r.Insts, OpTypeInt, 0, 64, 0))
	return r.long
}

func (r *rewriter) addresses(pointers []uint32) []uint32 {
	long := r.addressType()
	return []uint32{r.add(&r.code, OpConvertPtrToU, long, pointers[0]), r.add(&r.code, OpConvertPtrToU, long, pointers[1])}
}

// difference counts elements, not bytes, and gives an integer of any width.
func (r *rewriter) difference(in *Inst) error {
	pointer := r.from.Def(in.ID(0))
	if pointer == nil {
		return in.Errorf("%%%d is not defined", in.ID(0))
	}
	element, err := r.from.Pointee(pointer.Type)
	if err != nil {
		return err
	}
	if element.Size == 0 {
		return in.Errorf("its elements have no size")
	}
	long := r.addressType()
	bytes := r.add(&r.code, OpISub, long, r.addresses(in.Args)...)
	in.Op, in.Args = OpSDiv, []uint32{bytes, r.add(&r.Insts, OpConstant, long, uint32(element.Size), uint32(element.Size>>32))}
	if in.Type != long {
		in.Op, in.Args = OpSConvert, []uint32{r.add(&r.code, OpSDiv, long, in.Args...)}
	}
	return nil
}
