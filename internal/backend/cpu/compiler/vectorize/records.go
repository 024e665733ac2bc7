package vectorize

import (
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Where each lane accesses neighbouring elements at an address of its own, as it does a float4 at an
// index that it has read, one load or store for each lane takes its whole record. Shuffles then sort
// the records into a vector for each word. A record of one word is an ordinary gather.

// planRecords returns the group for the longest record that starts at the first access, or nil.
func (e *emitter) planRecords(run []member) *group {
	word := max(run[0].size(), 4)
	for size := int64(4 * min(e.target.Lanes, e.lanes)); size >= word; size /= 2 {
		g := &group{members: withinRecord(run, size, word)}
		words := size / word
		if len(g.members) < 2 || !g.fills(size, run) {
			continue
		}
		g.emit = func() { e.accessRecords(g, ir.Int(uint64(word))|ir.Vector, int(words)) }
		g.cost = recordCost(words)
		return g
	}
	if g := (&group{members: withinRecord(run, 3, 4)}); len(g.members) > 0 && g.isLoad() && g.span() > 1 {
		g.emit = func() { e.loadShortRecords(g) }
		g.cost = 1.5
		return g
	}
	return nil
}

// recordCost is in gathers. It counts a load for each lane, and the shuffles.
func recordCost(words int64) float64 {
	return 0.8 + float64(words*int64(bits.Len64(uint64(words))-1))/32
}

// withinRecord returns the accesses that lie in a record of size bytes from the first, each within one word.
func withinRecord(run []member, size, word int64) []member {
	return slices.DeleteFunc(slices.Clone(run), func(m member) bool {
		offset := m.constant - run[0].constant
		return offset+m.size() > size || offset%word+m.size() > word || (m.size() == 8) != (word == 8)
	})
}

// fills reports whether a whole record of size bytes may be accessed for the group, and is not needlessly long.
// Stores have to cover it. Loads may take what lies between two accesses, as they can't fault there.
func (g *group) fills(size int64, run []member) bool {
	if g.isLoad() {
		reachesEnd := slices.ContainsFunc(run, func(m member) bool { return m.inner == g.first().inner && g.offset(m)+m.size() >= size })
		return g.span() == size || reachesEnd && 2*g.span() > size
	}
	covered := int64(0)
	for _, m := range g.members {
		covered += m.size()
	}
	return covered == size
}

// accessRecords accesses a record of so many words of type t in each lane.
func (e *emitter) accessRecords(g *group, t ir.Type, count int) {
	e.prefetchNextBatch(g.due(), uint64(count)*t.Size())
	if g.isLoad() {
		var words []*ir.Value
		if count == 1 {
			words = []*ir.Value{e.gather(t, e.index(g.root()))}
		} else {
			words = e.gatherRecords(g.root(), t, count)
		}
		e.defineFields(g, words)
		return
	}
	words := e.packFields(g, t, count)
	if count == 1 {
		e.scatter(words[0], e.index(g.root()))
		return
	}
	pointers := e.safePointers(g.root())
	for i, chunk := range e.zip(words) {
		e.With(ir.ScatterRecords, ir.RecordsImm(count, i), ir.Void, pointers, chunk)
	}
}

// gatherRecords returns a vector for each of so many consecutive elements at p.
func (e *emitter) gatherRecords(p *ir.Value, t ir.Type, count int) []*ir.Value {
	pointers := e.safePointers(p)
	chunks := make([]*ir.Value, count)
	for i := range chunks {
		chunks[i] = e.With(ir.GatherRecords, ir.RecordsImm(count, i), t, pointers)
	}
	return e.unzip(chunks)
}

// safePointers returns p in the lanes that are running, and the address of spare memory in the others.
func (e *emitter) safePointers(p *ir.Value) *ir.Value {
	if e.spare == nil {
		e.spare = e.Func.NewSlot(4*e.target.Lanes, 64)
	}
	return e.choose(e.mask, e.vector(p), e.Emit(ir.Splat, ir.Ptr|ir.Vector, e.spare))
}

// packFields puts the values of a group's stores in so many words of type t.
func (e *emitter) packFields(g *group, t ir.Type, count int) []*ir.Value {
	words := slices.Repeat([]*ir.Value{ir.Bits(t, 0)}, count)
	for _, m := range g.members {
		i, shift := uint64(g.offset(m))/t.Size(), uint64(g.offset(m))%t.Size()*8
		field := e.convert(ir.UConvert, t, e.bits(e.vector(m.Args[1])))
		words[i] = e.Do(ir.Or, e.DoImm(ir.Shl, field, shift), words[i])
	}
	return words
}

// defineFields takes the value of each of a group's loads from the words of its records.
func (e *emitter) defineFields(g *group, words []*ir.Value) {
	for _, m := range g.members {
		e.define(m.Value, allLanes, e.field(words, uint64(g.offset(m)), m.Type))
	}
}

// field returns the vector of type t that is at an offset in the lanes' records.
func (e *emitter) field(words []*ir.Value, offset uint64, t ir.Type) *ir.Value {
	size := words[0].Type.Size()
	low := e.DoImm(ir.LShr, words[offset/size], offset%size*8)
	return e.Emit(ir.Bitcast, t|ir.Vector, e.convert(ir.UConvert, ir.Int(t.Size())|ir.Vector, low))
}

// loadShortRecords is for records of two or three bytes. It gathers a word that has the record at one
// end or the other, whichever keeps the word's other bytes on the record's own page.
func (e *emitter) loadShortRecords(g *group) {
	at := e.bits(e.vector(g.root()))
	isLate := e.DoImm(ir.Ne, e.DoImm(ir.And, at, 8), 0)
	extra := uint64(4 - g.span())
	start := e.choose(isLate, e.DoImm(ir.Sub, at, extra), at)
	word := e.gather(vectorI32, indexed{ir.Bits(ir.Ptr, 0), start, 1})
	e.defineFields(g, []*ir.Value{e.choose(isLate, e.DoImm(ir.LShr, word, 8*extra), word)})
}
