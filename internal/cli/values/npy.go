package values

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// A .npy file is npyMagic, two bytes of version, the length of the header, the header and the values.
const npyMagic = "\x93NUMPY"

// readNPY converts the values of a .npy file to type t, in C's order. It fails if any value would change.
func readNPY(t Type, file []byte) (Array, error) {
	h, data, err := splitNPY(file)
	if err != nil {
		return Array{}, err
	}
	count := 1
	for _, extent := range h.shape {
		if extent == 0 {
			return Array{}, errors.New("the array is empty")
		}
		if extent > len(data)/count {
			return Array{}, fmt.Errorf("the shape %v needs more than its %d bytes of data", h.shape, len(data))
		}
		count *= extent
	}
	if len(data)%count != 0 || len(data)/count != h.element.Size {
		return Array{}, fmt.Errorf("it has %d bytes of data; expected %d values of %d bytes", len(data), count, h.element.Size)
	}
	if h.fortranOrder {
		data = toCOrder(data, h.shape, h.element.Size)
	}
	from := Array{Type: h.element, Data: data, Shape: h.shape}
	if h.element.Class == Structure && !h.complex {
		return convertRecords(from, h.bigEndian, t)
	}
	if h.complex {
		from.Type = h.element.Members[0].Type
		from.Shape = append(from.Shape, 2)
	}
	return convertNumbers(from, h.bigEndian[0], t)
}

// toCOrder reorders the values of an array in which the first index varies fastest, so that the last does.
func toCOrder(data []byte, shape []int, size int) []byte {
	out := make([]byte, 0, len(data))
	strides := make([]int, len(shape))
	stride := size
	for d, extent := range shape {
		strides[d] = stride
		stride *= extent
	}
	index := make([]int, len(shape))
	for offset := 0; len(out) < len(data); {
		out = append(out, data[offset:offset+size]...)
		for d := len(shape) - 1; d >= 0; d-- {
			index[d]++
			offset += strides[d]
			if index[d] < shape[d] {
				break
			}
			index[d] = 0
			offset -= shape[d] * strides[d]
		}
	}
	return out
}

// convertNumbers converts an array of numbers. For a structure, each row gives the members of one value.
func convertNumbers(from Array, bigEndian bool, t Type) (Array, error) {
	if from.Type.Class == t.Class && from.Type.Size == t.Size && !bigEndian {
		return from, nil
	}
	fields := t.Fields()
	shape := from.Shape
	if t.Class == Structure {
		if len(shape) == 0 || shape[len(shape)-1] != len(fields) {
			return Array{}, fmt.Errorf("its shape is %v; expected a structured array, or rows of the %d numbers of %.60v", shape, len(fields), t)
		}
		shape = shape[:len(shape)-1]
	}
	to, err := newArray(t, from.Len()/len(fields), shape)
	if err != nil {
		return to, err
	}
	source := Field{Type: from.Type}
	for k := range from.Len() {
		if err := to.setExactly(k/len(fields), &fields[k%len(fields)], from.at(k, &source), bigEndian); err != nil {
			return Array{}, err
		}
	}
	return to, nil
}

// convertRecords converts a structured array. It matches the members by name, so their order and padding may differ.
func convertRecords(from Array, bigEndian []bool, t Type) (Array, error) {
	sources := from.Type.Fields()
	indexes := map[string]int{}
	var names []string
	for k, f := range sources {
		indexes[f.Name] = k
		names = append(names, f.Name)
	}
	if t.Class != Structure {
		return Array{}, fmt.Errorf("it holds structures with the members %.200q; expected %v values", strings.Join(names, ", "), t)
	}
	to, err := newArray(t, from.Len(), from.Shape)
	if err != nil {
		return to, err
	}
	for _, f := range t.Fields() {
		k, found := indexes[f.Name]
		if !found {
			return Array{}, fmt.Errorf("it has no member %s, only %.200q", f.Name, strings.Join(names, ", "))
		}
		for i := range to.Len() {
			if err := to.setExactly(i, &f, from.at(i, &sources[k]), bigEndian[k]); err != nil {
				return Array{}, err
			}
		}
	}
	if extra := len(sources) - len(t.Fields()); extra > 0 {
		return Array{}, fmt.Errorf("its members %.200q are %d more than those of %.60v", strings.Join(names, ", "), extra, t)
	}
	return to, nil
}

