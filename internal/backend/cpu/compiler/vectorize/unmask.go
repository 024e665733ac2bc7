package vectorize

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// The hardware prefetcher of AMD's processors learns nothing from masked accesses, so a stream of them takes up to four times
// as long. Where the kernel has no prefetch of its own, a batch therefore tests whether all its lanes are running, and if so needs no mask.

// gainsUnmasked reports whether that test pays for an access of so many bytes at p. A prefetch is no cure for one that
// is shorter than a cache line. The test would be mispredicted after an erratic branch, and is needless for memory that stays in the cache.
func (e *emitter) gainsUnmasked(v *ir.Value, bytes uint64, isPrefetched bool) bool {
	p := v.Args[0]
	hasMasks := e.target.Lanes >= avx512Lanes || e.target.Lanes == avx2Lanes && v.Op == ir.Load && v.Type.Size() >= 4 // elsewhere, the C has the test
	isStream := e.spaces.of(p) == global && e.isNew(p)
	return hasMasks && isStream && e.shares[e.in] == 1 && (!isPrefetched || bytes < 4*e.target.Lanes)
}

// accessVectors loads or stores consecutive vectors of type t from p on, each under its mask. stored is nil for a load.
// With testsMask, it drops the masks if all the lanes are running.
func (e *emitter) accessVectors(p *ir.Value, t ir.Type, stored, masks []*ir.Value, testsMask bool) (loaded []*ir.Value) {
	results := make([]ir.Variable, len(masks))
	for i := range results {
		results[i] = e.Func.NewVariable(t)
	}
	access := func(isMasked bool) *ir.Value {
		for i, mask := range masks {
			operands := []*ir.Value{e.Offset(p, uint64(i)*t.Size()*e.lanes)}
			if stored != nil {
				operands = append(operands, stored[i])
			}
			if isMasked {
				operands = append(operands, mask)
			}
			if stored != nil {
				e.Emit(ir.Store, ir.Void, operands...)
			} else {
				e.Set(results[i], e.Emit(ir.Load, t, operands...))
			}
		}
		return nil
	}
	if testsMask {
		e.Choose(e.allRunning(), func() *ir.Value { return access(false) }, func() *ir.Value { return access(true) })
	} else {
		access(true)
	}
	for _, result := range results {
		loaded = append(loaded, e.Get(result))
	}
	return loaded
}
