package repair_test

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"
)

// width is an integer width. Its methods are the oracle: they compute each instruction with math/big, following
// the specifications of SPIR-V and OpenCL.std.
type width int

func number[T int | int64 | width](n T) *big.Int { return big.NewInt(int64(n)) }
func power(n int) *big.Int                       { return new(big.Int).Lsh(number(1), uint(n)) }
func plus(x, y *big.Int) *big.Int                { return new(big.Int).Add(x, y) }
func minus(x, y *big.Int) *big.Int               { return new(big.Int).Sub(x, y) }
func times(x, y *big.Int) *big.Int               { return new(big.Int).Mul(x, y) }
func down(x *big.Int, n int) *big.Int            { return new(big.Int).Rsh(x, uint(n)) }

func truth(holds bool) *big.Int {
	if holds {
		return number(1)
	}
	return number(0)
}

func (w width) wrap(x *big.Int) *big.Int { return new(big.Int).Mod(x, power(int(w))) }

func (w width) read(x *big.Int, signed bool) *big.Int {
	if signed && x.Bit(int(w)-1) == 1 {
		return minus(x, power(int(w)))
	}
	return x
}

func (w width) saturate(x *big.Int, signed bool) *big.Int {
	least := number(0)
	limit := power(int(w))
	if signed {
		least = minus(least, power(int(w)-1))
		limit = power(int(w) - 1)
	}
	return slices.MinFunc([]*big.Int{slices.MaxFunc([]*big.Int{x, least}, (*big.Int).Cmp), minus(limit, number(1))}, (*big.Int).Cmp)
}

// sample is the operands of one work-item.
type sample struct {
	a, b, c *big.Int // b is not zero
	shift   int      // below the width
	float   float64
}

// operation is a sequence of instructions separated by semicolons, with the expected value of the last. In the
// text, $a, $b, $c, $s and $d are the operands from a sample, $T is the integer type, and $1, $2… are the
// results of the earlier instructions.
type operation struct {
	text   string
	result width
	want   func(s sample) *big.Int // nil where it is undefined
}

func (w width) operations() (all []operation) {
	add := func(text string, result width, want func(s sample) *big.Int) {
		all = append(all, operation{text, result, want})
	}
	add("OpIAdd $T $a $b", w, func(s sample) *big.Int { return plus(s.a, s.b) })
	add("OpISub $T $a $b", w, func(s sample) *big.Int { return minus(s.a, s.b) })
	add("OpIMul $T $a $b", w, func(s sample) *big.Int { return times(s.a, s.b) })
	add("OpSNegate $T $a", w, func(s sample) *big.Int { return new(big.Int).Neg(s.a) })
	add("OpNot $T $a", w, func(s sample) *big.Int { return new(big.Int).Not(s.a) })
	add("OpBitwiseAnd $T $a $b; OpBitwiseXor $T $1 $c; OpBitwiseOr $T $2 $s", w, func(s sample) *big.Int {
		x := new(big.Int).And(s.a, s.b)
		return x.Or(x.Xor(x, s.c), number(s.shift))
	})
	add("OpShiftLeftLogical $T $a $s", w, func(s sample) *big.Int { return times(s.a, power(s.shift)) })
	add("OpShiftRightLogical $T $a $s", w, func(s sample) *big.Int { return down(s.a, s.shift) })
	add("OpShiftRightArithmetic $T $a $s", w, func(s sample) *big.Int { return down(w.read(s.a, true), s.shift) })
	add("OpShiftLeftLogical $T $a $s; OpISub $T $width $s; OpShiftRightLogical $T $b $2; OpBitwiseOr $T $1 $3", w, func(s sample) *big.Int {
		return down(plus(times(s.a, power(int(w))), s.b), int(w)-s.shift) // LLVM's fshl
	})
	add("OpShiftRightArithmetic $T $a $half; OpShiftLeftLogical $T $b $half; OpIAdd $T $1 $2; OpIMul $T $3 $pattern", w, func(s sample) *big.Int {
		return times(plus(down(w.read(s.a, true), int(w)/2), times(s.b, power(int(w)/2))), w.pattern())
	})
	add("OpIEqual %bool $a $b; OpINotEqual %bool $a $c; OpSelect $T $1 $c $b; OpSelect $T $2 $3 $s", w, func(s sample) *big.Int {
		switch {
		case s.a.Cmp(s.c) == 0:
			return number(s.shift)
		case s.a.Cmp(s.b) == 0:
			return s.c
		}
		return s.b
	})
	add("OpSMod $T $a $b", w, func(s sample) *big.Int {
		rest := new(big.Int).Mod(w.read(s.a, true), w.read(s.b, true))
		if rest.Sign() != 0 && w.read(s.b, true).Sign() < 0 {
			return plus(rest, s.b)
		}
		return rest
	})
	add("OpIAddCarry $pair $a $b; OpCompositeExtract $T $1 1", w, func(s sample) *big.Int { return down(plus(s.a, s.b), int(w)) })
	add("OpISubBorrow $pair $a $b; OpCompositeExtract $T $1 1", w, func(s sample) *big.Int { return truth(s.a.Cmp(s.b) < 0) })
	w.addBitOperations(add)
	for _, signed := range []bool{false, true} {
		w.addOperationsWithSign(signed, add)
		w.addConversions(signed, add)
	}
	return all
}

