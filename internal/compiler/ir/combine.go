package ir

// combiners has the operation behind each Name of a reduction. For a minimum or a maximum, it is the comparison.
var combiners = map[string]Op{
	"add": Add, "mul": Mul, "and": And, "or": Or, "xor": Xor, "fadd": FAdd, "fmul": FMul,
	"smin": SLt, "smax": SLt, "umin": ULt, "umax": ULt, "fmin": FLt, "fmax": FLt,
}

// Combine emits one step of the reduction that has the name. A minimum or a maximum of floats ignores a NaN.
func (b *Builder) Combine(name string, x, y *Value) *Value {
	op := combiners[name]
	if !op.IsComparison() {
		return b.Do(op, x, y)
	}
	less, greater := y, x
	if name[1:] == "max" {
		less, greater = x, y
	}
	takesY := b.Do(op, less, greater)
	if op == FLt {
		takesY = b.Do(Or, takesY, b.Do(FNe, x, x))
	}
	return b.Do(Select, takesY, y, x)
}

// Swizzling is the Imm of a Swizzle. Lane i takes the value of lane (i & Keep | Set) ^ Flip.
type Swizzling struct{ Keep, Set, Flip uint8 }

// Swizzle emits a Swizzle of x.
func (b *Builder) Swizzle(x *Value, s Swizzling) *Value {
	return b.With(Swizzle, uint64(s.Keep)|uint64(s.Set)<<8|uint64(s.Flip)<<16, x.Type, x)
}

// SourceLane returns the lane that a Swizzle takes a lane's value from.
func (v *Value) SourceLane(lane int) int {
	keep, set, flip := uint8(v.Imm), uint8(v.Imm>>8), uint8(v.Imm>>16)
	return int(uint8(lane)&keep | set ^ flip)
}
