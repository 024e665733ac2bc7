package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// A sub-group is one work-item unless a kernel of the module requires more. Then
// one sub-group runs at a time, and its work-items trade values through
// work-group memory: a word for each, and one for the set of those that take part.
const (
	maxSubgroupSize = 64 // a set of work-items is an I64
	subgroupWords   = maxSubgroupSize + 1
)

func subgroups() map[spirv.Op]handler {
	to := func(_ *function, _, from *ir.Value) *ir.Value { return from }
	by := func(op ir.Op) func(*function, *ir.Value, *ir.Value) *ir.Value {
		return func(f *function, own, n *ir.Value) *ir.Value { return f.Do(op, own, n) }
	}
	// The older extensions' instructions have no scope before their operands.
	return map[spirv.Op]handler{
		spirv.OpGroupNonUniformBroadcast: readLane(1, 2, to), spirv.OpSubgroupReadInvocationKHR: readLane(0, 1, to),
		spirv.OpGroupNonUniformShuffle: readLane(1, 2, to), spirv.OpSubgroupShuffleINTEL: readLane(0, 1, to),
		spirv.OpGroupNonUniformShuffleXor: readLane(1, 2, by(ir.Xor)), spirv.OpSubgroupShuffleXorINTEL: readLane(0, 1, by(ir.Xor)),
		spirv.OpGroupNonUniformShuffleUp: readLane(1, 2, by(ir.Sub)), spirv.OpGroupNonUniformShuffleDown: readLane(1, 2, by(ir.Add)),
		spirv.OpSubgroupShuffleUpINTEL: shuffleTwo(ir.Sub, 1), spirv.OpSubgroupShuffleDownINTEL: shuffleTwo(ir.Add, 0),
		spirv.OpGroupNonUniformBroadcastFirst: readFirst(1), spirv.OpSubgroupFirstInvocationKHR: readFirst(0),
		spirv.OpGroupNonUniformAllEqual: allEqual(1), spirv.OpSubgroupAllEqualKHR: allEqual(0),
		spirv.OpGroupNonUniformBallot: ballot(1), spirv.OpSubgroupBallotKHR: ballot(0),
		spirv.OpSubgroupAllKHR: vote("and"), spirv.OpSubgroupAnyKHR: vote("or"),
		spirv.OpGroupNonUniformRotateKHR: func(f *function, in *spirv.Inst) []*ir.Value {
			size := f.subgroupSize()
			if in.ID(3) != 0 {
				size = f.index(in.ID(3))
			}
			return readLane(1, 2, func(f *function, own, n *ir.Value) *ir.Value {
				return f.blend(f.DoImm(ir.Sub, size, 1), f.Do(ir.Add, own, n), own)
			})(f, in)
		},
		spirv.OpGroupNonUniformElect: func(f *function, _ *spirv.Inst) []*ir.Value {
			return one(f.Do(ir.Eq, f.share(ir.Bits(ir.I8, 0)).first(), f.subgroupLane()))
		},

		spirv.OpGroupNonUniformInverseBallot: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.bitAt(f.laneSet(in.ID(1)), f.subgroupLane()))
		},
		spirv.OpGroupNonUniformBallotBitExtract: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.bitAt(f.laneSet(in.ID(1)), f.index(in.ID(2))))
		},
		spirv.OpGroupNonUniformBallotBitCount: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.Do(ir.Popcount, f.Do(ir.And, f.laneSet(in.ID(2)), f.lanesIn(in.Args[1], nil))))
		},
		spirv.OpGroupNonUniformBallotFindLSB: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.Do(ir.Ctz, f.laneSet(in.ID(1))))
		},
		spirv.OpGroupNonUniformBallotFindMSB: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.DoImm(ir.Xor, f.Do(ir.Clz, f.laneSet(in.ID(1))), 63))
		},

		spirv.OpSubgroupBlockReadINTEL: func(f *function, in *spirv.Inst) (result []*ir.Value) {
			f.markConverged()
			for i, t := range typesOf(f.typeNamed(in.Type)) {
				result = append(result, f.load(t, f.blockElement(in, i, t), false))
			}
			return result
		},
		spirv.OpSubgroupBlockWriteINTEL: func(f *function, in *spirv.Inst) []*ir.Value {
			f.markConverged()
			for i, x := range f.value(in.ID(1)) {
				f.store(f.blockElement(in, i, x.Type), x, false)
			}
			return nil
		},
	}
}

