package ir

import "math"

// Builder appends instructions to a block, folding what it can.
type Builder struct {
	Func  *Func
	Block *Block
	Pos   *Pos
}

// Bits returns the constant of type t with the given bits.
func Bits(t Type, bits uint64) *Value { return &Value{Op: Const, Type: t, Imm: bits & t.Mask()} }

// Signed returns an integer constant.
func Signed(t Type, n int64) *Value { return Bits(t, uint64(n)) }

// Append adds v as it is.
func (b *Builder) Append(v *Value) *Value {
	if v.Pos == nil {
		v.Pos = b.Pos
	}
	b.Block.Values = append(b.Block.Values, v)
	return v
}

// Emit adds an instruction, or returns an equal value that needs none.
func (b *Builder) Emit(op Op, t Type, args ...*Value) *Value {
	v := &Value{Op: op, Type: t, Args: args}
	if folded := Fold(v); folded != nil {
		return folded
	}
	return b.Append(v)
}

// Do emits an operation whose type follows from its operands.
func (b *Builder) Do(op Op, args ...*Value) *Value {
	switch {
	case op.IsComparison():
		return b.Emit(op, Bool.Like(args[0].Type), args...)
	case op == Select:
		return b.Emit(op, args[1].Type, args...)
	}
	return b.Emit(op, args[0].Type, args...)
}

// DoImm is Do with a constant second operand.
func (b *Builder) DoImm(op Op, x *Value, n uint64) *Value { return b.Do(op, x, Bits(x.Type, n)) }

// With emits an operation that has an Imm.
func (b *Builder) With(op Op, imm uint64, t Type, args ...*Value) *Value {
	return b.Append(&Value{Op: op, Imm: imm, Type: t, Args: args})
}

// Not inverts every bit.
func (b *Builder) Not(x *Value) *Value { return b.DoImm(Xor, x, math.MaxUint64) }

// NoWrap emits a test that x+span doesn't wrap around, as a signed or an unsigned integer.
func (b *Builder) NoWrap(x *Value, span int64, signed bool) *Value {
	less, least := ULe, uint64(0)
	if signed {
		less = SLe
		least = ^(x.Type.Mask() >> 1)
	}
	if span < 0 {
		return b.Do(less, Bits(x.Type, least-uint64(span)), x)
	}
	return b.DoImm(less, x, least-1-uint64(span))
}

// SafeDivisor returns x, or one in place of zero, and whether it was not zero.
func (b *Builder) SafeDivisor(x *Value) (safe, nonZero *Value) {
	nonZero = b.DoImm(Ne, x, 0)
	return b.Do(Select, nonZero, x, Bits(x.Type, 1)), nonZero
}

// Float returns x as a constant of a float type.
func (b *Builder) Float(t Type, x float64) *Value {
	if t == F64 {
		return Bits(t, math.Float64bits(x))
	}
	return b.Emit(FConvert, t, Bits(F32, uint64(math.Float32bits(float32(x)))))
}

// Offset returns the address n bytes past p.
func (b *Builder) Offset(p *Value, n uint64) *Value { return b.Do(PtrAdd, p, Bits(I64, n)) }

// Store writes v at p.
func (b *Builder) Store(p, v *Value) *Value { return b.Emit(Store, Void, p, v) }

// Named emits an operation that has a Name.
func (b *Builder) Named(op Op, name string, t Type, args ...*Value) *Value {
	return b.Append(&Value{Op: op, Name: name, Type: t, Args: args})
}

// Query returns a fact of the launch.
func (b *Builder) Query(fact Fact, dimension int) *Value {
	return b.Append(&Value{Op: Query, Type: I64, Imm: fact.Along(dimension)})
}

// Call appends a Call or a CallIndirect and returns its results.
func (b *Builder) Call(call *Value) []*Value {
	b.Append(call)
	results := make([]*Value, len(call.Results))
	for i, t := range call.Results {
		results[i] = b.Append(&Value{Op: Result, Type: t, Args: []*Value{call}, Imm: uint64(i)})
	}
	return results
}

// If runs body's instructions only where condition holds.
func (b *Builder) If(condition *Value, body func()) {
	then := b.Func.NewBlock()
	after := b.Func.NewBlock()
	b.Block.Exit = BranchTo(condition, then, after)
	b.Block = then
	body()
	b.Block.Exit = JumpTo(after)
	b.Block = after
}

// Choose emits an if-else whose condition nearly always holds, and returns the result
// of whichever arm runs. The arms return nil if they have no result.
func (b *Builder) Choose(condition *Value, usual, rare func() *Value) *Value {
	if condition.Is(1) {
		return usual()
	}
	yes := b.Func.NewBlock()
	no := b.Func.NewBlock()
	after := b.Func.NewBlock()
	b.Block.Exit = BranchTo(condition, yes, no)
	b.Block.Exit.Likely = true
	var result *Value
	arm := func(start *Block, body func() *Value) {
		b.Block = start
		v := body()
		b.Block.Exit = JumpTo(after)
		if v != nil && v.Type != Void {
			b.Block.Exit = JumpTo(after, v)
			if result == nil {
				result = after.AddParam(v.Type)
			}
		}
	}
	arm(yes, usual)
	arm(no, rare)
	b.Block = after
	return result
}

// Variable is a slot that holds one value. A pass can assign to it freely,
// and leave mem2reg to put the result in SSA form.
type Variable struct {
	Type    Type
	address *Value
}

// NewVariable adds a variable to f.
func (f *Func) NewVariable(t Type) Variable { return Variable{t, f.NewSlot(f.SizeOf(t), 64)} }

// Get reads a variable.
func (b *Builder) Get(v Variable) *Value { return b.Emit(Load, v.Type, v.address) }

// Set writes a variable.
func (b *Builder) Set(v Variable, to *Value) { b.Store(v.address, to) }

// While repeats body for as long as test holds. The values in state are
// carried from one iteration to the next; it returns their last values.
func (b *Builder) While(state []*Value, test func(state []*Value) *Value, body func(state []*Value) []*Value) []*Value {
	head := b.Func.NewBlock()
	iteration := b.Func.NewBlock()
	after := b.Func.NewBlock()
	for _, v := range state {
		head.AddParam(v.Type)
	}
	b.Block.Exit = JumpTo(head, state...)
	b.Block = head
	condition := test(head.Params)
	b.Block.Exit = BranchTo(condition, iteration, after)
	b.Block = iteration
	next := body(head.Params)
	b.Block.Exit = JumpTo(head, next...)
	b.Block = after
	return head.Params
}
