package lower

import (
	"math/bits"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// A sub-group has at most 64 work-items, so a set of its lanes is an I64. Its instructions
// are built from the IR's collectives: a ballot, a shuffle of 32 bits, a reduction and two scans.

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
			size := f.as(ir.I32, f.subgroupSize())
			if in.ID(3) != 0 {
				size = f.word(in.ID(3))
			}
			return readLane(1, 2, func(f *function, own, n *ir.Value) *ir.Value {
				return f.blend(f.DoImm(ir.Sub, size, 1), f.Do(ir.Add, own, n), own)
			})(f, in)
		},
		spirv.OpGroupNonUniformElect: func(f *function, _ *spirv.Inst) []*ir.Value {
			return one(f.Do(ir.Eq, f.Do(ir.Ctz, f.activeLanes()), f.subgroupLane()))
		},

		spirv.OpGroupNonUniformInverseBallot: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.bitAt(f.laneSet(in.ID(1)), f.subgroupLane()))
		},
		spirv.OpGroupNonUniformBallotBitExtract: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.bitAt(f.laneSet(in.ID(1)), f.index(in.ID(2))))
		},
		spirv.OpGroupNonUniformBallotBitCount: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.Do(ir.Popcount, f.Do(ir.And, f.laneSet(in.ID(2)), f.lanesIn(in.Args[1]))))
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
func (f *function) subgroupSize() *ir.Value { return f.Query(ir.SubgroupSize, 0) }

func (f *function) subgroupLane() *ir.Value { return f.Query(ir.SubgroupLane, 0) }

// subgroupItems is less than subgroupSize in the last sub-group of some groups.
func (f *function) subgroupItems() *ir.Value {
	start := f.Do(ir.Mul, f.Query(ir.SubgroupID, 0), f.subgroupSize())
	return f.minInt(false, f.subgroupSize(), f.Do(ir.Sub, f.groupItems(), start))
}

// lanesUpTo returns the set of lanes 0 to last.
func (f *function) lanesUpTo(last *ir.Value) *ir.Value {
	return f.DoImm(ir.Sub, f.Do(ir.Shl, ir.Bits(ir.I64, 2), last), 1)
}

// lanesIn returns the lanes whose values a group operation combines for this one.
func (f *function) lanesIn(operation uint32) *ir.Value {
	own := f.subgroupLane()
	switch operation {
	case groupInclusiveScan:
		return f.lanesUpTo(own)
	case groupExclusiveScan:
		return f.DoImm(ir.LShr, f.lanesUpTo(own), 1)
	}
	return f.lanesUpTo(f.DoImm(ir.Sub, f.subgroupItems(), 1))
}

// subgroupMask returns the set that a built-in such as SubgroupLtMask stands for, or nil.
func (f *function) subgroupMask(b spirv.BuiltIn) *ir.Value {
	if b < spirv.BuiltInSubgroupEqMask || b > spirv.BuiltInSubgroupLtMask {
		return nil
	}
	all := f.lanesIn(groupReduce)
	upTo := f.lanesIn(groupInclusiveScan)
	below := f.lanesIn(groupExclusiveScan)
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
	return f.Do(ir.And, bits, f.lanesIn(groupReduce))
}

func (f *function) bitAt(lanes, lane *ir.Value) *ir.Value {
	return f.as(ir.Bool, f.DoImm(ir.And, f.Do(ir.LShr, lanes, lane), 1))
}

// activeLanes returns the set of the lanes that have reached this point together.
func (f *function) activeLanes() *ir.Value { return f.lanesWhere(ir.Bits(ir.Bool, 1)) }

// lanesWhere returns those of them in which a predicate holds.
func (f *function) lanesWhere(predicate *ir.Value) *ir.Value {
	return f.Emit(ir.SubgroupBallot, ir.I64, predicate)
}

