// Package spirv interprets the plain SPIR-V that zeoffload gives a back end. It stands in for a vendor's compiler and
// hardware, and knows nothing of zeoffload.
//
//	module, err := spirv.Load(code)
//	err = module.Kernels["kernel_0"].Run(ctx, memory, grid, args)
//
// It has integers, floats and doubles, vectors, structures, atomics, barriers and the common maths functions.
// Load refuses any other instruction, such as those of sub-groups.
//
// Plain SPIR-V has no recursion. So each value and each variable of a module gets one fixed place in a work-item.
package spirv

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// Module is a loaded module.
type Module struct {
	Kernels map[string]*Kernel
	// These are the bytes that the whole module takes, for each work-group and for each work-item.
	LocalSize, PrivateSize uint64

	types       map[id]*typ
	values      map[id]*value
	decorations map[decoration][]uint32
	functions   map[id]*function
	labels      map[id]*label
	builtIns    []builtIn

	constants    []byte
	registerSize uint64
	code         []step
}

type id = uint32

// instruction is as the binary has it, but for its result and the result's type, which are not among its operands.
type instruction struct {
	op       uint32
	result   *value
	operands []uint32
}

// step is what an instruction does to a work-item.
type step func(*item)

// value is the place of a result: in the module's constants, or in a work-item's registers.
type value struct {
	id         id
	typ        *typ
	isConstant bool
	offset     uint64
}

type function struct {
	start  int // in Module.code
	params []param
}

type param struct {
	*value
	// copyAt is the private address of its own copy of a structure that is passed by value, or zero.
	copyAt uint64
}

// label is the start of a block.
type label struct{ at int }

type decoration struct {
	target id
	kind   uint32
}

// The decorations that matter here.
const (
	packed      = 10
	isBuiltIn   = 11
	saturated   = 28
	byValue     = 38 // FuncParamAttr, of which only ByVal is kept
	rounding    = 39
	alignedTo   = 44
	byValueAttr = 2
)

// The instructions that the loader itself tells apart. The others are in tables.
const (
	opUndef             = 1
	opEntryPoint        = 15
	opTypeVoid          = 19
	opTypeFunction      = 33
	opConstantTrue      = 41
	opConstantFalse     = 42
	opConstant          = 43
	opConstantComposite = 44
	opConstantNull      = 46
	opSpecConstantTrue  = 48
	opSpecConstantFalse = 49
	opSpecConstant      = 50
	opSpecComposite     = 51
	opSpecConstantOp    = 52
	opFunction          = 54
	opFunctionParameter = 55
	opVariable          = 59
	opDecorate          = 71
	opCompositeNew      = 80 // OpCompositeConstruct
	opPhi               = 245
	opLabel             = 248
)

// ignored are the instructions that change nothing here: the header, debug information, hints and memory barriers.
var ignored = setOf(0, 3, 4, 5, 6, 7, 8, 10, 11, 14, 16, 17, 39, 56, 72, 225, 246, 247, 256, 257, 317, 330)

// withoutResult are the other instructions of a function that have no result.
var withoutResult = setOf(62, 63, 64, 224, 228, opLabel, 249, 250, 251, 253, 254, 255)

func setOf(ops ...uint32) map[uint32]bool {
	set := map[uint32]bool{}
	for _, op := range ops {
		set[op] = true
	}
	return set
}

// refusal is what the loader panics with, and fault is what a step panics with. Load and Run return them as errors.
type (
	refusal struct{ error }
	fault   struct{ error }
)

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

// Load compiles a module to steps. The module must be valid, as zeoffload's are.
func Load(code []byte) (_ *Module, err error) {
	const headerWords = 5
	words := make([]uint32, len(code)/4)
	if _, err := binary.Decode(code, binary.LittleEndian, words); err != nil || len(words) < headerWords {
		return nil, errors.New("it is not SPIR-V")
	}
	defer func() {
		if cause := recover(); cause != nil { // a refusal, or an index that a damaged module has put out of range
			err = fmt.Errorf("the simulator can't load it: %v", cause)
		}
	}()
	m := &Module{
		Kernels: map[string]*Kernel{}, types: map[id]*typ{}, values: map[id]*value{},
		decorations: map[decoration][]uint32{}, functions: map[id]*function{}, labels: map[id]*label{},
	}
	// A function may use values and functions that come later, so all are placed before any is compiled.
	var bodies []instruction
	for rest := words[headerWords:]; len(rest) > 0; {
		count := rest[0] >> 16
		in := instruction{op: rest[0] & 0xffff, operands: rest[1:count]}
		rest = rest[count:]
		switch {
		case ignored[in.op]:
		case in.op == opFunction || len(bodies) > 0:
			bodies = append(bodies, m.place(in))
		default:
			m.declare(in)
		}
	}
	m.compile(bodies)
	return m, nil
}

// declare takes an instruction that is outside any function.
func (m *Module) declare(in instruction) {
	switch {
	case in.op == opEntryPoint:
		text, _ := binary.Append(nil, binary.LittleEndian, in.operands[2:]) // words have a fixed size
		name, _, _ := strings.Cut(string(text), "\x00")
		m.Kernels[name] = &Kernel{module: m, function: at(m.functions, in.operands[1])}
	case in.op == opDecorate:
		if kind := in.operands[1]; kind != byValue || in.operands[2] == byValueAttr {
			m.decorations[decoration{in.operands[0], kind}] = in.operands[2:]
		}
	case in.op >= opTypeVoid && in.op <= opTypeFunction:
		m.declareType(in)
	default:
		m.declareConstant(m.withResult(in, true))
	}
}

