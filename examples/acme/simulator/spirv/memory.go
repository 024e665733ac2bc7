package spirv

import "fmt"

// at returns the bytes at an address of any kind. A bad address is a fault.
func (w *item) at(address, size uint64) (data []byte) {
	within := func(memory []byte, offset uint64) []byte {
		if offset > uint64(len(memory)) || size > uint64(len(memory))-offset {
			return nil
		}
		return memory[offset:][:size]
	}
	switch storageOf(address) {
	case functionStorage:
		data = within(w.private, address-privateBase)
	case workgroupStorage:
		data = within(w.local, address-localBase)
	default:
		data = w.memory.Bytes(address, size)
	}
	if data == nil && size > 0 {
		panic(fault{fmt.Errorf("invalid memory access: %d bytes at %#x", size, address)})
	}
	return data
}

func storageOf(address uint64) uint32 {
	switch {
	case address >= privateBase:
		return functionStorage
	case address >= localBase:
		return workgroupStorage
	}
	return globalStorage
}

// memoryStep compiles an instruction that uses or makes a pointer. It returns nil for any other.
func (m *Module) memoryStep(in instruction) step {
	switch in.op {
	case opVariable: // which has its address already, but may have an initial value
		if len(in.operands) < 2 {
			return func(*item) {}
		}
		return store(in.result, m.valueOf(in.operands[1]))
	case 61: // OpLoad
		pointer := m.valueOf(in.operands[0])
		return func(w *item) { copy(w.bytes(in.result), w.at(w.get(pointer, 0), in.result.typ.size)) }
	case 62: // OpStore
		return store(m.valueOf(in.operands[0]), m.valueOf(in.operands[1]))
	case 63: // OpCopyMemory
		dst, src := m.valueOf(in.operands[0]), m.valueOf(in.operands[1])
		return func(w *item) { w.copy(dst, src, dst.typ.element.size) }
	case 64: // OpCopyMemorySized
		dst, src, size := m.valueOf(in.operands[0]), m.valueOf(in.operands[1]), m.valueOf(in.operands[2])
		return func(w *item) { w.copy(dst, src, w.get(size, 0)) }
	case 65, 66: // OpAccessChain, OpInBoundsAccessChain
		return m.accessChain(in, false)
	case 67, 70: // OpPtrAccessChain, OpInBoundsPtrAccessChain
		return m.accessChain(in, true)
	case 123: // OpGenericCastToPtrExplicit
		pointer := m.valueOf(in.operands[0])
		return func(w *item) {
			address := w.get(pointer, 0)
			w.set(in.result, 0, address*truth(storageOf(address) == in.operands[1]))
		}
	}
	return nil
}

func store(pointer, v *value) step {
	return func(w *item) { copy(w.at(w.get(pointer, 0), v.typ.size), w.bytes(v)) }
}

func (w *item) copy(dst, src *value, size uint64) {
	copy(w.at(w.get(dst, 0), size), w.at(w.get(src, 0), size))
}

// accessChain takes stepsFirst for a chain whose first index is among objects like the one that is pointed to.
func (m *Module) accessChain(in instruction, stepsFirst bool) step {
	type term struct {
		index  *value
		stride uint64
	}
	base := m.valueOf(in.operands[0])
	t := base.typ.element
	if stepsFirst {
		t = base.typ
	}
	var fixed uint64
	var terms []term
	for _, index := range in.operands[1:] {
		if t.members != nil {
			var offset uint64
			t, offset = t.part(m.constantOf(index))
			fixed += offset
		} else {
			t = t.element
			terms = append(terms, term{m.valueOf(index), t.size})
		}
	}
	return func(w *item) {
		address := w.get(base, 0) + fixed
		for _, term := range terms {
			address += uint64(w.signed(term.index, 0)) * term.stride
		}
		w.set(in.result, 0, address)
	}
}

// atomics give the new value from the old one. A lane's operands are the instruction's own, from the pointer on.
var atomics = map[uint32]func(old uint64, l lane) uint64{
	227: func(old uint64, _ lane) uint64 { return old },  // Load
	228: func(_ uint64, l lane) uint64 { return l.u(3) }, // Store
	229: func(_ uint64, l lane) uint64 { return l.u(3) }, // Exchange
	230: compareExchange,
	231: compareExchange,                                                                         // the weak one
	232: func(old uint64, _ lane) uint64 { return old + 1 },                                      // IIncrement
	233: func(old uint64, _ lane) uint64 { return old - 1 },                                      // IDecrement
	234: func(old uint64, l lane) uint64 { return old + l.u(3) },                                 // IAdd
	235: func(old uint64, l lane) uint64 { return old - l.u(3) },                                 // ISub
	236: func(old uint64, l lane) uint64 { return uint64(min(signExtend(old, l.size), l.s(3))) }, // SMin
	237: func(old uint64, l lane) uint64 { return min(old, l.u(3)) },                             // UMin
	238: func(old uint64, l lane) uint64 { return uint64(max(signExtend(old, l.size), l.s(3))) }, // SMax
	239: func(old uint64, l lane) uint64 { return max(old, l.u(3)) },                             // UMax
	240: func(old uint64, l lane) uint64 { return old & l.u(3) },                                 // And
	241: func(old uint64, l lane) uint64 { return old | l.u(3) },                                 // Or
	242: func(old uint64, l lane) uint64 { return old ^ l.u(3) },                                 // Xor
}

func compareExchange(old uint64, l lane) uint64 {
	if old == l.u(5) {
		return l.u(4)
	}
	return old
}

// atomicStep returns nil for an instruction that is not atomic.
func (m *Module) atomicStep(in instruction) step {
	change := atomics[in.op]
	if change == nil {
		return nil
	}
	operands := m.valuesOf(in.operands...)
	size := operands[0].typ.element.size
	return func(w *item) {
		data := w.at(w.get(operands[0], 0), size)
		w.memory.Lock()
		defer w.memory.Unlock()
		old := decode(data)
		encode(data, change(old, lane{w, operands, 0, size}))
		if in.result != nil {
			w.set(in.result, 0, old)
		}
	}
}
