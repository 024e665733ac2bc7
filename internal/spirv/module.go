package spirv

import "slices"

// Module is a parsed module. It is not safe for concurrent use.
type Module struct {
	Major, Minor int
	Insts        []Inst
	Functions    []*Function // in the module's order
	Variables    []*Inst     // at module scope, in the module's order

	size        int // in words
	generator   uint32
	bound       ID
	entryPoints []*Inst
	ids         []entity       // by id; its length is limited in proportion to the module's size
	farIDs      map[ID]*entity // the ids that are too large for ids
	types       map[ID]*Type
	badTypes    map[ID]error
}

// Function is a definition, or a declaration if it has no blocks.
type Function struct {
	Def    *Inst
	Params []*Inst
	Blocks []Block
}

// DontInline is a bit of a function's control mask. At -O0, clang sets it on every function.
const DontInline = 2

// IsNoInline reports whether the function has that bit.
func (f *Function) IsNoInline() bool { return f.Def.Args[0]&DontInline != 0 }

// All yields the function's OpFunction, its parameters and the instructions of its blocks.
func (f *Function) All(yield func(*Inst) bool) {
	if !yield(f.Def) {
		return
	}
	for _, in := range f.Params {
		if !yield(in) {
			return
		}
	}
	for _, block := range f.Blocks {
		for i := range block.Insts {
			if !yield(&block.Insts[i]) {
				return
			}
		}
	}
}

// Block is a basic block. Its last instruction ends it.
type Block struct {
	Label ID
	Insts []Inst
}

// entity is everything that the module says about one id. Its "notes" are the OpName, OpDecorate and
// OpExecutionMode instructions that target the id.
type entity struct {
	def      *Inst
	function *Function
	notes    []*Inst
}

// Def returns the instruction that defines id, or nil.
func (m *Module) Def(id ID) *Inst { return m.entity(id).def }

// TypeOf returns the type of the value id, or zero.
func (m *Module) TypeOf(id ID) ID {
	if in := m.Def(id); in != nil {
		return in.Type
	}
	return 0
}

// Kernels lists the entry points.
func (m *Module) Kernels() []Symbol {
	kernels := make([]Symbol, len(m.entryPoints))
	for i, in := range m.entryPoints {
		kernels[i].Name, _ = in.Text(2)
		kernels[i].ID = in.ID(1)
	}
	return kernels
}

// HasMode reports whether the entry point id has an execution mode.
func (m *Module) HasMode(id ID, mode ExecutionMode) bool {
	return slices.ContainsFunc(m.entity(id).notes, func(in *Inst) bool {
		return in.Op == OpExecutionMode && ExecutionMode(in.Args[1]) == mode
	})
}

// Generator returns the registered number of the tool that made the module, and the tool's version.
func (m *Module) Generator() (tool, version int) {
	return int(m.generator >> 16), int(m.generator & 0xffff)
}

// Function returns the function that id names, or nil.
func (m *Module) Function(id ID) *Function { return m.entity(id).function }

func (m *Module) entity(id ID) entity {
	if e := m.slot(id); e != nil {
		return *e
	}
	return entity{}
}

// slot returns the entity of an id for changing, or nil if there is none.
func (m *Module) slot(id ID) *entity {
	if int(id) < len(m.ids) {
		return &m.ids[id]
	}
	return m.farIDs[id]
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

// Decoration returns the first decoration of that kind on id, or nil. The decoration's operands start at index
// 2.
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

// The last operand of the decoration LinkageAttributes.
const exportType, importType, linkOnceType = 0, 1, 2

// LinkOnce reports whether id has LinkOnceODR linkage: any number of modules may define it, identically.
func (m *Module) LinkOnce(id ID) bool {
	in := m.Decoration(id, DecorationLinkageAttributes)
	return in != nil && in.Args[len(in.Args)-1] == linkOnceType
}

// Linkage returns the linkage of id and the name that goes with it.
func (m *Module) Linkage(id ID) (string, Linkage) {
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
