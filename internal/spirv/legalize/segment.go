package legalize

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Segment is the memory that holds a module's program-scope variables, which the host allocates.
// OpenCL gives the host no access to a program's own variables, and no way for two programs to share one.
//
//	int a = 7; int *p = &a; int zeros[100];    becomes    Data: 07 00 00 00 · · · · 00 00 00 00 00 00 00 00
//	                                                      Relocations: {Offset: 8, Unit: 0, Addend: 0}
//
// A module's layout depends only on its code, so those who import from it work out the same one.
type Segment struct {
	Size, Align uint64 // Size is more than zero
	// Data is what it holds at the start. The rest is zeros.
	Data        []byte
	Relocations []Relocation
	// Variables has the offset of each of the module's spirv.Interface.Variables.
	Variables []uint64
}

// Relocation says that the eight bytes at Offset are the address of a unit's segment, plus Addend.
type Relocation struct {
	Offset uint64
	Unit   int
	Addend uint64
}

// place is an address in a segment.
type place struct {
	segment Buffer
	offset  uint64
}

// layout is a unit's segment. The variables with initial values come first, then the other variables, and then the functions.
type layout struct {
	initialised           []spirv.ID
	dataSize, size, align uint64
}

// functionSize is the room that gives each function an address of its own. A pointer to a member function needs an even one.
const functionSize = 4

// unreadImports are variables that C++ code names but never reads, with sizes that cover the addresses taken in them.
var unreadImports = map[string]uint64{
	"_ZSt7nothrow":                              8,
	"__dso_handle":                              8,
	"_ZTVN10__cxxabiv117__class_type_infoE":     32,
	"_ZTVN10__cxxabiv120__si_class_type_infoE":  32,
	"_ZTVN10__cxxabiv121__vmi_class_type_infoE": 32,
}

// layOut gives places to a unit's variables and functions. They follow what start has.
// idOf gives the program's id for one of the unit's own.
func (p *program) layOut(segment Buffer, start layout, unit *spirv.Editor, idOf func(spirv.ID) spirv.ID) layout {
	l := start
	l.initialised = slices.Clone(start.initialised)
	add := func(id spirv.ID, size, align uint64) {
		offset := spirv.AlignUp(l.size, align)
		p.places[idOf(id)] = place{segment, offset}
		l.size = offset + max(size, 1)
		l.align = max(l.align, align)
		if l.size > p.target.MaxBufferSize {
			spirv.Refuse("the image's variables are over the device's limit of %d bytes", p.target.MaxBufferSize)
		}
	}
	addVariable := func(v *spirv.Inst) {
		t := pointee(unit, v.Type)
		add(v.Result, t.Size, alignment(unit, v.Result, t))
	}
	var zeroed []*spirv.Inst
	for _, v := range unit.Variables {
		name, linkage := unit.Linkage(v.Result)
		switch class := spirv.StorageClass(v.Args[0]); {
		case class == spirv.StorageClassWorkgroup || unit.Decoration(v.Result, spirv.DecorationBuiltIn) != nil:
		case linkage == spirv.Imported && unreadImports[name] != 0:
			add(v.Result, unreadImports[name], 8)
		case linkage == spirv.Imported:
		case v.ID(1) == 0 || isBlank(unit.Defined(v.ID(1))):
			zeroed = append(zeroed, v)
		default:
			addVariable(v)
			l.initialised = append(l.initialised, idOf(v.Result))
		}
	}
	l.dataSize = l.size
	for _, v := range zeroed {
		addVariable(v)
	}
	for _, f := range unit.Functions {
		add(f.Def.Result, functionSize, functionSize)
	}
	return l
}

func isBlank(constant *spirv.Inst) bool {
	return constant.Op == spirv.OpConstantNull || constant.Op == spirv.OpUndef
}

// alignment returns that of the variable or parameter id, which holds a t.
func alignment(e *spirv.Editor, id spirv.ID, t *spirv.Type) uint64 {
	const maxAlign = 1 << 16
	align := t.Align
	if in := e.Decoration(id, spirv.DecorationAlignment); in != nil {
		align = max(align, uint64(in.Word(2)))
	}
	if align > maxAlign || bits.OnesCount64(align) != 1 {
		spirv.Refuse("alignment %d is not a power of two up to %d", align, maxAlign)
	}
	return align
}

// initialSegment works out the initial values of a unit's variables.
func (p *program) initialSegment(m *module) Segment {
	data := image{program: p, bytes: make([]byte, m.dataSize)}
	for _, id := range m.initialised {
		v := p.Defined(id)
		data.variable = id
		data.write(v.ID(1), p.places[id].offset, p.contents(v).Size)
	}
	s := Segment{Size: max(m.size, 1), Align: m.align, Data: data.bytes, Relocations: data.relocations}
	for _, id := range m.exports {
		s.Variables = append(s.Variables, p.places[id].offset)
	}
	return s
}

// image is memory that constants are written to.
type image struct {
	*program
	bytes       []byte
	relocations []Relocation
	variable    spirv.ID // that is being written, for messages
}

func (m *image) refuse(in *spirv.Inst) {
	spirv.Refuse("the initial value of the variable %s can't be worked out before the program runs: %v at byte %d", m.spell(m.variable), in.Op, in.Offset)
}