func (f *function) blockElement(in *spirv.Inst, i int, t ir.Type) *ir.Value {
	return f.element(f.pointer(in.ID(0)), f.Do(ir.Add, f.subgroupLane(), f.DoImm(ir.Mul, f.subgroupSize(), uint64(i))), t.Size())
}

// subgroupSize is that of a full sub-group, a power of two.
func (f *function) subgroupSize() *ir.Value {
	if !f.out.Subgroups {
		return ir.Bits(ir.I64, 1)
	}
	return f.Query(ir.SubgroupSize, 0)
}

func (f *function) subgroupLane() *ir.Value {
	return f.Do(ir.And, f.localIndex(), f.DoImm(ir.Sub, f.subgroupSize(), 1))
}

// subgroupItems is less than subgroupSize in the last sub-group of some groups.
func (f *function) subgroupItems() *ir.Value {
	if !f.out.Subgroups {
		return f.subgroupSize()
	}
	start := f.Do(ir.Sub, f.localIndex(), f.subgroupLane())
	return f.minInt(false, f.subgroupSize(), f.Do(ir.Sub, f.groupItems(), start))
}

// lanesUpTo returns the set of lanes 0 to last.
func (f *function) lanesUpTo(last *ir.Value) *ir.Value {
	return f.DoImm(ir.Sub, f.Do(ir.Shl, ir.Bits(ir.I64, 2), last), 1)
}

// lanesIn returns the lanes whose values a group operation combines for this one.
func (f *function) lanesIn(operation uint32, cluster *ir.Value) *ir.Value {
	own := f.subgroupLane()
	switch {
	case cluster != nil:
		last := f.DoImm(ir.Sub, cluster, 1)
		return f.Do(ir.Shl, f.lanesUpTo(last), f.Do(ir.And, own, f.Not(last)))
	case operation == groupInclusiveScan:
		return f.lanesUpTo(own)
	case operation == groupExclusiveScan:
		return f.DoImm(ir.LShr, f.lanesUpTo(own), 1)
	}
	return f.lanesUpTo(f.DoImm(ir.Sub, f.subgroupItems(), 1))
}

// subgroupMask returns the set that a built-in such as SubgroupLtMask stands for, or nil.
func (f *function) subgroupMask(b spirv.BuiltIn) *ir.Value {
	if b < spirv.BuiltInSubgroupEqMask || b > spirv.BuiltInSubgroupLtMask {
		return nil
	}
	all := f.lanesIn(groupReduce, nil)
	upTo := f.lanesIn(groupInclusiveScan, nil)
	below := f.lanesIn(groupExclusiveScan, nil)
	none := ir.Bits(ir.I64, 0)
	bounds := map[spirv.BuiltIn][]*ir.Value{
		spirv.BuiltInSubgroupEqMask: {upTo, below}, spirv.BuiltInSubgroupGeMask: {all, below}, spirv.BuiltInSubgroupGtMask: {all, upTo},
		spirv.BuiltInSubgroupLeMask: {upTo, none}, spirv.BuiltInSubgroupLtMask: {below, none},
	}
	return f.Do(ir.Xor, bounds[b]...)
}

// asBallot spreads a set of lanes over SPIR-V's four words.
func (f *function) asBallot(lanes *ir.Value) []*ir.Value {
	return []*ir.Value{f.as(ir.I32, lanes), f.as(ir.I32, f.DoImm(ir.LShr, lanes, 32)), ir.Bits(ir.I32, 0), ir.Bits(ir.I32, 0)}
}

// laneSet reads a ballot, less the bits that stand for no lane.
func (f *function) laneSet(id spirv.ID) *ir.Value {
	words := f.asAll([]ir.Type{ir.I32, ir.I32, ir.I32, ir.I32}, f.value(id))
	bits := f.Do(ir.Or, f.as(ir.I64, words[0]), f.DoImm(ir.Shl, f.as(ir.I64, words[1]), 32))
	return f.Do(ir.And, bits, f.lanesIn(groupReduce, nil))
}

func (f *function) bitAt(lanes, lane *ir.Value) *ir.Value {
	return f.as(ir.Bool, f.DoImm(ir.And, f.Do(ir.LShr, lanes, lane), 1))
}

// shared holds a value from each of the work-items of a sub-group that are running.
// It lasts until the next barrier.
type shared struct {
	*function
	own, active *ir.Value
}

