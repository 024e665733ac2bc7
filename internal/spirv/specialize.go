package spirv

// specID returns the id by which the host sets a specialisation constant.
func (m *Module) specID(in *Inst) (id uint32, ok bool) {
	if in.Op != OpSpecConstant && in.Op != OpSpecConstantTrue && in.Op != OpSpecConstantFalse {
		return 0, false
	}
	decoration := m.Decoration(in.Result, DecorationSpecId)
	if decoration == nil {
		return 0, false
	}
	return decoration.Word(2), true
}

// SpecConstants returns the size in bytes of each specialisation constant, by SpecId. A Boolean's size is 1.
func (m *Module) SpecConstants() map[uint32]int {
	sizes := map[uint32]int{}
	for i := range m.Insts {
		in := &m.Insts[i]
		id, ok := m.specID(in)
		if !ok {
			continue
		}
		if t := m.Def(in.Type); in.Op == OpSpecConstant && t != nil {
			sizes[id] = min(max(int(t.Word(0)/8), 1), 8)
		} else {
			sizes[id] = 1
		}
	}
	return sizes
}

// Specialize replaces the defaults of specialisation constants with the given bits.
func (m *Module) Specialize(values map[uint32]uint64) {
	for i := range m.Insts {
		in := &m.Insts[i]
		id, ok := m.specID(in)
		bits, given := values[id]
		switch {
		case !ok || !given:
		case in.Op == OpSpecConstant:
			in.Args = []uint32{uint32(bits), uint32(bits >> 32)}[:min(len(in.Args), 2)]
		case bits != 0:
			in.Op = OpSpecConstantTrue
		default:
			in.Op = OpSpecConstantFalse
		}
	}
}
