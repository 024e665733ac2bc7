// Package barrier removes a kernel's barriers, so that one thread can run a whole work-group.
//
// Switching stacks at each barrier would cost more than most kernels do between two. Instead the
// kernel becomes resumable, like a coroutine. It takes two more parameters: the point to resume
// at, which is 0 at first, and the address of the batch's frame. At each barrier it returns the
// next point, and at its end, Done. Values that live across a barrier are spilled to the frame:
//
//	b0(%p:ptr):              b0(%p:ptr, %point:i32, %frame:ptr):
//	  %x:i32 = load %p         switch %point, b1, 2: b2
//	  barrier                b1:
//	  store %p, %x             %x:i32 = load %p
//	  return                   store %frame+4, %x
//	                           return 2:i32
//	                         b2:
//	                           %y:i32 = load %frame+4
//	                           store %p, %y
//	                           return Done
//
// The caller takes every batch to its next barrier before it resumes any, which is all that a
// barrier promises. Where the batches of a vectorized kernel are sure to reach the same barriers,
// that caller is built here too, as a loop over the batches for each region between barriers.
package barrier

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/divergence"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// Done is the point that a batch has reached when it has returned. The point
// after a sub-group's barrier is odd, and all others are even.
const Done = 0xfffffffe

// Split makes each kernel that has a barrier resumable, or refuses it if it is too large.
func Split(r *pass.Runner, m *ir.Module) {
	calls := findWaiting(m)
	for _, k := range m.Kernels {
		if !calls.waits[k.Func] {
			continue
		}
		f := k.Func.Clone()
		if err := calls.inline(f); err != nil {
			m.Refuse(k, err)
			continue
		}
		r.Did("inline-barriers", "inlines the calls that may reach a barrier", f)
		if f.Lanes > 0 {
			if group, frameSize := wholeGroup(r, f.Clone()); group != nil {
				k.Func = m.AddFunc(group)
				k.FrameSize = frameSize
				k.Schedule = ir.WholeGroup
				continue
			}
		}
		k.Func = m.AddFunc(f)
		k.Schedule = ir.InRounds
		if f.HasAny(ofSubgroup) {
			k.Schedule = ir.InSubgroups
		}
		k.FrameSize = inRounds(r, f)
	}
	calls.trapRemaining(m)
}

// inRounds makes f resumable and returns the size of its frame. The frame's
// first four bytes are the caller's, for the point to resume at.
func inRounds(r *pass.Runner, f *ir.Func) uint64 {
	pauses := cut(f, pauseOrder(f))
	point := f.Blocks[0].AddParam(ir.I32)
	address := f.Blocks[0].AddParam(ir.Ptr)
	fr := &frame{f: f, address: address, size: 4, align: 4}
	fr.makeResumable(r, pauses, point)
	opt.Func(r, f)
	return fr.total()
}

func ofSubgroup(v *ir.Value) bool { return v.Op == ir.Barrier && v.Imm == ir.ScopeSubgroup }

// pauseOrder returns the blocks in the order in which their points are to be numbered.
// Within a sub-group, the work-items at the lowest point go first. In the order of a
// divergence plan, with a pause added to each iteration of a loop, that makes them
// reconverge after a branch as they would on a GPU.
func pauseOrder(f *ir.Func) []*ir.Block {
	if !f.HasAny(ofSubgroup) {
		return f.Blocks
	}
	plan, ok := divergence.New(f)
	if !ok {
		return f.Blocks
	}
	hasPause := map[*ir.Block]bool{} // by header
	for _, b := range plan.Blocks {
		for l := plan.Loops[b]; l != nil && slices.ContainsFunc(b.Values, ofSubgroup); l = l.Parent {
			hasPause[l.Header] = true
		}
		if b.Exit.Kind == ir.Jump && hasPause[b.Exit.Edges[0].To] {
			b.Values = append(b.Values, &ir.Value{Op: ir.Barrier, Imm: ir.ScopeSubgroup})
		}
	}
	return plan.Blocks
}

// pause is a barrier that has become the end of one block and the start of another.
type pause struct {
	before, after *ir.Block
	point         uint64
}

// cut ends a block at each barrier. It also gives f an empty first block, for the switch on the point.
func cut(f *ir.Func, blocks []*ir.Block) (pauses []pause) {
	for _, b := range slices.Clone(blocks) {
		for {
			at := slices.IndexFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Barrier })
			if at < 0 {
				break
			}
			after := f.NewBlock()
			pauses = append(pauses, pause{b, after, 2*uint64(len(pauses)+1) + b.Values[at].Imm})
			after.Values = b.Values[at+1:]
			after.Exit = b.Exit
			b.Values = b.Values[:at:at]
			b.Exit = ir.JumpTo(after)
			b = after
		}
	}
	start := f.Blocks[0]
	f.Blocks = slices.Insert(f.Blocks, 0, &ir.Block{Params: start.Params, Exit: ir.JumpTo(start)})
	start.Params = nil
	f.Order()
	return pauses
}
