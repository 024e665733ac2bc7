package repair

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// TypePointers rewrites the untyped pointers of SPV_KHR_untyped_pointers as typed ones.
//
//	%q = OpUntypedPtrAccessChainKHR %ptr %f32 %p %i         %a = OpBitcast %f32ptr %p
//	%x = OpLoad %f32 %q                                =>   %b = OpPtrAccessChain %f32ptr %a %i
//	                                                        %q = OpBitcast %i8ptr %b
//	                                                        %x = OpLoad %f32 %b
//
// An untyped pointer becomes a pointer to bytes, in the same storage class. An instruction that loads, stores
// or indexes through an untyped pointer states the type that it accesses, so the pointer is cast to that type
// just before the instruction. A variable becomes a pointer to the type that it holds, and its other uses get a
// cast of it to bytes.
//
// This is sound because a cast doesn't change an address, and typed and untyped pointers have the same size.
func TypePointers(e *spirv.Editor) bool {
	p := typing{Editor: e, untyped: map[spirv.ID]bool{}, bytes: map[spirv.ID]spirv.ID{}, typed: map[spirv.ID]spirv.ID{}}
	for _, in := range e.Globals {
		if in.Op == spirv.OpTypeUntypedPointerKHR {
			p.untyped[in.Result] = true
		}
	}
	if len(p.untyped) == 0 && !e.Requires(spirv.CapabilityUntypedPointersKHR) {
		return false
	}
	p.pointToBytes()
	globals := slices.Clone(e.Globals)
	for _, in := range globals {
		p.typeDefinition(in)
	}
	for _, f := range e.Functions {
		for in := range f.All {
			p.typeDefinition(in)
		}
	}
	p.typeValueParams()
	for _, in := range globals {
		p.global(in)
	}
	for _, f := range e.Functions {
		p.function(f)
	}
	if e.Requires(spirv.CapabilityUntypedVariableLengthArrayINTEL) {
		e.Require(spirv.CapabilityVariableLengthArrayINTEL)
	}
	e.Forgo(spirv.CapabilityUntypedVariableLengthArrayINTEL)
	e.Forgo(spirv.CapabilityUntypedPointersKHR, "SPV_KHR_untyped_pointers")
	e.Compact() // pointers to bytes, and the types made of them, may now be declared twice
	return true
}

// typing is the state of TypePointers.
type typing struct {
	*spirv.Editor
	untyped map[spirv.ID]bool     // the pointer types that were untyped
	bytes   map[spirv.ID]spirv.ID // for each value that was given a type, its cast to a byte pointer
	typed   map[spirv.ID]spirv.ID // the inverse: for each cast to a byte pointer, the typed value
	builder *spirv.Builder        // nil at module scope
}

// pointToBytes turns each untyped pointer type into a pointer to bytes, in place.
func (p *typing) pointToBytes() {
	for _, in := range p.Globals {
		if p.untyped[in.Result] {
			in.Op = spirv.OpTypePointer
			in.Args = []uint32{in.Args[0], uint32(p.Int(8))}
		}
	}
	p.TypesChanged()
}

// typeDefinition gives a typed pointer type to a variable or to a function's address.
func (p *typing) typeDefinition(in *spirv.Inst) {
	switch {
	case in.Op == spirv.OpUntypedVariableKHR:
		if len(in.Args) < 2 {
			refuseAt(in, "doesn't say what it holds")
		}
		p.retype(in, in.ID(1))
		in.Op = spirv.OpVariable
		in.Args = slices.Delete(in.Args, 1, 2)
	case in.Op == spirv.OpConstantFunctionPointerINTEL && p.untyped[in.Type]:
		p.retype(in, p.Defined(in.ID(0)).ID(1))
	}
}

// retype makes an instruction's result a pointer to pointee. It reserves an id for the cast to a byte pointer,
// which replaces the result in its existing uses.
func (p *typing) retype(in *spirv.Inst, pointee spirv.ID) {
	cast := p.NewID()
	p.bytes[in.Result] = cast
	p.typed[cast] = in.Result
	p.Reserve(cast, in.Type)
	in.Type = p.Pointer(p.Layout(in.Type).Storage, pointee)
}

// useBytes replaces each operand that was given a type by its cast to a byte pointer.
func (p *typing) useBytes(in *spirv.Inst) {
	if in.Op == spirv.OpExtInst && !p.isOpenCL(in) { // debug information names the variable itself
		return
	}
	for operand := range p.Operands(in) {
		if cast := p.bytes[spirv.ID(*operand)]; cast != 0 {
			*operand = uint32(cast)
		}
	}
}

// global rewrites an instruction at module scope.
func (p *typing) global(in *spirv.Inst) {
	p.useBytes(in)
	if cast := p.bytes[in.Result]; cast != 0 {
		operands := []uint32{uint32(spirv.OpBitcast), uint32(in.Result)}
		p.PutGlobal(&spirv.Inst{Op: spirv.OpSpecConstantOp, Type: p.TypeOf(cast), Result: cast, Args: operands})
	}
	if in.Op != spirv.OpSpecConstantOp {
		return
	}
	operation, err := in.Unwrap()
	if err != nil {
		spirv.Refuse("%v", err)
	}
	p.instruction(operation)
	in.Args = append([]uint32{uint32(operation.Op)}, operation.Args...)
}

