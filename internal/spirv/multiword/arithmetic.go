package multiword

import (
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Add returns the sum.
func (x Int) Add(y Int) Int {
	carry := x.words[0].like(0)
	return build(x.bits, func(i int) word {
		partial := x.words[i].add(y.words[i])
		sum := partial.add(carry)
		if i+1 < len(x.words) {
			carry = partial.less(y.words[i]).or(sum.less(carry)).convert(sum.size)
		}
		return sum
	}).trim()
}

// Sub returns the difference.
func (x Int) Sub(y Int) Int {
	borrow := x.words[0].like(0)
	return build(x.bits, func(i int) word {
		partial := x.words[i].sub(y.words[i])
		difference := partial.sub(borrow)
		if i+1 < len(x.words) {
			borrow = x.words[i].less(y.words[i]).or(partial.less(borrow)).convert(partial.size)
		}
		return difference
	}).trim()
}

// Negate returns 0 - x.
func (x Int) Negate() Int { return x.Like(0).Sub(x) }

// negateIf negates x if the one bit of condition is set.
func (x Int) negateIf(condition Int) Int { return condition.Select(x.Negate(), x) }

// Abs returns the magnitude of a signed integer, as an unsigned one.
func (x Int) Abs() Int { return x.negateIf(x.Negative()) }

// Mul returns the product.
func (x Int) Mul(y Int) Int {
	const fewWords = 4 // the code grows with the square of the words
	if len(x.words) <= fewWords {
		return multiply(x, y)
	}
	return callHelper("multiply", x, y, 1, multiply).Field(0, x.bits)
}

// multiply is schoolbook long multiplication. It skips the partial products that lie above the result's width.
func multiply(x, y Int) Int {
	n := len(x.words)
	product := x.Like(0)
	for i, a := range x.words {
		carry := a.like(0)
		for j, b := range y.words[:n-i] {
			low := a.mul(b)
			partial := low.add(product.words[i+j])
			sum := partial.add(carry)
			product.words[i+j] = sum
			if i+j+1 < n {
				carry = mulHigh(a, b).add(partial.less(low).convert(64)).add(sum.less(carry).convert(64))
			}
		}
	}
	return product.trim()
}

// mulHigh returns the high 64 bits of the product of two words.
func mulHigh(a, b word) word {
	switch {
	case a.is(0) || b.is(0):
		return a.like(0)
	case a.known() && b.known():
		high, _ := bits.Mul64(a.value, b.value)
		return a.like(high)
	}
	return a.call(stdUMulHi, b)
}

// Div returns the quotient, rounded towards zero. A divisor of zero is passed to the device's own division
// instruction, so it behaves as it does for any other integer.
func (x Int) Div(y Int, signed bool) Int {
	if signed {
		return x.Abs().Div(y.Abs(), false).negateIf(x.Negative().Xor(y.Negative()))
	}
	return x.divide(spirv.OpUDiv, y)
}

// Rem returns the remainder of Div, which has x's sign.
func (x Int) Rem(y Int, signed bool) Int {
	if signed {
		return x.Abs().Rem(y.Abs(), false).negateIf(x.Negative())
	}
	return x.divide(spirv.OpUMod, y)
}

func (x Int) divide(op spirv.Op, y Int) Int {
	if w := x.words[0]; len(x.words) == 1 {
		return Int{x.bits, []word{w.apply(op, w.size, y.words[0])}}
	}
	both := callHelper("divide", x, y, 2, longDivision)
	if op == spirv.OpUDiv {
		return both.Field(0, x.bits)
	}
	return both.Field(both.bits/2, x.bits)
}

// longDivision emits the body of the division helper. Its result has the quotient in its low half and the
// remainder in its high half. If both operands fit in 64 bits it uses the device's division, and otherwise
// shift-and-subtract.
func longDivision(x, y Int) Int {
	e := x.words[0].Emitter
	b := e.Builder
	short, long, loop, done := b.NewID(), b.NewID(), b.NewID(), b.NewID()
	fits := x.Or(y).Field(64, x.bits-64).IsZero()
	b.Emit(spirv.OpBranchConditional, 0, fits.Or(y.IsZero()).ID(), short, long)

	b.Label(short)
	lowX, lowY := x.Field(0, 64), y.Field(0, 64)
	quick := Join([]Int{lowX.Div(lowY, false).Field(0, x.bits), lowX.Rem(lowY, false).Field(0, x.bits)})
	b.Emit(spirv.OpBranch, 0, done)

	// Align the divisor's highest set bit with the dividend's. Each iteration then shifts the divisor right by one
	// bit, and produces one bit of the quotient.
	b.Label(long)
	gap := y.LeadingZeros().Sub(x.LeadingZeros())
	gap = gap.Max(gap.Like(0), true)
	first := y.ShiftLeft(gap)
	b.Emit(spirv.OpBranch, 0, loop)

	b.Label(loop)
	quotient, setQuotient := e.loopVariable(x.Like(0), long)
	rest, setRest := e.loopVariable(x, long)
	divisor, setDivisor := e.loopVariable(first, long)
	steps, setSteps := e.loopVariable(gap, long)
	goes := rest.Less(divisor, false).Not()
	quotient = quotient.Field(-1, x.bits).Or(goes.Field(0, x.bits))
	rest = goes.Select(rest.Sub(divisor), rest)
	setQuotient(quotient)
	setRest(rest)
	setDivisor(divisor.Field(1, x.bits))
	setSteps(steps.Sub(steps.Like(1)))
	slow := Int{quick.bits, slices.Concat(quotient.words, rest.words)}
	b.Emit(spirv.OpBranchConditional, 0, steps.IsZero().ID(), done, loop)

	b.Label(done)
	return quick.zip(slow, func(v, w word) word { return v.phi(short, w.operand(), loop) })
}

// phi returns w if control comes from the block from, and other if it comes from the block otherFrom.
func (w word) phi(from, other, otherFrom spirv.ID) word {
	id := w.Emit(spirv.OpPhi, w.wordType(w.size), w.operand(), from, other, otherFrom)
	return word{Emitter: w.Emitter, size: w.size, id: id}
}

// loopVariable emits the phis of a loop-carried variable. The loop must be the current block alone, and be
// entered from the block from. Call set with the variable's value for the next iteration.
func (e *Emitter) loopVariable(initial Int, from spirv.ID) (current Int, set func(Int)) {
	b := e.Builder
	var next []spirv.ID
	current = build(initial.bits, func(i int) word {
		next = append(next, b.NewID())
		return initial.words[i].phi(from, next[i], b.Block())
	})
	return current, func(x Int) {
		for i, w := range x.words {
			b.Add(spirv.Inst{Op: spirv.OpCopyObject, Type: e.wordType(w.size), Result: next[i], Args: []uint32{uint32(w.operand())}})
		}
	}
}
