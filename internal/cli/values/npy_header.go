package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// The header of a .npy file is a Python literal, such as
//
//	{'descr': [('id', '<i4'), ('pos', '>f8', (3,))], 'fortran_order': False, 'shape': (10, 2), }
//
// It is read by respelling it as JSON.

// opaque is the class of NumPy's type V2, two bytes with no meaning. The package ml_dtypes saves bfloat16 as that.
const opaque Class = 'V'

// npyHeader describes the array in a .npy file.
type npyHeader struct {
	dtype
	fortranOrder bool
	shape        []int
}

// dtype is the type of an array's elements.
type dtype struct {
	element   Type
	bigEndian []bool // for each of element's fields
	complex   bool   // element is a structure of the real and the imaginary part
}

var errDamagedHeader = errors.New("its header is damaged")

// splitNPY reads the header of a file that starts with npyMagic, and returns the data after it.
func splitNPY(file []byte) (h npyHeader, data []byte, err error) {
	const maxHeader = 1 << 20
	rest := file[len(npyMagic):]
	if len(rest) < 6 {
		return h, nil, errDamagedHeader
	}
	version := rest[0]
	lengthType := Type{Class: Unsigned, Size: 4}
	switch {
	case version < 1 || version > 3:
		return h, nil, fmt.Errorf("it has version %d of the .npy format; expected 1, 2 or 3", version)
	case version == 1:
		lengthType.Size = 2
	}
	length := int(lengthType.load(rest[2:]).bits)
	rest = rest[2+lengthType.Size:]
	if length > min(len(rest), maxHeader) {
		return h, nil, errDamagedHeader
	}
	text := string(rest[:length])
	if version < 3 {
		text, _ = charmap.ISO8859_1.NewDecoder().String(text) // every byte is valid
	}
	h, err = parseNPYHeader(text)
	return h, rest[length:], err
}

// pythonToken matches what Python spells otherwise than JSON, and the strings that may seem to hold such things.
var pythonToken = regexp.MustCompile(`'[^']*'|"[^"]*"|,\s*[)\]}]|[()]|True|False|\d+L`)

func pythonToJSON(token string) string {
	switch token[0] {
	case '\'', '"':
		return strconv.Quote(token[1 : len(token)-1])
	case ',': // JSON allows no comma after the last item
		return pythonToJSON(token[len(token)-1:])
	case '(':
		return "["
	case ')':
		return "]"
	}
	return strings.ToLower(strings.TrimSuffix(token, "L")) // Python 2 wrote a long integer as 10L
}

func parseNPYHeader(text string) (h npyHeader, err error) {
	var keys struct {
		Descr        json.RawMessage `json:"descr"`
		FortranOrder *bool           `json:"fortran_order"`
		Shape        []int           `json:"shape"`
	}
	err = json.Unmarshal([]byte(pythonToken.ReplaceAllStringFunc(text, pythonToJSON)), &keys)
	const maxDimensions = 64 // as in NumPy
	if err != nil || keys.FortranOrder == nil || keys.Shape == nil || len(keys.Shape) > maxDimensions ||
		slices.ContainsFunc(keys.Shape, func(extent int) bool { return extent < 0 }) {
		return h, errDamagedHeader
	}
	h.fortranOrder = *keys.FortranOrder
	h.shape = keys.Shape
	h.dtype, err = parseDescr(keys.Descr, 0)
	return h, err
}

// parseDescr reads the name of a number's type, or a list of members.
func parseDescr(descr json.RawMessage, depth int) (d dtype, err error) {
	var name string
	if err := json.Unmarshal(descr, &name); err == nil {
		return parseNumberDescr(name)
	}
	if depth >= maxDepth {
		return d, errTooLarge
	}
	var members [][]json.RawMessage
	if err := json.Unmarshal(descr, &members); err != nil {
		return d, errDamagedHeader
	}
	l := newLayout()
	for _, parts := range members {
		bigEndian, err := l.addDescr(parts, depth)
		if err != nil {
			return d, err
		}
		d.bigEndian = append(d.bigEndian, bigEndian...)
	}
	if len(l.Members) == 0 {
		return d, errDamagedHeader
	}
	d.element = l.Type
	return d, nil
}

var paddingDescr = regexp.MustCompile(`^"\|V(\d{1,6})"$`)

// addDescr adds a member that is given as (name, type) or (name, type, shape). It returns the byte order of its fields.
func (l *layout) addDescr(parts []json.RawMessage, depth int) (bigEndian []bool, err error) {
	var m Member
	var shape []int
	if len(parts) < 2 {
		return nil, errDamagedHeader
	}
	err = json.Unmarshal(parts[0], &m.Name)
	if err == nil && len(parts) > 2 {
		err = json.Unmarshal(parts[2], &shape)
	}
	if err != nil {
		return nil, errDamagedHeader
	}
	if padding := paddingDescr.FindSubmatch(parts[1]); padding != nil && m.Name == "" {
		size, _ := strconv.Atoi(string(padding[1]))
		l.Size += size
		return nil, nil
	}
	count := 1
	for _, extent := range shape {
		if extent < 1 || extent > maxFields/count {
			return nil, errTooLarge
		}
		count *= extent
		m.Count = count
	}
	d, err := parseDescr(parts[1], depth+1)
	if err != nil {
		return nil, err
	}
	m.Type = d.element
	if err := l.add(m, count*m.Type.Size, 1); err != nil {
		return nil, err
	}
	return slices.Repeat(d.bigEndian, count), nil
}

var numberDescr = regexp.MustCompile(`^([<>|=]?)([iu][1248]|f[248]|b1|V2|c8|c16)$`)

func parseNumberDescr(name string) (d dtype, err error) {
	parts := numberDescr.FindStringSubmatch(name)
	if parts == nil {
		return d, fmt.Errorf("its type %.40q is not supported; expected integers, floats of up to 64 bits, or structures of them", name)
	}
	size, _ := strconv.Atoi(parts[2][1:])
	d.element = Type{Class: Class(parts[2][0]), Size: size}
	d.bigEndian = []bool{parts[1] == ">"}
	switch parts[2][0] {
	case 'b': // a Boolean
		d.element.Class = Unsigned
	case 'c':
		part := Type{Class: IEEEFloat, Size: size / 2}
		d.element = Type{Class: Structure, Size: size, Members: []Member{{"real", part, 0, 0}, {"imag", part, part.Size, 0}}}
		d.bigEndian = slices.Repeat(d.bigEndian, 2)
		d.complex = true
	}
	return d, nil
}