func (p *typing) function(f *spirv.Function) {
	if len(f.Blocks) == 0 {
		return
	}
	// The casts of the parameters and the variables go after the last variable.
	var casts []spirv.Inst
	for in := range f.All {
		p.useBytes(in)
		if cast := p.bytes[in.Result]; cast != 0 {
			casts = append(casts, spirv.Inst{Op: spirv.OpBitcast, Type: p.TypeOf(cast), Result: cast, Args: []uint32{uint32(in.Result)}})
		}
	}
	prepend(f, casts)
	p.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
		p.builder = b
		p.instruction(&in)
		if in.Op == spirv.OpBitcast && p.alike(in.Type, p.TypeOf(in.ID(0))) {
			in.Op = spirv.OpCopyObject
		}
		if in.Op != spirv.OpUntypedPrefetchKHR { // a prefetch is only a hint, so it can be dropped
			b.Add(in)
		}
	})
}

// prepend puts instructions at the start of a function's body, after its variables.
func prepend(f *spirv.Function, instructions []spirv.Inst) {
	entry := &f.Blocks[0]
	start := 0
	for i, in := range entry.Insts {
		if in.Op == spirv.OpVariable {
			start = i + 1
		}
	}
	entry.Insts = slices.Concat(entry.Insts[:start], instructions, entry.Insts[start:])
}

// emit adds an instruction to the current function, or a constant operation if there is none.
func (p *typing) emit(op spirv.Op, t spirv.ID, operands ...spirv.ID) spirv.ID {
	if p.builder == nil {
		return p.AddGlobal(spirv.OpSpecConstantOp, t, append([]spirv.ID{spirv.ID(op)}, operands...)...)
	}
	return p.builder.Emit(op, t, operands...)
}

// alike reports whether two types are the same, or are identical pointer types that Compact will merge.
func (p *typing) alike(a, b spirv.ID) bool {
	x, y := p.Defined(a), p.Defined(b)
	return a == b || x.Op == spirv.OpTypePointer && y.Op == spirv.OpTypePointer && slices.Equal(x.Args, y.Args)
}

// wasUntyped reports whether a value's type was an untyped pointer.
func (p *typing) wasUntyped(value spirv.ID) bool { return p.untyped[p.TypeOf(value)] }

// cast casts operand i of an instruction to a pointer to pointee.
func (p *typing) cast(in *spirv.Inst, i int, pointee spirv.ID) {
	value := in.ID(i)
	t := p.Layout(p.TypeOf(value))
	if t.Kind != spirv.Pointer {
		refuseAt(in, "%%%d is not a pointer", value)
	}
	wanted := p.Pointer(t.Storage, pointee)
	switch origin := p.typed[value]; {
	case origin != 0 && p.alike(p.TypeOf(origin), wanted):
		in.Args[i] = uint32(origin)
	case !p.alike(t.Def.Result, wanted):
		in.Args[i] = uint32(p.emit(spirv.OpBitcast, wanted, value))
	}
}

// typeValueParams infers the type of each structure that is passed by value through an untyped pointer. The
// function itself doesn't record it, so it is taken from the variables that the callers pass, which must agree.
func (p *typing) typeValueParams() {
	arguments := map[spirv.ID][]spirv.ID{} // the arguments that callers pass for each such parameter
	for in := range p.All {
		if in.Op != spirv.OpFunctionCall {
			continue
		}
		for i, param := range p.Function(in.ID(0)).Params {
			if p.untyped[param.Type] && p.ByValue(param.Result) {
				arguments[param.Result] = append(arguments[param.Result], in.ID(1+i))
			}
		}
	}
	found := map[spirv.ID]spirv.ID{}
	for _, f := range p.Functions {
		var types []spirv.ID
		changed := false
		for i, param := range f.Params {
			if p.untyped[param.Type] && p.ByValue(param.Result) {
				contents := p.contentsOf(param.Result, arguments, found, 0)
				if contents == 0 {
					spirv.Refuse("%s takes parameter %d by value through an untyped pointer, and nothing tells its size; "+
						"build the image without SPV_KHR_untyped_pointers", p.nameOf(f), i)
				}
				p.retype(param, contents)
				changed = true
			} else if p.untyped[param.Type] {
				const structReturn = 3 // on a byte pointer, Sret would claim that the result is one byte
				p.DropNotes(param.Result, func(in *spirv.Inst) bool {
					return in.Op == spirv.OpDecorate && spirv.Decoration(in.Args[1]) == spirv.DecorationFuncParamAttr && in.Word(2) == structReturn
				})
			}
			types = append(types, param.Type)
		}
		if changed {
			f.Def.Args[1] = uint32(p.Signature(f.Def.Type, types...))
		}
	}
}

// contentsOf returns the type of the variable or the by-value parameter that a pointer points to, or zero if
// that is unknown. found memoises the results.
func (p *typing) contentsOf(pointer spirv.ID, arguments map[spirv.ID][]spirv.ID, found map[spirv.ID]spirv.ID, depth int) (contents spirv.ID) {
	const maxDepth = 256
	if contents, seen := found[pointer]; seen || depth > maxDepth {
		return contents
	}
	found[pointer] = 0
	switch in := p.Defined(pointer); {
	case in.Op == spirv.OpVariable, p.ByValue(pointer) && !p.untyped[in.Type]:
		contents = p.Layout(in.Type).Pointee
	case in.Op == spirv.OpBitcast, in.Op == spirv.OpCopyObject, in.Op == spirv.OpPtrCastToGeneric, in.Op == spirv.OpGenericCastToPtr:
		contents = p.contentsOf(in.ID(0), arguments, found, depth+1)
	}
	for i, argument := range arguments[pointer] {
		passed := p.contentsOf(argument, arguments, found, depth+1)
		if i > 0 && passed != contents {
			return 0
		}
		contents = passed
	}
	found[pointer] = contents
	return contents
}

func (p *typing) nameOf(f *spirv.Function) string {
	for _, k := range p.Kernels() {
		if k.ID == f.Def.Result {
			return "kernel " + k.Name
		}
	}
	return "function " + p.Name(f.Def.Result)
}
