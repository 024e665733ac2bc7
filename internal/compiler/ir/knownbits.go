package ir

import "math/bits"

// TrailingZeros returns how many of an integer's low bits are sure to be zero.
func (v *Value) TrailingZeros() int { return trailingZeros(v, 6, nil) }

// trailingZeros takes the answer for each block parameter from params.
func trailingZeros(v *Value, depth int, params map[*Value]int) int {
	of := func(i int) int { return trailingZeros(v.Args[i], depth-1, params) }
	switch {
	case v.Op == Const:
		return bits.TrailingZeros64(v.Imm)
	case v.Op == Param:
		return params[v]
	case depth == 0:
	case v.Op == Mul:
		return min(of(0)+of(1), 64)
	case v.Op == Add, v.Op == Sub, v.Op == Or, v.Op == Xor:
		return min(of(0), of(1))
	case v.Op == And:
		return max(of(0), of(1))
	case v.Op == Select:
		return min(of(1), of(2))
	case v.Op == UConvert, v.Op == SConvert:
		return of(0)
	case (v.Op == AShr || v.Op == LShr) && v.Args[1].Op == Const:
		return max(min(of(0), int(v.Type.Bits()))-int(v.Args[1].Imm%v.Type.Bits()), 0)
	}
	return 0
}

// TrailingZeros returns a function like Value.TrailingZeros that also sees through f's block parameters.
func (f *Func) TrailingZeros() func(*Value) int {
	params := map[*Value]int{}
	for _, b := range f.Blocks[1:] {
		for _, p := range b.Params {
			params[p] = 64 // until an argument shows otherwise
		}
	}
	zeros := func(v *Value) int { return trailingZeros(v, 6, params) }
	for changed := true; changed; {
		changed = false
		for _, b := range f.Blocks {
			for _, e := range b.Exit.Edges {
				for i, p := range e.To.Params {
					if n := zeros(e.Args[i]); n < params[p] {
						params[p] = n
						changed = true
					}
				}
			}
		}
	}
	return zeros
}

// PossibleOnes returns the bits of an integer that may be set.
func (v *Value) PossibleOnes() uint64 { return possibleOnes(v, 6) }

func possibleOnes(v *Value, depth int) uint64 {
	of := func(i int) uint64 { return possibleOnes(v.Args[i], depth-1) }
	upTo := func(most uint64) uint64 { return 1<<bits.Len64(most) - 1 }
	ones := ^uint64(0)
	switch byConstant := len(v.Args) == 2 && v.Args[1].Op == Const; {
	case v.Op == Const:
		return v.Imm
	case depth == 0:
	case v.Op == And:
		ones = of(0) & of(1)
	case v.Op == Or, v.Op == Xor:
		ones = of(0) | of(1)
	case v.Op == UConvert:
		ones = of(0)
	case v.Op == LShr && byConstant:
		ones = of(0) >> (v.Args[1].Imm % v.Type.Bits())
	case v.Op == URem:
		ones = upTo(of(1) - 1)
	case v.Op == Add:
		if sum, carry := bits.Add64(of(0), of(1), 0); carry == 0 {
			ones = upTo(sum)
		}
	case v.Op == Mul && byConstant:
		if high, product := bits.Mul64(of(0), v.Args[1].Imm); high == 0 {
			ones = upTo(product)
		}
	}
	return ones & v.Type.Mask() & (^uint64(0) << trailingZeros(v, depth, nil))
}

// IsSum reports whether v is an addition, or an or in which no bit is set in both operands.
func (v *Value) IsSum() bool {
	return v.Op == Add || v.Op == Or && v.Type.IsInt() && v.Args[0].PossibleOnes()&v.Args[1].PossibleOnes() == 0
}
