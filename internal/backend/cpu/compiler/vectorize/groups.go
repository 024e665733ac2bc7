package vectorize

import (
	"cmp"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A gather or a scatter takes several times as long as the shuffles that can often replace it. So the
// accesses of a block that are not to consecutive elements are collected in groups, each with addresses
// that differ by constants, such as p[i].x and p[i].y. A group is then done in one of three ways:
//
//	interleaved.go    the lanes' records lie side by side
//	chunks.go         the lanes' addresses are in some other fixed pattern
//	records.go        each lane's record may lie anywhere

// member is a load or a store in a group.
type member struct {
	*ir.Value
	address
	position int // in its block
}

func (m member) size() int64 { return int64(m.Accessed().Size()) }

func (m member) end() int64 { return m.constant + m.size() }

// group is accesses that are emitted together: loads where the earliest is, and stores where the latest is.
type group struct {
	members []member // by rising address
	// emit does them all, if its condition holds. Otherwise each becomes a gather or a scatter.
	emit      func()
	condition func() *ir.Value // or nil
	// records is set for stores that fill consecutive memory. It returns their values as they will lie there.
	records      func() []*ir.Value
	cost         float64 // in gathers
	isPrefetched bool    // once its condition has been emitted
	isMasked     bool    // it touches no memory for a lane that is not running
}

func (g *group) first() member { return g.members[0] }

// root is the lowest of the group's addresses.
func (g *group) root() *ir.Value { return g.first().Args[0] }

func (g *group) isLoad() bool { return g.first().Op == ir.Load }

// offset returns how far a member's address is past the root.
func (g *group) offset(m member) int64 { return m.constant - g.first().constant }

// span returns the bytes from the root to the end of the last member.
func (g *group) span() int64 {
	return slices.MaxFunc(g.members, func(a, b member) int { return cmp.Compare(a.end(), b.end()) }).end() - g.first().constant
}

// mayWrap reports whether the members are neighbours only if an index doesn't wrap between them.
func (g *group) mayWrap() bool {
	return slices.ContainsFunc(g.members, func(m member) bool { return m.inner != g.first().inner })
}

// due returns the member in whose place the group is emitted.
func (g *group) due() *ir.Value {
	earlier := func(a, b member) int { return cmp.Compare(a.position, b.position) }
	if g.isLoad() {
		return slices.MinFunc(g.members, earlier).Value
	}
	return slices.MaxFunc(g.members, earlier).Value
}

// groupAccesses returns the group of each access that has one.
func (e *emitter) groupAccesses(b *ir.Block) map[*ir.Value]*group {
	groups := map[*ir.Value]*group{}
	for _, run := range e.runs(b) {
		slices.SortStableFunc(run, func(a, b member) int { return cmp.Compare(a.constant, b.constant) })
		for len(run) > 0 {
			g := e.planGroup(run)
			if g == nil {
				run = run[1:]
				continue
			}
			for _, m := range g.members {
				groups[m.Value] = g
			}
			run = slices.DeleteFunc(slices.Clone(run), func(m member) bool { return groups[m.Value] != nil })
		}
	}
	return groups
}

// runs returns the sets of accesses that may be grouped. Those of a set can all be moved to the place of any one.
func (a *analysis) runs(b *ir.Block) (runs [][]member) {
	var open []int // in runs
	for position, v := range b.Values {
		if v.Op != ir.Load && v.Op != ir.Store || v.Volatile {
			if v.Op.ReadsMemory() || v.Op.WritesMemory() {
				open = nil
			}
			if v.Op != ir.Load && v.Op != ir.Store {
				continue
			}
		}
		m := member{v, addressOf(v.Args[0]), position}
		joins := func(i int) bool { return mayJoin(runs[i], m) }
		open = slices.DeleteFunc(open, func(i int) bool {
			other := runs[i][0]
			conflicts := (v.Op == ir.Store || other.Op == ir.Store) && a.spaces.of(v.Args[0])&a.spaces.of(other.Args[0]) != 0
			return conflicts && !joins(i)
		})
		switch at := slices.IndexFunc(open, joins); {
		case a.isConsecutive(v, b) && !a.isSharedByRow(v, b) || a.hasWindow(v):
		case at >= 0:
			runs[open[at]] = append(runs[open[at]], m)
		case v.Volatile:
			runs = append(runs, []member{m})
		default:
			open = append(open, len(runs))
			runs = append(runs, []member{m})
		}
	}
	return runs
}

// isConsecutive reports whether one plain load or store can do an access.
func (a *analysis) isConsecutive(v *ir.Value, in *ir.Block) bool {
	s := a.At(v.Args[0], in)
	return s.IsSame() || s.Stride == int64(v.Accessed().Size()) || s.Stride == -int64(v.Accessed().Size())
}

func mayJoin(run []member, m member) bool {
	const farthest = 1 << 12
	return m.Op == run[0].Op && m.terms == run[0].terms && !slices.ContainsFunc(run, func(other member) bool {
		overlaps := m.constant < other.end() && other.constant < m.end()
		return m.Op == ir.Store && overlaps || max(m.constant-other.constant, other.constant-m.constant, m.inner-other.inner, other.inner-m.inner) > farthest
	})
}

// planGroup returns the best group that starts with the first of some accesses, or nil if that is best left alone.
func (e *emitter) planGroup(run []member) *group {
	if e.isSharedByRow(run[0].Value, e.in) {
		return e.planShared(run)
	}
	if g := e.planInterleaved(run); g != nil {
		return g
	}
	records, chunks := e.planRecords(run), e.planChunks(run)
	if chunks.gain() > records.gain() {
		return chunks
	}
	return records
}

// gain returns how many gathers a group saves, which is none if it is nil. Those of bytes and halves take longer.
func (g *group) gain() (gain float64) {
	if g == nil {
		return 0
	}
	for _, m := range g.members {
		gain++
		if m.size() < 4 {
			gain++
		}
	}
	return gain - g.cost
}

// accessGroup emits all of a group's accesses, if at is the member at which they are due.
func (e *emitter) accessGroup(g *group, at *ir.Value) {
	if at != g.due() {
		return
	}
	for _, m := range g.members {
		e.advance(m.Args[0])
	}
	if g.records == nil || !e.bypassing[g.first().Value] || g.mayWrap() {
		e.accessTogether(g)
		return
	}
	e.bypassOr(g.first().Value, g.records, func() { e.accessTogether(g) })
}

func (e *emitter) accessTogether(g *group) {
	usual := e.neighboursHold(g)
	if g.condition != nil {
		usual = e.Do(ir.And, usual, g.condition())
	}
	e.either(usual, func() *ir.Value {
		g.emit()
		return nil
	}, func() *ir.Value {
		if records := e.fallbackFor(g); records != nil {
			records.emit()
			return nil
		}
		for _, m := range slices.SortedFunc(slices.Values(g.members), func(a, b member) int { return cmp.Compare(a.position, b.position) }) {
			e.define(m.Value, allLanes, e.gatherOrScatter(m.Value))
		}
		return nil
	})
}

// advance emits an address ahead of its place in the block. Its terms are those of an earlier one, so the rest is plain arithmetic.
func (e *emitter) advance(v *ir.Value) {
	if e.plan.DefiningBlock(v) != e.in || v.Op == ir.Param || e.emitted[v] {
		return
	}
	for _, arg := range v.Args {
		e.advance(arg)
	}
	e.instruction(v)
	e.emitted[v] = true
}

// neighboursHold emits the test that no index wraps between the root and another member.
func (e *emitter) neighboursHold(g *group) *ir.Value {
	if !g.mayWrap() {
		return ir.Bits(ir.Bool, 1)
	}
	var below, above int64
	for _, m := range g.members {
		below, above = min(below, m.inner-g.first().inner), max(above, m.inner-g.first().inner)
	}
	index, signed := g.first().extension.Args[0], g.first().extension.Op.IsSigned()
	if e.plan.TemporallyDivergent(g.first().extension, e.in) {
		return ir.Bits(ir.Bool, 0)
	}
	if s := e.shape(index); !s.Varying {
		least, greatest := s.Span(e.lanes)
		if greatest-least < 1<<30 {
			low := e.NoWrap(e.base(index), least+below, signed)
			return e.Do(ir.And, e.holds(index), e.Do(ir.And, low, e.NoWrap(e.base(index), greatest+above, signed)))
		}
	}
	safe := e.Do(ir.And, e.NoWrap(e.vector(index), below, signed), e.NoWrap(e.vector(index), above, signed))
	return e.Not(e.Emit(ir.Any, ir.Bool, e.Do(ir.And, e.mask, e.Not(safe))))
}

// alike returns those of some accesses that have the first one's size, are a whole number of elements from it, and are within reach bytes.
func alike(run []member, reach int64) []member {
	first := run[0]
	return slices.DeleteFunc(slices.Clone(run), func(m member) bool {
		return m.size() != first.size() || (m.constant-first.constant)%m.size() != 0 || m.end()-first.constant > reach
	})
}

func (e *emitter) rootShape(run []member) affine.Shape { return e.shape(run[0].Args[0]) }
