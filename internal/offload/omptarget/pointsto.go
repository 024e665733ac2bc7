package omptarget

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file finds the parameters that a kernel may dereference. The CPU device needs that to
// decide whether an unmapped host pointer is passed as null; see isUnmappedHostPointer.
//
//	#pragma omp target
//	{ out[0] = *p; out[1] = (q != 0); }    // p is dereferenced, and q is not
//
// It is Steensgaard's points-to analysis, over the whole module and insensitive to flow and
// context. Values that may be copies of each other are merged into one class, with union-find.
// A class gets a pointee class when one of its values is used as an address. A parameter may be
// dereferenced if its class has a pointee. Calls through function pointers are not followed.

// dereferencedParams returns, for each kernel of a module, which parameters it may
// dereference. It returns nil for a module that can't be read.
func dereferencedParams(code []byte) map[string][]bool {
	m, err := spirv.Parse(code)
	if err != nil {
		return nil
	}
	signatures, err := m.Interface()
	if err != nil {
		return nil
	}
	f := &pointsTo{module: m, values: map[spirv.ID]*class{}, results: map[*spirv.Function]*class{}}
	for _, function := range m.Functions {
		for _, b := range function.Blocks {
			for i := range b.Insts {
				f.note(function, &b.Insts[i])
			}
		}
	}
	f.propagateThroughArithmetic()
	dereferenced := map[string][]bool{}
	for _, k := range signatures.Kernels {
		for _, p := range m.Function(k.ID).Params {
			dereferenced[k.Name] = append(dereferenced[k.Name], f.of(p.Result).root().contents != nil)
		}
	}
	return dereferenced
}

// class is a node of the union-find forest: a set of values that may be copies of each other.
// At a root, contents is the class of what they point to, or nil if none is used as an address.
type class struct{ parent, contents *class }

// root returns the representative of a class, and shortens the path to it.
func (c *class) root() *class {
	for c.parent != nil {
		if c.parent.parent != nil {
			c.parent = c.parent.parent
		}
		c = c.parent
	}
	return c
}

// pointee marks the class as used for an address, and returns the class of what it points to.
func (c *class) pointee() *class {
	c = c.root()
	if c.contents == nil {
		c.contents = &class{}
	}
	return c.contents
}

// join merges two classes, and then their pointees, and so on.
func (c *class) join(other *class) {
	for c != nil && other != nil {
		c, other = c.root(), other.root()
		if c == other {
			return
		}
		other.parent = c
		if c.contents == nil {
			c.contents = other.contents
		}
		c, other = c.contents, other.contents
	}
}

// pointsTo is the state of the analysis of one module.
type pointsTo struct {
	module     *spirv.Module
	values     map[spirv.ID]*class
	results    map[*spirv.Function]*class // the class of each function's return value
	arithmetic []arithmeticOp
}

// of returns the class of a value.
func (f *pointsTo) of(id spirv.ID) *class {
	if def := f.module.Def(id); def == nil || def.Op == spirv.OpConstant || def.Op == spirv.OpConstantNull || def.Op == spirv.OpUndef {
		return &class{} // a fresh class, or two variables would be merged just for holding the same constant
	}
	return classIn(f.values, id)
}

func classIn[K comparable](classes map[K]*class, key K) *class {
	if classes[key] == nil {
		classes[key] = &class{}
	}
	return classes[key]
}

// note applies the constraints of one instruction.
func (f *pointsTo) note(function *spirv.Function, in *spirv.Inst) {
	arg := func(i int) *class {
		if i >= len(in.Args) {
			return &class{}
		}
		return f.of(in.ID(i))
	}
	// copies merges the result with every step-th operand from first up to end.
	copies := func(first, step, end int) {
		for i := first; i < min(end, len(in.Args)); i += step {
			f.of(in.Result).join(arg(i))
		}
	}
	switch in.Op {
	case spirv.OpBitcast, spirv.OpCopyObject, spirv.OpConvertPtrToU, spirv.OpConvertUToPtr, spirv.OpPtrCastToGeneric, spirv.OpGenericCastToPtr,
		spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain, spirv.OpCompositeExtract:
		copies(0, 1, 1)
	case spirv.OpCompositeInsert:
		copies(0, 1, 2)
	case spirv.OpCompositeConstruct:
		copies(0, 1, len(in.Args))
	case spirv.OpSelect:
		copies(1, 1, 3)
	case spirv.OpPhi:
		copies(0, 2, len(in.Args))
	case spirv.OpLoad:
		f.of(in.Result).join(arg(0).pointee())
	case spirv.OpStore:
		arg(0).pointee().join(arg(1))
	case spirv.OpCopyMemory, spirv.OpCopyMemorySized:
		arg(0).pointee().join(arg(1).pointee())
	case spirv.OpReturnValue:
		classIn(f.results, function).join(arg(0))
	case spirv.OpFunctionCall:
		f.noteCall(in, arg)
	case spirv.OpExtInst:
		f.noteBuiltIn(in, arg)
	default:
		f.noteArithmetic(in)
		if strings.HasPrefix(in.Op.String(), "OpAtomic") {
			arg(0).pointee()
		}
	}
}

// noteCall merges a call's arguments with the callee's parameters, and its result with the callee's.
func (f *pointsTo) noteCall(in *spirv.Inst, arg func(int) *class) {
	const body, shared = 6, 8 // operands of __kmpc_parallel_*: the outlined function, and its array of arguments
	switch callee, name := f.module.Function(in.ID(0)), f.module.Name(in.ID(0)); {
	case callee == nil:
	case len(callee.Blocks) > 0:
		for i, p := range callee.Params {
			f.of(p.Result).join(arg(i + 1))
		}
		f.of(in.Result).join(classIn(f.results, callee))
	case strings.HasPrefix(name, "__kmpc_parallel_") && len(in.Args) > shared:
		if outlined := f.functionAt(in.ID(body)); outlined != nil {
			for _, p := range outlined.Params[min(2, len(outlined.Params)):] {
				f.of(p.Result).join(arg(shared).pointee())
			}
		}
	case !strings.HasPrefix(name, "__kmpc_"): // assume that an imported function dereferences every argument
		for i := 1; i < len(in.Args); i++ {
			arg(i).pointee()
		}
	}
}

// noteBuiltIn handles an extended instruction, such as vload or frexp, which dereferences its
// pointer operands. printf is left out, as it may only be printing a pointer's value.
func (f *pointsTo) noteBuiltIn(in *spirv.Inst, arg func(int) *class) {
	for i := 2; i < len(in.Args) && in.Args[1] != spirv.Printf; i++ {
		if f.isPointer(in.ID(i)) {
			arg(i).pointee()
		}
	}
}

func (f *pointsTo) isPointer(id spirv.ID) bool {
	value := f.module.Def(id)
	if value == nil {
		return false
	}
	t := f.module.Def(value.Type)
	return t != nil && t.Op == spirv.OpTypePointer
}

// functionAt returns the function whose address a value is, through any casts, or nil.
func (f *pointsTo) functionAt(id spirv.ID) *spirv.Function {
	for range 8 {
		def := f.module.Def(id)
		if function := f.module.Function(id); function != nil || def == nil || len(def.Args) == 0 {
			return function
		}
		id = def.ID(len(def.Args) - 1)
	}
	return nil
}

// mayDereference reports whether a kernel may dereference its parameter i. If that is unknown, it may.
func (p *program) mayDereference(k *kernel, i int) bool {
	params := p.dereferenced()[k.Name()]
	return i >= len(params) || params[i]
}
