package ir

// Accessed returns the type that a Load or a Store moves.
func (v *Value) Accessed() Type {
	if v.Op == Store {
		return v.Args[1].Type
	}
	return v.Type
}

// Address returns the pointer of a Load or a Store, less a constant that was added last.
func (v *Value) Address() (base *Value, offset int64) {
	if p := v.Args[0]; p.Op == PtrAdd && p.Args[1].Op == Const {
		return p.Args[0], p.Args[1].Int()
	}
	return v.Args[0], 0
}

// Root returns the pointer that v was computed from by adding offsets.
func (v *Value) Root() *Value {
	for v.Op == PtrAdd {
		v = v.Args[0]
	}
	return v
}
