package vectorize

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// space is a set of the kinds of memory that a pointer may be into.
type space uint8

const (
	global space = 1 << iota
	local
	private
	anySpace = global | local | private
)

// spaces knows where the pointers of a kernel's function point.
type spaces map[*ir.Value]space

// findSpaces follows pointers from the kernel's arguments and variables through its block parameters.
func findSpaces(f *ir.Func, args []ir.Arg) spaces {
	s := spaces{}
	for i, arg := range args {
		s[f.Params()[i]] = global
		if arg.Kind == ir.ArgLocal {
			s[f.Params()[i]] = local
		}
	}
	for changed := true; changed; {
		changed = false
		add := func(to *ir.Value, more space) {
			changed = changed || more&^s[to] != 0
			s[to] |= more
		}
		for _, b := range f.Blocks {
			for _, v := range b.Values {
				if v.Op == ir.Select && v.Type == ir.Ptr {
					add(v, s.of(v.Args[1])|s.of(v.Args[2]))
				}
			}
			for _, e := range b.Exit.Edges {
				for i, p := range e.To.Params {
					if p.Type == ir.Ptr {
						add(p, s.of(e.Args[i]))
					}
				}
			}
		}
	}
	return s
}

func (s spaces) of(p *ir.Value) space {
	switch root := p.Root(); root.Op {
	case ir.GlobalAddr:
		return global
	case ir.LocalAddr:
		return local
	case ir.SlotAddr:
		return private
	case ir.Param, ir.Select:
		return s[root]
	}
	return anySpace
}

// markUnshared marks a kernel's atomic operations on work-group memory. A group
// stays on one thread, so they need no lock.
func (s spaces) markUnshared(f *ir.Func) {
	for v := range f.Values {
		if v.Op == ir.AtomicRMW || v.Op == ir.AtomicCAS {
			v.Unshared = v.Unshared || s.of(v.Args[0]) == local
		}
	}
}
