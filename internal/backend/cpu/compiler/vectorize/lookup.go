package vectorize

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A load from a small table, such as an S-box, needs no gather if its index is known to be small.
// The batch loads the whole table into a few vectors, and each lane picks its word from those.

// lookup is a load from base + constant + offset, where only the offset varies.
type lookup struct {
	base, offset *ir.Value
	constant     uint64
	bytes        uint64 // of the table
}

// findLookups returns the loads that are lookups. It returns none if there are so many that their tests would slow the build.
func (a *analysis) findLookups(target Target) map[*ir.Value]*lookup {
	const most = 100
	lookups := map[*ir.Value]*lookup{}
	for _, b := range a.plan.Blocks {
		for _, v := range b.Values {
			if l := a.asLookup(v, b, target); l != nil {
				lookups[v] = l
			}
		}
	}
	if len(lookups) > most {
		return nil
	}
	return lookups
}

// asLookup returns the lookup that v is, or nil.
func (a *analysis) asLookup(v *ir.Value, in *ir.Block, target Target) *lookup {
	const mostRegisters = 4
	if v.Op != ir.Load || v.Volatile || v.Type.Size() > 4 || target.Lanes < avx2Lanes || !a.At(v.Args[0], in).Varying {
		return nil
	}
	l, p := &lookup{}, v.Args[0]
	if p.Op == ir.PtrAdd && p.Args[1].Op == ir.Const {
		p, l.constant = p.Args[0], p.Args[1].Imm
	}
	if p.Op != ir.PtrAdd || a.At(p.Args[0], in) != affine.Uniform || a.plan.TemporallyDivergent(p, in) {
		return nil
	}
	l.base, l.offset = p.Args[0], p.Args[1]
	greatest := l.offset.PossibleOnes()
	if greatest >= mostRegisters*4*min(target.Lanes, a.lanes) || 1<<l.offset.TrailingZeros() < v.Type.Size() {
		return nil
	}
	l.bytes = greatest + v.Type.Size()
	return l
}

// lookUp does the load, if the table lies within one page. The vectors may be longer than the
// table. They then start early enough to stay on that page, by a whole number of elements.
func (e *emitter) lookUp(v *ir.Value, l *lookup, gather func() *ir.Value) *ir.Value {
	each := 4 * e.lanes
	count := uint64(1) << bits.Len64((l.bytes-1)/each)
	table := e.Offset(e.base(l.base), l.constant)
	inPage := e.DoImm(ir.And, e.Emit(ir.Bitcast, ir.I64, table), pageSize-1)
	isAligned := e.DoImm(ir.Eq, e.DoImm(ir.And, inPage, v.Type.Size()-1), 0)
	return e.either(e.Do(ir.And, isAligned, e.isOnOnePage(table, l.bytes)), func() *ir.Value {
		early := ir.Bits(ir.I64, 0)
		if l.bytes < count*each {
			early = e.Combine("smax", e.DoImm(ir.Sub, inPage, pageSize-count*each), early)
		}
		start := e.Do(ir.PtrAdd, table, e.Do(ir.Sub, ir.Bits(ir.I64, 0), early))
		at := e.Do(ir.Add, e.lowHalf(l.offset, nil, 8), e.splat(e.Emit(ir.UConvert, ir.I32, early)))
		word := e.pickWord(start, count, at)
		if v.Type.Size() < 4 {
			word = e.Do(ir.LShr, word, e.DoImm(ir.Mul, e.DoImm(ir.And, at, 3), 8))
		}
		return e.field([]*ir.Value{word}, 0, v.Type)
	}, gather)
}

// pickWord gives each lane the word that has its byte, of so many vectors from start on. The count is a power of two.
func (e *emitter) pickWord(start *ir.Value, count uint64, at *ir.Value) *ir.Value {
	if count == 1 {
		return e.Do(ir.Permute, e.Emit(ir.Load, vectorI32, start), e.DoImm(ir.LShr, at, 2))
	}
	half := count / 2 * 4 * e.lanes
	lower, upper := e.pickWord(start, count/2, at), e.pickWord(e.Offset(start, half), count/2, at)
	return e.choose(e.DoImm(ir.Ne, e.DoImm(ir.And, at, half), 0), upper, lower)
}
