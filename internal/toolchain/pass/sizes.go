package pass

import "github.com/zeoffload/zeoffload/internal/spirv"

// The back end guesses each pointer's type from its uses. It may then give a variable that holds a pointer the
// type of the pointee, and so the wrong size. noteSizes records each variable's size before the back end, and
// restoreSizes gives any variable whose size changed a type of the right size. Its uses get a cast to the type
// that they had, so they are unaffected.

func (u *unit) noteSizes() {
	u.sizes = map[string]uint64{}
	for _, v := range u.Variables() {
		u.sizes[v.Name()] = u.Size(v.ValueType())
	}
}

func (u *unit) restoreSizes(e *spirv.Editor) {
	with := map[spirv.ID]spirv.ID{}
	casts := map[spirv.ID]spirv.ID{} // the variable that each cast is of
	for _, v := range e.Variables {
		name := e.Name(v.Result)
		size := u.sizes[name]
		if size == 0 || name == "" || e.Layout(e.Layout(v.Type).Pointee).Size == size {
			continue
		}
		t := e.TypeOf(v.ID(1))
		if t == 0 || e.Layout(t).Size != size {
			t = e.Array(e.Int(8), size)
			zeroed(e, v, t)
		}
		// The cast's operand is filled in after ReplaceUses, which would otherwise make the cast refer to itself.
		cast := constantOp(e, spirv.OpBitcast, v.Type, 0)
		with[v.Result] = cast
		casts[cast] = v.Result
		v.Type = e.Pointer(spirv.StorageClass(v.Args[0]), t)
	}
	e.ReplaceUses(with)
	for cast, variable := range casts {
		e.Defined(cast).Args[1] = uint32(variable)
	}
}

// zeroed replaces a variable's initial value by the zero of type t. The old value must be absent, zero or
// undefined.
func zeroed(e *spirv.Editor, v *spirv.Inst, t spirv.ID) {
	if len(v.Args) < 2 {
		return
	}
	if op := e.Defined(v.ID(1)).Op; op != spirv.OpConstantNull && op != spirv.OpUndef {
		spirv.Refuse("the back end gave %q an initial value of the wrong size", e.Name(v.Result))
	}
	v.Args[1] = uint32(e.Null(t))
}
