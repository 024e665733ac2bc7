package pass

import "github.com/zeoffload/zeoffload/internal/toolchain/llvm"

// keepAtomicAccesses makes up for clang 22's back end, which emits an atomic load or store as a
// plain one. A device could then lift it out of a loop that waits. An aligned access is not torn,
// so a volatile one between fences does the same.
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
