// Package multiword emits SPIR-V for arithmetic on integers of any width. The emitted code uses only Booleans
// and integers of 8, 16, 32 and 64 bits, so any driver accepts it. For example, x.Add(y) on 96-bit integers
// emits:
//
//	low  = x0 + y0
//	high = (x1 + y1 + (low < y0)) & 0xffffffff
//
// An integer of one bit is held in a Boolean, one of up to 32 bits in a 32-bit word, and a wider one in 64-bit
// words. The bits above an integer's width are always zero. Operations on constants are folded, and emit
// nothing.
package multiword

import "github.com/zeoffload/zeoffload/internal/spirv"

// Emitter writes the instructions of one module.
type Emitter struct {
	// Builder receives the instructions. It is nil at module scope, where an operation that can't be
	// constant-folded is refused.
	Builder *spirv.Builder

	editor  *spirv.Editor
	helpers map[helperKey]spirv.ID
}

// NewEmitter returns an Emitter for a module.
func NewEmitter(e *spirv.Editor) *Emitter {
	return &Emitter{editor: e, helpers: map[helperKey]spirv.ID{}}
}

// Emit appends an instruction to the Builder, and returns its result.
func (e *Emitter) Emit(op spirv.Op, t spirv.ID, operands ...spirv.ID) spirv.ID {
	if e.Builder == nil {
		spirv.Refuse("a constant depends on an integer of an odd width, in a way that is known only at run time")
	}
	return e.Builder.Emit(op, t, operands...)
}

// Int is an integer of any width. As in SPIR-V, it has no sign; each operation is signed or unsigned. Unless a
// method says otherwise, its operands and its result have the same width, and the result wraps.
type Int struct {
	bits  int
	words []word // least significant first
}

// Bits returns the width.
func (x Int) Bits() int { return x.bits }

func wordSize(bits int) int {
	switch {
	case bits == 1:
		return 1
	case bits <= 32:
		return 32
	}
	return 64
}

// build makes an integer from the words that each returns. The caller must keep the bits above the width zero.
func build(bits int, each func(i int) word) Int {
	words := make([]word, (bits+63)/64)
	for i := range words {
		words[i] = each(i)
	}
	return Int{bits, words}
}

func single(w word) Int { return Int{w.size, []word{w}} }

// trim clears the bits above the width. It changes x's words in place, so they must not be shared.
func (x Int) trim() Int {
	top := &x.words[len(x.words)-1]
	*top = top.and(top.like(ones((x.bits-1)%64 + 1)))
	return x
}

// Constant returns the integer with the given 64-bit digits, least significant first.
func (e *Emitter) Constant(bits int, digits ...uint64) Int {
	return build(bits, func(i int) word {
		if i >= len(digits) {
			return e.word(wordSize(bits), 0)
		}
		return e.word(wordSize(bits), digits[i])
	}).trim()
}

// Like returns a constant of x's width.
func (x Int) Like(value uint64) Int { return x.words[0].Constant(x.bits, value) }

// Value wraps a SPIR-V value, which is a Boolean or an integer of 8, 16, 32 or 64 bits.
func (e *Emitter) Value(bits int, id spirv.ID) Int {
	size := wordSize(bits)
	if size != bits {
		id = e.Emit(spirv.OpUConvert, e.wordType(size), id)
	}
	return Int{bits, []word{{Emitter: e, size: size, id: id}}}
}

// ID returns x as a SPIR-V value. It is the inverse of Value, and takes the same widths.
func (x Int) ID() spirv.ID {
	switch w := x.words[0]; {
	case w.size == x.bits:
		return w.operand()
	case w.known():
		return w.editor.Constant(x.bits, w.value)
	default:
		return w.Emit(spirv.OpUConvert, w.editor.Int(x.bits), w.id)
	}
}

// Known reports whether x is known at compile time.
func (x Int) Known() bool {
	for _, w := range x.words {
		if !w.known() {
			return false
		}
	}
	return true
}

