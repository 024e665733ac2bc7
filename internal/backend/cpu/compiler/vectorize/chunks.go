package vectorize

import (
	"cmp"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Where the lanes' addresses differ by known constants, the elements that a group touches are covered
// with chunks: vectors of consecutive elements. Each chunk is one load or store, and fixed shuffles move
// the elements between the chunks and the members. For tile[id / 4] and eight lanes, one chunk does:
//
//	%chunk = load %p
//	%x = shuffle[{0 0 0 0 1 1 1 1}] %chunk

const pageSize = 4096

// touch is one lane of one member.
type touch struct {
	member, lane int
	element      int64 // from the root's address in lane 0
}

// chunk has the touches of the vector that starts at an element.
type chunk struct {
	start   int64
	touches []touch // by rising element
}

// planChunks returns the group of the accesses that are like the first, or nil.
func (e *emitter) planChunks(run []member) *group {
	const reach, maxOffset = 64, 1 << 30
	g := &group{members: alike(run, reach)}
	s := e.rootShape(run)
	size := g.first().size()
	if least, greatest := s.Span(e.lanes); s.Varying || max(s.Stride, -s.Stride, greatest, -least) > maxOffset {
		return nil
	}
	var touches []touch
	for lane := range int(e.lanes) {
		if s.Offset(lane)%size != 0 {
			return nil
		}
		for i, m := range g.members {
			touches = append(touches, touch{i, lane, (s.Offset(lane) + g.offset(m)) / size})
		}
	}
	slices.SortStableFunc(touches, func(a, b touch) int { return cmp.Compare(a.element, b.element) })
	chunks := e.cover(touches)
	work := 0
	for _, c := range chunks {
		work += 1 + len(c.members())
	}
	if g.isLoad() {
		e.planChunkLoads(g, chunks)
	} else {
		if len(slices.CompactFunc(touches, func(a, b touch) bool { return a.element == b.element })) < len(touches) {
			return nil // lanes race
		}
		// Without AVX-512, masks cost so much that it pays to leave a batch that needs them to the scatters.
		isWhole := e.target.Lanes < avx512Lanes && len(touches) == len(chunks)*int(e.lanes)
		g.emit = func() { e.storeChunks(g, chunks, isWhole) }
		g.condition = func() *ir.Value { return e.Do(ir.And, e.holds(g.root()), e.allRunning()) }
		if !isWhole {
			work += 4 * len(chunks)
			g.condition = func() *ir.Value { return e.holds(g.root()) }
		}
	}
	// Each step is done for each register of a vector, and a gather takes a little over one step for each lane.
	registers := max(e.lanes/e.target.Lanes, 1)
	g.cost = float64(work) * float64(registers) / (1.25 * float64(e.lanes))
	return g
}

// cover puts touches in as few chunks as it can.
func (e *emitter) cover(touches []touch) (chunks []chunk) {
	for _, t := range touches {
		if len(chunks) == 0 || t.element >= chunks[len(chunks)-1].start+int64(e.lanes) {
			chunks = append(chunks, chunk{start: t.element})
		}
		last := &chunks[len(chunks)-1]
		last.touches = append(last.touches, t)
	}
	return chunks
}

func (c chunk) members() (members []int) {
	for _, t := range c.touches {
		if !slices.Contains(members, t.member) {
			members = append(members, t.member)
		}
	}
	return members
}

func (c chunk) last() int64 { return c.touches[len(c.touches)-1].element }

// planChunkLoads sets the condition under which whole chunks can be loaded with no fault. They can in
// work-group memory, which has margins, and if they lie on one page. They also can if all the lanes are
// running, and each chunk lies between two elements that are wanted and less than a page apart.
func (e *emitter) planChunkLoads(g *group, chunks []chunk) {
	size, lanes := g.first().size(), int64(e.lanes)
	low, high := chunks[0].start, chunks[len(chunks)-1].last()+1
	final := &chunks[len(chunks)-1]
	final.start = max(low, high-lanes)
	isBetween := high-low >= lanes
	for i, c := range chunks[1:] {
		isBetween = isBetween && (c.last()-chunks[i].start)*size < pageSize
	}
	bytes := max(high-low, lanes) * size
	g.emit = func() { e.loadChunks(g, chunks) }
	g.condition = func() *ir.Value {
		safe := ir.Bits(ir.Bool, 1)
		if e.spaces.of(g.root()) != local || bytes > abi.Margin {
			safe = e.isOnOnePage(e.Offset(e.base(g.root()), uint64(low*size)), uint64(bytes))
		}
		if isBetween {
			safe = e.Do(ir.Or, e.allRunning(), safe)
		}
		return e.Do(ir.And, e.holds(g.root()), safe)
	}
}

func (e *emitter) isOnOnePage(p *ir.Value, bytes uint64) *ir.Value {
	if bytes > pageSize {
		return ir.Bits(ir.Bool, 0)
	}
	return e.DoImm(ir.ULe, e.DoImm(ir.And, e.Emit(ir.Bitcast, ir.I64, p), pageSize-1), pageSize-bytes)
}

func (e *emitter) chunkAddress(g *group, c chunk) *ir.Value {
	return e.Offset(e.base(g.root()), uint64(c.start*g.first().size()))
}

func (e *emitter) loadChunks(g *group, chunks []chunk) {
	t := g.first().Type | ir.Vector
	pieces := make([][]piece, len(g.members))
	for _, c := range chunks {
		loaded := e.Emit(ir.Load, t, e.chunkAddress(g, c))
		for _, i := range c.members() {
			p := piece{loaded, map[int]int{}}
			for _, t := range c.touches {
				if t.member == i {
					p.sources[t.lane] = int(t.element - c.start)
				}
			}
			pieces[i] = append(pieces[i], p)
		}
	}
	for i, m := range g.members {
		e.define(m.Value, allLanes, e.Emit(ir.Bitcast, m.Type|ir.Vector, e.assemble(pieces[i])))
	}
}

func (e *emitter) storeChunks(g *group, chunks []chunk, isWhole bool) {
	t := g.first().Accessed() | ir.Vector
	running := e.convert(ir.UConvert, vectorI32, e.mask)
	for _, c := range chunks {
		var pieces []piece
		writers := piece{running, map[int]int{}}
		for _, i := range c.members() {
			p := piece{e.Emit(ir.Bitcast, t, e.vector(g.members[i].Args[1])), map[int]int{}}
			for _, t := range c.touches {
				if t.member == i {
					p.sources[int(t.element-c.start)] = t.lane
					writers.sources[int(t.element-c.start)] = t.lane
				}
			}
			pieces = append(pieces, p)
		}
		if isWhole {
			e.Store(e.chunkAddress(g, c), e.assemble(pieces))
			continue
		}
		isTouched := e.Literal(vectorI32, func(lane int) int64 {
			if _, found := writers.sources[lane]; found {
				return 1
			}
			return 0
		})
		mask := e.DoImm(ir.Ne, e.Do(ir.And, e.assemble([]piece{writers}), isTouched), 0)
		e.Emit(ir.Store, ir.Void, e.chunkAddress(g, c), e.assemble(pieces), mask)
	}
}

// piece is a vector that has some of the lanes that are wanted. sources gives the place in it of each.
type piece struct {
	vector  *ir.Value
	sources map[int]int
}

// assemble shuffles pieces together, two at a time. A lane that none of them has gets any value.
func (e *emitter) assemble(pieces []piece) *ir.Value {
	if len(pieces) == 1 {
		return e.Shuffle(func(lane int) int { return pieces[0].sources[lane] }, pieces[0].vector)
	}
	for len(pieces) > 1 {
		first, second := pieces[0], pieces[1]
		merged := piece{sources: map[int]int{}}
		merged.vector = e.Shuffle(func(lane int) int {
			source, found := first.sources[lane]
			if other, isInSecond := second.sources[lane]; isInSecond {
				source, found = other+int(e.lanes), true
			}
			if !found {
				return lane
			}
			merged.sources[lane] = lane
			return source
		}, first.vector, second.vector)
		pieces = append(pieces[2:], merged)
	}
	return pieces[0].vector
}
