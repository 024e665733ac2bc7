package legalize

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file has what several passes share.

// spell names a function or a variable for a message.
func (p *program) spell(id spirv.ID) string {
	if name := p.Name(id); name != "" {
		return fmt.Sprintf("%q", cxxname.Demangle(name))
	}
	return "with no name"
}

// contents returns the type that a variable holds.
func (p *program) contents(variable *spirv.Inst) *spirv.Type {
	return pointee(p.Editor, variable.Type)
}

func pointee(e *spirv.Editor, pointerType spirv.ID) *spirv.Type {
	t, err := e.Pointee(pointerType)
	if err != nil {
		spirv.Refuse("%w", err)
	}
	return t
}

func parameters(f *spirv.Function) []spirv.ID {
	ids := make([]spirv.ID, len(f.Params))
	for i, param := range f.Params {
		ids[i] = param.Result
	}
	return ids
}

func idsOf(words []uint32) []spirv.ID {
	ids := make([]spirv.ID, len(words))
	for i, word := range words {
		ids[i] = spirv.ID(word)
	}
	return ids
}

func contains(f *spirv.Function, match func(*spirv.Inst) bool) bool {
	for in := range f.All {
		if match(in) {
			return true
		}
	}
	return false
}

// replaceEach calls replace for each instruction that matches. It emits what is to take the instruction's place.
func (p *program) replaceEach(match func(*spirv.Inst) bool, replace func(b *spirv.Builder, f *spirv.Function, in spirv.Inst)) {
	for _, f := range p.Functions {
		if !contains(f, match) {
			continue
		}
		p.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			if match(&in) {
				replace(b, f, in)
			} else {
				b.Add(in)
			}
		})
	}
}

// leave returns from a function whose result no longer matters.
func leave(b *spirv.Builder, f *spirv.Function) {
	if b.Layout(f.Def.Type).Kind == spirv.Void {
		b.Emit(spirv.OpReturn, 0)
	} else {
		b.Emit(spirv.OpReturnValue, 0, b.Null(f.Def.Type))
	}
}

// returnResult returns what a call gave, if both the call and the function have a result.
func returnResult(b *spirv.Builder, f *spirv.Function, call spirv.ID) {
	if b.Layout(f.Def.Type).Kind == spirv.Void || b.Layout(b.TypeOf(call)).Kind == spirv.Void {
		leave(b, f)
	} else {
		b.Emit(spirv.OpReturnValue, 0, call)
	}
}

// callees lists the functions that one calls by name, each once.
func callees(f *spirv.Function) (ids []spirv.ID) {
	for in := range f.All {
		if in.Op == spirv.OpFunctionCall {
			ids = append(ids, in.ID(0))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// withCallers returns some functions, and all that call them, directly or not.
func (p *program) withCallers(functions []spirv.ID) map[spirv.ID]bool {
	callers := map[spirv.ID][]spirv.ID{}
	for _, f := range p.Functions {
		for _, callee := range callees(f) {
			callers[callee] = append(callers[callee], f.Def.Result)
		}
	}
	return closure(functions, callers)
}

// runtimeRoots lists what the passes may still add uses of.
func (p *program) runtimeRoots() []spirv.ID { return slices.Collect(maps.Values(p.runtime)) }

// keepOnly removes all that neither the kernels nor the roots use.
func (p *program) keepOnly(roots []spirv.ID) {
	used := p.Reach(slices.Concat(p.kernels, roots))
	p.Remove(func(id spirv.ID) bool { return !used[id] && p.Defined(id).Op != spirv.OpString })
}
