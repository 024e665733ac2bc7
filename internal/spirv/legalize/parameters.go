package legalize

import (
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// passBuffers makes a parameter of each buffer, in the functions that use it and in their callers:
//
//	int next() { return segment[8]++; }      becomes    int next(char *segment) { return segment[8]++; }
//	kernel void k(int *p) { *p = next(); }              kernel void k(int *p, char *segment) { *p = next(segment); }
//
// Every call is direct by now, so all callers are known. It returns the buffers that each function takes.
func (p *program) passBuffers() map[spirv.ID][]Buffer {
	taken := map[spirv.ID][]Buffer{}
	for _, buffer := range slices.Sorted(maps.Keys(p.buffers)) {
		variable := p.buffers[buffer]
		if p.Def(variable) == nil {
			continue
		}
		needs := p.withCallers(p.usersOf(variable))
		for _, f := range p.Functions {
			if id := f.Def.Result; needs[id] {
				p.addParameter(f, variable, needs)
				taken[id] = append(taken[id], buffer)
			}
		}
	}
	return taken
}

func (p *program) usersOf(variable spirv.ID) (functions []spirv.ID) {
	uses := func(in *spirv.Inst) bool {
		for operand := range p.Operands(in) {
			if spirv.ID(*operand) == variable {
				return true
			}
		}
		return false
	}
	for _, f := range p.Functions {
		if contains(f, uses) {
			functions = append(functions, f.Def.Result)
		}
	}
	return functions
}

// addParameter gives a function a last parameter in place of a variable, and passes it on to the callees that need it.
func (p *program) addParameter(f *spirv.Function, variable spirv.ID, needs map[spirv.ID]bool) {
	param := &spirv.Inst{Op: spirv.OpFunctionParameter, Type: p.TypeOf(variable), Result: p.NewID()}
	f.Params = append(f.Params, nil)
	p.SetParam(f, len(f.Params)-1, param)
	var types []spirv.ID
	for _, each := range f.Params {
		types = append(types, each.Type)
	}
	f.Def.Args[1] = uint32(p.Signature(f.Def.Type, types...))
	p.replaceUses(f, variable, param.Result)
	for in := range f.All {
		if in.Op == spirv.OpFunctionCall && needs[in.ID(0)] {
			in.Args = append(slices.Clip(in.Args), uint32(param.Result))
		}
	}
}