// at returns the entry for an id, which it makes if this is the first mention.
func at[T function | label | typ](entries map[id]*T, which id) *T {
	if entries[which] == nil {
		entries[which] = new(T)
	}
	return entries[which]
}

func (m *Module) isDecorated(target id, kind uint32) bool {
	_, found := m.decorations[decoration{target, kind}]
	return found
}

// withResult gives an instruction's result its place.
func (m *Module) withResult(in instruction, isConstant bool) instruction {
	if len(in.operands) < 2 || m.types[in.operands[0]] == nil {
		refuse("it has the instruction %d", in.op)
	}
	in.result = m.newValue(m.types[in.operands[0]], isConstant)
	in.result.id = in.operands[1]
	in.operands = in.operands[2:]
	m.values[in.result.id] = in.result
	return in
}

func (m *Module) newValue(t *typ, isConstant bool) *value {
	v := &value{typ: t, isConstant: isConstant}
	if isConstant {
		v.offset = uint64(len(m.constants))
		m.constants = append(m.constants, make([]byte, t.size)...)
	} else {
		v.offset = reserve(&m.registerSize, t.size, 1)
	}
	return v
}

// reserve takes size bytes after those that are used, and returns their offset.
func reserve(used *uint64, size, align uint64) uint64 {
	offset := alignUp(*used, align)
	*used = offset + size
	return offset
}

// declareConstant works a constant's value out by running a step. A variable's address is a constant too.
func (m *Module) declareConstant(in instruction) {
	w := &item{module: m}
	switch in.op {
	case opUndef, opConstantNull, opConstantFalse, opSpecConstantFalse:
	case opConstantTrue, opSpecConstantTrue:
		w.set(in.result, 0, 1)
	case opConstant, opSpecConstant:
		w.set(in.result, 0, literal(in.operands))
	case opConstantComposite, opSpecComposite:
		m.stepOf(instruction{opCompositeNew, in.result, in.operands})(w)
	case opSpecConstantOp:
		m.stepOf(instruction{in.operands[0], in.result, in.operands[1:]})(w)
	case opVariable:
		w.set(in.result, 0, m.placeVariable(in))
	default:
		refuse("it has the instruction %d", in.op)
	}
}

// literal reads a number of one or two words.
func literal(words []uint32) (number uint64) {
	for i, word := range words {
		number |= uint64(word) << (32 * i)
	}
	return number
}

// placeVariable returns a variable's address.
func (m *Module) placeVariable(in instruction) uint64 {
	contents := in.result.typ.element
	align := max(contents.align, literal(m.decorations[decoration{in.result.id, alignedTo}]))
	if in.result.typ.storage == workgroupStorage {
		return localBase + reserve(&m.LocalSize, contents.size, align)
	}
	address := privateBase + reserve(&m.PrivateSize, contents.size, align)
	switch which, found := m.decorations[decoration{in.result.id, isBuiltIn}]; {
	case found && builtIns[which[0]] != nil:
		m.builtIns = append(m.builtIns, builtIn{address, contents, builtIns[which[0]]})
	case found:
		refuse("it has the built-in variable %d", which[0])
	case in.result.typ.storage != functionStorage:
		refuse("it has a program-scope variable")
	}
	return address
}

// place is the first pass over an instruction of a function.
func (m *Module) place(in instruction) instruction {
	switch {
	case withoutResult[in.op]:
		return in
	case in.op == opVariable:
		in = m.withResult(in, true)
		m.declareConstant(in)
		return in
	}
	return m.withResult(in, false)
}

// compile is the second pass.
func (m *Module) compile(bodies []instruction) {
	var current *function
	var block *label
	var afterPhis []step
	for _, in := range bodies {
		if in.op != opPhi {
			m.code = append(m.code, afterPhis...)
			afterPhis = nil
		}
		switch in.op {
		case opFunction:
			current = at(m.functions, in.result.id)
			current.start = len(m.code)
		case opFunctionParameter:
			current.params = append(current.params, m.paramOf(in.result))
		case opLabel:
			block = at(m.labels, in.operands[0])
			block.at = len(m.code)
		case opUndef:
		case opPhi:
			read, write := m.phi(in)
			m.code = append(m.code, read)
			afterPhis = append(afterPhis, write)
		default:
			m.code = append(m.code, m.stepIn(block, in))
		}
	}
}

func (m *Module) paramOf(v *value) param {
	p := param{value: v}
	if m.isDecorated(v.id, byValue) {
		p.copyAt = privateBase + reserve(&m.PrivateSize, v.typ.element.size, v.typ.element.align)
	}
	return p
}

// stepOf compiles any instruction but those that move between blocks.
func (m *Module) stepOf(in instruction) step {
	if in.result != nil && (m.isDecorated(in.result.id, saturated) || m.isDecorated(in.result.id, rounding)) {
		refuse("it has a conversion that saturates, or that rounds in a way of its own")
	}
	for _, compile := range []func(instruction) step{m.arithmeticStep, m.compositeStep, m.memoryStep, m.atomicStep} {
		if s := compile(in); s != nil {
			return s
		}
	}
	refuse("it has the instruction %d", in.op)
	return nil
}

// valuesOf looks operands up.
func (m *Module) valuesOf(ids ...id) []*value {
	values := make([]*value, len(ids))
	for i, which := range ids {
		values[i] = m.valueOf(which)
	}
	return values
}

func (m *Module) valueOf(which id) *value {
	if m.values[which] == nil {
		refuse("%%%d is not a value", which)
	}
	return m.values[which]
}

// constantOf returns the number that a constant holds.
func (m *Module) constantOf(which id) uint64 { return (&item{module: m}).get(m.valueOf(which), 0) }
