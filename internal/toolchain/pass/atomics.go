package pass

import "github.com/zeoffload/zeoffload/internal/toolchain/llvm"

// keepAtomicAccesses works around clang 22's back end, which emits an atomic load or store as an ordinary one.
// A device could then hoist it out of a spin loop.
//
//	load atomic acquire   =>   fence; load volatile; fence
//
// An aligned access is never torn, volatile keeps it from being hoisted or removed, and the fences give the
// ordering. A relaxed access needs no fences.
func (u *unit) keepAtomicAccesses() {
	if llvm.Version() > 22 {
		return
	}
	fence := func(b llvm.Builder) { b.Fence(llvm.SequentiallyConsistent) }
	for _, in := range u.Instructions() {
		if in.Opcode() != llvm.Load && in.Opcode() != llvm.Store || in.Ordering() == llvm.NotAtomic {
			continue
		}
		if in.Ordering() > llvm.Relaxed {
			u.Before(in, fence)
			u.Before(in.Next(), fence)
		}
		in.SetOrdering(llvm.NotAtomic)
		in.SetVolatile()
	}
}
