package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

const (
	cacheLine      = 64
	streamDistance = 2048 // how far ahead a plain stream is prefetched
)

// prefetch asks for the memory that a later batch will want from a stream. The
// processor's own prefetcher stops at each page. It reports whether the stream can now do without that one.
func (e *emitter) prefetch(p *ir.Value, stride int64) bool {
	return e.prefetchFrom(p, e.base(p), stride)
}

// prefetchFrom is prefetch, given the address that p has in lane 0.
func (e *emitter) prefetchFrom(p, base *ir.Value, stride int64) bool {
	const streamsOfGroup, fewStreams, maxStreams = 4, 16, 256
	l := e.plan.Loops[e.in]
	isEnough := l == nil || e.loopWithBarrier(l) != nil || e.slides(p, stride) // a long loop evicts what it has prefetched for a later batch
	at := addressOf(p)
	stream := address{terms: at.terms, constant: (at.constant + pageSize/2) / pageSize}
	if slices.Contains(e.prefetched, stream) {
		return isEnough
	}
	if e.spaces.of(p) != global || p.Root().Op == ir.GlobalAddr || len(e.prefetched) == maxStreams {
		return false
	}
	size := uint64(stride) * e.lanes
	var later *ir.Value
	switch isAffine := !e.shape(p).Varying; {
	case e.slides(p, stride) && !e.hasBarrier && len(e.prefetched) < fewStreams:
		e.prefetched = append(e.prefetched, stream)
		e.inFirstIteration(l, func() { e.prefetchLines(e.Offset(base, streamDistance), size) })
		return true
	case l != nil && e.loopWithBarrier(l) != nil && e.loopWithBarrier(l) != l: // each of the inner loop's iterations would be a stream
		return false
	case l != nil && isAffine && e.loopWithBarrier(l) != nil: // the rest of the group runs before the next iteration
		later = e.estimate(p, e.inNextIteration(e.loopWithBarrier(l)), map[*ir.Value]*ir.Value{})
	case l != nil && e.hasRows:
		return false
	case l != nil: // each iteration is a stream, and the cache holds only so many
		later = e.Offset(base, 2*size)
	case len(e.prefetched) >= fewStreams: // so many leave room in the cache only for the next batch
		later = e.Offset(base, size)
	case e.followsGroup[p] && !e.hasBarrier && len(e.prefetched) >= streamsOfGroup: // a later group's memory would evict this one's
		return false
	case isAffine && (e.hasRows && e.hasBarrier || e.followsGroup[p]): // the next tile may lie anywhere
		later = e.estimate(p, e.inLaterGroup, map[*ir.Value]*ir.Value{})
	default:
		later = e.Offset(base, streamDistance)
	}
	if l != nil && len(e.prefetched) >= fewStreams {
		return false
	}
	e.prefetched = append(e.prefetched, stream)
	e.prefetchLines(later, size)
	return isEnough
}

func (e *emitter) prefetchLines(from *ir.Value, size uint64) {
	for offset := uint64(0); offset < size; offset += cacheLine {
		e.Emit(ir.Prefetch, ir.Void, e.Offset(from, offset))
	}
}

// slides reports whether the loop in hand moves the lanes' addresses on by a lane or so in each iteration, as a filter's does.
// Nearly all that it reads is then in the lines of its first iteration.
func (e *emitter) slides(p *ir.Value, stride int64) bool {
	l := e.plan.Loops[e.in]
	if l == nil || !e.unlikeInGroups[p] {
		return false
	}
	step, ok := e.stepOf(p, l)
	return ok && step != 0 && max(step, -step) <= 2*stride
}

// inFirstIteration emits code that runs only the first time that a run of l gets here.
func (e *emitter) inFirstIteration(l *ir.Loop, body func()) {
	isDone := e.Func.NewVariable(ir.Bool)
	reset := ir.Builder{Func: e.Func, Block: e.entries[l]}
	reset.Set(isDone, ir.Bits(ir.Bool, 0))
	e.If(e.Not(e.Get(isDone)), body)
	e.Set(isDone, ir.Bits(ir.Bool, 1))
}

// loopWithBarrier returns l or the innermost loop around it that has a group's barrier, or nil.
func (a *analysis) loopWithBarrier(l *ir.Loop) *ir.Loop {
	for l != nil && !hasGroupBarrier(&ir.Func{Blocks: a.plan.Within(l)}) {
		l = l.Parent
	}
	return l
}

