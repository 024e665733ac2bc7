package harness

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/device"
)

// scalar is a TYPE of the command line.
type scalar struct {
	class byte // 'i', 'u' or 'f'
	size  int
}

const scalarNames = "i8, i16, i32, i64, u8, u16, u32, u64, f32 or f64"

func parseScalar(name string) (scalar, error) {
	for _, class := range []byte("iuf") {
		for _, size := range []int{1, 2, 4, 8} {
			if t := (scalar{class, size}); t.String() == name && (class != 'f' || size >= 4) {
				return t, nil
			}
		}
	}
	return scalar{}, fmt.Errorf("unknown type %q; expected %s", name, scalarNames)
}

func (t scalar) String() string { return fmt.Sprintf("%c%d", t.class, 8*t.size) }

// parse returns the bits of a number. A leading zero is decimal, not octal.
func (t scalar) parse(text string) (bits uint64, err error) {
	text = strings.TrimSpace(text)
	base := 10
	if strings.Contains(strings.ToLower(text), "0x") {
		base = 0
	}
	switch t.class {
	case 'i':
		var n int64
		n, err = strconv.ParseInt(text, base, 8*t.size)
		bits = uint64(n)
	case 'u':
		bits, err = strconv.ParseUint(strings.TrimPrefix(text, "+"), base, 8*t.size)
	default:
		var x float64
		x, err = strconv.ParseFloat(text, 8*t.size)
		if bits = math.Float64bits(x); t.size == 4 {
			bits = uint64(math.Float32bits(float32(x)))
		}
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is out of range for %v", text, t)
	case err != nil:
		return 0, fmt.Errorf("%q is not a value of type %v", text, t)
	}
	return bits, nil
}

func (t scalar) append(data []byte, bits uint64) []byte {
	return binary.LittleEndian.AppendUint64(data, bits)[:len(data)+t.size]
}

func (t scalar) arg(bits uint64) device.Arg {
	switch {
	case t == scalar{'f', 4}:
		return device.Value(math.Float32frombits(uint32(bits)))
	case t == scalar{'f', 8}:
		return device.Value(math.Float64frombits(bits))
	case t.size == 1:
		return device.Value(uint8(bits))
	case t.size == 2:
		return device.Value(uint16(bits))
	case t.size == 4:
		return device.Value(uint32(bits))
	}
	return device.Value(bits)
}

// format spells the value at the start of data. A float gets the fewest digits that identify it.
func (t scalar) format(data []byte) string {
	var word [8]byte
	copy(word[:], data[:t.size])
	bits := binary.LittleEndian.Uint64(word[:])
	switch shift := 64 - 8*t.size; {
	case t.class == 'i':
		return strconv.FormatInt(int64(bits<<shift)>>shift, 10)
	case t.class == 'u':
		return strconv.FormatUint(bits, 10)
	case t.size == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	}
	return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
}

// values is memory read as an array of one type.
type values struct {
	t    scalar
	data []byte
}

// String elides past 64 values.
func (v values) String() string {
	const shown = 64
	count := len(v.data) / v.t.size
	var words []string
	for i := range min(count, shown) {
		words = append(words, v.t.format(v.data[i*v.t.size:]))
	}
	if count > shown {
		words = append(words, fmt.Sprintf("... (%d more)", count-shown))
	}
	return strings.Join(words, " ")
}

// MarshalJSON gives every value. JSON has no number for NaN or an infinity, so those are strings.
func (v values) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for at := 0; at < len(v.data); at += v.t.size {
		if at > 0 {
			out = append(out, ',')
		}
		if text := v.t.format(v.data[at:]); strings.ContainsAny(text, "NI") {
			out = strconv.AppendQuote(out, text)
		} else {
			out = append(out, text...)
		}
	}
	return append(out, ']'), nil
}
