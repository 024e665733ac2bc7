// Package barrier lets one thread run a work-group whose work-items wait for
// each other.
//
// A kernel with barriers becomes resumable. It takes two more parameters, the
// point to resume at (first 0) and the address of the work-item's frame, and
// returns at each barrier with the next point, or with Done. Whatever must
// outlive a barrier is kept in the frame. The caller takes every work-item to
// its next barrier before it resumes any.
package barrier

import (
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

// Done is the point that a work-item has reached when it has returned.
const Done = 0xffffffff

// maxSize bounds a kernel after inlining, in instructions.
const maxSize = 1 << 18

// Split makes each kernel that has a barrier resumable.
func Split(m *ir.Module) error {
	waits := waiting(m)
	for _, k := range m.Kernels {
		if !waits[k.Func] {
			continue
		}
		f := m.AddFunc(k.Func.Clone())
		if !inline.Calls(f, maxSize, func(callee *ir.Func) bool { return waits[callee] }) {
			return fmt.Errorf("in kernel %q: OpControlBarrier in a recursive function, or under more than %d inlined instructions, is not supported by the CPU device", k.Name, maxSize)
		}
		k.Func, k.FrameSize = f, makeResumable(f)
	}
	addressTaken := m.Prune()
	for _, f := range m.Funcs {
		if waits[f] && addressTaken[f] {
			return fmt.Errorf("in function %s: OpControlBarrier behind a function pointer is not supported by the CPU device", f.Name)
		}
	}
	return nil
}

// waiting returns the functions that reach a barrier by direct calls.
func waiting(m *ir.Module) map[*ir.Func]bool {
	waits, callers := map[*ir.Func]bool{}, map[*ir.Func][]*ir.Func{}
	var work []*ir.Func
	for _, f := range m.Funcs {
		for _, b := range f.Blocks {
			for _, v := range b.Values {
				switch v.Op {
				case ir.Barrier:
					work = append(work, f)
				case ir.Call:
					callers[v.Func] = append(callers[v.Func], f)
				}
			}
		}
	}
	for i := 0; i < len(work); i++ {
		if f := work[i]; !waits[f] {
			waits[f], work = true, append(work, callers[f]...)
		}
	}
	return waits
}

// makeResumable rewrites f and returns the size of its frame.
func makeResumable(f *ir.Func) uint64 {
	start := f.Blocks[0]
	pauses := cut(f)
	entry := &ir.Block{Params: start.Params}
	start.Params = nil
	point, address := entry.AddParam(ir.I32), entry.AddParam(ir.Ptr)
	size := moveToFrame(f, pauses, address)

	for _, b := range f.Blocks {
		if b.Exit.Kind == ir.Return {
			b.Exit.Args = []*ir.Value{ir.Bits(ir.I32, Done)}
		}
	}
	entry.Exit = ir.Exit{Kind: ir.Switch, Args: []*ir.Value{point}, Edges: []ir.Edge{{To: start}}}
	for i, b := range pauses {
		next := uint64(i + 1)
		entry.Exit.Cases, entry.Exit.Edges = append(entry.Exit.Cases, next), append(entry.Exit.Edges, b.Exit.Edges[0])
		b.Exit = ir.Exit{Kind: ir.Return, Args: []*ir.Value{ir.Bits(ir.I32, next)}}
	}
	f.Blocks, f.Results = slices.Insert(f.Blocks, 0, entry), []ir.Type{ir.I32}
	f.Order()
	return size
}

// cut replaces each barrier with a jump to a new block, and returns the blocks that so end.
func cut(f *ir.Func) (pauses []*ir.Block) {
	for i := 0; i < len(f.Blocks); i++ {
		b := f.Blocks[i]
		if at := slices.IndexFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Barrier }); at >= 0 {
			after := f.NewBlock()
			after.Values, after.Exit = b.Values[at+1:], b.Exit
			b.Values, b.Exit = b.Values[:at:at], ir.JumpTo(after)
			pauses = append(pauses, b)
		}
	}
	return pauses
}
