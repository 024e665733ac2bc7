package lower

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Link is a module with all that it imports from.
//
// A library's functions are translated with the module that calls them, so they
// are inlined, vectorized and split at barriers as its own are. Its variables stay
// in the library's binary, which all of its dependants share.
type Link struct {
	Units []Unit // the first is the one to translate
	// Host has the C functions of the import table. One that is weak and absent is false.
	Host map[string]bool
	// Lenient takes an unresolved import for a weak one.
	Lenient bool
	// Checked prepares for run-time checks: it leaves a red zone after each variable, and adds marks.
	Checked bool
}

// Unit is one module of a Link.
type Unit struct {
	Source    *spirv.Module
	Interface *spirv.Interface
	// Library has its binary hold every variable and list it after the exported ones.
	Library bool
	Bound   map[string]int // the unit that supplies each import
}

// Unresolved is the error for imports that nothing supplies. It has their linkage names.
type Unresolved []string

func (u Unresolved) Error() string {
	return fmt.Sprintf("the image imports what the device doesn't supply: %q", []string(u))
}

// Extern is an address that the binary needs from outside: entry Global of the
// table of a Link's Unit, or else the import table's Function.
type Extern struct {
	Unit, Global int
	Function     string
}

const externFormat = "zecpu_extern_%d_%d_"

// symbol keeps the user's text out of the C.
func (e Extern) symbol() string {
	return fmt.Sprintf(externFormat, e.Unit, e.Global) + hex.EncodeToString([]byte(e.Function))
}

// ParseExtern reads the name of one of a binary's undefined symbols.
func ParseExtern(symbol string) (e Extern, ok bool) {
	_, err := fmt.Sscanf(symbol, externFormat, &e.Unit, &e.Global)
	function, hexErr := hex.DecodeString(symbol[strings.LastIndexByte(symbol, '_')+1:])
	e.Function = string(function)
	return e, err == nil && hexErr == nil
}

func (p *program) extern(e Extern, size, align uint64) *ir.Value {
	if p.externs[e] == nil {
		g := &ir.Global{ID: len(p.out.Globals), Size: size, Align: align, Extern: e.symbol()}
		p.out.Globals = append(p.out.Globals, g)
		p.externs[e] = &ir.Value{Op: ir.GlobalAddr, Type: ir.Ptr, Global: g}
	}
	return p.externs[e]
}

// privateVariables lists those that a library's table has after the exported ones.
func (m *module) privateVariables() (private []*spirv.Inst) {
	for _, in := range m.src.Variables {
		class := spirv.StorageClass(in.Args[0])
		if _, linkage := m.src.Linkage(in.Result); linkage == spirv.Internal && class != spirv.StorageClassWorkgroup && class != spirv.StorageClassInput {
			private = append(private, in)
		}
	}
	return private
}

// addLibrary gives the binary the variables that dependants need of it. Its functions are translated
// with those that call them, so one that the device can't run is a fault only of a program that does.
func (m *module) addLibrary() {
	for _, in := range m.privateVariables() {
		m.at = in
		m.out.Exports = append(m.out.Exports, m.variableAddress(m.at).Global)
	}
}

// libraryVariable returns the address of a variable of a unit other than the first.
func (m *module) libraryVariable(in *spirv.Inst, t *spirv.Type) *ir.Value {
	unit := &m.link.Units[m.index]
	if m.table == nil {
		m.table = map[spirv.ID]int{}
		for i, v := range unit.Interface.Variables {
			m.table[v.ID] = i
		}
		for i, v := range m.privateVariables() {
			m.table[v.Result] = len(unit.Interface.Variables) + i
		}
	}
	i, ok := m.table[in.Result]
	if !ok || i >= len(unit.Interface.Variables) && !unit.Library {
		refuse("it uses the variable %s of a module that was not built with -library-compilation", m.readable(in.Result))
	}
	return m.extern(Extern{Unit: m.index, Global: i}, t.Size, m.alignment(in.Result, t))
}

// bound returns the unit that supplies an import, and its id there, or nil.
func (m *module) bound(id spirv.ID) (*module, spirv.ID) {
	name := m.src.Name(id)
	i, ok := m.link.Units[m.index].Bound[name]
	if !ok {
		return nil, 0
	}
	from := m.units[i]
	if from.exports == nil {
		from.exports = map[string]spirv.ID{}
		face := m.link.Units[i].Interface
		for _, v := range face.Variables {
			from.exports[v.Name] = v.ID
		}
		for _, f := range face.Functions {
			from.exports[f.Name] = f.ID
		}
	}
	export := from.exports[name]
	if (from.src.Function(export) == nil) != (m.src.Function(id) == nil) {
		refuse("%s is a function in one module and a variable in another", m.readable(id))
	}
	return from, export
}

// noteUnresolved records an import that nothing supplies.
func (m *module) noteUnresolved(id spirv.ID) {
	if name := m.src.Name(id); !m.link.Lenient && !m.isUnresolved[name] {
		m.unresolved = append(m.unresolved, name)
		m.isUnresolved[name] = true
	}
}

// functionAddress is null for a weak import that is absent.
func (m *module) functionAddress(id spirv.ID) *ir.Value {
	f := m.function(id)
	if present, listed := m.link.Host[m.src.Name(id)]; listed && !present && len(m.src.Function(id).Blocks) == 0 {
		if from, _ := m.bound(id); from == nil {
			return ir.Bits(ir.Ptr, 0)
		}
	}
	return &ir.Value{Op: ir.FuncAddr, Type: ir.Ptr, Func: f}
}

// ownName returns the function's name as a C string.
func (f *function) ownName() *ir.Value {
	name := f.newGlobal(uint64(len(f.Func.Name))+1, 1, true)
	name.Global.Chunks = []ir.Chunk{{Bytes: []byte(f.Func.Name)}}
	return name
}

// callAbsent is the body of an import that isn't there.
func (f *function) callAbsent() {
	f.Block.Exit = ir.Exit{Kind: ir.Trap, Text: "called %s, an import that is absent", Args: one(f.ownName())}
}

// callHost is the body of a function of the import table. Its result goes in
// the first word of a block, and its arguments in the rest.
func (f *function) callHost(name string) {
	if len(f.Func.Results) > 1 {
		refuse("a function of the import table can return only a number or a pointer")
	}
	args := f.Func.Params()
	block := f.Func.NewSlot(8*uint64(1+len(args)), 8)
	for i := range uint64(1 + len(args)) {
		f.Store(f.Offset(block, 8*i), ir.Bits(ir.I64, 0))
	}
	for i, arg := range args {
		f.Store(f.Offset(block, 8*uint64(1+i)), arg)
	}
	f.Named(ir.Host, "call", ir.Void, f.extern(Extern{Function: name}, 0, 1), block, f.ownName())
	f.Block.Exit = ir.Exit{Kind: ir.Return}
	for _, t := range f.Func.Results {
		f.Block.Exit.Args = one(f.load(t, block, false))
	}
}
