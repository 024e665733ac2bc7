package barrier

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/divergence"
	"github.com/zeoffload/zeoffload/internal/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// wholeGroup returns a function that runs all of a group's batches through f,
// given f's parameters and the address of their frames. It returns nil unless
// the batches are sure to reach the same barriers.
func wholeGroup(r *pass.Runner, f *ir.Func) (group *ir.Func, frameSize uint64) {
	const maxGrowth = 6  // code between two barriers is copied for each that leads to it
	const maxPauses = 32 // each costs a copy of the whole function to begin with
	differs, ok := uniformity(f)
	if !ok {
		return nil, 0
	}
	group = &ir.Func{Name: f.Name, Lanes: f.Lanes}
	s := &regions{Builder: ir.Builder{Func: group, Block: group.NewBlock()}}
	for _, p := range f.Params() {
		s.args = append(s.args, s.Block.AddParam(p.Type))
	}
	s.frames = s.Block.AddParam(ir.Ptr)

	pauses := cut(f, f.Blocks)
	if len(pauses) > maxPauses {
		return nil, 0
	}
	entry := f.Blocks[0]
	point := entry.AddParam(ir.I32)
	s.frame = &frame{f: f, align: 1}
	s.frame.address = entry.AddParam(ir.Ptr)
	s.frame.sharedIn = entry.AddParam(ir.Ptr)
	s.frame.sharedOut = entry.AddParam(ir.Ptr)
	s.frame.uniform = func(v *ir.Value) bool { return !differs[v] }
	s.frame.makeResumable(r, pauses, point)
	takeIDs(f, [3]*ir.Value{entry.AddParam(ir.I64), entry.AddParam(ir.I64), entry.AddParam(ir.I64)})
	opt.Func(r, f)

	bytes := uint64(len(s.frame.shared)) * s.frame.sharedSize()
	s.in = group.NewSlot(bytes, 64)
	s.out = group.NewSlot(bytes, 64)
	s.starts = map[uint64]*ir.Block{Done: group.NewBlock()}
	s.budget = maxGrowth * f.Size()
	// In a launch that is too large for vectors, a batch is one work-item.
	length := s.Query(ir.Row, 0)
	isScalar := s.DoImm(ir.Eq, s.Query(ir.Row, 1), 1)
	vectors := s.DoImm(ir.UDiv, s.DoImm(ir.Add, length, f.Lanes-1), f.Lanes)
	batches := s.Do(ir.Select, isScalar, length, vectors)
	s.rowFrames = s.DoImm(ir.Mul, batches, s.frame.total())
	s.Block.Exit = ir.JumpTo(s.start(0))
	for i := 0; i < len(s.points); i++ {
		s.loop(r, s.points[i])
		if s.budget < 0 {
			return nil, 0
		}
	}
	inline.Calls(group, maxSize*maxGrowth, func(callee *ir.Func) bool { return callee.ID == f.ID }) // its regions
	r.Did("loop-over-batches", "runs each region between barriers for the whole group", group)
	opt.Func(r, group)
	return group, s.frame.total()
}

// uniformity finds the values that may differ between the batches of a group,
// and tells whether all batches reach each barrier together.
func uniformity(f *ir.Func) (differs map[*ir.Value]bool, together bool) {
	plan, ok := divergence.New(f)
	if !ok {
		return nil, false
	}
	differs = map[*ir.Value]bool{}
	is := func(v *ir.Value) bool { return differs[v] || v.Op == ir.SlotAddr }
	for changed := true; changed; {
		before := len(differs)
		mark := func(v *ir.Value, holds bool) {
			if holds {
				differs[v] = true
			}
		}
		for _, b := range plan.Blocks {
			b.Operands(func(v **ir.Value) { mark(*v, plan.TemporallyDivergent(*v, b)) })
			for _, v := range b.Values {
				fact, _ := v.Queried()
				// A load from a uniform address is uniform: between two barriers, anything else would be a data race.
				own := v.Op == ir.Query && (fact == ir.LocalID || fact == ir.GlobalID) || !v.Op.IsPure() && (v.Op != ir.Load || v.Volatile)
				mark(v, own || slices.ContainsFunc(v.Args, is))
			}
			for _, e := range b.Exit.Edges {
				for i, p := range e.To.Params {
					mark(p, plan.Reconverges(e.To) || is(e.Args[i]))
				}
			}
		}
		diverged := plan.Update(func(condition *ir.Value, _ *ir.Block) bool { return is(condition) })
		changed = diverged || len(differs) > before
	}
	return differs, !slices.ContainsFunc(plan.Blocks, func(b *ir.Block) bool {
		return !plan.Converged(b) && slices.ContainsFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Barrier })
	})
}

// takeIDs has f take its local ids from the given values.
func takeIDs(f *ir.Func, ids [3]*ir.Value) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		switch fact, d := v.Queried(); {
		case v.Op == ir.Query && fact == ir.LocalID:
			return ids[d]
		case v.Op == ir.Query && fact == ir.GlobalID:
			start := b.Do(ir.Add, b.Do(ir.Mul, b.Query(ir.GroupID, d), b.Query(ir.GroupSize, d)), b.Query(ir.GlobalOffset, d))
			return b.Do(ir.Add, start, ids[d])
		}
		return nil
	})
}

