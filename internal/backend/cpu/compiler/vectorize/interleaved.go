package vectorize

import (
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// An interleaved group accesses the fields of an array of small records, such as p[id].x and p[id].y.
// They are done together on consecutive memory, and shuffles sort the fields into a vector each.

// planInterleaved returns the group for the record that starts at the first access, if the lanes' records lie side by side.
func (e *emitter) planInterleaved(run []member) *group {
	const maxFields, maxPerMember = 16, 4
	stride, size := e.rootShape(run).Stride, run[0].size()
	if stride <= size || stride > maxFields*size || bits.OnesCount64(uint64(stride)) != 1 && stride != 3*size {
		return nil
	}
	g := &group{members: alike(run, stride)}
	fields := stride / size
	if fields > maxPerMember*int64(len(g.members)) {
		return nil
	}
	g.cost = float64(fields*int64(bits.Len64(uint64(fields)))) / (2 * float64(e.target.Lanes))
	isWord := size < 4 && stride <= 8 && fields != 3 && (g.isLoad() || len(g.members) == int(fields))
	access := func(records *ir.Value) {
		if isWord {
			e.accessWords(g, records, ir.Int(uint64(stride))|ir.Vector)
		} else {
			e.accessFields(g, records, int(fields))
		}
	}
	if !g.isLoad() && len(g.members) == int(fields) {
		g.records = func() []*ir.Value { return e.zip(e.storedFields(g, int(fields))) }
	}
	g.isMasked = true
	g.emit = func() { access(e.base(g.root())) }
	if g.isLoad() && len(g.members) > 2 && !g.mayWrap() {
		g.emit = func() { access(e.sideBySide(g, stride, isWord)) }
		return g
	}
	g.condition = func() *ir.Value { return e.liesSideBySide(g, stride, isWord) }
	return g
}

// liesSideBySide emits the test that this batch can access the group's records as whole vectors.
func (e *emitter) liesSideBySide(g *group, stride int64, isWord bool) *ir.Value {
	g.isPrefetched = e.prefetch(g.root(), stride)
	usual := e.holds(g.root())
	switch {
	case stride == 3*g.first().size(): // sets of lanes are only zipped in twos
		return e.Do(ir.And, usual, e.allRunning())
	case isWord && g.span() < stride && e.spaces.of(g.root()) != local: // the last word may reach into another page
		isAligned := e.DoImm(ir.Eq, e.DoImm(ir.And, e.Emit(ir.Bitcast, ir.I64, e.base(g.root())), uint64(stride-1)), 0)
		return e.Do(ir.And, usual, e.Do(ir.Or, isAligned, e.isOnOnePage(e.base(g.root()), uint64(stride)*e.lanes)))
	}
	return usual
}

// sideBySide returns the address of the records of a group of loads. If they fail that test, it is
// the address of copies of them. That is less code than a gather for each field.
func (e *emitter) sideBySide(g *group, stride int64, isWord bool) *ir.Value {
	return e.either(e.liesSideBySide(g, stride, isWord), func() *ir.Value { return e.base(g.root()) }, func() *ir.Value {
		if e.copies == nil {
			e.copies = e.Func.NewSlot(0, 64)
		}
		e.copies.Slot.Size = max(e.copies.Slot.Size, uint64(stride)*e.lanes)
		places := e.fromBase(e.copies, affine.Shape{Stride: stride})
		e.With(ir.Each, uint64(ir.MemCopy), ir.Void, places, e.vector(g.root()), ir.Signed(ir.I64, g.span()), e.mask)
		return e.copies
	})
}

// accessWords accesses each record as one integer of type t, and shifts the fields in or out.
func (e *emitter) accessWords(g *group, records *ir.Value, t ir.Type) {
	masks := []*ir.Value{e.mask}
	testsMask := e.gainsUnmasked(g.first().Value, t.Size()*e.lanes, g.isPrefetched)
	if g.isLoad() {
		e.defineFields(g, e.accessVectors(records, t, nil, masks, testsMask))
		return
	}
	e.accessVectors(records, t, e.packFields(g, t, 1), masks, testsMask)
}

// accessFields accesses as many consecutive vectors as a record has fields, and shuffles them.
func (e *emitter) accessFields(g *group, records *ir.Value, count int) {
	t := g.first().Accessed() | ir.Vector
	field := func(m member) int64 { return g.offset(m) / m.size() }
	masks := slices.Repeat([]*ir.Value{ir.Bits(ir.LaneMask, 0)}, count)
	for _, m := range g.members {
		masks[field(m)] = e.mask
	}
	isWhole := !slices.ContainsFunc(masks, func(mask *ir.Value) bool { return mask.Is(0) })
	testsMask := isWhole && count != 3 && e.gainsUnmasked(g.first().Value, t.Size()*e.lanes, g.isPrefetched)
	if count == 3 {
		masks = e.wholeRecords(masks)
	} else {
		masks = e.zip(masks)
	}
	var chunks []*ir.Value
	switch bytes := t.Size() * e.lanes; {
	case !g.isLoad():
		e.accessVectors(records, t, e.zip(e.storedFields(g, count)), masks, testsMask)
		return
	case isWhole && count == 3, e.needsNoMask(g.root()) && uint64(count)*bytes <= abi.Margin:
		for i := range uint64(count) {
			chunks = append(chunks, e.Emit(ir.Load, t, e.Offset(records, i*bytes)))
		}
	default:
		chunks = e.accessVectors(records, t, nil, masks, testsMask)
	}
	fields := e.unzip(chunks)
	for _, m := range g.members {
		e.define(m.Value, allLanes, e.Emit(ir.Bitcast, m.Type|ir.Vector, fields[field(m)]))
	}
}

// storedFields returns a vector for each of a record's fields, with what the group stores there, if anything.
func (e *emitter) storedFields(g *group, count int) []*ir.Value {
	t := g.first().Accessed() | ir.Vector
	fields := slices.Repeat([]*ir.Value{ir.Bits(t, 0)}, count)
	for _, m := range g.members {
		fields[g.offset(m)/m.size()] = e.Emit(ir.Bitcast, t, e.vector(m.Args[1]))
	}
	return fields
}

// wholeRecords stands in for zipping three masks, each of which has all lanes or none.
func (e *emitter) wholeRecords(fields []*ir.Value) (masks []*ir.Value) {
	for i, mask := range fields {
		fields[i] = ir.Signed(vectorI32, -1)
		if mask.Is(0) {
			fields[i] = ir.Bits(vectorI32, 0)
		}
	}
	for _, chunk := range e.zip(fields) {
		masks = append(masks, e.DoImm(ir.Ne, chunk, 0))
	}
	return masks
}

// threeWays applies a Zip or an Unzip to three vectors.
func (e *emitter) threeWays(op ir.Op, in []*ir.Value) (out []*ir.Value) {
	for i := range in {
		out = append(out, e.With(op, uint64(i), in[0].Type, slices.Clone(in)...))
	}
	return out
}

// zip turns a vector for each field into vectors in the order of memory.
func (e *emitter) zip(fields []*ir.Value) (chunks []*ir.Value) {
	switch len(fields) {
	case 1:
		return fields
	case 3:
		return e.threeWays(ir.Zip, fields)
	}
	var halves [2][]*ir.Value
	for i, v := range fields {
		halves[i%2] = append(halves[i%2], v)
	}
	even, odd := e.zip(halves[0]), e.zip(halves[1])
	for i, v := range even {
		chunks = append(chunks, e.With(ir.Zip, 0, v.Type, v, odd[i]), e.With(ir.Zip, 1, v.Type, v, odd[i]))
	}
	return chunks
}

// unzip undoes zip.
func (e *emitter) unzip(chunks []*ir.Value) (fields []*ir.Value) {
	switch len(chunks) {
	case 1:
		return chunks
	case 3:
		return e.threeWays(ir.Unzip, chunks)
	}
	var halves [2][]*ir.Value
	for pair := range slices.Chunk(chunks, 2) {
		for i := range halves {
			halves[i] = append(halves[i], e.With(ir.Unzip, uint64(i), pair[0].Type, pair...))
		}
	}
	even := e.unzip(halves[0])
	odd := e.unzip(halves[1])
	for i, v := range even {
		fields = append(fields, v, odd[i])
	}
	return fields
}
