// Package values reads, writes, prints and compares the data that the command line and
// test cases pass to kernels and get back. Both write an argument in the same short form:
//
//	spec, err := ParseSpec("f32[]=1,2,3", nil) // a buffer of three floats
//	fmt.Println(spec.Array)                    // 1 2 3
//
// Larger data is kept in a File: raw bytes, NumPy's .npy, or numbers in text.
package values

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Class is a family of types.
type Class byte

// The classes. The first three have the letters that start their types' names, here and in NumPy.
const (
	Signed     Class = 'i'
	Unsigned   Class = 'u'
	IEEEFloat  Class = 'f'
	BrainFloat Class = 'b' // bfloat16, the upper half of an f32
	Structure  Class = 's'
)

// Type is the type of a number or of a structure.
type Type struct {
	Class Class
	Size  int // in bytes, with any padding

	// These are set only for a structure.
	Name    string // as the user wrote it
	Align   int
	Members []Member
}

// TypeNames lists the types of numbers, for help and error messages.
const TypeNames = "i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32 or f64"

// numberType returns the type that one of TypeNames stands for.
func numberType(name string) (t Type, ok bool) {
	for _, class := range []Class{Signed, Unsigned, IEEEFloat} {
		for _, size := range []int{1, 2, 4, 8} {
			if t := (Type{Class: class, Size: size}); t.String() == name && name != "f8" {
				return t, true
			}
		}
	}
	return Type{Class: BrainFloat, Size: 2}, name == "bf16"
}

func (t Type) String() string {
	switch t.Class {
	case Structure:
		return t.Name
	case BrainFloat:
		return "bf16"
	}
	return fmt.Sprintf("%c%d", t.Class, 8*t.Size)
}

// Float reports whether t is a floating-point number.
func (t Type) Float() bool { return t.Class == IEEEFloat || t.Class == BrainFloat }

// Append reads a number and appends it to data, little-endian. A leading zero
// is decimal, not octal. t must not be a structure.
func (t Type) Append(data []byte, text string) ([]byte, error) {
	bits, err := t.parse(text)
	if err != nil {
		return nil, err
	}
	return binary.LittleEndian.AppendUint64(data, bits)[:len(data)+t.Size], nil
}

// parse returns the bits of a number. A float is rounded once, to the nearest value of t.
func (t Type) parse(text string) (bits uint64, err error) {
	text = strings.TrimSpace(text)
	base := 10
	if digits := strings.TrimLeft(text, "+-"); len(digits) > 1 && digits[0] == '0' && digits[1] > '9' {
		base = 0 // 0x, 0o or 0b
	}
	switch {
	case t.Class == Signed:
		var n int64
		n, err = strconv.ParseInt(text, base, 8*t.Size)
		bits = uint64(n)
	case t.Class == Unsigned:
		bits, err = strconv.ParseUint(strings.TrimPrefix(text, "+"), base, 8*t.Size)
	case t.Size == 2:
		bits, err = t.half().parse(text)
	default:
		var x float64
		x, err = strconv.ParseFloat(text, 8*t.Size)
		bits = t.round(x)
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40s is out of range for %v", text, t)
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a value of type %v", text, t)
	}
	return bits, nil
}

// round returns the bits of the float of type t that is nearest to x.
func (t Type) round(x float64) uint64 {
	switch t.Size {
	case 2:
		return t.half().round(x)
	case 4:
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// number is one value of a type that is not a structure.
type number struct {
	class Class
	size  int
	bits  uint64 // zero-extended
}

// load reads the number at the start of data.
func (t Type) load(data []byte) number {
	var word [8]byte
	copy(word[:t.Size], data)
	return number{t.Class, t.Size, binary.LittleEndian.Uint64(word[:])}
}

// store writes a number's bits at the start of data.
func (t Type) store(data []byte, bits uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	copy(data, word[:t.Size])
}

func (n number) typ() Type { return Type{Class: n.class, Size: n.size} }

func (n number) signed() int64 {
	shift := 64 - 8*n.size
	return int64(n.bits<<shift) >> shift
}

func (n number) float() float64 {
	switch n.size {
	case 2:
		return n.typ().half().value(n.bits)
	case 4:
		return float64(math.Float32frombits(uint32(n.bits)))
	}
	return math.Float64frombits(n.bits)
}

// String gives a float the fewest digits that identify it.
func (n number) String() string {
	switch {
	case n.class == Signed:
		return strconv.FormatInt(n.signed(), 10)
	case n.class == Unsigned:
		return strconv.FormatUint(n.bits, 10)
	case n.size == 2:
		return n.typ().half().format(n.bits)
	}
	return strconv.FormatFloat(n.float(), 'g', -1, 8*n.size)
}

// convert returns the bits of the same value in another type, and reports whether that type has the value.
func (n number) convert(to Type) (bits uint64, exact bool) {
	if n.class == to.Class && n.size == to.Size {
		return n.bits, true
	}
	if n.typ().Float() && to.Float() {
		x := n.float()
		bits = to.round(x)
		return bits, number{to.Class, to.Size, bits}.float() == x || math.IsNaN(x)
	}
	negative, magnitude, whole := n.integer()
	if to.Float() {
		x := float64(magnitude)
		if negative {
			x = -x
		}
		bits = to.round(x)
		_, back, whole := number{to.Class, to.Size, bits}.integer()
		return bits, whole && back == magnitude
	}
	most := uint64(math.MaxUint64) >> (64 - 8*to.Size)
	if to.Class == Signed {
		most /= 2
	}
	if negative {
		return -magnitude, whole && to.Class == Signed && magnitude <= most+1
	}
	return magnitude, whole && magnitude <= most
}

// integer returns a number's sign and magnitude, and reports whether it is a whole number below 2⁶⁴.
func (n number) integer() (negative bool, magnitude uint64, whole bool) {
	switch {
	case n.class == Signed && n.signed() < 0:
		return true, -uint64(n.signed()), true
	case !n.typ().Float():
		return false, n.bits, true
	}
	x := n.float()
	if x != math.Trunc(x) || math.Abs(x) >= 1<<64 {
		return false, 0, false
	}
	return x < 0, uint64(math.Abs(x)), true
}
