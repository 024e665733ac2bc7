package spirv

import (
	"encoding/binary"
	"slices"
)

// maxWords is the length of the longest instruction.
const maxWords = 0xffff

// encoding is a module's bytes, little-endian.
type encoding []byte

func (m *Module) header() encoding {
	out := make(encoding, 0, 4*m.size)
	out.words(magic, uint32(m.Major<<16|m.Minor<<8), m.generator, uint32(m.bound), 0)
	return out
}

func (out *encoding) words(words ...uint32) {
	for _, w := range words {
		*out = binary.LittleEndian.AppendUint32(*out, w)
	}
}

func (out *encoding) put(instructions ...*Inst) {
	for _, in := range instructions {
		start := len(*out)
		out.words(uint32(in.Op))
		if s := in.Op.shape(); s != nil && s.typed {
			out.words(uint32(in.Type))
		}
		if in.Result != 0 {
			out.words(uint32(in.Result))
		}
		out.words(in.Args...)
		length := (len(*out) - start) / 4
		if length > maxWords {
			Refuse("%v would take %d words; the limit is %d", in.Op, length, maxWords)
		}
		binary.LittleEndian.PutUint16((*out)[start+2:], uint16(length))
	}
}

// Bytes encodes the module's instructions, little-endian.
func (m *Module) Bytes() []byte {
	out := m.header()
	for i := range m.Insts {
		out.put(&m.Insts[i])
	}
	return out
}

// Bytes encodes the module, with its sections in the order that the specification requires. Names and
// decorations of ids that are no longer defined are left out.
func (e *Editor) Bytes() []byte {
	e.sortGlobals()
	e.listInterfaces()
	modes, names, decorations := e.liveNotes()
	out := e.header()
	for _, c := range e.capabilities {
		out.put(&Inst{Op: OpCapability, Args: []uint32{uint32(c)}})
	}
	for _, name := range e.extensions {
		out.put(&Inst{Op: OpExtension, Args: Words(name)})
	}
	var sources, processes []*Inst
	for _, in := range e.sources {
		if in.Op == OpModuleProcessed {
			processes = append(processes, in)
		} else {
			sources = append(sources, in)
		}
	}
	memoryModel := []*Inst{e.memoryModel}
	out.put(slices.Concat(e.sets, memoryModel, e.entryPoints, modes, e.strings, sources, names, processes, decorations)...)
	for _, in := range e.Globals {
		if e.forward[in.Result] && in.Op == OpTypePointer {
			out.put(&Inst{Op: OpTypeForwardPointer, Args: []uint32{uint32(in.Result), in.Args[0]}})
		}
	}
	out.put(e.Globals...)
	// Declarations must come before definitions.
	for _, defined := range []bool{false, true} {
		for _, f := range e.Functions {
			if defined == (len(f.Blocks) > 0) {
				out.function(f)
			}
		}
	}
	return out
}

func (out *encoding) function(f *Function) {
	out.put(f.Def)
	out.put(f.Params...)
	for _, block := range f.Blocks {
		out.put(&Inst{Op: OpLabel, Result: block.Label})
		for i := range block.Insts {
			out.put(&block.Insts[i])
		}
	}
	out.put(&Inst{Op: OpFunctionEnd})
}

// liveNotes returns the notes of the ids that are still defined, sorted into their sections.
func (e *Editor) liveNotes() (modes, names, decorations []*Inst) {
	for def := range e.All {
		for _, in := range e.entity(def.Result).notes {
			switch in.Op {
			case OpExecutionMode, OpExecutionModeId:
				modes = append(modes, in)
			case OpName, OpMemberName:
				names = append(names, in)
			default:
				decorations = append(decorations, in)
			}
		}
	}
	return modes, names, decorations
}

// sortGlobals sorts the globals topologically, so that each follows those that it uses, and otherwise keeps
// their order. Debug information goes last, as it may contain forward references.
func (e *Editor) sortGlobals() {
	pending := make(map[ID]*Inst, len(e.Globals))
	for _, in := range e.Globals {
		if in.Result != 0 && !in.Op.isExtended() {
			pending[in.Result] = in
		}
	}
	sorted := make([]*Inst, 0, len(e.Globals))
	var place func(id ID)
	place = func(id ID) {
		in := pending[id]
		if in == nil {
			return
		}
		delete(pending, id)
		place(in.Type)
		for operand := range e.Operands(in) {
			if in.Op != OpTypeStruct || !e.forward[ID(*operand)] {
				place(ID(*operand))
			}
		}
		sorted = append(sorted, in)
	}
	var debug []*Inst
	for _, in := range e.Globals {
		switch {
		case in.Op.isExtended():
			debug = append(debug, in)
		case in.Result == 0:
			sorted = append(sorted, in)
		default:
			place(in.Result)
		}
	}
	e.Globals = slices.Concat(sorted, debug)
}

func (op Op) isExtended() bool { return op == OpExtInst || op == OpExtInstWithForwardRefsKHR }

// listInterfaces recomputes the interface of each entry point, which lists the global variables that it uses.
// Before SPIR-V 1.4 the list has only the built-in variables.
func (e *Editor) listInterfaces() {
	isGlobal := make(map[ID]bool, len(e.Globals))
	for _, in := range e.Globals {
		isGlobal[in.Result] = in.Op >= OpConstantComposite && !in.Op.isExtended()
	}
	uses := map[ID][]ID{} // the functions, variables and composite constants that an id refers to directly
	usesOf := func(id ID) []ID {
		if list, known := uses[id]; known {
			return list
		}
		var list []ID
		for operand := range e.uses(id) {
			if isGlobal[operand] || e.Function(operand) != nil {
				list = append(list, operand)
			}
		}
		slices.Sort(list)
		uses[id] = slices.Compact(list)
		return uses[id]
	}
	// Many kernels that each reach many functions would take quadratic time, so the search has a budget. Only
	// validators read these lists, so an incomplete one does no harm.
	budget := 16*e.size + 1<<20
	for _, entry := range e.entryPoints {
		_, end := entry.Text(2)
		entry.Args = slices.Clip(entry.Args[:end])
		reached := []ID{entry.ID(1)}
		seen := map[ID]bool{entry.ID(1): true}
		for i := 0; i < len(reached) && budget > 0; i++ {
			for _, id := range usesOf(reached[i]) {
				budget--
				if !seen[id] {
					seen[id] = true
					reached = append(reached, id)
				}
			}
		}
		for _, id := range reached {
			in := e.Defined(id)
			listed := in.Op == OpVariable && (e.Minor >= 4 || StorageClass(in.Args[0]) == StorageClassInput)
			if listed && len(entry.Args) < maxWords-1 {
				entry.Args = append(entry.Args, uint32(id))
			}
		}
	}
}
