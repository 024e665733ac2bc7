package parallel

import (
	"errors"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A stack slot is one of three kinds to a loop:
//
//	shared      it belongs to the whole team, so the lanes share it as threads would
//	private     only the loop uses it, so each lane gets a copy
//	inherited   it is the thread's own, and other code uses it too
//
// The lanes can share an inherited slot only if the loop doesn't write it. That rules out a reduction of an array,
// for one. A simd loop has no threads to tell its variables apart by, so all of its slots count as inherited.

func (l *Loop) findPrivate() error {
	slotsOf := l.addresses()
	inherited, escaped := map[*ir.Slot]bool{}, map[*ir.Slot]bool{}
	for _, b := range l.f.Blocks {
		isOutside := !slices.Contains(l.blocks, b)
		use := func(p *ir.Value, escapes bool) {
			for _, s := range slotsOf(p) {
				inherited[s] = inherited[s] || isOutside || !l.ownsSlots
				escaped[s] = escaped[s] || escapes
			}
		}
		for _, v := range b.Values {
			if v.Op == ir.Host && v.Name == ir.PushArray {
				return errors.New("its kernel has a variable-length array")
			}
			for i, arg := range v.Args {
				if !v.Op.IsPure() {
					use(arg, letsEscape(v, i))
				}
			}
		}
		b.Exit.Operands(func(p **ir.Value) { use(*p, true) })
	}
	l.private = map[*ir.Slot]bool{}
	mayBeAnywhere := false // some pointer that can't be traced may be to an inherited slot
	for _, s := range l.f.Slots {
		if s.Shared && !l.isSimd {
			inherited[s] = false
			continue
		}
		l.private[s] = !inherited[s]
		mayBeAnywhere = mayBeAnywhere || inherited[s] && escaped[s]
	}
	for v := range l.values {
		if !v.Op.WritesMemory() || len(v.Args) == 0 {
			continue
		}
		root := v.Args[0].Root()
		isTraced := root.Op.IsConstant() || slices.Contains(l.f.Params(), root)
		if mayBeAnywhere && !isTraced || slices.ContainsFunc(slotsOf(v.Args[0]), func(s *ir.Slot) bool { return inherited[s] }) {
			return errors.New("it may write a thread's variable that outlasts an iteration")
		}
	}
	return nil
}

// letsEscape reports whether other pointers may come to equal operand i of an instruction that is not pure.
func letsEscape(v *ir.Value, i int) bool {
	return v.Op.IsCall() || i > 0 && v.Op != ir.MemCopy
}

// addresses returns a function that lists the slots from whose addresses a value is computed.
func (l *Loop) addresses() func(*ir.Value) []*ir.Slot {
	found := map[*ir.Value][]*ir.Slot{}
	of := func(v *ir.Value) []*ir.Slot {
		if v.Op == ir.SlotAddr {
			return []*ir.Slot{v.Slot}
		}
		return found[v]
	}
	for v := range l.f.Values {
		if !v.Op.IsPure() || v.Op.IsComparison() {
			continue
		}
		for _, arg := range v.Args {
			for _, s := range of(arg) {
				if !slices.Contains(found[v], s) {
					found[v] = append(found[v], s)
				}
			}
		}
	}
	return of
}

// ownAddresses returns a function that reports whether a value is computed from the address of a private slot.
func (l *Loop) ownAddresses() func(*ir.Value) bool {
	slotsOf := l.addresses()
	return func(v *ir.Value) bool {
		return slices.ContainsFunc(slotsOf(v), func(s *ir.Slot) bool { return l.private[s] })
	}
}
