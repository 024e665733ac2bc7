package vectorize

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// markUnshared marks a kernel's atomic operations on work-group memory. A group
// stays on one thread, so they need no lock.
func markUnshared(f *ir.Func, args []ir.Arg) {
	local := f.ParamsOf(args, ir.ArgLocal)
	for v := range f.Values {
		if v.Op == ir.AtomicRMW || v.Op == ir.AtomicCAS {
			p := v.Args[0].Root()
			v.Unshared = v.Unshared || p.Op == ir.LocalAddr || local[p]
		}
	}
}
