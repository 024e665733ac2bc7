package vectorize

import (
	"github.com/zeoffload/zeoffload/internal/compiler/analysis/affine"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// In a kernel that has sub-group collectives, a batch is one sub-group. Its lanes run in lockstep,
// and the mask says which of them have reached the instruction. So each collective is a few shuffles.

// collective emits a sub-group's collective.
func (e *emitter) collective(v *ir.Value) {
	var result *ir.Value
	switch x := v.Args[0]; {
	case v.Op == ir.SubgroupBallot:
		result = e.Emit(ir.LaneBits, ir.I64, e.Do(ir.And, e.mask, e.vector(x)))
	case v.Op == ir.SubgroupShuffle && e.shape(x) == affine.Uniform:
		result = e.base(x)
	case v.Op == ir.SubgroupShuffle:
		result = e.Do(ir.Permute, e.vector(x), e.vector(v.Args[1]))
	default:
		result = e.reduction(v)
	}
	switch {
	case e.Shape(v).Varying:
		e.define(v, allLanes, result)
	case result.Type.IsVector():
		e.define(v, laneZero, e.firstLane(result))
	default:
		e.define(v, laneZero, result)
	}
}

// reduction emits a reduction or a scan, to which the lanes that are not running give the identity.
func (e *emitter) reduction(v *ir.Value) *ir.Value {
	identity := e.vector(v.Args[1])
	x := e.choose(e.mask, e.vector(v.Args[0]), identity)
	switch {
	case v.Op == ir.SubgroupInclusiveScan:
		return e.scan(v.Name, x)
	case v.Op == ir.SubgroupExclusiveScan:
		return e.Shuffle(func(lane int) int { return int(e.lanes) + lane - 1 }, identity, e.scan(v.Name, x))
	case v.Imm == 0:
		return e.reduce(v.Name, x, e.lanes)
	}
	return e.reduce(v.Name, x, min(v.Imm, e.lanes))
}

// reduce gives each lane the combination of all the lanes in its cluster. It combines neighbours first,
// and has the lower lane as the first operand, so the result is the last one of a scan.
func (e *emitter) reduce(name string, x *ir.Value, cluster uint64) *ir.Value {
	for step := 1; uint64(step) < cluster; step *= 2 {
		if name == "fmin" || name == "fmax" { // which tell their operands apart, if those are zeros of both signs
			lower := e.Shuffle(func(lane int) int { return lane &^ step }, x)
			x = e.Combine(name, lower, e.Shuffle(func(lane int) int { return lane | step }, x))
		} else {
			x = e.Combine(name, x, e.Shuffle(func(lane int) int { return lane ^ step }, x))
		}
	}
	return x
}

// scan is an inclusive scan, by Sklansky's network. At each step, the upper half of each block takes in the lower half's total.
func (e *emitter) scan(name string, x *ir.Value) *ir.Value {
	for step := 1; uint64(step) < e.lanes; step *= 2 {
		total := e.Shuffle(func(lane int) int { return lane&^(2*step-1) | (step - 1) }, x)
		x = e.Shuffle(func(lane int) int { return lane + lane&step/step*int(e.lanes) }, x, e.Combine(name, total, x))
	}
	return x
}

func (e *emitter) firstLane(x *ir.Value) *ir.Value {
	return e.Emit(ir.Pick, x.Type.Lane(), x, ir.Bits(ir.LaneMask, 1))
}
