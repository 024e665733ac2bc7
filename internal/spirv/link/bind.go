package link

import (
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// apply redirects every use of a bound symbol to the chosen definition, and adds casts where their types
// differ.
func apply(e *spirv.Editor, bindings map[spirv.ID]binding) {
	with := make(map[spirv.ID]spirv.ID, len(bindings))
	retyped := map[spirv.ID]*spirv.Function{} // the chosen function, for each symbol whose signature differs from it
	for _, id := range slices.Sorted(maps.Keys(bindings)) {
		from, to := e.Defined(id), e.Defined(bindings[id].to.id)
		with[id] = to.Result
		switch {
		case from.Op == spirv.OpFunction && from.ID(1) != to.ID(1):
			retyped[id] = e.Function(to.Result)
		case from.Op == spirv.OpVariable && from.Type != to.Type:
			with[id] = e.AddGlobal(spirv.OpSpecConstantOp, from.Type, spirv.ID(spirv.OpBitcast), to.Result)
		}
	}
	if len(retyped) > 0 {
		castUses(e, retyped)
	}
	e.Replace(with)
}

// castUses adds casts to the calls and the addresses of the functions in retyped.
func castUses(e *spirv.Editor, retyped map[spirv.ID]*spirv.Function) {
	for _, in := range e.Globals {
		if to := retyped[in.ID(0)]; in.Op == spirv.OpConstantFunctionPointerINTEL && to != nil {
			address := e.FunctionPointer(to.Def.Result)
			in.Op = spirv.OpSpecConstantOp
			in.Args = []uint32{uint32(spirv.OpBitcast), uint32(address)}
		}
	}
	e.TypesChanged()
	needsCasts := func(in *spirv.Inst) bool { return in.Op == spirv.OpFunctionCall && retyped[in.ID(0)] != nil }
	for _, f := range e.Functions {
		if !contains(f, needsCasts) {
			continue
		}
		e.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			if needsCasts(&in) {
				castCall(b, in, retyped[in.ID(0)])
			} else {
				b.Add(in)
			}
		})
	}
}

func contains(f *spirv.Function, match func(*spirv.Inst) bool) bool {
	for in := range f.All {
		if match(in) {
			return true
		}
	}
	return false
}

// castCall emits a call of callee, with its arguments and its result converted between the two signatures.
func castCall(b *spirv.Builder, call spirv.Inst, callee *spirv.Function) {
	if len(call.Args)-1 != len(callee.Params) {
		spirv.Refuse("%q takes %d arguments, but is called with %d", b.Name(callee.Def.Result), len(callee.Params), len(call.Args)-1)
	}
	args := []uint32{uint32(callee.Def.Result)}
	for i, param := range callee.Params {
		args = append(args, uint32(b.Convert(call.ID(i+1), param.Type)))
	}
	if call.Type == callee.Def.Type || b.Layout(call.Type).Kind == spirv.Void {
		call.Args = args
		b.Add(call)
		return
	}
	result := b.NewID()
	b.Add(spirv.Inst{Op: spirv.OpFunctionCall, Type: callee.Def.Type, Result: result, Args: args})
	b.Add(spirv.Inst{Op: spirv.OpCopyObject, Type: call.Type, Result: call.Result, Args: []uint32{uint32(b.Convert(result, call.Type))}})
}
