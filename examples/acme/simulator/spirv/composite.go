package spirv

// compositeStep compiles an instruction that moves values or their parts between registers. It returns nil for any other.
func (m *Module) compositeStep(in instruction) step {
	result := in.result
	switch in.op {
	case 77: // OpVectorExtractDynamic
		vector, index := m.valueOf(in.operands[0]), m.valueOf(in.operands[1])
		return func(w *item) { w.set(result, 0, w.get(vector, int(w.get(index, 0)%uint64(vector.typ.lanes)))) }
	case 78: // OpVectorInsertDynamic
		vector, element, index := m.valueOf(in.operands[0]), m.valueOf(in.operands[1]), m.valueOf(in.operands[2])
		return func(w *item) {
			copy(w.bytes(result), w.bytes(vector))
			w.set(result, int(w.get(index, 0)%uint64(vector.typ.lanes)), w.get(element, 0))
		}
	case 79: // OpVectorShuffle
		return m.shuffle(in)
	case opCompositeNew:
		return m.construct(in)
	case 81: // OpCompositeExtract
		whole := m.valueOf(in.operands[0])
		offset := offsetOf(whole.typ, in.operands[1:])
		return func(w *item) { copy(w.bytes(result), w.bytes(whole)[offset:]) }
	case 82: // OpCompositeInsert
		part, whole := m.valueOf(in.operands[0]), m.valueOf(in.operands[1])
		offset := offsetOf(whole.typ, in.operands[2:])
		return func(w *item) {
			copy(w.bytes(result), w.bytes(whole))
			copy(w.bytes(result)[offset:], w.bytes(part))
		}
	case 83, 124: // OpCopyObject, OpBitcast
		source := m.valueOf(in.operands[0])
		return func(w *item) { copy(w.bytes(result), w.bytes(source)) }
	case 169: // OpSelect
		return m.selection(in)
	}
	return nil
}

func offsetOf(t *typ, indices []uint32) (total uint64) {
	for _, index := range indices {
		var offset uint64
		t, offset = t.part(uint64(index))
		total += offset
	}
	return total
}

func (m *Module) shuffle(in instruction) step {
	first, second := m.valueOf(in.operands[0]), m.valueOf(in.operands[1])
	return func(w *item) {
		for i, from := range in.operands[2:] {
			switch from := int(from); { // a lane beyond both vectors is undefined
			case from < first.typ.lanes:
				w.set(in.result, i, w.get(first, from))
			case from < first.typ.lanes+second.typ.lanes:
				w.set(in.result, i, w.get(second, from-first.typ.lanes))
			}
		}
	}
}

func (m *Module) construct(in instruction) step {
	parts, t := m.valuesOf(in.operands...), in.result.typ
	if t.lanes > 0 { // a vector may be made of shorter ones
		return func(w *item) {
			next := 0
			for _, part := range parts {
				for i := range part.typ.lanes {
					w.set(in.result, next, w.get(part, i))
					next++
				}
			}
		}
	}
	return func(w *item) {
		for i, part := range parts {
			_, offset := t.part(uint64(i))
			copy(w.bytes(in.result)[offset:], w.bytes(part))
		}
	}
}

func (m *Module) selection(in instruction) step {
	condition, choices := m.valueOf(in.operands[0]), m.valuesOf(in.operands[2], in.operands[1])
	if condition.typ.lanes == 1 {
		return func(w *item) { copy(w.bytes(in.result), w.bytes(choices[w.get(condition, 0)])) }
	}
	return func(w *item) {
		for i := range condition.typ.lanes {
			w.set(in.result, i, w.get(choices[w.get(condition, i)], i))
		}
	}
}
