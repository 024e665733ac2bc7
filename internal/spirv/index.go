package spirv

import "slices"

// index records the definition and the notes of each id, and groups the instructions into functions and blocks.
func (m *Module) index() error {
	var last ID
	for i := range m.Insts {
		last = max(last, m.Insts[i].Result)
	}
	m.bound = max(m.bound, last+1)
	m.ids = make([]entity, min(int(last)+1, 2*len(m.Insts)))
	m.farIDs = map[ID]*entity{}
	m.types = map[ID]*Type{}
	m.badTypes = map[ID]error{}
	for i := range m.Insts {
		switch in := &m.Insts[i]; {
		case in.Result == 0:
		case m.Def(in.Result) != nil:
			return in.Errorf("%%%d is defined twice", in.Result)
		case int(in.Result) < len(m.ids):
			m.ids[in.Result].def = in
		default:
			m.farIDs[in.Result] = &entity{def: in}
		}
	}
	for i := 0; i < len(m.Insts); i++ {
		switch in := &m.Insts[i]; in.Op {
		case OpName, OpDecorate, OpExecutionMode, OpExecutionModeId:
			m.annotate(in.ID(0), in)
		case OpGroupDecorate:
			for _, target := range in.Args[1:] {
				m.annotate(ID(target), in)
			}
		case OpEntryPoint:
			m.entryPoints = append(m.entryPoints, in)
		case OpVariable, OpUntypedVariableKHR:
			m.Variables = append(m.Variables, in)
		case OpFunction:
			n, err := m.indexFunction(m.Insts[i:])
			if err != nil {
				return err
			}
			i += n
		}
	}
	if err := m.checkFlavour(); err != nil {
		return err
	}
	return m.checkProportion()
}

// annotate attaches a note to id. It drops duplicates, as a compiler may emit one for each use of the id.
func (m *Module) annotate(id ID, in *Inst) {
	repeats := func(old *Inst) bool {
		if old.Op != in.Op || old.Args[0] != in.Args[0] {
			return false
		}
		return in.Op == OpName || in.Op == OpGroupDecorate || slices.Equal(old.Args, in.Args)
	}
	if e := m.slot(id); e != nil && len(e.notes) <= maxNotes && !slices.ContainsFunc(e.notes, repeats) {
		e.notes = append(e.notes, in)
	}
}

// indexFunction reads the function at insts[0] and returns the index of its OpFunctionEnd.
func (m *Module) indexFunction(insts []Inst) (int, error) {
	f := &Function{Def: &insts[0]}
	start := 0
	for i := 1; i < len(insts); i++ {
		switch in := &insts[i]; in.Op {
		case OpFunctionParameter:
			f.Params = append(f.Params, in)
		case OpLabel:
			f.Blocks = append(f.Blocks, Block{Label: in.Result})
			start = i + 1
		case OpLine, OpNoLine: // may follow a block's last instruction
		case OpFunction:
			return 0, in.Errorf("the function before it has no OpFunctionEnd")
		case OpEntryPoint:
			return 0, in.Errorf("is inside a function")
		case OpFunctionEnd:
			m.Functions = append(m.Functions, f)
			m.slot(f.Def.Result).function = f
			return i, nil
		default:
			if len(f.Blocks) > 0 {
				f.Blocks[len(f.Blocks)-1].Insts = insts[start : i+1]
			}
		}
	}
	return 0, invalidf("truncated SPIR-V: the function at byte %d has no end", f.Def.Offset)
}

// checkFlavour refuses shaders, 32-bit modules, and modules that were truncated at an instruction boundary.
func (m *Module) checkFlavour() error {
	const (
		physical32, physical64 = 1, 2
		expected               = "expected kernel SPIR-V for spirv64, as OpenCL, SYCL and OpenMP compilers emit it"
	)
	for _, in := range m.entryPoints {
		if model := ExecutionModel(in.Args[0]); model != ExecutionModelKernel {
			return invalidf("a Vulkan or OpenGL shader (execution model %v); %s", model, expected)
		}
	}
	i := slices.IndexFunc(m.Insts, func(in Inst) bool { return in.Op == OpMemoryModel })
	switch {
	case i < 0:
		return invalidf("truncated SPIR-V: it ends before OpMemoryModel")
	case m.Insts[i].Args[0] == physical32:
		return invalidf("SPIR-V with 32-bit pointers; %s", expected)
	case m.Insts[i].Args[0] != physical64:
		return invalidf("a Vulkan or OpenGL shader (logical addressing); %s", expected)
	}
	for _, in := range m.entryPoints {
		if f := m.Function(in.ID(1)); f == nil || len(f.Blocks) == 0 {
			name, _ := in.Text(2)
			return invalidf("truncated SPIR-V: kernel %q has no body", name)
		}
	}
	for i := range m.Insts {
		in := &m.Insts[i]
		if (in.Op == OpFunctionCall || in.Op == OpConstantFunctionPointerINTEL) && m.Function(in.ID(0)) == nil {
			return invalidf("truncated SPIR-V: function %%%d, used at byte %d, is missing", in.ID(0), in.Offset)
		}
	}
	return nil
}