// newArray returns count values that are all zero.
func newArray(t Type, count int, shape []int) (Array, error) {
	if count > maxFileSize/t.Size {
		return Array{}, fmt.Errorf("%d values of type %.60v are over the limit of %d bytes", count, t, maxFileSize)
	}
	return Array{Type: t, Data: make([]byte, count*t.Size), Shape: shape}, nil
}

// setExactly stores a number from a file in value i, unless the field's type can't hold it.
func (a Array) setExactly(i int, f *Field, n number, bigEndian bool) error {
	if bigEndian {
		n.bits = bits.ReverseBytes64(n.bits) >> (64 - 8*n.size)
	}
	if n.class == opaque {
		if f.Type.Class != BrainFloat {
			return fmt.Errorf("its type V2 is read only as bf16, not as %v", f.Type)
		}
		n.class = BrainFloat
	}
	converted, exact := n.convert(f.Type)
	if !exact {
		return fmt.Errorf("%s: the %v value %v is not exactly a value of type %v; convert the array with astype, or change the type",
			a.locate(i, f), n.typ(), n, f.Type)
	}
	a.set(i, f, converted)
	return nil
}

// encodeNPY writes structures without padding. NumPy has no bf16, so that is widened to f32.
func encodeNPY(a Array) []byte {
	shape := a.Shape
	if shape == nil {
		shape = []int{a.Len()}
	}
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }", descrOf(a.Type), tupleOf(shape))
	const alignment = 64 // of the data
	version, lengthSize := byte(1), 2
	if len(header)+alignment > math.MaxUint16 || strings.ContainsFunc(header, func(r rune) bool { return r >= 0x80 }) {
		version, lengthSize = 3, 4 // it has a longer header, in UTF-8
	}
	out := append([]byte(npyMagic), version, 0)
	start := len(out) + lengthSize
	length := alignUp(start+len(header)+1, alignment) - start
	out = binary.LittleEndian.AppendUint32(out, uint32(length))[:start]
	out = append(out, header+strings.Repeat(" ", length-len(header)-1)+"\n"...)

	out = slices.Grow(out, len(a.Data))
	fields := a.Type.Fields()
	for i := range a.Len() {
		for k := range fields {
			n := a.at(i, &fields[k])
			if n.class == BrainFloat {
				n = number{IEEEFloat, 4, n.bits << 16}
			}
			out = binary.LittleEndian.AppendUint64(out, n.bits)[:len(out)+n.size]
		}
	}
	return out
}

// descrOf returns the type that encodeNPY writes, as a Python literal.
func descrOf(t Type) string {
	switch {
	case t.Class == BrainFloat:
		return "'<f4'"
	case t.Class != Structure && t.Size == 1:
		return fmt.Sprintf("'|%c1'", t.Class)
	case t.Class != Structure:
		return fmt.Sprintf("'<%c%d'", t.Class, t.Size)
	}
	var members []string
	for _, m := range t.Members {
		shape := ""
		if m.Count > 0 {
			shape = ", " + tupleOf([]int{m.Count})
		}
		members = append(members, fmt.Sprintf("('%s', %s%s)", m.Name, descrOf(m.Type), shape))
	}
	return "[" + strings.Join(members, ", ") + "]"
}

func tupleOf(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprintf("(%d,)", numbers[0])
	}
	return strings.NewReplacer("[", "(", "]", ")", " ", ", ").Replace(fmt.Sprint(numbers))
}
