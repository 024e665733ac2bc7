package vectorize

import (
	"math/bits"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// group is an interleaved access group: one block's accesses to the fields of an array of small
// records, such as p[id].x and p[id].y. They are done together on consecutive memory, and
// shuffles sort the fields into a vector each, which is much cheaper than gathers.
type group struct {
	root    *ir.Value // the address, but for a constant
	members []*ir.Value
	fields  int64 // in a record
}

// admits reports whether v is to another field of the group's record.
func (g *group) admits(v *ir.Value) bool {
	root, offset := v.Address()
	size := int64(v.Accessed().Size())
	return root == g.root && !slices.ContainsFunc(g.members, func(other *ir.Value) bool {
		_, at := other.Address()
		gap := max(offset-at, at-offset)
		return other.Op != v.Op || int64(other.Accessed().Size()) != size || gap == 0 || gap%size != 0 || gap >= g.fields*size
	})
}

// groupAccesses returns the group of each access that has one. A group's loads
// are done at the first, and its stores at the last.
func (e *emitter) groupAccesses(b *ir.Block) map[*ir.Value]*group {
	const maxFields, maxPerMember = 16, 4
	groups := map[*ir.Value]*group{}
	var open []*group
	for _, v := range b.Values {
		if v.Op.IsPure() {
			continue
		}
		// Loads may be reordered with each other. Nothing may be moved past a store of another group.
		open = slices.DeleteFunc(open, func(g *group) bool {
			passes := v.Op == ir.Load && g.members[0].Op == ir.Load || v.Op == ir.Store && g.admits(v)
			return !passes
		})
		if v.Op != ir.Load && v.Op != ir.Store {
			continue
		}
		root, _ := v.Address()
		stride := e.shape(root).Stride
		size := int64(v.Accessed().Size())
		if stride <= size || stride > maxFields*size || bits.OnesCount64(uint64(stride)) != 1 && stride != 3*size {
			continue
		}
		i := slices.IndexFunc(open, func(g *group) bool { return g.admits(v) })
		if i < 0 {
			i = len(open)
			open = append(open, &group{root: root, fields: stride / size})
		}
		open[i].members = append(open[i].members, v)
		groups[v] = open[i]
	}
	for v, g := range groups {
		if g.fields > maxPerMember*int64(len(g.members)) {
			delete(groups, v)
		}
	}
	return groups
}

// accessGroup emits all of a group's accesses, if at is the member at which they are due.
func (e *emitter) accessGroup(g *group, at *ir.Value) {
	if at.Op == ir.Load && at != g.members[0] || at.Op == ir.Store && at != g.members[len(g.members)-1] {
		return
	}
	e.prefetch(g.root, e.shape(g.root).Stride)
	access, usual := e.accessRecords, e.holds(g.root)
	if g.fields == 3 { // sets of lanes are only zipped in twos
		usual = e.Do(ir.And, usual, e.allRunning())
	} else if start, size, ok := g.word(); ok {
		access = e.accessWords
		if len(g.members) < int(g.fields) { // an aligned word doesn't reach into another page
			address := e.DoImm(ir.Add, e.Emit(ir.Bitcast, ir.I64, e.base(g.root)), uint64(start))
			usual = e.Do(ir.And, usual, e.DoImm(ir.Eq, e.DoImm(ir.And, address, uint64(size-1)), 0))
		}
	}
	e.either(usual, func() *ir.Value {
		access(g)
		return nil
	}, func() *ir.Value {
		for _, v := range g.members {
			_, offset := v.Address()
			e.define(v, allLanes, e.gatherOrScatterAt(v, g.root, offset))
		}
		return nil
	})
}

// word reports whether the group can take each record as one integer, and gives
// that integer's offset and size.
func (g *group) word() (start, size int64, ok bool) {
	first := g.members[0]
	field := int64(first.Accessed().Size())
	_, start = first.Address()
	size = field * g.fields
	start &^= size - 1
	return start, size, field < 4 && size <= 8 && (first.Op == ir.Load || len(g.members) == int(g.fields)) &&
		!slices.ContainsFunc(g.members, func(v *ir.Value) bool {
			_, offset := v.Address()
			return offset < start || offset+field > start+size
		})
}

// accessWords accesses each record as one integer, and shifts the fields in or out.
func (e *emitter) accessWords(g *group) {
	start, size, _ := g.word()
	t := ir.Int(uint64(size)) | ir.Vector
	p := e.Offset(e.base(g.root), uint64(start))
	word := ir.Bits(t, 0)
	if g.members[0].Op == ir.Load {
		word = e.Emit(ir.Load, t, p, e.mask)
	}
	for _, v := range g.members {
		_, offset := v.Address()
		if shift := 8 * uint64(offset-start); v.Op == ir.Load {
			field := e.convert(ir.UConvert, ir.Int(v.Type.Size())|ir.Vector, e.DoImm(ir.LShr, word, shift))
			e.define(v, allLanes, e.Emit(ir.Bitcast, v.Type|ir.Vector, field))
		} else {
			word = e.Do(ir.Or, e.DoImm(ir.Shl, e.convert(ir.UConvert, t, e.bits(e.vector(v.Args[1]))), shift), word)
		}
	}
	if g.members[0].Op == ir.Store {
		e.Emit(ir.Store, ir.Void, p, word, e.mask)
	}
}

// accessRecords accesses as many consecutive vectors as a record has fields, and shuffles them.
func (e *emitter) accessRecords(g *group) {
	size := g.members[0].Accessed().Size()
	isLoad := g.members[0].Op == ir.Load
	t := g.members[0].Accessed() | ir.Vector
	_, start := g.members[0].Address()
	for _, v := range g.members {
		_, offset := v.Address()
		start = min(start, offset)
	}
	field := func(v *ir.Value) int64 {
		_, offset := v.Address()
		return (offset - start) / int64(size)
	}
	masks := slices.Repeat([]*ir.Value{ir.Bits(ir.LaneMask, 0)}, int(g.fields))
	fields := slices.Repeat([]*ir.Value{ir.Bits(t, 0)}, int(g.fields))
	for _, v := range g.members {
		masks[field(v)] = e.mask
		if !isLoad {
			fields[field(v)] = e.Emit(ir.Bitcast, t, e.vector(v.Args[1]))
		}
	}
	chunks := e.zip(fields)
	if g.fields == 3 {
		masks = e.wholeRecords(masks)
	} else {
		masks = e.zip(masks)
	}
	for i, mask := range masks {
		if p := e.Offset(e.base(g.root), uint64(start)+uint64(i)*size*e.lanes); isLoad {
			chunks[i] = e.Emit(ir.Load, t, p, mask)
		} else {
			e.Emit(ir.Store, ir.Void, p, chunks[i], mask)
		}
	}
	if isLoad {
		fields = e.unzip(chunks)
		for _, v := range g.members {
			e.define(v, allLanes, e.Emit(ir.Bitcast, v.Type|ir.Vector, fields[field(v)]))
		}
	}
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
