package omptarget

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// followedParams returns, for each kernel of a module, which parameters it may
// use as addresses. The answer is nil for a module that can't be read.
func followedParams(code []byte) map[string][]bool {
	m, err := spirv.Parse(code)
	if err != nil {
		return nil
	}
	face, err := m.Interface()
	if err != nil {
		return nil
	}
	f := &flow{module: m, values: map[spirv.ID]*class{}, results: map[*spirv.Function]*class{}}
	for _, function := range m.Functions {
		for _, b := range function.Blocks {
			for i := range b.Insts {
				f.note(function, &b.Insts[i])
			}
		}
	}
	f.followArithmetic()
	followed := map[string][]bool{}
	for _, k := range face.Kernels {
		for _, p := range m.Function(k.ID).Params {
			followed[k.Name] = append(followed[k.Name], f.of(p.Result).root().contents != nil)
		}
	}
	return followed
}

// class is a set of values that may be copies of each other, as in
// Steensgaard's analysis. It has contents once one of them is used as an address.
type class struct{ parent, contents *class }

func (c *class) root() *class {
	for c.parent != nil {
		if c.parent.parent != nil {
			c.parent = c.parent.parent
		}
		c = c.parent
	}
	return c
}

func (c *class) pointee() *class {
	if c = c.root(); c.contents == nil {
		c.contents = &class{}
	}
	return c.contents
}

func (c *class) join(other *class) {
	for c != nil && other != nil {
		if c, other = c.root(), other.root(); c == other {
			return
		}
		if other.parent = c; c.contents == nil {
			c.contents = other.contents
		}
		c, other = c.contents, other.contents
	}
}

type flow struct {
	module  *spirv.Module
	values  map[spirv.ID]*class
	results map[*spirv.Function]*class
	steps   []step
}

func (f *flow) of(id spirv.ID) *class {
	if def := f.module.Def(id); def == nil || def.Op == spirv.OpConstant || def.Op == spirv.OpConstantNull || def.Op == spirv.OpUndef {
		return &class{} // two variables that hold one constant have nothing else in common
	}
	return classIn(f.values, id)
}

func classIn[K comparable](classes map[K]*class, key K) *class {
	if classes[key] == nil {
		classes[key] = &class{}
	}
	return classes[key]
}

func (f *flow) note(function *spirv.Function, in *spirv.Inst) {
	arg := func(i int) *class {
		if i >= len(in.Args) {
			return &class{}
		}
		return f.of(in.ID(i))
	}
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

func (f *flow) noteCall(in *spirv.Inst, arg func(int) *class) {
	const body, shared = 6, 8 // among the operands that start a parallel region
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
	case !strings.HasPrefix(name, "__kmpc_"): // a library's function follows what it is given
		for i := 1; i < len(in.Args); i++ {
			arg(i).pointee()
		}
	}
}

// noteBuiltIn covers such functions as vload and frexp. printf may only print a pointer's value.
func (f *flow) noteBuiltIn(in *spirv.Inst, arg func(int) *class) {
	for i := 2; i < len(in.Args) && in.Args[1] != spirv.Printf; i++ {
		if f.isPointer(in.ID(i)) {
			arg(i).pointee()
		}
	}
}

func (f *flow) isPointer(id spirv.ID) bool {
	value := f.module.Def(id)
	if value == nil {
		return false
	}
	t := f.module.Def(value.Type)
	return t != nil && t.Op == spirv.OpTypePointer
}

// functionAt looks through the casts of a function's address.
func (f *flow) functionAt(id spirv.ID) *spirv.Function {
	for range 8 {
		def := f.module.Def(id)
		if function := f.module.Function(id); function != nil || def == nil || len(def.Args) == 0 {
			return function
		}
		id = def.ID(len(def.Args) - 1)
	}
	return nil
}

// follows reports whether a kernel may use its parameter number i as an address.
func (p *program) follows(k *kernel, i int) bool {
	params := p.followed()[k.Name()]
	return i >= len(params) || params[i]
}
