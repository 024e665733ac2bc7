// Package spirv reads, edits and writes SPIR-V for the Kernel execution model. Parse gives a Module to read,
// and Module.Edit gives an Editor to change it:
//
//	m, err := spirv.Parse(code)
//	e := m.Edit()
//	e.SetLinkage(id, "table", spirv.Exported)
//	code = e.Bytes()
//
// The package is not a validator. Real compilers emit modules that mistype pointers and use ids before defining
// them. So ids are resolved only after the whole module has been read, and a module is refused only if its
// meaning is unclear.
package spirv

import (
	"encoding/binary"
)

const (
	magic       = 0x07230203
	headerWords = 5
)

// Is reports whether data starts with SPIR-V's magic number, in either byte order.
func Is(data []byte) bool { return byteOrder(data) != nil }

func byteOrder(data []byte) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 4 && order.Uint32(data) == magic {
			return order
		}
	}
	return nil
}

// Parse reads a module in either byte order.
func Parse(data []byte) (*Module, error) {
	order := byteOrder(data)
	switch {
	case order == nil:
		return nil, invalidf("not SPIR-V: the magic number is missing")
	case len(data) < 4*headerWords:
		return nil, invalidf("truncated SPIR-V: %d bytes, but the header alone takes %d", len(data), 4*headerWords)
	case len(data) > MaxSize:
		return nil, invalidf("SPIR-V of %d bytes; the limit is %d", len(data), MaxSize)
	case len(data)%4 != 0:
		return nil, invalidf("truncated SPIR-V: %d bytes is not a whole number of words", len(data))
	}
	words := make([]uint32, len(data)/4)
	for i := range words {
		words[i] = order.Uint32(data[4*i:])
	}
	m := &Module{
		Major:     int(words[1] >> 16 & 0xff),
		Minor:     int(words[1] >> 8 & 0xff),
		size:      len(words),
		generator: words[2],
		bound:     ID(words[3]),
	}
	if m.Major != 1 {
		return nil, invalidf("SPIR-V version %d.%d; expected 1.x", m.Major, m.Minor)
	}
	var err error
	m.Insts, err = split(words)
	if err != nil {
		return nil, err
	}
	if err := m.index(); err != nil {
		return nil, err
	}
	return m, nil
}

// split cuts the words after the header into instructions.
func split(words []uint32) ([]Inst, error) {
	end := len(words) // a section or a flash image may pad the module with zeros
	for end > headerWords && words[end-1] == 0 {
		end--
	}
	count := 0
	for at := headerWords; at < end; count++ {
		op, n := Op(words[at]), int(words[at]>>16)
		if n == 0 {
			return nil, invalidf("damaged SPIR-V: the instruction at byte %d has no length", 4*at)
		}
		if at+n > len(words) {
			return nil, invalidf("truncated SPIR-V: %v at byte %d takes %d bytes, but %d remain", op, 4*at, 4*n, 4*(len(words)-at))
		}
		at += n
	}
	insts := make([]Inst, count)
	at := headerWords
	for i := range insts {
		next := at + int(words[at]>>16)
		insts[i] = Inst{Op: Op(words[at]), Offset: uint32(4 * at), Args: words[at+1 : next : next]}
		if err := insts[i].takeResult(); err != nil {
			return nil, err
		}
		at = next
	}
	return insts, nil
}

// takeResult moves the type and the result out of the operands.
func (in *Inst) takeResult() error {
	s := in.Op.shape()
	if s == nil {
		return nil
	}
	lead := 0
	if s.typed {
		in.Type = in.ID(lead)
		lead++
	}
	if s.result {
		in.Result = in.ID(lead)
		lead++
	}
	if len(in.Args) < lead+s.required {
		return in.Errorf("has %d operands; expected at least %d", len(in.Args), lead+s.required)
	}
	if s.result && (in.Result == 0 || in.Result > maxID) {
		return in.Errorf("result id %d is outside 1-%d", in.Result, maxID)
	}
	in.Args = in.Args[lead:]
	return nil
}
