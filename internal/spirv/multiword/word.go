package multiword

import "github.com/zeoffload/zeoffload/internal/spirv"

// word is a Boolean, or an integer of 32 or 64 bits. A word is "known" if it is a compile-time constant.
// Operations on known words are folded, and emit nothing.
type word struct {
	*Emitter
	size  int      // 1, 32 or 64
	id    spirv.ID // zero if the word is known
	value uint64   // if it is known
}

func ones(bits int) uint64 { return 1<<bits - 1 }

func (e *Emitter) word(size int, value uint64) word {
	return word{Emitter: e, size: size, value: value & ones(size)}
}

func (e *Emitter) wordType(size int) spirv.ID {
	if size == 1 {
		return e.editor.Bool()
	}
	return e.editor.Int(size)
}

func (w word) known() bool { return w.id == 0 }

func (w word) is(value uint64) bool { return w.known() && w.value == value&ones(w.size) }

// like returns a constant of w's size.
func (w word) like(value uint64) word { return w.word(w.size, value) }

// operand returns the id of w, which for a known word is a constant's.
func (w word) operand() spirv.ID {
	switch {
	case !w.known():
		return w.id
	case w.size > 1:
		return w.editor.Constant(w.size, w.value)
	case w.value == 1:
		return w.editor.Declare(spirv.OpConstantTrue, w.editor.Bool())
	}
	return w.editor.Declare(spirv.OpConstantFalse, w.editor.Bool())
}

func (e *Emitter) emitWord(op spirv.Op, size int, operands ...word) word {
	ids := make([]spirv.ID, len(operands))
	for i, w := range operands {
		ids[i] = w.operand()
	}
	return word{Emitter: e, size: size, id: e.Emit(op, e.wordType(size), ids...)}
}

// logical maps an integer operation to the equivalent operation on Booleans.
var logical = map[spirv.Op]spirv.Op{
	spirv.OpBitwiseAnd: spirv.OpLogicalAnd, spirv.OpBitwiseOr: spirv.OpLogicalOr,
	spirv.OpBitwiseXor: spirv.OpLogicalNotEqual, spirv.OpIEqual: spirv.OpLogicalEqual,
}

// apply performs an operation whose result has the given size.
func (w word) apply(op spirv.Op, size int, y word) word {
	if w.known() && y.known() {
		if value, defined := spirv.Fold(op, w.size, w.value, y.value); defined {
			return w.word(size, value)
		}
	}
	if counterpart, has := logical[op]; has && w.size == 1 {
		op = counterpart
	}
	return w.emitWord(op, size, w, y)
}

// commute performs a commutative operation. It emits nothing if an operand is the operation's identity, or if a
// zero operand decides the result.
func (w word) commute(op spirv.Op, identity uint64, y word) word {
	switch {
	case w.is(identity):
		return y
	case y.is(identity):
		return w
	case (op == spirv.OpBitwiseAnd || op == spirv.OpIMul) && (w.is(0) || y.is(0)):
		return w.like(0)
	}
	return w.apply(op, w.size, y)
}

// adjust performs a subtraction or a shift. It emits nothing where the result must be w.
func (w word) adjust(op spirv.Op, y word) word {
	if y.is(0) || w.is(0) && op != spirv.OpISub {
		return w
	}
	return w.apply(op, w.size, y)
}

func (w word) and(y word) word { return w.commute(spirv.OpBitwiseAnd, ^uint64(0), y) }
func (w word) or(y word) word  { return w.commute(spirv.OpBitwiseOr, 0, y) }
func (w word) xor(y word) word { return w.commute(spirv.OpBitwiseXor, 0, y) }
func (w word) add(y word) word { return w.commute(spirv.OpIAdd, 0, y) }
func (w word) mul(y word) word { return w.commute(spirv.OpIMul, 1, y) }
func (w word) sub(y word) word { return w.adjust(spirv.OpISub, y) }

func (w word) shiftLeft(y word) word  { return w.adjust(spirv.OpShiftLeftLogical, y) }
func (w word) shiftRight(y word) word { return w.adjust(spirv.OpShiftRightLogical, y) }

func (w word) equal(y word) word { return w.apply(spirv.OpIEqual, 1, y) }

func (w word) less(y word) word {
	if y.is(0) || w == y {
		return w.word(1, 0)
	}
	return w.apply(spirv.OpULessThan, 1, y)
}

// choose returns yes if the Boolean w holds, and otherwise no.
func (w word) choose(yes, no word) word {
	switch {
	case w.is(1) || yes == no:
		return yes
	case w.is(0):
		return no
	}
	return w.emitWord(spirv.OpSelect, yes.size, w, yes, no)
}

// convert truncates w, or extends it with zeros.
func (w word) convert(size int) word {
	switch {
	case w.size == size:
		return w
	case w.known():
		return w.word(size, w.value)
	case w.size == 1:
		return w.choose(w.word(size, 1), w.word(size, 0))
	case size == 1:
		return w.and(w.like(1)).equal(w.like(1))
	}
	return w.emitWord(spirv.OpUConvert, size, w)
}

// call performs an instruction of OpenCL.std on w and the others.
func (w word) call(instruction spirv.OpenCLStd, others ...word) word {
	operands := []spirv.ID{w.editor.Set("OpenCL.std"), spirv.ID(instruction), w.operand()}
	for _, other := range others {
		operands = append(operands, other.operand())
	}
	return word{Emitter: w.Emitter, size: w.size, id: w.Emit(spirv.OpExtInst, w.wordType(w.size), operands...)}
}

// The instructions of OpenCL.std that this package uses.
const (
	stdCeil     spirv.OpenCLStd = 12
	stdFloor    spirv.OpenCLStd = 25
	stdRint     spirv.OpenCLStd = 53
	stdClz      spirv.OpenCLStd = 151
	stdCtz      spirv.OpenCLStd = 152
	stdPopcount spirv.OpenCLStd = 166
	stdUMulHi   spirv.OpenCLStd = 203
)
