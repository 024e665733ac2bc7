package values

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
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
	Size          int
	File          File // if it has a path, a buffer's contents are to be read from it, and Data and Size are not set
	Uninitialised bool // a buffer is left as the device allocates it
}

// SpecForms shows each way to write a Spec.
const SpecForms = `  i32=5              a value
  i32[16]            a buffer of 16 zeros
  i32[16]=uninit     a buffer that nothing has written yet
  f32[]=1,2,3        a buffer of these values
  f32[]=@FILE        a buffer of the values in a .npy, .csv, .tsv or .txt file, or of any other file's bytes
  {x:f32,n:i32}[16]  a buffer of structures
  {x:f32,n:i32}=1,2  a structure, by value
  f32x4=1,2,3,4      a vector, by value
  bytes=01ff...      any value, as its bytes in hexadecimal
  local=BYTES        work-group memory
  null               a null pointer`

// bufferType matches "TYPE[COUNT]" and "TYPE[]". The type may be a structure with brackets of its own.
var bufferType = regexp.MustCompile(`(?s)^(.*)\[([^\[\]]*)\]$`)

// ParseSpec reads one of SpecForms.
func ParseSpec(text string, named Types) (s Spec, err error) {
	left, right, assigned := strings.Cut(text, "=")
	left, right = strings.TrimSpace(left), strings.TrimSpace(right)
	buffer := bufferType.FindStringSubmatch(left)
	counted := buffer != nil && buffer[2] != ""
	switch {
	case left == "null" && !assigned:
		return Spec{Kind: Null}, nil
	case counted && right == "uninit":
		s, err = parseBuffer(buffer[1], buffer[2], "", named)
		s.Uninitialised = true
		return s, err
	case assigned == counted: // there must be either a count or a value
		return s, errors.New("expected TYPE=VALUE, TYPE[COUNT], TYPE[]=VALUE,..., TYPE[]=@FILE or local=BYTES")
	case buffer != nil:
		return parseBuffer(buffer[1], buffer[2], right, named)
	case left == "local":
		size, err := parseCount(right, math.MaxInt32)
		return Spec{Kind: Local, Size: size}, err
	case left == "bytes":
		s.Data, err = hex.DecodeString(strings.Join(strings.Fields(right), ""))
		if err != nil || len(s.Data) == 0 {
			return s, errors.New("expected pairs of hexadecimal digits")
		}
		s.Kind = Composite
		return s, nil
	case vectorName.MatchString(left):
		return parseVector(left, right)
	}
	s.Type, err = ParseType(left, named)
	if err != nil {
		return s, err
	}
	if s.Type.Class != Structure {
		s.Data, err = s.Type.Append(nil, right)
		return s, err
	}
	s.Kind = Composite
	s.Data, err = parseList(s.Type, right)
	if err == nil && s.Len() != 1 {
		err = fmt.Errorf("expected one structure, but got %d; a buffer is written TYPE[]=VALUE,VALUE", s.Len())
	}
	return s, err
}

func parseBuffer(typeName, length, contents string, named Types) (s Spec, err error) {
	s.Kind = Buffer
	s.Type, err = ParseType(typeName, named)
	if err != nil {
		return s, err
	}
	switch format, path, _ := strings.Cut(contents, "@"); {
	case length != "":
		s.Size, err = parseCount(length, math.MaxInt/s.Type.Size)
		s.Size *= s.Type.Size
	case path != "":
		s.File.Path = path
		s.File.Format, err = ParseFormat(format)
	default:
		s.Data, err = parseList(s.Type, contents)
		s.Size = len(s.Data)
	}
	return s, err
}

func parseVector(name, list string) (s Spec, err error) {
	element, lanes, size, err := parseVectorType(name)
	if err != nil {
		return s, err
	}
	s = Spec{Kind: Composite, Array: Array{Type: element}}
	s.Data, err = parseList(element, list)
	if err != nil {
		return s, err
	}
	if s.Len() != lanes {
		return s, fmt.Errorf("expected %d values, but got %d", lanes, s.Len())
	}
	s.Data = append(s.Data, make([]byte, size-len(s.Data))...)
	return s, nil
}

// parseList reads numbers that are separated by commas. They fill the members of structures in order.
func parseList(t Type, list string) ([]byte, error) {
	items := strings.Split(strings.TrimSuffix(list, ","), ",")
	if perValue, _ := t.extent(); len(items)%perValue != 0 {
		return nil, fmt.Errorf("got %d numbers, but each %.60v holds %d", len(items), t, perValue)
	}
	fields := t.Fields()
	a := Array{Type: t, Data: make([]byte, len(items)/len(fields)*t.Size)}
	for k, item := range items {
		i, f := k/len(fields), &fields[k%len(fields)]
		bits, err := f.Type.parse(item)
		if err != nil && f.Name != "" {
			return nil, fmt.Errorf("%s: %w", a.locate(i, f), err)
		}
		if err != nil {
			return nil, err
		}
		a.set(i, f, bits)
	}
	return a.Data, nil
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
