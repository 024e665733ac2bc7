package loops

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// LLVM's back end reduces the strength of addresses: a loop carries a pointer, and steps it. That hides which
// array the pointer is into. And if it starts at a different place in each lane, a vectorizer has to carry a
// vector of pointers. Rebasing carries the distance from the start instead, which is often the same in all lanes:
//
//	  jump b1(%start)                        jump b1(0:i64)
//	b1(%p:ptr):                  becomes   b1(%distance:i64):
//	  %next:ptr = ptradd %p, 4               %p:ptr = ptradd %start, %distance
//	  branch %c, b1(%next), b2               %next:i64 = add %distance, 4
//	                                         branch %c, b1(%next), b2

// RebasePointers is the pass.
var RebasePointers = pass.Pass{Name: "rebase-pointers", Does: "has loops carry an offset in place of a pointer", Run: rebasePointers}

func rebasePointers(f *ir.Func) (changed bool) {
	for _, l := range find(f) {
		for i, p := range l.header().Params {
			if p.Type == ir.Ptr && len(l.entries) == 1 && l.back.Args[i].Root() == p {
				l.rebase(i)
				changed = true
			}
		}
	}
	return changed
}

// rebase turns the header's parameter number i into an instruction, so its uses stay as they are.
func (l *loop) rebase(i int) {
	header := l.header()
	pointer := header.Params[i]
	distance := &ir.Value{Op: ir.Param, Type: ir.I64}
	b := &ir.Builder{Func: l.f, Block: l.latch}
	next := distance
	for p := l.back.Args[i]; p != pointer; p = p.Args[0] {
		next = b.Do(ir.Add, next, p.Args[1])
	}
	*pointer = ir.Value{Op: ir.PtrAdd, Type: ir.Ptr, Args: []*ir.Value{l.entries[0].Args[i], distance}}
	header.Params[i] = distance
	header.Values = slices.Insert(header.Values, 0, pointer)
	l.entries[0].Args[i] = ir.Bits(ir.I64, 0)
	l.back.Args[i] = next
}
