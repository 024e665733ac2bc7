package pass

import "github.com/zeoffload/zeoffload/internal/spirv"

// The back end guesses each pointer's type from its uses, and may give a variable that holds
// a pointer the type of what that points to. So the sizes are noted, and checked afterwards.

func (u *unit) noteSizes() {
	u.sizes = map[string]uint64{}
	for _, v := range u.Variables() {
		u.sizes[v.Name()] = u.Size(v.ValueType())
	}
}

func (u *unit) restoreSizes(e *spirv.Editor) {
	with := map[spirv.ID]spirv.ID{}
	casts := map[spirv.ID]spirv.ID{} // the variable that each stands for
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
		// The uses keep the type that they had.
		cast := constantOp(e, spirv.OpBitcast, v.Type, 0)
		with[v.Result], casts[cast] = cast, v.Result
		v.Type = e.Pointer(spirv.StorageClass(v.Args[0]), t)
	}
	e.ReplaceUses(with)
	for cast, variable := range casts {
		e.Defined(cast).Args[1] = uint32(variable)
	}
}

// zeroed gives a variable that has no initial value, or only zeros, the zeros of another type.
func zeroed(e *spirv.Editor, v *spirv.Inst, t spirv.ID) {
	if len(v.Args) < 2 {
		return
	}
	if op := e.Defined(v.ID(1)).Op; op != spirv.OpConstantNull && op != spirv.OpUndef {
		spirv.Refuse("the back end gave %q an initial value of the wrong size", e.Name(v.Result))
	}
	v.Args[1] = uint32(e.Null(t))
}
