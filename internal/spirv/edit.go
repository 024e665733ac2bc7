package spirv

import (
	"encoding/binary"
	"slices"
)

// Editor is a module that is being changed. It keeps the sections of the module
// apart, so that each can grow, and Bytes puts them in order again.
//
// The Module's methods and its Functions and Variables stay current; its Insts is nil.
// A method that meets something with no meaning panics with a refusal, which
// Catch turns into an error, so that a pass reads as the rewriting that it does.
type Editor struct {
	*Module
	// Globals are the types, constants and variables, and the debug information
	// about them. Their order matters only among the variables.
	Globals []*Inst

	capabilities []Capability
	extensions   []string
	sets         []*Inst // OpExtInstImport
	memoryModel  *Inst
	strings      []*Inst // OpString
	sources      []*Inst // the rest of the debug section, but for names
	forward      map[ID]bool
	declared     map[string]ID // types and constants by their keys; nil until one is asked for
}

// refusal carries an error from Refuse to Catch.
type refusal struct{ err error }

// Refuse abandons an edit, with an error that matches ErrInvalidBinary.
func Refuse(format string, args ...any) { panic(refusal{invalidf(format, args...)}) }

// Catch is deferred by a function that edits. It stores a refusal in *err.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.err
	default:
		panic(r)
	}
}

// Edit takes the module over. It is not to be used afterwards, except through the Editor.
func (m *Module) Edit() *Editor {
	e := &Editor{Module: m, forward: map[ID]bool{}}
	var groups []*Inst
	inFunction := false
	for i := range m.Insts {
		switch in := &m.Insts[i]; {
		case in.Op == OpFunction || in.Op == OpFunctionEnd:
			inFunction = in.Op == OpFunction
		case in.Op == OpGroupDecorate:
			groups = append(groups, in)
		case !inFunction:
			e.file(in)
		}
	}
	for _, in := range groups {
		e.expandGroup(in)
	}
	e.hoistCasts()
	m.Insts = nil
	return e
}

// file puts an instruction that is outside the functions in its section.
func (e *Editor) file(in *Inst) {
	switch in.Op {
	case OpCapability:
		e.Require(Capability(in.Args[0]))
	case OpExtension:
		name, _ := in.Text(0)
		e.RequireExtension(name)
	case OpExtInstImport:
		e.sets = append(e.sets, in)
	case OpMemoryModel:
		e.memoryModel = in
	case OpString:
		e.strings = append(e.strings, in)
	case OpSource, OpSourceContinued, OpSourceExtension, OpModuleProcessed:
		e.sources = append(e.sources, in)
	case OpMemberName, OpMemberDecorate, OpMemberDecorateString, OpDecorateId, OpDecorateString:
		e.note(in)
	case OpTypeForwardPointer:
		e.forward[in.ID(0)] = true
	case OpName, OpDecorate, OpExecutionMode, OpExecutionModeId, OpEntryPoint: // the index has these
	case OpDecorationGroup, OpLine, OpNoLine, OpNop:
	default:
		e.Globals = append(e.Globals, in)
	}
}

// expandGroup gives each target of a decoration group its own copy of the decorations.
func (e *Editor) expandGroup(group *Inst) {
	for _, target := range group.Args[1:] {
		e.DropNotes(ID(target), func(in *Inst) bool { return in == group })
		for _, shared := range e.entity(group.ID(0)).notes {
			if shared.Op == OpDecorate {
				e.note(&Inst{Op: OpDecorate, Args: append([]uint32{target}, shared.Args[1:]...)})
			}
		}
	}
}

// hoistCasts repairs an initial value for which LLVM has reused a cast that a
// function makes of a variable. Intel's compiler crashes on that.
func (e *Editor) hoistCasts() {
	for _, in := range e.Globals {
		for operand := range e.Operands(in) {
			if cast := e.Def(ID(*operand)); cast != nil && cast.Op == OpPtrCastToGeneric && in.Op != OpExtInst {
				*operand = uint32(e.AddGlobal(OpSpecConstantOp, cast.Type, ID(cast.Op), cast.ID(0)))
			}
		}
	}
}

