package multiword

import "github.com/zeoffload/zeoffload/internal/spirv"

// zip applies op to each pair of corresponding words.
func (x Int) zip(y Int, op func(word, word) word) Int {
	return build(x.bits, func(i int) word { return op(x.words[i], y.words[i]) })
}

// And returns the bitwise AND.
func (x Int) And(y Int) Int { return x.zip(y, word.and) }

// Or returns the bitwise OR.
func (x Int) Or(y Int) Int { return x.zip(y, word.or) }

// Xor returns the bitwise exclusive OR.
func (x Int) Xor(y Int) Int { return x.zip(y, word.xor) }

// Not returns the bitwise complement.
func (x Int) Not() Int {
	return x.Xor(build(x.bits, func(i int) word { return x.words[i].like(^uint64(0)) }).trim())
}

// ShiftLeft shifts x left by count, which may have any width. A count equal to x's width gives zero, which
// LLVM's funnel shifts depend on. A greater count gives an undefined result.
func (x Int) ShiftLeft(count Int) Int { return x.shift(count, -1) }

// ShiftRight shifts x right, arithmetically if signed is set. The count is as for ShiftLeft.
func (x Int) ShiftRight(count Int, signed bool) Int {
	if !signed {
		return x.shift(count, 1)
	}
	fill := x.Negative().Select(x.Like(0).Not(), x.Like(0))
	return x.Xor(fill).shift(count, 1).Xor(fill)
}

// shift is a logical shift: to the right if direction is 1, and to the left if it is -1.
func (x Int) shift(count Int, direction int) Int {
	size := wordSize(x.bits)
	n := count.Field(0, size).words[0]
	if n.known() {
		return x.Field(direction*int(min(n.value, uint64(x.bits))), x.bits)
	}
	forth, back := word.shiftRight, word.shiftLeft
	if direction < 0 {
		forth, back = back, forth
	}
	// First shift by whole words, as a barrel shifter does: one conditional step for each high bit of the count.
	for step := size; step <= x.bits; step *= 2 {
		stays := single(n.and(n.like(uint64(step))).equal(n.like(0)))
		x = stays.Select(x, x.Field(direction*step, x.bits))
	}
	last := n.like(uint64(size - 1))
	n = n.and(last)
	shifted := build(x.bits, func(i int) word {
		w := forth(x.words[i], n)
		if next := i + direction; next >= 0 && next < len(x.words) {
			// Bring in the neighbour's bits with two shifts, as one shift by the word's full size would be undefined.
			w = w.or(back(back(x.words[next], n.like(1)), n.xor(last)))
		}
		return w
	})
	if direction < 0 {
		return shifted.trim()
	}
	return shifted
}

// LeadingZeros returns the number of leading zero bits, as a 32-bit integer. For zero it is x's width.
func (x Int) LeadingZeros() Int {
	size := wordSize(x.bits)
	count := x.countZeros(stdClz, len(x.words)-1, -1)
	return count.Sub(count.Like(uint64(size*len(x.words) - x.bits)))
}

// TrailingZeros returns the number of trailing zero bits, as a 32-bit integer. For zero it is x's width.
func (x Int) TrailingZeros() Int {
	count := x.countZeros(stdCtz, 0, 1)
	return count.Min(count.Like(uint64(x.bits)), false)
}

// countZeros adds up the words' counts of zeros, from the word first up to and including the first nonzero
// word.
func (x Int) countZeros(instruction spirv.OpenCLStd, first, direction int) Int {
	count := x.words[0].word(32, 0)
	for distance := len(x.words) - 1; distance >= 0; distance-- {
		w := x.words[first+direction*distance]
		beyond := w.equal(w.like(0)).choose(count, count.like(0))
		count = w.call(instruction).convert(32).add(beyond)
	}
	return single(count)
}

// OnesCount returns the number of set bits, as a 32-bit integer.
func (x Int) OnesCount() Int {
	count := x.words[0].word(32, 0)
	for _, w := range x.words {
		count = count.add(w.call(stdPopcount).convert(32))
	}
	return single(count)
}

// Reverse reverses the order of the bits.
func (x Int) Reverse() Int {
	padded := wordSize(x.bits) * len(x.words)
	return build(padded, func(i int) word {
		w := x.words[len(x.words)-1-i]
		for group := 1; group < w.size; group *= 2 {
			low, n := w.like(^uint64(0)/(1<<group+1)), w.like(uint64(group)) // 0x55…, 0x33…, 0x0f… and so on
			w = w.and(low).shiftLeft(n).or(w.shiftRight(n).and(low))
		}
		return w
	}).Field(padded-x.bits, x.bits)
}
