// Package barrier lets one thread run a work-group whose work-items wait for
// each other.
//
// A kernel with barriers becomes resumable. It takes two more parameters, the
// point to resume at (first 0) and the address of the strand's frame, and
// returns at each barrier with the next point, or with Done. Whatever must
// outlive a barrier is kept in the frame. The caller takes every strand to its
// next barrier before it resumes any.
//
// Where a widened kernel's strands are sure to agree on the next barrier, that
// caller is built here too, as a loop over the strands for each stretch of code
// between barriers.
package barrier

import (
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/flow"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
)

// Done is the point that a strand has reached when it has returned. The point
// after a sub-group's barrier is odd, and all others are even.
const Done = 0xfffffffe

// Split makes each kernel that has a barrier resumable.
func Split(m *ir.Module) error {
	calls := findWaiting(m)
	for _, k := range m.Kernels {
		if !calls.waits[k.Func] {
			continue
		}
		f := k.Func.Clone()
		if err := calls.inline(f); err != nil {
			return fmt.Errorf("in kernel %q: %w", k.Name, err)
		}
		if f.Lanes > 0 {
			if group, frameSize := wholeGroup(f.Clone()); group != nil {
				k.Func, k.FrameSize, k.Schedule = m.AddFunc(group), frameSize, ir.WholeGroup
				continue
			}
		}
		k.Func, k.FrameSize, k.Schedule = m.AddFunc(f), inRounds(f), ir.InRounds
	}
	calls.disarm(m)
	return nil
}

// inRounds makes f resumable and returns the size of its frame. The frame's
// first four bytes are the caller's, for the point to resume at.
func inRounds(f *ir.Func) uint64 {
	pauses := cut(f, pauseOrder(f))
	point, address := f.Blocks[0].AddParam(ir.I32), f.Blocks[0].AddParam(ir.Ptr)
	fr := &frame{f: f, address: address, size: 4, align: 4}
	fr.makeResumable(pauses, point)
	opt.Func(f)
	return fr.total()
}

// pauseOrder returns the blocks in the order in which their points are to be
// numbered. Of a sub-group, the work-items at the lowest point go first; with a
// pause at the end of each turn of a loop, that brings them together again
// after a branch.
func pauseOrder(f *ir.Func) []*ir.Block {
	ofSubgroup := func(v *ir.Value) bool { return v.Op == ir.Barrier && v.Imm == ir.ScopeSubgroup }
	if !slices.ContainsFunc(slices.Collect(f.Values), ofSubgroup) {
		return f.Blocks
	}
	plan, ok := flow.New(f)
	if !ok {
		return f.Blocks
	}
	pausing := map[*ir.Block]bool{} // by header
	for _, b := range plan.Blocks {
		for l := plan.Loops[b]; l != nil && slices.ContainsFunc(b.Values, ofSubgroup); l = l.Parent {
			pausing[l.Header] = true
		}
		if b.Exit.Kind == ir.Jump && pausing[b.Exit.Edges[0].To] {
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

// cut also gives f an empty first block.
func cut(f *ir.Func, blocks []*ir.Block) (pauses []pause) {
	for _, b := range slices.Clone(blocks) {
		for {
			at := slices.IndexFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Barrier })
			if at < 0 {
				break
			}
			after := f.NewBlock()
			pauses = append(pauses, pause{b, after, 2*uint64(len(pauses)+1) + b.Values[at].Imm})
			after.Values, after.Exit = b.Values[at+1:], b.Exit
			b.Values, b.Exit = b.Values[:at:at], ir.JumpTo(after)
			b = after
		}
	}
	start := f.Blocks[0]
	f.Blocks = slices.Insert(f.Blocks, 0, &ir.Block{Params: start.Params, Exit: ir.JumpTo(start)})
	start.Params = nil
	f.Order()
	return pauses
}