// NewID returns an id that nothing has.
func (e *Editor) NewID() ID {
	if e.bound > maxID {
		Refuse("the module needs over %d ids", maxID)
	}
	e.bound++
	return e.bound - 1
}

// define enters an instruction in the index, in place of any with the same result.
func (e *Editor) define(in *Inst) {
	if in.Result != 0 {
		e.grow(in.Result).def = in
	}
}

func (e *Editor) grow(id ID) *entity {
	if slot := e.slot(id); slot != nil {
		return slot
	}
	const slack = 1024
	if len(e.farIDs) == 0 && int(id) < 2*len(e.ids)+slack {
		e.ids = append(e.ids, make([]entity, int(id)+1-len(e.ids))...)
	} else {
		e.farIDs[id] = &entity{}
	}
	return e.slot(id)
}

// Defined is Def for an id that must be defined.
func (e *Editor) Defined(id ID) *Inst {
	in := e.Def(id)
	if in == nil {
		Refuse("%%%d is used but not defined", id)
	}
	return in
}

// Layout is Type for a type that must have one.
func (e *Editor) Layout(id ID) *Type {
	t, err := e.Type(id)
	if err != nil {
		panic(refusal{err})
	}
	return t
}

// TypesChanged must follow a change that is made in place to a type or a constant.
func (e *Editor) TypesChanged() {
	clear(e.types)
	clear(e.badTypes)
	e.declared = nil
}

// All yields every type, constant, variable and instruction of a function, for reading or changing.
func (e *Editor) All(yield func(*Inst) bool) {
	for _, in := range e.Globals {
		if !yield(in) {
			return
		}
	}
	for _, f := range e.Functions {
		for in := range f.All {
			if !yield(in) {
				return
			}
		}
	}
}

// Require declares capabilities.
func (e *Editor) Require(capabilities ...Capability) {
	for _, c := range capabilities {
		const most = 4096 // far more than there are
		if len(e.capabilities) < most && !e.Requires(c) {
			e.capabilities = append(e.capabilities, c)
		}
	}
}

// Requires reports whether the module declares a capability.
func (e *Editor) Requires(c Capability) bool { return slices.Contains(e.capabilities, c) }

// RequireExtension declares an extension.
func (e *Editor) RequireExtension(name string) {
	const most = 1024
	if len(e.extensions) < most && !slices.Contains(e.extensions, name) {
		e.extensions = append(e.extensions, name)
	}
}

// Forgo withdraws a capability that the module no longer needs, and the extensions that brought it.
func (e *Editor) Forgo(c Capability, extensions ...string) {
	e.capabilities = slices.DeleteFunc(e.capabilities, func(other Capability) bool { return other == c })
	e.ForgoExtension(extensions...)
}

// ForgoExtension withdraws extensions that the module no longer needs.
func (e *Editor) ForgoExtension(extensions ...string) {
	e.extensions = slices.DeleteFunc(e.extensions, func(name string) bool { return slices.Contains(extensions, name) })
}

// Printf is that instruction's number in OpenCL.std.
const Printf = 184

// Set returns the id of an extended instruction set, such as "OpenCL.std".
func (e *Editor) Set(name string) ID { return e.text(&e.sets, OpExtInstImport, name) }

// String returns the id of an OpString.
func (e *Editor) String(text string) ID { return e.text(&e.strings, OpString, text) }

func (e *Editor) text(section *[]*Inst, op Op, text string) ID {
	in := &Inst{Op: op, Args: Words(text)}
	id, isNew := e.intern(in)
	if isNew {
		*section = append(*section, in)
	}
	return id
}

// Words encodes a string operand.
func Words(text string) []uint32 {
	words := make([]uint32, len(text)/4+1)
	padded := append([]byte(text), 0, 0, 0, 0)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(padded[4*i:])
	}
	return words
}

func wordsOf(ids []ID) []uint32 {
	words := make([]uint32, len(ids))
	for i, id := range ids {
		words[i] = uint32(id)
	}
	return words
}
