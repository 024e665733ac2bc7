// Package lower translates SPIR-V to the compiler's IR, for any back end that a Target describes.
//
// Vectors and structures are taken apart into scalars, phis become block parameters, and
// access chains become arithmetic on untyped pointers:
//
//	%r = OpFAdd %v2float %a %b              %4:f32 = fadd %0, %2
//	                                        %5:f32 = fadd %1, %3
//	%p = OpPtrAccessChain %ptr %base %i     %8:i64 = mul %7, 4:i64
//	                                        %9:ptr = ptradd %6, %8
//
// Each instruction has a handler, in the table of its file. Only what the kernels and the
// exported variables can reach is translated. Real SPIR-V is often invalid, so operands are
// converted to the types that an instruction needs, and only what has no plain meaning is refused.
package lower

import (
	"cmp"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Module translates the first unit of a link. A kernel that needs what it can't translate gets
// a Refusal, which names the instruction and the function; see refuse.go.
func Module(link Link, target Target) (*ir.Module, error) {
	p, err := attempt(link, target, nil)
	if err != nil {
		return nil, err
	}
	if refused := p.refusedKernels(); len(refused) > 0 {
		if err := onlyMalformed(refused, len(p.out.Kernels)); err != nil {
			return nil, err
		}
		p, err = attempt(link, target, refused)
		if err != nil {
			return nil, err
		}
		for i, failed := range p.refusedKernels() { // the order of translation decides who meets a limit on memory
			p.out.Refuse(p.out.Kernels[i], failed.reason)
		}
	}
	if err := p.failedVariable(); err != nil {
		return nil, err
	}
	if len(p.unresolved) > 0 {
		return nil, p.unresolved
	}
	return p.out, nil
}

// attempt translates all but the refused kernels.
func attempt(link Link, target Target, refused map[int]*failure) (*program, error) {
	p := &program{link: link, target: target, out: &ir.Module{Checked: link.Checked}, externs: map[Extern]*ir.Value{}, isUnresolved: map[string]bool{}}
	p.failures = failures{map[int]*failure{}, map[*ir.Func]*failure{}, map[*ir.Global]*failure{}}
	for i, unit := range link.Units {
		p.units = append(p.units, &module{program: p, index: i, src: unit.Source, isOpenCLC: isOpenCLC(unit.Source), funcs: map[spirv.ID]*ir.Func{}, addresses: map[spirv.ID]*ir.Value{}})
	}
	m, face := p.units[0], link.Units[0].Interface
	if failed := m.try(m.addExports); failed != nil {
		return nil, failed.reason
	}
	for i, k := range face.Kernels {
		out := &ir.Kernel{Name: k.Name}
		m.out.Kernels = append(m.out.Kernels, out)
		if refused[i] != nil {
			m.out.Refuse(out, refused[i].reason)
		} else if failed := m.try(func() { m.defineKernel(out, k) }); failed != nil {
			m.out.Refuse(out, failed.reason)
			p.failures.kernels[i] = failed
		}
	}
	for i := 0; i < len(m.pending); i++ {
		m.in = ""
		m.at = nil
		m.pending[i]()
	}
	m.findStructors(face)
	return p, nil
}

func (m *module) addExports() {
	for _, v := range m.link.Units[0].Interface.Variables {
		m.at = m.src.Def(v.ID)
		address := m.variableAddress(m.at)
		if address.Op != ir.GlobalAddr {
			refuse("a variable in %v can't be exported", spirv.StorageClass(m.at.Args[0]))
		}
		m.out.Exports = append(m.out.Exports, address.Global)
	}
	if m.link.Units[0].Library {
		m.addLibrary()
	}
}

// module is the state of one unit.
type module struct {
	*program
	index     int
	src       *spirv.Module
	isOpenCLC bool
	funcs     map[spirv.ID]*ir.Func
	addresses map[spirv.ID]*ir.Value // of module-scope variables
	exports   map[string]spirv.ID    // once another unit imports from it
	table     map[spirv.ID]int       // where its own binary lists its variables
}

// program is the state that the units share.
type program struct {
	link         Link
	target       Target
	units        []*module
	externs      map[Extern]*ir.Value
	out          *ir.Module
	pending      []func() // bodies and initial values still to translate
	unresolved   Unresolved
	isUnresolved map[string]bool // the same, as a set
	failures     failures
	images       imageCode
	dataSize     uint64
	collectives  *ir.Value // their work-group memory

	in string      // the function being translated
	at *spirv.Inst // the instruction being translated
}

func (m *module) where() (text string) {
	if m.in != "" {
		text = "in " + m.in + ": "
	}
	if m.at != nil {
		text += fmt.Sprintf("%v at byte %d: ", m.at.Op, m.at.Offset)
	}
	return text
}

// readable quotes the name of id for a message.
func (m *module) readable(id spirv.ID) string {
	name := m.src.Name(id)
	if name == "" {
		return fmt.Sprintf("%%%d", id)
	}
	object := strings.TrimPrefix(name, "__dtor_") // clang's wrapper of an object's destructor
	if object == name && m.src.Function(id) != nil {
		return strconv.Quote(cxxname.Kernel(name))
	}
	name = name[:len(name)-len(object)] + cxxname.Demangle(object)
	return strconv.Quote(name)
}

func (m *module) defineKernel(out *ir.Kernel, k spirv.Kernel) {
	m.in = "kernel " + strconv.Quote(cxxname.Kernel(k.Name))
	m.at = m.src.Def(k.ID)
	out.Func = m.function(k.ID)
	out.SubgroupSize = cmp.Or(uint64(k.SubgroupSize), m.target.SubgroupSize)
	out.Func.Name = strconv.Quote(cxxname.Kernel(k.Name))
	if out.SubgroupSize > m.target.MaxSubgroupSize || bits.OnesCount64(out.SubgroupSize) != 1 {
		refuse("it requires sub-groups of %d; {device} has powers of two up to %d", out.SubgroupSize, m.target.MaxSubgroupSize)
	}
	for d, size := range k.GroupSize {
		out.GroupSize[d] = uint64(size)
	}
	offsets := m.target.ArgOffsets(k.Params)
	for i, p := range k.Params {
		switch {
		case m.src.ByValue(m.src.Function(k.ID).Params[i].Result):
			out.Args = append(out.Args, ir.Arg{Kind: ir.ArgAddress, Offset: offsets[i]})
		case p.Local():
			out.Args = append(out.Args, ir.Arg{Kind: ir.ArgLocal, Offset: offsets[i]})
		default:
			for _, s := range scalarsOf(p.Type) {
				out.Args = append(out.Args, ir.Arg{Kind: ir.ArgValue, Offset: offsets[i] + s.offset})
			}
		}
	}
}

// function returns the function that id names, with its signature. Its body
// comes later, so that calls don't recurse.
func (m *module) function(id spirv.ID) *ir.Func {
	if out := m.funcs[id]; out != nil {
		return out
	}
	src := m.src.Function(id)
	if src == nil {
		refuse("%%%d is not a function", id)
	}
	if len(src.Blocks) == 0 {
		if from, export := m.bound(id); from != nil {
			return from.function(export)
		}
	}
	out := &ir.Func{Name: m.readable(id), Results: typesOf(m.typeNamed(src.Def.Type)), KeepsLoads: m.out.Checked}
	entry := out.NewBlock()
	for _, p := range src.Params {
		for _, t := range typesOf(m.typeNamed(p.Type)) {
			entry.AddParam(t)
		}
	}
	m.funcs[id] = m.out.AddFunc(out)
	m.pending = append(m.pending, func() {
		m.translateBody(out, func() { m.defineFunction(out, src) })
	})
	return out
}

func (m *module) defineFunction(out *ir.Func, src *spirv.Function) {
	id := src.Def.Result
	m.in = "function " + out.Name
	own, replaced := libraryPrimitives[m.src.Name(id)]
	out.Supplied = replaced || len(src.Blocks) == 0
	switch f := m.newFunction(out); {
	case replaced:
		f.define(own)
	case out.Supplied && imageImport.MatchString(m.src.Name(id)):
		f.supplyImageImport(src)
	case out.Supplied:
		f.supply(id)
		f.refuseAbsentBuiltIn(id)
	default:
		f.translate(src)
	}
}
