// Package subgroup expands sub-group operations for code that runs one work-item at a time.
//
// The work-items of a sub-group then take turns, and trade values through work-group memory:
//
//	%y:i32 = subgroup_shuffle %x, %lane      barrier[subgroup]
//	                                         store (own word), %x
//	                                         barrier[subgroup]
//	                                         %y:i32 = load (word of %lane)
//
// One sub-group runs at a time, and its work-items run in the order of their lanes. So one set of words
// serves the whole group. The barrier in front waits for those that still read the previous values.
//
// A vectorized kernel has a sub-group in the lanes of a vector, and needs none of this.
package subgroup

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

const wordSize = 8

// Expand replaces the module's collectives, and its queries of the ids that follow from the local id.
func Expand(r *pass.Runner, m *ir.Module) {
	var words *ir.Value // one for each lane, and then one for a set of lanes
	collectives := pass.Pass{Name: "exchange", Does: "passes the operands of collectives through memory", Run: func(f *ir.Func) (changed bool) {
		f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
			if !v.Op.IsCollective() {
				return nil
			}
			if words == nil {
				words = m.ReserveLocal(wordSize*(abi.MaxSubgroupSize+1), wordSize)
			}
			changed = true
			return exchange{b, words}.collective(v)
		})
		return changed
	}}
	for _, f := range m.Funcs {
		r.Run(collectives, f)
		r.Run(DeriveIDs, f)
	}
}

// exchange emits one collective.
type exchange struct {
	*ir.Builder
	words *ir.Value
}

func (e exchange) collective(v *ir.Value) *ir.Value {
	switch v.Op {
	case ir.SubgroupBallot:
		return e.ballot(v.Args[0], nil)
	case ir.SubgroupShuffle:
		e.barrier()
		e.store(e.lane(), v.Args[0])
		e.barrier()
		return e.load(v.Type, e.DoImm(ir.And, e.Emit(ir.UConvert, ir.I64, v.Args[1]), abi.MaxSubgroupSize-1))
	}
	return e.reduction(v)
}

// ballot returns the lanes that are running and whose predicate holds. If x is not nil, each also stores it in its word.
func (e exchange) ballot(predicate, x *ir.Value) *ir.Value {
	set := ir.Bits(ir.I64, abi.MaxSubgroupSize)
	e.barrier()
	e.store(set, ir.Bits(ir.I64, 0))
	if x != nil {
		e.store(e.lane(), x)
	}
	e.barrier()
	own := e.Do(ir.Shl, e.Emit(ir.UConvert, ir.I64, predicate), e.lane())
	e.store(set, e.Do(ir.Or, e.load(ir.I64, set), own))
	e.barrier()
	return e.load(ir.I64, set)
}

// reduction has the first lane that is running scan all the words. Each lane then reads its result.
func (e exchange) reduction(v *ir.Value) *ir.Value {
	identity := v.Args[1]
	active := e.ballot(ir.Bits(ir.Bool, 1), v.Args[0])
	lane := e.lane()
	size := e.Query(ir.SubgroupSize, 0)
	cluster := size
	if v.Op == ir.SubgroupReduce && v.Imm != 0 {
		cluster = e.Combine("umin", size, ir.Bits(ir.I64, v.Imm))
	}
	e.If(e.Do(ir.Eq, lane, e.Do(ir.Ctz, active)), func() {
		e.upTo(size, ir.Bits(ir.I64, 0), func(i *ir.Value) *ir.Value {
			isActive := e.Emit(ir.UConvert, ir.Bool, e.Do(ir.LShr, active, i))
			e.store(i, e.Do(ir.Select, isActive, e.load(v.Type, i), identity))
			return e.DoImm(ir.Add, i, 1)
		})
		e.scan(v, size, cluster)
	})
	switch v.Op {
	case ir.SubgroupReduce:
		return e.load(v.Type, e.Do(ir.Or, lane, e.DoImm(ir.Sub, cluster, 1)))
	case ir.SubgroupInclusiveScan:
		return e.load(v.Type, lane)
	}
	before := e.DoImm(ir.And, e.DoImm(ir.Sub, lane, 1), abi.MaxSubgroupSize-1)
	return e.Do(ir.Select, e.DoImm(ir.Eq, lane, 0), identity, e.load(v.Type, before))
}

// scan replaces the words with their inclusive scan within each cluster. It is Sklansky's
// network, as in vectorized code, so floats are rounded in the same way in both.
func (e exchange) scan(v, size, cluster *ir.Value) {
	e.upTo(cluster, ir.Bits(ir.I64, 1), func(step *ir.Value) *ir.Value {
		e.upTo(size, step, func(i *ir.Value) *ir.Value { // over the lanes in the upper half of each block
			lastOfLower := e.DoImm(ir.Sub, e.Do(ir.And, i, e.Not(e.DoImm(ir.Sub, step, 1))), 1)
			e.store(i, e.Combine(v.Name, e.load(v.Type, lastOfLower), e.load(v.Type, i)))
			return e.Do(ir.Or, e.DoImm(ir.Add, i, 1), step)
		})
		return e.DoImm(ir.Mul, step, 2)
	})
}

// upTo emits a loop whose body returns the next value of its counter.
func (e exchange) upTo(limit, start *ir.Value, body func(i *ir.Value) *ir.Value) {
	e.While([]*ir.Value{start},
		func(i []*ir.Value) *ir.Value { return e.Do(ir.ULt, i[0], limit) },
		func(i []*ir.Value) []*ir.Value { return []*ir.Value{body(i[0])} })
}

func (e exchange) lane() *ir.Value { return e.Query(ir.SubgroupLane, 0) }

func (e exchange) barrier() { e.With(ir.Barrier, ir.ScopeSubgroup, ir.Void) }

func (e exchange) word(i *ir.Value) *ir.Value {
	return e.Do(ir.PtrAdd, e.words, e.DoImm(ir.Mul, i, wordSize))
}

func (e exchange) load(t ir.Type, i *ir.Value) *ir.Value {
	access := e.Emit(ir.Load, t, e.word(i))
	access.Unshared = true
	return access
}

func (e exchange) store(i, x *ir.Value) {
	access := e.Store(e.word(i), x)
	access.Unshared = true
}
