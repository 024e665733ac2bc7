package spirv

import (
	"encoding/binary"
	"slices"
)

// Editor is a module that is being changed. It keeps each section of the module in its own list, so that any of
// them can grow, and Bytes puts them back in order.
//
// The embedded Module's methods, Functions and Variables stay up to date, but its Insts is nil.
//
// The methods return no errors, so that a pass isn't cluttered with checks. On malformed input they call
// Refuse, which panics. The function that starts the edit defers Catch to turn that panic into an error.
type Editor struct {
	*Module
	// Globals are the types, constants and variables, and the debug information
	// about them. Their order matters only among the variables.
	Globals []*Inst

	capabilities []Capability
	extensions   []string
	sets         []*Inst // OpExtInstImport
	memoryModel  *Inst
	strings      []*Inst       // OpString
	sources      []*Inst       // the rest of the debug section, except for names
	forward      map[ID]bool   // the pointer types that have an OpTypeForwardPointer
	declared     map[string]ID // types and constants, by key; nil until intern first needs it
}

// refusal carries an error from Refuse to Catch.
type refusal struct{ err error }

// Refuse abandons an edit, with an error that matches ErrInvalidBinary.
func Refuse(format string, args ...any) { panic(refusal{invalidf(format, args...)}) }

// Catch recovers from Refuse, and stores its error in *err. A function that edits a module must defer it.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.err
	default:
		panic(r)
	}
}

// Edit returns an Editor that takes ownership of the module. Afterwards, use the module only through the
// Editor.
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
			e.addToSection(in)
		}
	}
	for _, in := range groups {
		e.expandGroup(in)
	}
	e.hoistCasts()
	m.Insts = nil
	return e
}

// addToSection puts an instruction from outside any function in the list for its section.
func (e *Editor) addToSection(in *Inst) {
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
	case OpName, OpDecorate, OpExecutionMode, OpExecutionModeId, OpEntryPoint: // already recorded by Module.index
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

// hoistCasts repairs a global's initial value that refers to an OpPtrCastToGeneric inside a function. LLVM
// reuses such a cast by mistake, and Intel's compiler crashes on it. The reference is replaced by the same cast
// at module scope.
func (e *Editor) hoistCasts() {
	for _, in := range e.Globals {
		for operand := range e.Operands(in) {
			if cast := e.Def(ID(*operand)); cast != nil && cast.Op == OpPtrCastToGeneric && in.Op != OpExtInst {
				*operand = uint32(e.AddGlobal(OpSpecConstantOp, cast.Type, ID(cast.Op), cast.ID(0)))
			}
		}
	}
}

// NewID returns an unused id.
func (e *Editor) NewID() ID {
	if e.bound > maxID {
		Refuse("the module needs over %d ids", maxID)
	}
	e.bound++
	return e.bound - 1
}

// define records an instruction as the definition of its result id, replacing any earlier one.
func (e *Editor) define(in *Inst) {
	if in.Result != 0 {
		e.grow(in.Result).def = in
	}
}

// grow returns the entity of an id, and creates it if there is none.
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

// Defined is like Def, but refuses the module if id is not defined.
func (e *Editor) Defined(id ID) *Inst {
	in := e.Def(id)
	if in == nil {
		Refuse("%%%d is used but not defined", id)
	}
	return in
}

// Layout is like Type, but refuses the module if the type can't be laid out.
func (e *Editor) Layout(id ID) *Type {
	t, err := e.Type(id)
	if err != nil {
		panic(refusal{err})
	}
	return t
}

// TypesChanged discards the cached layouts and keys. Call it after changing a type or a constant in place.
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
		const most = 4096 // far more than SPIR-V defines; bounds the search on a damaged file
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

// Forgo removes a capability that the module no longer needs, and the extensions that provided it.
func (e *Editor) Forgo(c Capability, extensions ...string) {
	e.capabilities = slices.DeleteFunc(e.capabilities, func(other Capability) bool { return other == c })
	e.ForgoExtension(extensions...)
}

// ForgoExtension removes extensions that the module no longer needs.
func (e *Editor) ForgoExtension(extensions ...string) {
	e.extensions = slices.DeleteFunc(e.extensions, func(name string) bool { return slices.Contains(extensions, name) })
}

// Printf is the number of the printf instruction in OpenCL.std.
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

// SourceLanguages returns SPIR-V's number for the language of each of the module's sources.
func (e *Editor) SourceLanguages() (languages []uint32) {
	for _, in := range e.sources {
		if in.Op == OpSource {
			languages = append(languages, in.Word(0))
		}
	}
	return languages
}