// regions builds a loop over the batches for each barrier-free region.
type regions struct {
	ir.Builder
	frame           *frame
	args            []*ir.Value
	frames, in, out *ir.Value
	rowFrames       *ir.Value            // the bytes that a row's frames take
	starts          map[uint64]*ir.Block // by point
	points          []uint64             // those that can be reached
	budget          int                  // how many more instructions may be copied
}

// start returns the first block of the loop for a point, and queues that loop to be emitted.
func (s *regions) start(point uint64) *ir.Block {
	if s.starts[point] == nil {
		s.starts[point] = s.Func.NewBlock()
		s.points = append(s.points, point)
	}
	return s.starts[point]
}

// loop emits the loop that takes every batch from a point to the next. Its body is a
// copy of the resumable function, which is simplified for that one starting point.
func (s *regions) loop(r *pass.Runner, point uint64) {
	at := ir.Bits(ir.I32, point)
	region := s.frame.f.Clone()
	region.Replace(map[*ir.Value]*ir.Value{region.Params()[len(s.args)]: at})
	opt.Simplify(r, region)
	s.budget -= region.Size()
	own := region.Params()[len(s.args)+1:] // the frame, the shared values in and out, and x
	noteIdleness(region, own[0], own[1], own[2], own[3])
	r.Did("note-idleness", "lets a region say that the rest of its row has nothing to do", region)
	opt.Func(r, region)

	s.Block = s.starts[point]
	next := s.overRows(region, at)
	for i, v := range s.frame.shared { // what one region wrote, the next will read
		offset := uint64(i) * s.frame.sharedSize()
		s.Store(s.Offset(s.in, offset), s.Emit(ir.Load, v.Type, s.Offset(s.out, offset)))
	}

	exit := ir.Exit{Kind: ir.Switch, Args: []*ir.Value{next}}
	for _, to := range outcomes(region) {
		exit.Cases = append(exit.Cases, to)
		exit.Edges = append(exit.Edges, ir.Edge{To: s.start(to)})
	}
	if len(exit.Cases) == 0 { // it never gets that far
		exit = ir.Exit{}
	} else {
		exit.Cases = exit.Cases[1:]
	}
	s.Block.Exit = exit
}

// overRows emits the loop over a group's rows, and returns the point that its batches have reached.
func (s *regions) overRows(region *ir.Func, point *ir.Value) (next *ir.Value) {
	zero := ir.Bits(ir.I64, 0)
	rows := s.Query(ir.Row, 2)
	s.repeat([]*ir.Value{rows, zero, zero, s.frames}, func(state []*ir.Value) (*ir.Value, []*ir.Value) {
		rowsLeft := s.DoImm(ir.Sub, state[0], 1)
		y, z, frames := state[1], state[2], state[3]
		next = s.overBatches(region, point, y, z, frames)
		frames = s.Do(ir.PtrAdd, frames, s.rowFrames)
		y = s.DoImm(ir.Add, y, 1)
		wraps := s.Do(ir.Eq, y, s.Query(ir.GroupSize, 1))
		again := s.DoImm(ir.Ne, rowsLeft, 0)
		y = s.Do(ir.Select, wraps, zero, y)
		z = s.Do(ir.Add, z, s.Emit(ir.UConvert, ir.I64, wraps))
		return again, []*ir.Value{rowsLeft, y, z, frames}
	})
	return next
}

// overBatches is the same for the batches of one row. It ends early if the rest of them are idle.
func (s *regions) overBatches(region *ir.Func, point, y, z, frames *ir.Value) (next *ir.Value) {
	s.repeat([]*ir.Value{ir.Bits(ir.I64, 0), frames}, func(state []*ir.Value) (*ir.Value, []*ir.Value) {
		x, frame := state[0], state[1]
		args := append(slices.Clone(s.args), point, frame, s.in, s.out, x, y, z)
		results := s.Call(&ir.Value{Op: ir.Call, Func: region, Args: args, Results: region.Results})
		next = results[0]
		restIsIdle := results[1]
		x = s.Do(ir.Add, x, s.Query(ir.Row, 1))
		again := s.Do(ir.And, s.Do(ir.ULt, x, s.Query(ir.Row, 0)), s.Not(restIsIdle))
		return again, []*ir.Value{x, s.Offset(frame, s.frame.total())}
	})
	return next
}

// repeat emits a do-while loop, which carries state from one iteration to the next.
func (s *regions) repeat(state []*ir.Value, body func(state []*ir.Value) (again *ir.Value, next []*ir.Value)) {
	head := s.Func.NewBlock()
	after := s.Func.NewBlock()
	for _, v := range state {
		head.AddParam(v.Type)
	}
	s.Block.Exit = ir.JumpTo(head, state...)
	s.Block = head
	again, next := body(head.Params)
	s.Block.Exit = ir.BranchTo(again, head, after)
	s.Block.Exit.Edges[0].Args = next
	s.Block = after
}

// outcomes returns the points that a resumable function can return.
func outcomes(f *ir.Func) (points []uint64) {
	for _, b := range f.Blocks {
		if b.Exit.Kind == ir.Return && !slices.Contains(points, b.Exit.Args[0].Imm) {
			points = append(points, b.Exit.Args[0].Imm)
		}
	}
	return points
}
