// Package attribution does line attribution: it says which lines of the source a
// fault in each instruction may come from.
//
// The C compiler gives a machine instruction the line of one statement, though it may do the
// work of several. On x86 it folds the load of line 10 into the addition of line 12:
//
//	10  x = *p;
//	12  sum += x;    add (%rdi), %eax
//
// So the lines of an instruction's accesses include those of the loads that feed it. The C compiler
// also merges equal accesses in the arms of a branch, so each of those includes the others' lines.
package attribution

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Analysis describes the instructions of one module.
type Analysis struct {
	params    map[*ir.Value]bool
	mergeable map[*ir.Value]abi.Places
	loads     map[*ir.Value]loads
	returns   map[*ir.Func]abi.Places
}

// loads are those that may be folded into an instruction.
type loads struct {
	places abi.Places
	params bool // and whichever the caller passes
}

func (l loads) union(other loads) loads {
	return loads{l.places.Union(other.places), l.params || other.params}
}

// New returns nil for a module with no line of the user's.
func New(m *ir.Module) *Analysis {
	own := slices.DeleteFunc(slices.Clone(m.Funcs), isLibrary)
	if len(own) == 0 {
		return nil
	}
	a := &Analysis{map[*ir.Value]bool{}, map[*ir.Value]abi.Places{}, map[*ir.Value]loads{}, map[*ir.Func]abi.Places{}}
	for _, f := range own {
		for _, p := range f.Params() {
			a.params[p] = true
		}
		a.findMergeable(f)
	}
	return a
}

func isLibrary(f *ir.Func) bool { return f.UserPos() == nil }

// Places returns a position's lines.
func Places(pos *ir.Pos) abi.Places {
	if pos == nil {
		return abi.Places{""}
	}
	own := abi.Places{abi.Place(pos.File, pos.Line)}
	if pos.Or == nil {
		return own
	}
	return Places(pos.Or).Union(own)
}

// Value describes an instruction of the user's code.
func (a *Analysis) Value(v *ir.Value) abi.Statement {
	s := abi.Statement{Line: Places(v.Pos)}
	var l loads
	switch op := v.Op; {
	case op == ir.Load, op == ir.Store, op == ir.Gather, op == ir.Scatter: // their operands are in registers
		l.places = a.access(v)
	case op.IsPure(), op == ir.Result:
		l = a.into(v).union(a.from(v))
	case op.IsCall():
		l = a.into(v)
		s.Calls = true
	case op == ir.Divisible:
		l = a.into(v)
	default:
		l = a.into(v).union(loads{places: s.Line})
	}
	s.Accesses = l.places
	s.UsesParams = l.params
	return s
}

// Exit describes the end of a block of the user's code.
func (a *Analysis) Exit(e *ir.Exit) abi.Statement {
	l := a.fromAll(e.Args)
	for _, edge := range e.Edges {
		l = l.union(a.fromAll(edge.Args))
	}
	return abi.Statement{Line: Places(e.Pos), Accesses: l.places, UsesParams: l.params}
}

// access returns the lines of a load or a store, or none if it can't fault.
func (a *Analysis) access(v *ir.Value) abi.Places {
	if !MayFault(v) {
		return nil
	}
	return Places(v.Pos).Union(a.mergeable[v])
}

// MayFault reports whether an instruction can fail a launch. An access within a slot can't.
func MayFault(v *ir.Value) bool {
	if v.Op == ir.Load || v.Op == ir.Store {
		p := v.Args[0]
		return p.Op != ir.SlotAddr || p.Imm >= p.Slot.Size
	}
	return v.Op.MayFault()
}

func (a *Analysis) fromAll(values []*ir.Value) (l loads) {
	for _, v := range values {
		l = l.union(a.from(v))
	}
	return l
}

// into returns the loads that may be folded into v.
func (a *Analysis) into(v *ir.Value) loads {
	if v.Op == ir.Result {
		return loads{}
	}
	l, known := a.loads[v]
	if known {
		return l
	}
	for _, arg := range v.Args {
		l = l.union(a.from(arg))
		if arg.Op == v.Op && v.Op.IsCommutative() { // the C compiler may reassociate them
			l = l.union(a.into(arg))
		}
	}
	a.loads[v] = l
	return l
}

// from returns the loads that may be folded into a user of v.
func (a *Analysis) from(v *ir.Value) loads {
	switch {
	case a.params[v]:
		return loads{params: true}
	case v.Op == ir.Load:
		return loads{places: a.access(v)}
	case v.Op == ir.Result && v.Args[0].Op == ir.Call:
		return loads{places: a.returned(v.Args[0])}
	case v.Op.IsPure() && (v.Op.IsComparison() || variableOperands(v) == 1): // it may merge with its user
		return a.into(v)
	}
	return loads{}
}

func variableOperands(v *ir.Value) (count int) {
	for _, arg := range v.Args {
		if !arg.Op.IsConstant() {
			count++
		}
	}
	return count
}

// returned gives the loads that may be folded into the user of a call's result, if the call is inlined.
func (a *Analysis) returned(call *ir.Value) abi.Places {
	f := call.Func
	places, known := a.returns[f]
	if !known {
		a.returns[f] = nil // for a recursion
		for _, b := range f.Blocks {
			if b.Exit.Kind == ir.Return {
				places = places.Union(a.fromAll(b.Exit.Args).places)
			}
		}
		a.returns[f] = places
	}
	if len(places) > 0 && isLibrary(f) {
		return Places(call.Pos)
	}
	return places
}