// write puts a constant in the room bytes at an offset.
func (m *image) write(id spirv.ID, offset, room uint64) {
	in := m.Defined(id)
	if isBlank(in) {
		return
	}
	t := m.Layout(in.Type)
	if t.Size > room {
		spirv.Refuse("%v at byte %d doesn't fit its place", in.Op, in.Offset)
	}
	if in.Op == spirv.OpConstantComposite {
		if t.Kind < spirv.Vector || uint64(len(in.Args)) != t.Len {
			spirv.Refuse("%v at byte %d doesn't fit its type", in.Op, in.Offset)
		}
		for i := range t.Len {
			if member := t.Member(i); member.Type.Size > 0 {
				m.write(in.ID(int(i)), offset+member.Offset, member.Type.Size)
			}
		}
		return
	}
	value := m.evaluate(id)
	switch {
	case t.Kind >= spirv.Vector || t.Size > 8 || value.isAddress && t.Size != 8:
		m.refuse(in)
	case value.isAddress:
		m.relocations = append(m.relocations, Relocation{offset, int(value.segment), value.offset})
	default:
		copy(m.bytes[offset:], binary.LittleEndian.AppendUint64(nil, value.offset)[:t.Size])
	}
}

// scalar is an address or, with only the offset set, a number.
type scalar struct {
	place
	isAddress bool
}

// evaluate works out a scalar constant. checkDefinitions has made sure that none contains itself.
func (m *image) evaluate(id spirv.ID) scalar {
	in := m.Defined(id)
	switch in.Op {
	case spirv.OpUndef:
		return scalar{}
	case spirv.OpConstantFunctionPointerINTEL:
		return scalar{m.places[in.ID(0)], true}
	case spirv.OpVariable:
		at, placed := m.places[id]
		if spirv.StorageClass(in.Args[0]) == spirv.StorageClassWorkgroup {
			m.refuse(in)
		}
		// An import that has no place is unresolved, so nothing uses the variable that holds its address.
		return scalar{at, placed}
	case spirv.OpSpecConstantOp:
		return m.evaluateOperation(in)
	}
	value, known := m.Literal(id)
	if !known {
		m.refuse(in)
	}
	return scalar{place: place{offset: value}}
}

func (m *image) evaluateOperation(constant *spirv.Inst) scalar {
	in := operationOf(constant)
	value := m.evaluate(in.ID(0))
	switch in.Op {
	case spirv.OpBitcast, spirv.OpPtrCastToGeneric, spirv.OpGenericCastToPtr, spirv.OpConvertPtrToU, spirv.OpConvertUToPtr, spirv.OpUConvert:
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		value.offset += m.chainOffset(constant)
	case spirv.OpIAdd, spirv.OpISub:
		value = m.addOrSubtract(in, value)
	default:
		m.refuse(in)
	}
	size := m.Layout(in.Type).Size
	if size < 8 && value.isAddress {
		m.refuse(in)
	}
	if size < 8 {
		value.offset &= 1<<(8*size) - 1
	}
	return value
}

func (m *image) addOrSubtract(in *spirv.Inst, left scalar) scalar {
	if in.ID(0) == in.ID(1) { // which also keeps a chain of such sums from taking exponential time
		m.refuse(in)
	}
	right := m.evaluate(in.ID(1))
	switch {
	case in.Op == spirv.OpIAdd && !right.isAddress:
		left.offset += right.offset
	case in.Op == spirv.OpIAdd && !left.isAddress:
		right.offset += left.offset
		return right
	case in.Op == spirv.OpISub && !right.isAddress:
		left.offset -= right.offset
	case in.Op == spirv.OpISub && left.isAddress && left.segment == right.segment:
		return scalar{place: place{offset: left.offset - right.offset}}
	default:
		m.refuse(in)
	}
	return left
}

// chainOffset returns the number of bytes that a constant access chain adds to its base.
func (m *image) chainOffset(constant *spirv.Inst) (offset uint64) {
	in := operationOf(constant)
	index := func(id spirv.ID) uint64 {
		value, known := m.Literal(id)
		if !known {
			m.refuse(in)
		}
		unused := 64 - min(m.Layout(m.TypeOf(id)).Bits, 64)
		return uint64(int64(value<<unused) >> unused)
	}
	if m.CountsBytes(constant) {
		return index(in.ID(2))
	}
	t := pointee(m.Editor, m.TypeOf(in.ID(0)))
	indexes := idsOf(in.Args[1:])
	if hasElement(in.Op) {
		offset = index(indexes[0]) * t.Size
		indexes = indexes[1:]
	}
	for _, id := range indexes {
		i := index(id)
		switch {
		case t.Elem != nil || t.Kind == spirv.Struct && i < t.Len:
			member := t.Member(i) // which wraps round rightly for a negative index
			offset += member.Offset
			t = member.Type
		case i != 0: // LLVM may give the base the type of its own first member
			m.refuse(in)
		}
	}
	return offset
}

// operationOf returns the instruction that an OpSpecConstantOp performs.
func operationOf(constant *spirv.Inst) *spirv.Inst {
	in, err := constant.Unwrap()
	if err != nil {
		spirv.Refuse("%w", err)
	}
	if !in.Op.IsConstantOperation() {
		spirv.Refuse("%v at byte %d is not an operation on constants", in.Op, in.Offset)
	}
	return in
}

// hasElement reports whether an access chain's first index steps over whole pointees.
func hasElement(op spirv.Op) bool {
	return op == spirv.OpPtrAccessChain || op == spirv.OpInBoundsPtrAccessChain
}
