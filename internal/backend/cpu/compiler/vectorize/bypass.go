package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// An ordinary store first reads its cache line from memory. That is wasted on an array that the kernel only
// writes, if the launch goes through far more memory than the caches hold, as the line will be evicted before anybody reads it.
// Such a store bypasses the caches, which saves a triad a quarter of its traffic.

// findBypassing returns the stores that may do that, and the bytes of buffers that each work-item goes through.
func (e *emitter) findBypassing(f *ir.Func) (stores map[*ir.Value]bool, bytesEach uint64) {
	const mostStores = 16 // as each gets a second copy, which takes time to build
	if e.target.Lanes < avx2Lanes || e.lanes < e.target.Lanes || f.Has(ir.Barrier) {
		return nil, 0
	}
	strides := map[*ir.Value]uint64{} // for each buffer
	isRead := map[*ir.Value]bool{}
	for v := range f.Values {
		if v.Op.ReadsMemory() && len(v.Args) > 0 {
			isRead[v.Args[0].Root()] = true
		}
		if e.streamsOnce(v) {
			strides[v.Args[0].Root()] = uint64(e.Shape(v.Args[0]).Stride)
		}
	}
	stores = map[*ir.Value]bool{}
	for v := range f.Values {
		if v.Op != ir.Store || !e.streamsOnce(v) || isRead[v.Args[0].Root()] {
			continue
		}
		if v.Accessed().Size() >= 4 && uint64(e.Shape(v.Args[0]).Stride)*e.lanes%cacheLine == 0 {
			stores[v] = true
		}
	}
	if len(stores) > mostStores {
		return nil, 0
	}
	for _, stride := range strides {
		bytesEach += stride
	}
	return stores, bytesEach
}

// streamsOnce reports whether v is an access that each work-item makes once, to its own element of a buffer.
func (e *emitter) streamsOnce(v *ir.Value) bool {
	if v.Op != ir.Load && v.Op != ir.Store || v.Volatile {
		return false
	}
	p, b := v.Args[0], e.plan.DefiningBlock(v)
	depth := 0
	for l := e.plan.Loops[b]; l != nil; l = l.Parent {
		depth++
	}
	stride := e.Shape(p).Stride
	return depth == e.batchDepth && e.shares[b] == 1 && e.spaces.of(p) == global && e.isNew(p) && stride > 0 && stride <= cacheLine
}

// exceedsCaches emits the test that the launch goes through three times the memory that the caches hold, or more.
// With less, much of an array that has just been filled is still cached, and bypassing it would have to evict it.
func (e *emitter) exceedsCaches(f *ir.Func, bytesEach uint64) *ir.Value {
	items := ir.Bits(ir.I64, 1)
	for d := range 3 {
		items = e.Do(ir.Mul, items, e.Do(ir.Mul, e.Query(ir.GroupCount, d), e.Query(ir.GroupSize, d)))
	}
	if e.batchDepth > 0 { // each team has a loop of about as many iterations
		items = e.Do(ir.Mul, e.Query(ir.GroupCount, 0), e.base(f.Params()[0]))
	}
	lines := e.Query(ir.CacheLines, 0)
	return e.Do(ir.And, e.DoImm(ir.Ne, lines, 0), e.Do(ir.ULe, e.DoImm(ir.Mul, lines, 3*cacheLine), e.DoImm(ir.Mul, items, bytesEach)))
}

// bypassOr stores whole vectors from a store's address on, past the caches if this batch may. Otherwise it does the usual.
func (e *emitter) bypassOr(store *ir.Value, vectors func() []*ir.Value, usual func()) {
	p := store.Args[0]
	isAligned := e.DoImm(ir.Eq, e.DoImm(ir.And, e.Emit(ir.Bitcast, ir.I64, e.base(p)), cacheLine-1), 0)
	suits := e.Do(ir.And, e.Do(ir.And, e.isHuge, isAligned), e.Do(ir.And, e.holds(p), e.allRunning()))
	e.either(e.Not(suits), func() *ir.Value {
		usual()
		return nil
	}, func() *ir.Value {
		for i, x := range vectors() {
			e.Store(e.Offset(e.base(p), uint64(i)*e.Func.SizeOf(x.Type)), x).Uncached = true
		}
		return nil
	})
}