func (f *function) share(x *ir.Value) shared {
	if !f.out.Subgroups {
		return shared{f, x, ir.Bits(ir.I64, 1)}
	}
	set := f.scratch(maxSubgroupSize)
	lane := f.subgroupLane()
	f.barrier(true)
	f.unshared(f.Store(f.element(f.scratch(0), lane, 8), f.as(wordFor(x.Type), x)))
	f.unshared(f.Store(set, ir.Bits(ir.I64, 0)))
	f.barrier(true)
	f.unshared(f.Named(ir.AtomicRMW, "or", ir.I64, set, f.Do(ir.Shl, ir.Bits(ir.I64, 1), lane)))
	f.barrier(true)
	return shared{f, x, f.unshared(f.Emit(ir.Load, ir.I64, set))}
}

func (s shared) first() *ir.Value { return s.Do(ir.Ctz, s.active) }

// at gives any value for a lane that is not running.
func (s shared) at(lane *ir.Value) *ir.Value {
	if !s.out.Subgroups {
		return s.own
	}
	p := s.element(s.scratch(0), s.DoImm(ir.And, lane, maxSubgroupSize-1), 8)
	return s.as(s.own.Type, s.unshared(s.Emit(ir.Load, wordFor(s.own.Type), p)))
}

// overLanes passes a value through step for each of the lanes, lowest first.
func (s shared) overLanes(lanes, start *ir.Value, step func(total, lane *ir.Value) *ir.Value) *ir.Value {
	if !s.out.Subgroups {
		return s.Do(ir.Select, s.DoImm(ir.Ne, lanes, 0), step(start, ir.Bits(ir.I64, 0)), start)
	}
	return s.While([]*ir.Value{lanes, start}, func(x []*ir.Value) *ir.Value { return s.DoImm(ir.Ne, x[0], 0) }, func(x []*ir.Value) []*ir.Value {
		return []*ir.Value{s.Do(ir.And, x[0], s.DoImm(ir.Sub, x[0], 1)), step(x[1], s.Do(ir.Ctz, x[0]))}
	})[1]
}

func (s shared) fold(c combiner, operation uint32, cluster *ir.Value) *ir.Value {
	lanes := s.Do(ir.And, s.active, s.lanesIn(operation, cluster))
	return s.overLanes(lanes, c.identity(s.function, s.own.Type), func(total, lane *ir.Value) *ir.Value {
		return c.combine(s.function, []*ir.Value{total, s.at(lane)})
	})
}

// readLane gives each work-item the value of the lane that source computes from its own and an operand.
func readLane(value, operand int, source func(f *function, own, operand *ir.Value) *ir.Value) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		lane := source(f, f.subgroupLane(), f.index(in.ID(operand)))
		return each(f.value(in.ID(value)), func(x *ir.Value) *ir.Value { return f.markedLane(in, f.share(x), lane) })
	}
}

func readFirst(value int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		return each(f.value(in.ID(value)), func(x *ir.Value) *ir.Value {
			s := f.share(x)
			return s.at(s.first())
		})
	}
}

// shuffleTwo reads operand current within the sub-group, and the other operand past its end.
func shuffleTwo(step ir.Op, current int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		lane := f.Do(step, f.subgroupLane(), f.index(in.ID(2)))
		size := f.subgroupSize()
		inside := f.Do(ir.ULt, lane, size)
		lane = f.Do(ir.And, lane, f.DoImm(ir.Sub, size, 1))
		return f.lanewise(in, 0, 2, func(x []*ir.Value) *ir.Value {
			within := f.markedLane(in, f.share(x[current]), lane)
			beyond := f.markedLane(in, f.share(f.as(x[current].Type, x[1-current])), lane)
			return f.Do(ir.Select, inside, within, beyond)
		})
	}
}

func vote(name string) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		return one(f.share(f.as(ir.Bool, f.scalar(in.ID(0)))).fold(combiners[name], groupReduce, nil))
	}
}

func allEqual(value int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		return one(f.reduce(ir.And, each(f.value(in.ID(value)), func(x *ir.Value) *ir.Value {
			s := f.share(x)
			return s.overLanes(s.active, ir.Bits(ir.Bool, 1), func(total, lane *ir.Value) *ir.Value {
				return f.Do(ir.And, total, f.Do(pick(x.Type.IsFloat(), ir.FEq, ir.Eq), s.at(lane), x))
			})
		})))
	}
}

func ballot(predicate int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		own := f.Do(ir.Shl, f.as(ir.I64, f.as(ir.Bool, f.scalar(in.ID(predicate)))), f.subgroupLane())
		return f.asBallot(f.share(own).fold(combiners["or"], groupReduce, nil))
	}
}
