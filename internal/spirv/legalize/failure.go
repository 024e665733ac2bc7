package legalize

import "github.com/zeoffload/zeoffload/internal/spirv"

// OpenCL has no way to end a launch. So abort, a failed assert and the like leave a message in
// the launch's report and return, and each caller returns in its turn:
//
//	check(x); use(x);    becomes    check(x); if (report.failed) return; use(x);
//
// Only calls that can fail get the test. The flag is the whole launch's, so other work-items stop early too.
// A work-item that has a barrier ahead of it can't return; see barriers.go.

// lowerUnreachable makes a failure of OpUnreachable, which a compiler may take as licence to do anything.
// It is also all that LLVM leaves of __builtin_trap.
func (p *program) lowerUnreachable() {
	p.replaceEach(func(in *spirv.Inst) bool { return in.Op == spirv.OpUnreachable }, func(b *spirv.Builder, f *spirv.Function, _ spirv.Inst) {
		b.Call(p.runtime["__zeoffload_unreachable"])
		leave(b, f)
	})
}

// returnOnFailure adds the test after each call that can fail.
func (p *program) returnOnFailure() {
	canFail := p.withCallers([]spirv.ID{p.runtime["__zeoffload_note_failure"]})
	waits := p.waitingFunctions()
	mustGoOn := map[spirv.ID]bool{}
	for _, f := range p.Functions {
		if waits[f.Def.Result] {
			p.markCallsBeforeBarriers(f, waits, mustGoOn)
		}
	}
	needsTest := func(in *spirv.Inst) bool {
		return in.Op == spirv.OpFunctionCall && canFail[in.ID(0)] && !mustGoOn[in.Result]
	}
	p.replaceEach(needsTest, func(b *spirv.Builder, f *spirv.Function, call spirv.Inst) {
		b.Add(call)
		failed := b.Emit(spirv.OpINotEqual, b.Bool(), b.Call(p.runtime["__zeoffload_has_failed"]), b.Constant(32, 0))
		stop, goOn := b.NewID(), b.NewID()
		b.Emit(spirv.OpBranchConditional, 0, failed, stop, goOn)
		b.Label(stop)
		leave(b, f)
		b.Label(goOn)
	})
}
