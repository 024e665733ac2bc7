// Package values reads, prints and compares the numbers that the command line and
// test cases pass to kernels and get back. Both write an argument in the same short form:
//
//	spec, err := ParseSpec("f32[]=1,2,3") // a buffer of three floats
//	fmt.Println(spec.Array)               // 1 2 3
package values

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Type is a type of number.
type Type struct {
	Class byte // 'i', 'u' or 'f'
	Size  int  // in bytes
}

// TypeNames lists the types, for help and error messages.
const TypeNames = "i8, i16, i32, i64, u8, u16, u32, u64, f32 or f64"

// ParseType reads one of TypeNames.
func ParseType(name string) (Type, error) {
	for _, class := range []byte("iuf") {
		for _, size := range []int{1, 2, 4, 8} {
			if t := (Type{class, size}); t.String() == name && (class != 'f' || size >= 4) {
				return t, nil
			}
		}
	}
	return Type{}, fmt.Errorf("unknown type %q; expected %s", name, TypeNames)
}

func (t Type) String() string { return fmt.Sprintf("%c%d", t.Class, 8*t.Size) }

// Float reports whether t is f32 or f64.
func (t Type) Float() bool { return t.Class == 'f' }

// Append reads a number and appends it to data, little-endian. A leading zero
// is decimal, not octal.
func (t Type) Append(data []byte, text string) ([]byte, error) {
	text = strings.TrimSpace(text)
	base := 10
	if digits := strings.TrimLeft(text, "+-"); len(digits) > 1 && digits[0] == '0' && digits[1] > '9' {
		base = 0 // 0x, 0o or 0b
	}
	var bits uint64
	var err error
	switch t.Class {
	case 'i':
		var n int64
		n, err = strconv.ParseInt(text, base, 8*t.Size)
		bits = uint64(n)
	case 'u':
		bits, err = strconv.ParseUint(strings.TrimPrefix(text, "+"), base, 8*t.Size)
	default:
		var x float64
		x, err = strconv.ParseFloat(text, 8*t.Size)
		bits = math.Float64bits(x)
		if t.Size == 4 {
			bits = uint64(math.Float32bits(float32(x)))
		}
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return nil, fmt.Errorf("%.40s is out of range for %v", text, t)
	case err != nil:
		return nil, fmt.Errorf("%.40q is not a value of type %v", text, t)
	}
	return binary.LittleEndian.AppendUint64(data, bits)[:len(data)+t.Size], nil
}

// Array is memory read as numbers of one type.
type Array struct {
	Type Type
	Data []byte
}

// Len returns the number of values.
func (a Array) Len() int { return len(a.Data) / a.Type.Size }

// Bits returns the bits of value i, zero-extended.
func (a Array) Bits(i int) uint64 {
	var word [8]byte
	copy(word[:a.Type.Size], a.Data[i*a.Type.Size:])
	return binary.LittleEndian.Uint64(word[:])
}

func (a Array) float(i int) float64 {
	if a.Type.Size == 4 {
		return float64(math.Float32frombits(uint32(a.Bits(i))))
	}
	return math.Float64frombits(a.Bits(i))
}

// Format returns value i as text. A float gets the fewest digits that identify it.
func (a Array) Format(i int) string {
	switch shift := 64 - 8*a.Type.Size; a.Type.Class {
	case 'i':
		return strconv.FormatInt(int64(a.Bits(i)<<shift)>>shift, 10)
	case 'u':
		return strconv.FormatUint(a.Bits(i), 10)
	}
	return strconv.FormatFloat(a.float(i), 'g', -1, 8*a.Type.Size)
}

// String returns the first 64 values, and the number of the rest.
func (a Array) String() string {
	const shown = 64
	var words []string
	for i := range min(a.Len(), shown) {
		words = append(words, a.Format(i))
	}
	if a.Len() > shown {
		words = append(words, fmt.Sprintf("... (%d more)", a.Len()-shown))
	}
	return strings.Join(words, " ")
}

// MarshalJSON gives every value. JSON has no number for NaN or an infinity, so those are strings.
func (a Array) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i := range a.Len() {
		if i > 0 {
			out = append(out, ',')
		}
		if text := a.Format(i); strings.ContainsAny(text, "NI") {
			out = strconv.AppendQuote(out, text)
		} else {
			out = append(out, text...)
		}
	}
	return append(out, ']'), nil
}
