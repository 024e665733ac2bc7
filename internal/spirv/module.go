package spirv

import "slices"

// Module is a parsed module. It is not safe for concurrent use.
type Module struct {
	Major, Minor int
	Insts        []Inst
	Functions    []*Function // in the module's order
	Variables    []*Inst     // at module scope, in the module's order

	generator   uint32
	bound       ID
	entryPoints []*Inst
	ids         []entity
	types       map[ID]*Type
}

// Function is a definition, or a declaration if it has no blocks.
type Function struct {
	Def    *Inst
	Params []*Inst
	Blocks []Block
}

// Block is a basic block. Its last instruction ends it.
type Block struct {
	Label ID
	Insts []Inst
}

// entity is all that the module says of one id.
type entity struct {
	def      *Inst
	function *Function
	notes    []*Inst // the names, decorations and execution modes that target it
}

// Def returns the instruction that defines id, or nil.
func (m *Module) Def(id ID) *Inst { return m.entity(id).def }

// Function returns the function that id names, or nil.
func (m *Module) Function(id ID) *Function { return m.entity(id).function }

func (m *Module) entity(id ID) entity {
	if int(id) < len(m.ids) {
		return m.ids[id]
	}
	return entity{}
}

// Name returns the linkage name of id, else its debug name, else "".
func (m *Module) Name(id ID) string {
	if name, linkage := m.Linkage(id); linkage != Internal {
		return name
	}
	for _, in := range m.entity(id).notes {
		if in.Op == OpName {
			name, _ := in.Text(1)
			return name
		}
	}
	return ""
}

// Decoration returns the first decoration of that kind on id, or nil. Its own
// operands start at index 2.
func (m *Module) Decoration(id ID, kind Decoration) *Inst {
	return m.findDecoration(id, func(in *Inst) bool { return Decoration(in.Args[1]) == kind })
}

func (m *Module) findDecoration(id ID, match func(*Inst) bool) *Inst {
	direct := func(in *Inst) bool { return in.Op == OpDecorate && match(in) }
	for _, in := range m.entity(id).notes {
		if direct(in) {
			return in
		}
		if in.Op == OpGroupDecorate {
			shared := m.entity(in.ID(0)).notes
			if i := slices.IndexFunc(shared, direct); i >= 0 {
				return shared[i]
			}
		}
	}
	return nil
}

// ByValue reports whether a pointer parameter stands for a copy of its pointee.
func (m *Module) ByValue(param ID) bool {
	const byVal = 2
	return nil != m.findDecoration(param, func(in *Inst) bool {
		return Decoration(in.Args[1]) == DecorationFuncParamAttr && in.Word(2) == byVal
	})
}

// Linkage says whether other modules see a function or a variable.
type Linkage int

// The linkages. LinkOnceODR counts as Exported.
const (
	Internal Linkage = iota
	Exported
	Imported
)

// Linkage returns the linkage of id and the name that goes with it.
func (m *Module) Linkage(id ID) (string, Linkage) {
	const importType = 1
	in := m.Decoration(id, DecorationLinkageAttributes)
	if in == nil {
		return "", Internal
	}
	name, next := in.Text(2)
	if in.Word(next) == importType {
		return name, Imported
	}
	return name, Exported
}

// index resolves ids and cuts the instructions into functions and blocks.
func (m *Module) index() error {
	var last ID
	for i := range m.Insts {
		last = max(last, m.Insts[i].Result)
	}
	m.ids, m.bound, m.types = make([]entity, last+1), max(m.bound, last+1), map[ID]*Type{}
	for i := range m.Insts {
		if in := &m.Insts[i]; in.Result != 0 {
			if m.ids[in.Result].def != nil {
				return in.Errorf("%%%d is defined twice", in.Result)
			}
			m.ids[in.Result].def = in
		}
	}
	for i := 0; i < len(m.Insts); i++ {
		switch in := &m.Insts[i]; in.Op {
		case OpName, OpDecorate, OpExecutionMode:
			m.annotate(in.ID(0), in)
		case OpGroupDecorate:
			for _, target := range in.Args[1:] {
				m.annotate(ID(target), in)
			}
		case OpEntryPoint:
			m.entryPoints = append(m.entryPoints, in)
		case OpVariable:
			m.Variables = append(m.Variables, in)
		case OpFunction:
			n, err := m.indexFunction(m.Insts[i:])
			if err != nil {
				return err
			}
			i += n
		}
	}
	return m.checkFlavour()
}

func (m *Module) annotate(id ID, in *Inst) {
	if int(id) < len(m.ids) {
		m.ids[id].notes = append(m.ids[id].notes, in)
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
			f.Blocks, start = append(f.Blocks, Block{Label: in.Result}), i+1
		case OpLine, OpNoLine: // may follow a block's last instruction
		case OpFunction:
			return 0, in.Errorf("the function before it has no OpFunctionEnd")
		case OpFunctionEnd:
			m.Functions = append(m.Functions, f)
			m.ids[f.Def.Result].function = f
			return i, nil
		default:
			if len(f.Blocks) > 0 {
				f.Blocks[len(f.Blocks)-1].Insts = insts[start : i+1]
			}
		}
	}
	return 0, invalidf("truncated SPIR-V: the function at byte %d has no end", f.Def.Offset)
}

// checkFlavour refuses shaders, 32-bit modules and modules that were cut
// between two instructions.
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
		if in.Op == OpFunctionCall && m.Function(in.ID(0)) == nil {
			return invalidf("truncated SPIR-V: function %%%d, called at byte %d, is missing", in.ID(0), in.Offset)
		}
	}
	return nil
}