// inLaterGroup returns lane 0 of an id in a work-group that runs a little later, or nil for any other value.
func (e *emitter) inLaterGroup(v *ir.Value) *ir.Value {
	const groups = 2
	switch {
	case v.Op == ir.Query && v.Imm == ir.GroupID.Along(0):
		return e.DoImm(ir.Add, e.base(v), groups)
	case v.Op == ir.Query && v.Imm == ir.GlobalID.Along(0):
		return e.Do(ir.Add, e.base(v), e.DoImm(ir.Mul, e.Query(ir.GroupSize, 0), groups))
	}
	return nil
}

// inNextIteration returns the same kind of function, for the counters of a loop.
func (e *emitter) inNextIteration(l *ir.Loop) func(*ir.Value) *ir.Value {
	return func(v *ir.Value) *ir.Value {
		if !slices.Contains(l.Header.Params, v) {
			return nil
		}
		_, next, _, _ := e.plan.Induction(v)
		if next.Op != ir.Add || !slices.Contains(next.Args, v) {
			return nil
		}
		step := next.Args[1-slices.Index(next.Args, v)]
		if l.Contains(e.plan.Loops[e.plan.DefiningBlock(step)]) || e.shape(step).Varying {
			return nil
		}
		return e.Do(ir.Add, e.base(v), e.base(step))
	}
}

// estimate computes lane 0 of v again, from the later values that some of its sources have.
func (e *emitter) estimate(v *ir.Value, later func(*ir.Value) *ir.Value, known map[*ir.Value]*ir.Value) *ir.Value {
	const most = 32
	if known[v] == nil {
		known[v] = later(v)
	}
	switch {
	case known[v] != nil:
	case len(known) >= most || !v.Op.IsCheap() || len(v.Args) == 0 || v.Op == ir.Select:
		known[v] = e.base(v)
	default:
		clone := *v
		clone.Args = slices.Clone(v.Args)
		known[v] = &clone
		for i, arg := range v.Args {
			clone.Args[i] = e.estimate(arg, later, known)
		}
		e.Append(&clone)
	}
	return known[v]
}

// startSweeps resets, before a loop starts, how far each of its accesses has prefetched the next batch's memory.
func (e *emitter) startSweeps(l *ir.Loop) {
	for _, b := range e.plan.Within(l) {
		for _, v := range b.Values {
			if (v.Op == ir.Load || v.Op == ir.Store) && e.plan.Loops[b] == l && e.apart(v) && e.spaces.of(v.Args[0]) == global {
				e.sweeps[v] = e.Func.NewVariable(ir.I64)
				e.Set(e.sweeps[v], ir.Bits(ir.I64, 0))
			}
		}
	}
}

// prefetchNextBatch is for a loop in which each lane walks through a short stretch of memory of its own, size bytes at a time.
// The processor sees no stream in that, and every iteration would wait for some lane's next cache line. But the next
// batch's stretches follow this one's. So each iteration prefetches as many bytes of those as it uses itself.
func (e *emitter) prefetchNextBatch(access *ir.Value, size uint64) {
	const longestStretch, nowhere = 1024, 1 << 62
	sweep, ok := e.sweeps[access]
	if !ok {
		return
	}
	e.inArm(func() {
		e.If(e.DoImm(ir.Eq, e.Get(sweep), 0), func() {
			addresses := e.bits(e.vector(access.Args[0]))
			first := e.firstLane(addresses)
			stretch := e.Do(ir.Sub, e.firstLane(e.Shuffle(func(int) int { return 1 }, addresses)), first)
			isShort := e.DoImm(ir.ULt, e.DoImm(ir.Sub, stretch, 1), longestStretch)
			e.Set(sweep, e.Do(ir.Select, isShort, e.Do(ir.Add, first, e.DoImm(ir.Mul, stretch, e.lanes)), ir.Bits(ir.I64, nowhere)))
		})
	})
	next := e.Get(sweep)
	e.If(e.DoImm(ir.Ne, next, nowhere), func() {
		e.prefetchLines(e.Emit(ir.Bitcast, ir.Ptr, next), size*e.lanes)
		e.Set(sweep, e.DoImm(ir.Add, next, size*e.lanes))
	})
}
