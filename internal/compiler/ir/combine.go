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
