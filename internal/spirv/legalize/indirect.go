package legalize

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// A function's address is a place in the segment of the module that defines it. So it is the same
// in every module that is linked with that one, and can be stored, compared and handed on. A call through a pointer
// becomes a call of a dispatcher, which tries each function of that type whose address is taken:
//
//	y = f(x)    becomes    y = dispatch(f, x)
//
//	int dispatch(void *f, int x) {
//		switch (f - segment) {
//		case 64: return twice(x);
//		case 68: return negated(x);
//		}
//		fail("called a pointer that is not to a function of the call's type");
//	}
//
// The case that is left over is a wild pointer, or one from a module that this one doesn't import from.

func isIndirectCall(in *spirv.Inst) bool { return in.Op == spirv.OpFunctionPointerCallINTEL }

func (p *program) hasIndirectCall(among map[spirv.ID]bool) bool {
	return slices.ContainsFunc(p.Functions, func(f *spirv.Function) bool { return among[f.Def.Result] && contains(f, isIndirectCall) })
}

// addressTaken lists the functions whose address is taken anywhere. Even code that this program
// never runs counts, since a library's own kernels may have stored the address.
func (p *program) addressTaken() (functions []spirv.ID) {
	for _, in := range p.Globals {
		if in.Op == spirv.OpConstantFunctionPointerINTEL {
			functions = append(functions, in.ID(0))
		}
	}
	slices.Sort(functions)
	return slices.Compact(functions)
}

// devirtualize replaces each call through a pointer.
func (p *program) devirtualize() {
	targets := p.addressTaken()
	dispatchers := map[spirv.ID]spirv.ID{} // by their types
	p.replaceEach(isIndirectCall, func(b *spirv.Builder, _ *spirv.Function, call spirv.Inst) {
		// The call gives the type, as LLVM mistypes function pointers.
		types := []spirv.ID{b.Pointer(spirv.StorageClassCrossWorkgroup, b.Int(8))}
		for _, arg := range idsOf(call.Args[1:]) {
			types = append(types, b.TypeOf(arg))
		}
		signature := b.Signature(call.Type, types...)
		if dispatchers[signature] == 0 {
			dispatchers[signature] = p.addDispatcher(signature, targets)
		}
		call.Op = spirv.OpFunctionCall
		call.Args = append([]uint32{uint32(dispatchers[signature])}, call.Args...)
		b.Add(call)
	})
	for _, v := range p.Variables {
		if _, placed := p.places[v.Result]; placed {
			v.Args = v.Args[:1] // the initial value is in the segment, and no longer keeps a function alive
		}
	}
}

func (p *program) addDispatcher(signature spirv.ID, targets []spirv.ID) spirv.ID {
	f := p.AddFunction(signature)
	p.SetName(f.Def.Result, "a call through a pointer")
	bySegment := map[Buffer][]spirv.ID{}
	for _, id := range targets {
		if p.fits(p.Function(id), f) {
			bySegment[p.places[id].segment] = append(bySegment[p.places[id].segment], id)
		}
	}
	p.Define(f, func(b *spirv.Builder) {
		long := b.Int(64)
		address := b.Emit(spirv.OpConvertPtrToU, long, f.Params[0].Result)
		for _, segment := range slices.Sorted(maps.Keys(bySegment)) {
			offset := b.Emit(spirv.OpISub, long, address, b.Emit(spirv.OpConvertPtrToU, long, p.segment(segment)))
			const mostCases = 1 << 12 // of one switch, whose length is limited
			for cases := range slices.Chunk(bySegment[segment], mostCases) {
				p.emitSwitch(b, f, offset, cases)
			}
		}
		b.Call(p.runtime["__zeoffload_bad_call"])
		leave(b, f)
	})
	return f.Def.Result
}

// emitSwitch calls the function whose place is at an offset, and returns. If there is none, it goes on.
func (p *program) emitSwitch(b *spirv.Builder, dispatcher *spirv.Function, offset spirv.ID, functions []spirv.ID) {
	next := b.NewID()
	operands := []spirv.ID{offset, next}
	labels := make([]spirv.ID, len(functions))
	for i, id := range functions {
		labels[i] = b.NewID()
		at := p.places[id].offset
		operands = append(operands, spirv.ID(at), spirv.ID(at>>32), labels[i])
	}
	b.Emit(spirv.OpSwitch, 0, operands...)
	for i, id := range functions {
		b.Label(labels[i])
		returnResult(b, dispatcher, b.Call(id, parameters(dispatcher)[1:]...))
	}
	b.Label(next)
}

// fits reports whether a dispatcher can pass its arguments on to a function, and use the result.
func (p *program) fits(target, dispatcher *spirv.Function) bool {
	if name := p.Name(target.Def.Result); name == "__cxa_pure_virtual" && len(target.Params) == 0 { // it stands in for a function of any type
		return true
	}
	sameShape := func(a, b *spirv.Inst) bool { return shapeOf(p.Layout(a.Type)) == shapeOf(p.Layout(b.Type)) }
	resultFits := p.Layout(dispatcher.Def.Type).Kind == spirv.Void || sameShape(target.Def, dispatcher.Def)
	return resultFits && slices.EqualFunc(target.Params, dispatcher.Params[1:], sameShape)
}

// shapeOf spells what a call depends on. Pointers are all alike, as a cast makes one of another.
func shapeOf(t *spirv.Type) string { return fmt.Sprint(t.Kind, t.Size) }
