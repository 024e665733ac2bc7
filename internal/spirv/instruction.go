package spirv

import (
	"fmt"
	"strconv"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

//go:generate go run ./gen

// Op is an opcode.
type Op uint16

// ID is a result id. Zero is never defined.
type ID uint32

// OpenCLStd is an instruction of the OpenCL.std extended set.
type OpenCLStd uint32

func (v OpenCLStd) String() string { return enumName(openCLStdNames, v) }

func enumName[E ~uint32](names map[E]string, v E) string {
	if name, ok := names[v]; ok {
		return name
	}
	return strconv.FormatUint(uint64(v), 10)
}

// shape is an instruction's format, from the grammar.
type shape struct {
	name          string
	typed, result bool // whether it has a result type, and a result id
	required      int  // the number of required operands after the type and the result
	operands      pattern
}

func (op Op) shape() *shape {
	if int(op) < len(shapes) {
		return shapes[op]
	}
	return nil
}

func (op Op) String() string {
	if s := op.shape(); s != nil {
		return s.name
	}
	return "opcode " + strconv.Itoa(int(op))
}

// Inst is one instruction.
type Inst struct {
	// Args are the words after the type and the result. Parse checks that the required ones are present. For an
	// unknown opcode, Args has every word after the first.
	Args   []uint32
	Type   ID
	Result ID
	Offset uint32 // in bytes, from the start of the module
	Op     Op
}

// Word returns operand i, or zero if the instruction is shorter.
func (in *Inst) Word(i int) uint32 {
	if i < len(in.Args) {
		return in.Args[i]
	}
	return 0
}

// ID returns operand i as an id.
func (in *Inst) ID(i int) ID { return ID(in.Word(i)) }

// Literal returns the one- or two-word number that starts at operand i.
func (in *Inst) Literal(i int) uint64 { return uint64(in.Word(i)) | uint64(in.Word(i+1))<<32 }

// Text returns the string that starts at operand i, and the index of the
// operand after it.
func (in *Inst) Text(i int) (text string, next int) {
	buf := make([]byte, 0, 128)
	for ; i < len(in.Args); i++ {
		for shift := 0; shift < 32; shift += 8 {
			c := byte(in.Args[i] >> shift)
			if c == 0 {
				return string(buf), i + 1
			}
			buf = append(buf, c)
		}
	}
	return string(buf), i
}

// Errorf reports a malformed instruction.
func (in *Inst) Errorf(format string, args ...any) error {
	return invalidf("%v at byte %d: %s", in.Op, in.Offset, fmt.Sprintf(format, args...))
}

func invalidf(format string, args ...any) error {
	return errkind.Errorf(errkind.ErrInvalidBinary, format, args...)
}

// Unwrap returns the instruction that an OpSpecConstantOp performs.
func (in *Inst) Unwrap() (*Inst, error) {
	inner := *in
	inner.Op = Op(in.Args[0])
	inner.Args = in.Args[1:]
	if s := inner.Op.shape(); s != nil && len(inner.Args) < s.required {
		return nil, in.Errorf("%v has %d operands; expected at least %d", inner.Op, len(inner.Args), s.required)
	}
	return &inner, nil
}

// IsConstantOperation reports whether OpSpecConstantOp may perform op.
func (op Op) IsConstantOperation() bool {
	return op >= OpAccessChain && op <= OpPtrAccessChain || op == OpInBoundsPtrAccessChain ||
		op >= OpVectorShuffle && op <= OpCompositeInsert || op >= OpConvertFToU && op <= OpBitCount ||
		op == OpPtrEqual || op == OpPtrNotEqual
}
