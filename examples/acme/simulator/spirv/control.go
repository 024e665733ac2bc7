package spirv

import "errors"

// call is a call that has not returned.
type call struct {
	returnTo int
	result   *value
}

// stepIn compiles an instruction of a block.
func (m *Module) stepIn(block *label, in instruction) step {
	jump := func(w *item, to *label) {
		w.from = block
		w.next = to.at
	}
	switch in.op {
	case 57: // OpFunctionCall
		return m.call(in)
	case 224: // OpControlBarrier
		const workgroupScope = 2
		if m.constantOf(in.operands[0]) != workgroupScope {
			refuse("it has a barrier that is not for a work-group")
		}
		return func(w *item) { w.state = atBarrier }
	case 249: // OpBranch
		to := at(m.labels, in.operands[0])
		return func(w *item) { jump(w, to) }
	case 250: // OpBranchConditional
		condition := m.valueOf(in.operands[0])
		targets := [2]*label{at(m.labels, in.operands[2]), at(m.labels, in.operands[1])}
		return func(w *item) { jump(w, targets[w.get(condition, 0)]) }
	case 251: // OpSwitch
		choose := m.chooser(in)
		return func(w *item) { jump(w, choose(w)) }
	case 253: // OpReturn
		return func(w *item) { w.leave(nil) }
	case 254: // OpReturnValue
		result := m.valueOf(in.operands[0])
		return func(w *item) { w.leave(w.bytes(result)) }
	case 255: // OpUnreachable
		return func(*item) { panic(fault{errors.New("it reached code that was marked unreachable")}) }
	}
	return m.stepOf(in)
}

func (m *Module) chooser(in instruction) func(*item) *label {
	selector, otherwise := m.valueOf(in.operands[0]), at(m.labels, in.operands[1])
	words := (selector.typ.size + 3) / 4
	cases := map[uint64]*label{}
	for rest := in.operands[2:]; len(rest) > 0; rest = rest[words+1:] {
		cases[truncate(literal(rest[:words]), selector.typ.size)] = at(m.labels, rest[words])
	}
	return func(w *item) *label {
		if to := cases[w.get(selector, 0)]; to != nil {
			return to
		}
		return otherwise
	}
}

// phi takes two steps, as all of a block's phis must read before any writes.
func (m *Module) phi(in instruction) (read, write step) {
	sources := map[*label]*value{}
	for rest := in.operands; len(rest) > 0; rest = rest[2:] {
		sources[at(m.labels, rest[1])] = m.valueOf(rest[0])
	}
	held := m.newValue(in.result.typ, false)
	read = func(w *item) { copy(w.bytes(held), w.bytes(sources[w.from])) }
	write = func(w *item) { copy(w.bytes(in.result), w.bytes(held)) }
	return read, write
}

func (m *Module) call(in instruction) step {
	callee, args := at(m.functions, in.operands[0]), m.valuesOf(in.operands[1:]...)
	return func(w *item) {
		for i, p := range callee.params {
			if p.copyAt != 0 {
				w.pass(p, w.at(w.get(args[i], 0), p.typ.element.size))
			} else {
				w.pass(p, w.bytes(args[i]))
			}
		}
		w.calls = append(w.calls, call{w.next, in.result})
		w.next = callee.start
	}
}

// pass sets a parameter. For a structure that is passed by value, data is the structure.
func (w *item) pass(p param, data []byte) {
	if p.copyAt == 0 {
		copy(w.bytes(p.value), data)
		return
	}
	copy(w.at(p.copyAt, p.typ.element.size), data)
	w.set(p.value, 0, p.copyAt)
}

func (w *item) leave(result []byte) {
	if len(w.calls) == 0 {
		w.state = done
		return
	}
	last := w.calls[len(w.calls)-1]
	w.calls = w.calls[:len(w.calls)-1]
	copy(w.bytes(last.result), result)
	w.next = last.returnTo
}
