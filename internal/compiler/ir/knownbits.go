package ir

import "math/bits"

// TrailingZeros returns how many of an integer's low bits are sure to be zero.
func (v *Value) TrailingZeros() int { return trailingZeros(v, 6) }

func trailingZeros(v *Value, depth int) int {
	of := func(i int) int { return trailingZeros(v.Args[i], depth-1) }
	switch {
	case v.Op == Const:
		return bits.TrailingZeros64(v.Imm)
	case depth == 0:
	case v.Op == Mul:
		return min(of(0)+of(1), 64)
	case v.Op == Add, v.Op == Sub:
		return min(of(0), of(1))
	case v.Op == And:
		return max(of(0), of(1))
	case v.Op == UConvert, v.Op == SConvert:
		return of(0)
	case (v.Op == AShr || v.Op == LShr) && v.Args[1].Op == Const:
		return max(min(of(0), int(v.Type.Bits()))-int(v.Args[1].Imm%v.Type.Bits()), 0)
	}
	return 0
}