// pattern is a constant with set bits in every word.
func (w width) pattern() *big.Int { return w.wrap(new(big.Int).Exp(number(3), number(w), nil)) }

type adder func(text string, result width, want func(s sample) *big.Int)

func (w width) addBitOperations(add adder) {
	reverse := func(x *big.Int) *big.Int {
		digits := []byte(fmt.Sprintf("%0*b", int(w), x))
		slices.Reverse(digits)
		reversed, _ := new(big.Int).SetString(string(digits), 2)
		return reversed
	}
	add("OpBitReverse $T $a", w, func(s sample) *big.Int { return reverse(s.a) })
	add("OpExtInst $T %std clz $a", w, func(s sample) *big.Int { return number(int(w) - s.a.BitLen()) })
	add("OpExtInst $T %std ctz $a", w, func(s sample) *big.Int { return number(int(w) - reverse(s.a).BitLen()) })
	add("OpBitCount $T $a", w, func(s sample) *big.Int {
		count := 0
		for _, digit := range s.a.Bits() {
			count += bits.OnesCount(uint(digit))
		}
		return number(count)
	})
	add("OpExtInst $T %std rotate $a $s", w, func(s sample) *big.Int {
		return plus(times(s.a, power(s.shift)), down(s.a, int(w)-s.shift))
	})
	add("OpExtInst $T %std bitselect $a $b $c", w, func(s sample) *big.Int {
		return plus(new(big.Int).AndNot(s.a, s.c), new(big.Int).And(s.b, s.c))
	})
	// The field's offset and length are both half of the sample's shift.
	const halve = "OpShiftRightLogical $T $s %one; "
	add(halve+"OpBitFieldInsert $T $a $b $1 $1", w, func(s sample) *big.Int {
		x := new(big.Int).Set(s.a)
		for i := range s.shift / 2 {
			x.SetBit(x, s.shift/2+i, s.b.Bit(i))
		}
		return x
	})
	add(halve+"OpBitFieldSExtract $T $a $1 $1", w, func(s sample) *big.Int {
		field := width(s.shift / 2)
		return field.read(field.wrap(down(s.a, s.shift/2)), field > 0)
	})
}

