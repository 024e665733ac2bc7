package lower

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func composites() map[spirv.Op]handler {
	return map[spirv.Op]handler{
		spirv.OpCompositeConstruct: construct,
		spirv.OpCompositeExtract: func(f *function, in *spirv.Inst) []*ir.Value {
			from, to := span(f.typeOf(in.ID(0)), in.Args[1:])
			return f.value(in.ID(0))[from:to]
		},
		spirv.OpCompositeInsert: func(f *function, in *spirv.Inst) []*ir.Value {
			from, to := span(f.typeOf(in.ID(1)), in.Args[2:])
			whole := f.value(in.ID(1))
			return slices.Concat(whole[:from], f.value(in.ID(0)), whole[to:])
		},
		spirv.OpVectorShuffle: func(f *function, in *spirv.Inst) []*ir.Value {
			lanes := slices.Concat(f.value(in.ID(0)), f.value(in.ID(1)))
			result := make([]*ir.Value, len(in.Args)-2)
			for i, lane := range in.Args[2:] {
				result[i] = ir.Bits(f.resultLane(in), 0)
				if int(lane) < len(lanes) { // all ones mean undefined
					result[i] = lanes[lane]
				}
			}
			return result
		},
		spirv.OpVectorExtractDynamic: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.laneAt(f.value(in.ID(0)), f.index(in.ID(1))))
		},
		spirv.OpVectorInsertDynamic: func(f *function, in *spirv.Inst) []*ir.Value {
			result := slices.Clone(f.value(in.ID(0)))
			index := f.index(in.ID(2))
			for i, lane := range result {
				result[i] = f.Do(ir.Select, f.DoImm(ir.Eq, index, uint64(i)), f.as(lane.Type, f.scalar(in.ID(1))), lane)
			}
			return result
		},
	}
}

func construct(f *function, in *spirv.Inst) (result []*ir.Value) {
	for i := range in.Args {
		result = append(result, f.value(in.ID(i))...)
		if len(result) > maxScalars {
			refuse("a value is over {device}'s limit of %d scalars", maxScalars)
		}
	}
	return result
}

// span returns which of a composite's scalars the indexes select.
func span(t *spirv.Type, indexes []uint32) (from, to uint64) {
	for _, i := range indexes {
		member := memberOf(t, uint64(i))
		t, from = member.Type, from+member.First
	}
	return from, from + t.Scalars
}

func memberOf(t *spirv.Type, i uint64) spirv.Field {
	if !isComposite(t) || i >= t.Len {
		refuse("%v %%%d has no member %d", t.Def.Op, t.Def.Result, i)
	}
	return t.Member(i)
}

// laneAt picks a lane by an index that is known only at run time.
func (f *function) laneAt(lanes []*ir.Value, index *ir.Value) *ir.Value {
	if len(lanes) == 0 {
		refuse("its vector is empty")
	}
	result := lanes[0]
	for i, lane := range lanes[1:] {
		result = f.Do(ir.Select, f.DoImm(ir.Eq, index, uint64(i+1)), f.as(result.Type, lane), result)
	}
	return result
}