// Field extracts the given number of bits, starting at offset. Bits outside x read as zero, and offset may be
// negative. So Field also truncates, zero-extends and shifts by a constant:
//
//	x.Field(0, 32)        the low 32 bits of x
//	x.Field(8, x.Bits())  x >> 8
//	x.Field(-8, x.Bits()) x << 8
func (x Int) Field(offset, bits int) Int {
	size := max(wordSize(x.bits), wordSize(bits))
	source := func(i int) word {
		if i < 0 || i >= len(x.words) {
			return x.words[0].word(size, 0)
		}
		return x.words[i].convert(size)
	}
	shift := offset & (size - 1)
	first := (offset - shift) / size
	field := build(bits, func(i int) word {
		w := source(first + i)
		w = w.shiftRight(w.like(uint64(shift)))
		if shift > 0 && i*size+size-shift < bits {
			w = w.or(source(first + i + 1).shiftLeft(w.like(uint64(size - shift))))
		}
		return w.convert(wordSize(bits))
	})
	if offset+bits < x.bits {
		return field.trim()
	}
	return field
}

// Join concatenates integers, with the first in the lowest bits.
func Join(parts []Int) Int {
	bits := 0
	for _, part := range parts {
		bits += part.bits
	}
	whole := parts[0].words[0].Constant(bits)
	offset := 0
	for _, part := range parts {
		whole = whole.Or(part.Field(-offset, bits))
		offset += part.bits
	}
	return whole
}

// Resize truncates x, or extends it with zeros or with its sign.
func (x Int) Resize(bits int, signed bool) Int {
	resized := x.Field(0, bits)
	if !signed || bits <= x.bits {
		return resized
	}
	sign := x.signBit().Field(0, bits)
	return resized.Xor(sign).Sub(sign)
}

// signBit returns a constant of x's width in which only the top bit is set.
func (x Int) signBit() Int { return x.Like(1).Field(1-x.bits, x.bits) }

// Negative returns x's sign bit, as a one-bit integer.
func (x Int) Negative() Int { return x.Field(x.bits-1, 1) }

// Select returns yes if the one-bit integer x is set, and otherwise no.
func (x Int) Select(yes, no Int) Int {
	return build(yes.bits, func(i int) word { return x.words[0].choose(yes.words[i], no.words[i]) })
}

// Equal returns x == y, as a one-bit integer.
func (x Int) Equal(y Int) Int {
	all := x.words[0].word(1, 1)
	for i, w := range x.words {
		all = all.and(w.equal(y.words[i]))
	}
	return single(all)
}

// IsZero returns x == 0, as a one-bit integer.
func (x Int) IsZero() Int { return x.Equal(x.Like(0)) }

// Less returns x < y, as a one-bit integer.
func (x Int) Less(y Int, signed bool) Int {
	if signed {
		x, y = x.Xor(x.signBit()), y.Xor(y.signBit())
	}
	less := x.words[0].less(y.words[0])
	for i := 1; i < len(x.words); i++ {
		less = x.words[i].equal(y.words[i]).choose(less, x.words[i].less(y.words[i]))
	}
	return single(less)
}

// Min returns the lesser.
func (x Int) Min(y Int, signed bool) Int { return x.Less(y, signed).Select(x, y) }

// Max returns the greater.
func (x Int) Max(y Int, signed bool) Int { return x.Less(y, signed).Select(y, x) }

// limits returns the least and the greatest integer of a width.
func (e *Emitter) limits(bits int, signed bool) (least, greatest Int) {
	least = e.Constant(bits)
	if signed {
		least = least.signBit()
	}
	return least, least.Not()
}

// Saturate returns the integer of the given width and sign that is nearest to x.
func (x Int) Saturate(fromSigned bool, bits int, toSigned bool) Int {
	room := max(x.bits, bits) + 1
	least, greatest := x.words[0].limits(bits, toSigned)
	x = x.Resize(room, fromSigned).Max(least.Resize(room, toSigned), true)
	return x.Min(greatest.Field(0, room), true).Field(0, bits)
}