func (w width) addOperationsWithSign(signed bool, addAny adder) {
	letters := strings.NewReplacer("?_", "u_", "?", "U")
	if signed {
		letters = strings.NewReplacer("?_", "s_", "?Mod", "SRem", "?", "S")
	}
	add := func(text string, want func(a, b, c *big.Int) *big.Int) {
		addAny(letters.Replace(text), w, func(s sample) *big.Int {
			return want(w.read(s.a, signed), w.read(s.b, signed), w.read(s.c, signed))
		})
	}
	add("Op?Div $T $a $b", func(a, b, _ *big.Int) *big.Int { return new(big.Int).Quo(a, b) })
	add("Op?Mod $T $a $b", func(a, b, _ *big.Int) *big.Int { return new(big.Int).Rem(a, b) })
	add("Op?MulExtended $pair $a $b; OpCompositeExtract $T $1 0; OpCompositeExtract $T $1 1; OpISub $T $3 $2", func(a, b, _ *big.Int) *big.Int {
		return minus(down(times(a, b), int(w)), times(a, b))
	})
	for name, orders := range map[string][]int{"LessThan": {-1}, "LessThanEqual": {-1, 0}, "GreaterThan": {1}, "GreaterThanEqual": {0, 1}} {
		add("Op?"+name+" %bool $a $b; OpSelect $T $1 $1s $0s", func(a, b, _ *big.Int) *big.Int { return truth(slices.Contains(orders, a.Cmp(b))) })
	}
	const std = "OpExtInst $T %std ?_"
	add(std+"min $a $b", func(a, b, _ *big.Int) *big.Int { return slices.MinFunc([]*big.Int{a, b}, (*big.Int).Cmp) })
	add(std+"max $b $c; "+std+"clamp $a $b $1", func(a, b, c *big.Int) *big.Int {
		high := slices.MaxFunc([]*big.Int{b, c}, (*big.Int).Cmp)
		return slices.SortedFunc(slices.Values([]*big.Int{a, b, high}), (*big.Int).Cmp)[1]
	})
	add(std+"abs $a", func(a, _, _ *big.Int) *big.Int { return new(big.Int).Abs(a) })
	add(std+"abs_diff $a $b", func(a, b, _ *big.Int) *big.Int { return new(big.Int).Abs(minus(a, b)) })
	add(std+"add_sat $a $b", func(a, b, _ *big.Int) *big.Int { return w.saturate(plus(a, b), signed) })
	add(std+"sub_sat $a $b", func(a, b, _ *big.Int) *big.Int { return w.saturate(minus(a, b), signed) })
	add(std+"mad_sat $a $b $c", func(a, b, c *big.Int) *big.Int { return w.saturate(plus(times(a, b), c), signed) })
	add(std+"hadd $a $b", func(a, b, _ *big.Int) *big.Int { return down(plus(a, b), 1) })
	add(std+"rhadd $a $b", func(a, b, _ *big.Int) *big.Int { return down(plus(plus(a, b), number(1)), 1) })
	add(std+"mad_hi $a $b $c", func(a, b, c *big.Int) *big.Int { return plus(down(times(a, b), int(w)), c) })
}

// roundings are in the order of the decoration FPRoundingMode.
var roundings = []big.RoundingMode{big.ToNearestEven, big.ToZero, big.ToPositiveInf, big.ToNegativeInf}

func (w width) addConversions(signed bool, add adder) {
	letter, saturating := "U", "OpSatConvertUToS"
	if signed {
		letter, saturating = "S", "OpSatConvertSToU"
	}
	for _, to := range []width{3, 16, 40, 64, 130} {
		add(fmt.Sprintf("Op%sConvert %%i%d $a", letter, to), to, func(s sample) *big.Int { return w.read(s.a, signed) })
	}
	add(saturating+" %i16 $a", 16, func(s sample) *big.Int { return width(16).saturate(w.read(s.a, signed), !signed) })
	add("OpConvert"+letter+"ToF %f64 $a; OpBitcast %i64 $1", 64, func(s sample) *big.Int {
		nearest, _ := new(big.Float).SetInt(w.read(s.a, signed)).Float64()
		return new(big.Int).SetUint64(math.Float64bits(nearest))
	})
	add("OpConvertFTo"+letter+" $T $d", w, func(s sample) *big.Int {
		if math.IsNaN(s.float) || math.IsInf(s.float, 0) {
			return nil
		}
		x, _ := big.NewFloat(s.float).Int(nil)
		if w.saturate(x, signed).Cmp(x) != 0 {
			return nil
		}
		return x
	})
	for mode, rounding := range roundings {
		add(fmt.Sprintf("OpConvert%sToF %%f32 $a @FPRoundingMode %d; OpBitcast %%i32 $1", letter, mode), 32, func(s sample) *big.Int {
			x := w.read(s.a, signed)
			f, _ := new(big.Float).SetMode(rounding).SetPrec(24).SetInt(x).Float32()
			inward := rounding == big.ToZero || rounding == big.ToPositiveInf && f < 0 || rounding == big.ToNegativeInf && f > 0
			if inward {
				f = max(-math.MaxFloat32, min(f, math.MaxFloat32))
			}
			return number(int64(math.Float32bits(f)))
		})
		round := []func(float64) float64{math.RoundToEven, math.Trunc, math.Ceil, math.Floor}[mode]
		add(fmt.Sprintf("OpConvertFTo%s $T $d @SaturatedConversion @FPRoundingMode %d", letter, mode), w, func(s sample) *big.Int {
			if math.IsNaN(s.float) {
				return number(0)
			}
			x, _ := big.NewFloat(max(-math.MaxFloat64, min(round(s.float), math.MaxFloat64))).Int(nil)
			return w.saturate(x, signed)
		})
	}
}
