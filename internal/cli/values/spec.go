package values

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/support/infile"
)

// Kind is what a Spec passes.
type Kind int

// The kinds.
const (
	Scalar    Kind = iota // the one number in Data
	Composite             // Data, by value
	Local                 // Size bytes of work-group memory
	Null                  // a null pointer
	Buffer                // Size bytes: Data, or else zeros
)

// Spec is an argument of a kernel.
type Spec struct {
	Kind Kind
	Array
	Size int
	File string // if set, a buffer's contents are to be read from this file, and Data and Size are not set
}

// SpecForms shows each way to write a Spec.
const SpecForms = `  i32=5          a value
  i32[16]        a buffer of 16 zeros
  f32[]=1,2,3    a buffer of these values
  u8[]=@FILE     a buffer of the file's bytes
  local=BYTES    work-group memory
  f32x4=1,2,3,4  a vector, by value
  bytes=01ff...  a structure, by value, as its bytes in hexadecimal
  null           a null pointer`

// ParseSpec reads one of SpecForms.
func ParseSpec(text string) (s Spec, err error) {
	left, right, assigned := strings.Cut(text, "=")
	name, brackets, buffer := strings.Cut(strings.TrimSpace(left), "[")
	length, closed := strings.CutSuffix(brackets, "]")
	right = strings.TrimSpace(right)
	switch {
	case name == "null" && !assigned && !buffer:
		return Spec{Kind: Null}, nil
	case buffer != closed || assigned == (length != ""): // brackets must pair up, and there is either a count or a value
		return s, errors.New("expected TYPE=VALUE, TYPE[COUNT], TYPE[]=VALUE,..., TYPE[]=@FILE or local=BYTES")
	case buffer:
		return parseBuffer(name, length, right)
	case name == "local":
		size, err := parseCount(right, math.MaxInt32)
		return Spec{Kind: Local, Size: size}, err
	case name == "bytes":
		s.Data, err = hex.DecodeString(strings.Join(strings.Fields(right), ""))
		if err != nil || len(s.Data) == 0 {
			return s, errors.New("expected pairs of hexadecimal digits")
		}
		s.Kind = Composite
		return s, nil
	}
	element, lanes, vector := strings.Cut(name, "x")
	s.Type, err = ParseType(element)
	if err != nil {
		return s, err
	}
	if vector {
		return parseVector(s.Type, lanes, right)
	}
	s.Data, err = s.Type.Append(nil, right)
	return s, err
}

func parseBuffer(typeName, length, contents string) (s Spec, err error) {
	s.Kind = Buffer
	s.Type, err = ParseType(typeName)
	if err != nil {
		return s, err
	}
	switch {
	case length != "":
		s.Size, err = parseCount(length, math.MaxInt/s.Type.Size)
		s.Size *= s.Type.Size
	case len(contents) > 1 && contents[0] == '@':
		s.File = contents[1:]
	default:
		s.Data, err = parseList(s.Type, contents)
		s.Size = len(s.Data)
	}
	return s, err
}

func parseVector(t Type, lanes, list string) (Spec, error) {
	data, err := parseList(t, list)
	switch count := strconv.Itoa(len(data) / t.Size); {
	case !slices.Contains([]string{"2", "3", "4", "8", "16"}, lanes):
		err = errors.New("a vector has 2, 3, 4, 8 or 16 values")
	case err == nil && count != lanes:
		err = fmt.Errorf("expected %s values, but got %s", lanes, count)
	case lanes == "3": // a vector of three has the size of one of four
		data = append(data, make([]byte, t.Size)...)
	}
	return Spec{Kind: Composite, Array: Array{t, data}}, err
}

func parseList(t Type, list string) (data []byte, err error) {
	for item := range strings.SplitSeq(strings.TrimSuffix(list, ","), ",") {
		data, err = t.Append(data, item)
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// CheckName refuses a file whose extension shows that it doesn't hold raw binary values, such as a .csv file.
func CheckName(t Type, path string) error {
	suffix := strings.ToLower(filepath.Ext(path))
	if t.Size > 1 && slices.Contains([]string{".txt", ".csv", ".tsv", ".json", ".npy"}, suffix) {
		return fmt.Errorf("%s: a %s file would be misread; expected raw little-endian %v values, as NumPy's tofile writes them", path, suffix, t)
	}
	return nil
}

// ReadFile reads a file of raw little-endian values.
func ReadFile(t Type, path string) (Array, error) {
	const limit = 4 << 30
	if err := CheckName(t, path); err != nil {
		return Array{}, err
	}
	data, err := infile.Read(path, limit)
	if err == nil && (len(data) == 0 || len(data)%t.Size != 0) {
		err = fmt.Errorf("%s has %d bytes; expected one or more whole %v values, in binary", path, len(data), t)
	}
	return Array{t, data}, err
}

func parseCount(text string, limit int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 || n > limit {
		return 0, fmt.Errorf("%.40q is not a whole number from 1 to %d", text, limit)
	}
	return n, nil
}

// ParseDim reads the extents of a grid. Those that are absent are zero.
func ParseDim(fields []string) (extents [3]int, err error) {
	if len(fields) == 0 || len(fields) > len(extents) {
		return extents, errors.New("expected one, two or three numbers")
	}
	for i, field := range fields {
		extents[i], err = parseCount(field, math.MaxUint32)
		if err != nil {
			break
		}
	}
	return extents, err
}
