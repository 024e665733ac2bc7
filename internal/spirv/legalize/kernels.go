package legalize

import (
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Each kernel becomes an ordinary function, which a new entry point calls:
//
//	kernel void spirv$device$init(generic int *p)   becomes   kernel void kernel_0(global int *p) { spirv$device$init(p); }
//
// The new one has a plain name, which a runtime may use for a file, and only the kinds of parameter
// that OpenCL allows. Nothing calls it, so the later passes can add parameters to it.

func kernelName(index int) string { return fmt.Sprint("kernel_", index) }

// The operand of the decoration FuncParamAttr that makes a pointer stand for a copy of its pointee.
const byValue = 2

// wrapKernels makes entry points for the kernels of one unit, in place of all that there are.
func (p *program) wrapKernels(m *module) {
	for i, k := range m.face.Kernels {
		body := p.Function(m.ids[k.ID])
		id := p.wrap(body)
		p.AddKernel(id, kernelName(i))
		p.kernels = append(p.kernels, id)
		if p.HasMode(body.Def.Result, spirv.ExecutionModeContractionOff) {
			p.AddMode(id, spirv.ExecutionModeContractionOff)
		}
		if k.GroupSize != [3]uint32{} {
			p.AddMode(id, spirv.ExecutionModeLocalSize, k.GroupSize[:]...)
		}
		if k.SubgroupSize != 0 {
			p.Require(spirv.CapabilitySubgroupDispatch)
			p.AddMode(id, spirv.ExecutionModeSubgroupSize, k.SubgroupSize)
		}
	}
	p.DropKernels(func(k spirv.Symbol) bool { return !slices.Contains(p.kernels, k.ID) })
}

func (p *program) wrap(body *spirv.Function) spirv.ID {
	types := make([]spirv.ID, len(body.Params))
	for i, param := range body.Params {
		types[i] = p.kernelParameterType(body, param)
	}
	wrapper := p.AddFunction(p.Signature(p.Void(), types...))
	p.Define(wrapper, func(b *spirv.Builder) {
		args := parameters(wrapper)
		for i, param := range body.Params {
			switch t := b.Layout(param.Type); {
			case b.ByValue(param.Result):
				b.Decorate(args[i], spirv.DecorationFuncParamAttr, byValue)
			case t.Kind == spirv.Struct || t.Kind == spirv.Array:
				b.Decorate(args[i], spirv.DecorationFuncParamAttr, byValue)
				args[i] = b.Emit(spirv.OpLoad, param.Type, args[i])
			case t.Kind == spirv.Bool:
				args[i] = b.Emit(spirv.OpINotEqual, param.Type, args[i], b.Constant(8, 0))
			}
		}
		b.Call(body.Def.Result, args...)
		b.Emit(spirv.OpReturn, 0)
	})
	return wrapper.Def.Result
}

// kernelParameterType returns the type in which OpenCL can pass a parameter.
func (p *program) kernelParameterType(kernel *spirv.Function, param *spirv.Inst) spirv.ID {
	switch t := p.Layout(param.Type); {
	case t.Kind == spirv.Opaque, t.Kind == spirv.Image, t.Kind == spirv.Sampler:
		spirv.Refuse("the kernel %s takes an %v, which zeoffload can't pass", p.spell(kernel.Def.Result), t.Def.Op)
	case t.Kind == spirv.Bool:
		return p.Int(8)
	case t.Kind == spirv.Struct || t.Kind == spirv.Array:
		return p.Pointer(spirv.StorageClassFunction, param.Type)
	case t.Kind != spirv.Pointer:
	case p.ByValue(param.Result):
		return p.Pointer(spirv.StorageClassFunction, t.Pointee)
	case t.Storage != spirv.StorageClassWorkgroup:
		return p.Pointer(spirv.StorageClassCrossWorkgroup, t.Pointee)
	}
	return param.Type
}

// clearLocals has each kernel zero the work-group variables that it uses and whose initial value is zero.
// OpenCL has no initial values for work-group memory, and its runtimes ignore them.
func (p *program) clearLocals() {
	var zeroed []*spirv.Inst
	for _, v := range p.Variables {
		if spirv.StorageClass(v.Args[0]) != spirv.StorageClassWorkgroup || len(v.Args) < 2 {
			continue
		}
		initial := v.ID(1)
		v.Args = v.Args[:1]
		if p.Defined(initial).Op == spirv.OpUndef {
			continue
		}
		size := p.contents(v).Size
		value := image{program: p, bytes: make([]byte, min(size, p.target.MaxBufferSize))}
		value.write(initial, 0, uint64(len(value.bytes)))
		if len(value.relocations) > 0 || slices.ContainsFunc(value.bytes, func(b byte) bool { return b != 0 }) {
			spirv.Refuse("the work-group variable %s has an initial value other than zero", p.spell(v.Result))
		}
		zeroed = append(zeroed, v)
	}
	if len(zeroed) == 0 {
		return
	}
	for _, id := range p.kernels {
		used := p.Reach([]spirv.ID{id})
		p.Prepend(p.Function(id), func(b *spirv.Builder) {
			for _, v := range zeroed {
				if used[v.Result] {
					b.Call(p.runtime["__zeoffload_clear_local"], v.Result, b.Constant(64, p.contents(v).Size))
				}
			}
		})
	}
}
