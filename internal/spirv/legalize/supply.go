package legalize

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file has the imports that the device supplies. Most are functions of runtime.cl.

//go:embed runtime.spv
var runtimeCode []byte

// aliases gives the function of the runtime that supplies an import of another name. Surplus arguments are dropped.
var aliases = map[string]string{
	"memcpy": "memmove", "bcmp": "memcmp",
	"_Znwm": "__zeoffload_allocate_or_fail", "_Znam": "__zeoffload_allocate_or_fail",
	"_ZnwmRKSt9nothrow_t": "malloc", "_ZnamRKSt9nothrow_t": "malloc",
	"_ZdlPv": "free", "_ZdaPv": "free", "_ZdlPvm": "free", "_ZdaPvm": "free",
	"_ZSt9terminatev": "__zeoffload_terminate", "__cxa_deleted_virtual": "__cxa_pure_virtual",
	// Under OpenMP, clang makes these calls for a local variable whose address is taken, even in a constructor.
	"__kmpc_alloc_shared": "__zeoffload_allocate_or_fail", "__kmpc_free_shared": "free",
}

// primitives are the functions of the device library whose portable bodies give way to the runtime's.
var primitives = []string{"__zeoffload_write", "__zeoffload_exit", "__zeoffload_fail", "__zeoffload_reallocate"}

// openCLBuiltin matches the mangled names of the built-ins of OpenCL C that LLVM's back end leaves as calls.
// They stay imports. A runtime finds them in its own library, or else fails the build.
var openCLBuiltin = regexp.MustCompile(`^_Z\d+(atom_|atomic_|convert_(half|float|double)|(read_|write_)?mem_fence|sub_group_barrier|get_fence)`)

// addressSpaceCasts are imports that stand for OpGenericCastToPtrExplicit.
var addressSpaceCasts = map[string]spirv.StorageClass{
	"__to_global":  spirv.StorageClassCrossWorkgroup,
	"__to_local":   spirv.StorageClassWorkgroup,
	"__to_private": spirv.StorageClassFunction,
}

// newProgram returns a program that has only the runtime.
func newProgram(target Target) (*program, error) {
	base, err := spirv.Parse(runtimeCode)
	if err != nil {
		return nil, err
	}
	p := &program{Editor: base.Edit(), target: target, runtime: map[string]spirv.ID{}, places: map[spirv.ID]place{}, buffers: map[Buffer]spirv.ID{}}
	stripHints(p.Editor)
	for _, f := range p.Functions {
		if name, linkage := p.Linkage(f.Def.Result); linkage == spirv.Exported {
			p.runtime[name] = f.Def.Result
			p.SetLinkage(f.Def.Result, "", spirv.Internal)
		}
	}
	for _, v := range p.Variables {
		switch p.Name(v.Result) {
		case "__zeoffload_report":
			p.buffers[Report] = v.Result
		case "__zeoffload_heap":
			p.buffers[Heap] = v.Result
		}
	}
	p.strings = p.layOut(0, layout{align: 16}, p.Editor, func(id spirv.ID) spirv.ID { return id })
	return p, nil
}

// supplyRuntime gives an import that the runtime has a body which calls that. The
// import stays a function of its own module, so its address is the same wherever that is linked.
func (p *program) supplyRuntime() {
	for _, f := range p.Functions {
		name := p.Name(f.Def.Result)
		if len(f.Blocks) > 0 && !slices.Contains(primitives, name) {
			continue
		}
		if alias, found := aliases[name]; found {
			name = alias
		}
		if supplier := p.runtime[name]; supplier != 0 {
			p.Define(f, func(b *spirv.Builder) { returnResult(b, f, b.Call(supplier, parameters(f)...)) })
		}
	}
}

// supplyInstructions gives bodies to the imports that are one instruction each: C's maths
// functions that OpenCL.std has too, and the casts of a generic pointer.
func (p *program) supplyInstructions() {
	for _, f := range p.Functions {
		if len(f.Blocks) > 0 {
			continue
		}
		name := p.Name(f.Def.Result)
		if class, found := addressSpaceCasts[name]; found && len(f.Params) == 1 {
			p.Define(f, func(b *spirv.Builder) {
				generic := convert(b, f.Params[0].Result, b.Pointer(spirv.StorageClassGeneric, b.Int(8)))
				cast := b.Emit(spirv.OpGenericCastToPtrExplicit, b.Pointer(class, b.Int(8)), generic, spirv.ID(class))
				b.Emit(spirv.OpReturnValue, 0, cast)
			})
		} else if instruction, found := p.mathsInstruction(f, name); found {
			p.Define(f, func(b *spirv.Builder) {
				operands := append([]spirv.ID{b.Set(openCLSet), spirv.ID(instruction)}, parameters(f)...)
				b.Emit(spirv.OpReturnValue, 0, b.Emit(spirv.OpExtInst, f.Def.Type, operands...))
			})
		}
	}
}

const openCLSet = "OpenCL.std"

// mathsArity has the functions whose parameters and result are all of one type, by their number of parameters.
var mathsArity = [][]string{
	1: strings.Fields(`acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fabs floor
		lgamma log log10 log1p log2 logb rint round sin sinh sqrt tan tanh tgamma trunc`),
	2: strings.Fields("atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"),
	3: {"fma"},
}

func (p *program) mathsInstruction(f *spirv.Function, name string) (spirv.OpenCLStd, bool) {
	result := p.Layout(f.Def.Type)
	if result.Kind != spirv.Float || len(f.Params) >= len(mathsArity) {
		return 0, false
	}
	if result.Bits == 32 {
		name = strings.TrimSuffix(name, "f")
	}
	isMixed := slices.ContainsFunc(f.Params, func(param *spirv.Inst) bool { return param.Type != f.Def.Type })
	if isMixed || !slices.Contains(mathsArity[len(f.Params)], name) {
		return 0, false
	}
	instruction := spirv.OpenCLStd(0)
	for instruction.String() != name {
		instruction++
	}
	return instruction, true
}

// unresolved lists the imports that the kernels or the given variables need, and that nothing supplies.
func (p *program) unresolved(variables []spirv.ID) (names []string) {
	roots := slices.Concat(p.kernels, variables)
	needed := p.Reach(roots)
	if p.hasIndirectCall(needed) {
		needed = p.Reach(slices.Concat(roots, p.addressTaken()))
	}
	for _, v := range p.Variables {
		_, isPlaced := p.places[v.Result]
		isBuffer := v.Result == p.buffers[Report] || v.Result == p.buffers[Heap]
		name, linkage := p.Linkage(v.Result)
		if needed[v.Result] && linkage == spirv.Imported && !isPlaced && !isBuffer && p.Decoration(v.Result, spirv.DecorationBuiltIn) == nil {
			names = append(names, name)
		}
	}
	for _, f := range p.Functions {
		name := p.Name(f.Def.Result)
		if needed[f.Def.Result] && len(f.Blocks) == 0 && name != "printf" && !openCLBuiltin.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
