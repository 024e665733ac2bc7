package spirv

// typ is a type, laid out as in OpenCL C. A value in a register has the same bytes as in memory.
type typ struct {
	size, align uint64

	// A scalar counts as a vector of one lane. A pointer is an integer of 64 bits, and a Boolean is one of 8.
	lanes    int
	laneSize uint64

	element *typ // of a vector or an array, or what a pointer points to
	storage uint32
	members []*typ
	offsets []uint64 // of the members
}

// The storage classes that matter here.
const (
	workgroupStorage = 4
	globalStorage    = 5
	functionStorage  = 7
)

func alignUp(n, align uint64) uint64 { return (n + align - 1) / align * align }

func scalar(size uint64) typ { return typ{size: size, align: size, lanes: 1, laneSize: size} }

// declareType fills in a type that a pointer may have mentioned already.
func (m *Module) declareType(in instruction) {
	which, operands := in.operands[0], in.operands[1:]
	t := at(m.types, which)
	switch in.op {
	case opTypeVoid, opTypeFunction:
		t.align = 1
	case 20: // OpTypeBool
		*t = scalar(1)
	case 21: // OpTypeInt
		*t = scalar(uint64(operands[0] / 8))
	case 22: // OpTypeFloat; a half can only be pointed to, as the device doesn't claim Float16
		*t = scalar(uint64(operands[0] / 8))
	case 23: // OpTypeVector; three lanes take the room of four
		element, lanes := m.types[operands[0]], uint64(operands[1])
		size := element.size * (lanes + lanes%2)
		*t = typ{size: size, align: size, lanes: int(lanes), laneSize: element.size, element: element}
	case 28: // OpTypeArray
		element := m.types[operands[0]]
		*t = typ{size: element.size * m.constantOf(operands[1]), align: element.align, element: element}
	case 30: // OpTypeStruct
		*t = m.structOf(operands, m.isDecorated(which, packed))
	case 32: // OpTypePointer
		*t = scalar(8)
		t.storage = operands[0]
		t.element = at(m.types, operands[1])
	default:
		refuse("it has the type %d", in.op)
	}
}

func (m *Module) structOf(members []id, isPacked bool) typ {
	t := typ{align: 1}
	for _, which := range members {
		member := m.types[which]
		if member == nil { // only a pointer can be used before it is declared
			member = at(m.types, which)
			*member = scalar(8)
		}
		align := member.align
		if isPacked {
			align = 1
		}
		t.members = append(t.members, member)
		t.offsets = append(t.offsets, reserve(&t.size, member.size, align))
		t.align = max(t.align, align)
	}
	t.size = alignUp(t.size, t.align)
	return t
}

// part returns the type and the offset of a composite's member or element.
func (t *typ) part(index uint64) (*typ, uint64) {
	if t.members != nil {
		return t.members[index], t.offsets[index]
	}
	return t.element, index * t.element.size
}