// shuffle returns the value that x has in a lane, whose number is an I32.
func (f *function) shuffle(x, lane *ir.Value) *ir.Value {
	word := f.as(wordFor(x.Type), x)
	move := func(part *ir.Value) *ir.Value {
		return f.as(word.Type, f.Emit(ir.SubgroupShuffle, ir.I32, f.as(ir.I32, part), lane))
	}
	moved := move(word)
	if word.Type == ir.I64 {
		moved = f.Do(ir.Or, moved, f.DoImm(ir.Shl, move(f.DoImm(ir.LShr, word, 32)), 32))
	}
	return f.as(x.Type, moved)
}

func (f *function) fromFirstLane(x *ir.Value) *ir.Value {
	return f.shuffle(x, f.as(ir.I32, f.Do(ir.Ctz, f.activeLanes())))
}

func (f *function) clusterSize(id spirv.ID) uint64 {
	size := f.index(id)
	if size.Op != ir.Const || bits.OnesCount64(size.Imm) != 1 {
		refuse("its cluster's size is not a constant power of two")
	}
	return size.Imm
}

// fold emits a reduction or a scan over the sub-group. A narrow type is computed in 32 bits.
func (f *function) fold(c combiner, operation uint32, cluster uint64, x *ir.Value) *ir.Value {
	if x.Type == ir.Bool && operation == groupReduce && cluster == 0 && c.name != "xor" {
		if c.name == "and" {
			return f.DoImm(ir.Eq, f.lanesWhere(f.Not(x)), 0)
		}
		return f.DoImm(ir.Ne, f.lanesWhere(x), 0)
	}
	t, resize := max(x.Type, ir.I32), ir.UConvert
	switch {
	case x.Type.IsFloat():
		t, resize = max(x.Type, ir.F32), ir.FConvert
	case c.name == "smin" || c.name == "smax":
		resize = ir.SConvert
	}
	ops := [...]ir.Op{
		groupReduce: ir.SubgroupReduce, groupClusteredReduce: ir.SubgroupReduce,
		groupInclusiveScan: ir.SubgroupInclusiveScan, groupExclusiveScan: ir.SubgroupExclusiveScan,
	}
	result := f.Named(ops[operation], c.name, t, f.Emit(resize, t, x), f.Emit(resize, t, c.identity(f, x.Type)))
	result.Imm = cluster
	return f.Emit(resize, x.Type, result)
}

// readLane gives each work-item the value of the lane that source computes from its own and an operand. Those are I32s.
func readLane(value, operand int, source func(f *function, own, operand *ir.Value) *ir.Value) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		lane := source(f, f.as(ir.I32, f.subgroupLane()), f.word(in.ID(operand)))
		return each(f.value(in.ID(value)), func(x *ir.Value) *ir.Value { return f.markedLane(in, x, lane) })
	}
}

func readFirst(value int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value { return each(f.value(in.ID(value)), f.fromFirstLane) }
}

// shuffleTwo reads operand current within the sub-group, and the other operand past its end.
func shuffleTwo(step ir.Op, current int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		lane := f.Do(step, f.as(ir.I32, f.subgroupLane()), f.word(in.ID(2)))
		size := f.as(ir.I32, f.subgroupSize())
		inside := f.Do(ir.ULt, lane, size)
		lane = f.Do(ir.And, lane, f.DoImm(ir.Sub, size, 1))
		return f.lanewise(in, 0, 2, func(x []*ir.Value) *ir.Value {
			within := f.markedLane(in, x[current], lane)
			beyond := f.markedLane(in, f.as(x[current].Type, x[1-current]), lane)
			return f.Do(ir.Select, inside, within, beyond)
		})
	}
}

func vote(name string) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		return one(f.fold(combiners[name], groupReduce, 0, f.as(ir.Bool, f.scalar(in.ID(0)))))
	}
}

func allEqual(value int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		isLikeFirst := f.reduce(ir.And, each(f.value(in.ID(value)), func(x *ir.Value) *ir.Value {
			return f.Do(pick(x.Type.IsFloat(), ir.FEq, ir.Eq), f.fromFirstLane(x), x)
		}))
		return one(f.fold(combiners["and"], groupReduce, 0, isLikeFirst))
	}
}

func ballot(predicate int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		return f.asBallot(f.lanesWhere(f.as(ir.Bool, f.scalar(in.ID(predicate)))))
	}
}
