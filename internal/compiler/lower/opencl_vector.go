package lower

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func openCLVector() map[string]handler {
	table := map[string]handler{
		"cross": cross, "select": selectLanes, "bitselect": selectBits,
		"shuffle": shuffle(1), "shuffle2": shuffle(2),
		"prefetch": func(*function, *spirv.Inst) []*ir.Value { return nil },

		"vloadn": loadVector(ir.Void, false), "vstoren": storeVector(ir.Void, false),
		"vload_half": loadVector(ir.F16, false), "vload_halfn": loadVector(ir.F16, false), "vloada_halfn": loadVector(ir.F16, true),
	}
	// The _r forms have a rounding mode as their last operand; to nearest is zero.
	for _, suffix := range []string{"", "_r"} {
		table["vstore_half"+suffix] = storeVector(ir.F16, false)
		table["vstore_halfn"+suffix] = storeVector(ir.F16, false)
		table["vstorea_halfn"+suffix] = storeVector(ir.F16, true)
	}
	for prefix, g := range map[string]geometry{"": {exact: true}, "fast_": {}} {
		table[prefix+"length"] = func(f *function, in *spirv.Inst) []*ir.Value {
			return one(g.length(f, typed(needFloat, 1, first)(f, in)))
		}
		table[prefix+"distance"] = func(f *function, in *spirv.Inst) []*ir.Value {
			return one(g.length(f, typed(needFloat, 2, plain(ir.FSub))(f, in)))
		}
		table[prefix+"normalize"] = func(f *function, in *spirv.Inst) []*ir.Value {
			return g.normalize(f, typed(needFloat, 1, first)(f, in))
		}
	}
	return table
}

func each(lanes []*ir.Value, op func(*ir.Value) *ir.Value) []*ir.Value {
	result := make([]*ir.Value, len(lanes))
	for i, v := range lanes {
		result[i] = op(v)
	}
	return result
}

// geometry computes lengths. The exact forms may not overflow or underflow on the way.
type geometry struct{ exact bool }

// scaled returns the lanes in a range where squaring them is safe, and the
// power of two that undoes that, if any.
func (g geometry) scaled(f *function, lanes []*ir.Value) (safe []*ir.Value, undo *ir.Value) {
	if !g.exact {
		return lanes, nil
	}
	if lanes[0].Type != ir.F64 {
		return each(lanes, func(v *ir.Value) *ir.Value { return f.Emit(ir.FConvert, ir.F64, v) }), nil
	}
	n := func(x float64) *ir.Value { return f.Float(ir.F64, x) }
	size := f.reduce(ir.FAdd, each(lanes, func(v *ir.Value) *ir.Value { return f.math("fabs", v) }))
	undo = f.Do(ir.Select, f.Do(ir.FLt, size, n(0x1p-500)), n(0x1p-600), n(1))
	undo = f.Do(ir.Select, f.Do(ir.FLt, n(0x1p500), size), n(0x1p600), undo)
	return each(lanes, func(v *ir.Value) *ir.Value { return f.Do(ir.FDiv, v, undo) }), undo
}

func (f *function) norm(lanes []*ir.Value) *ir.Value {
	return f.math("sqrt", f.reduce(ir.FAdd, each(lanes, func(v *ir.Value) *ir.Value { return f.Do(ir.FMul, v, v) })))
}

func (g geometry) length(f *function, lanes []*ir.Value) *ir.Value {
	safe, undo := g.scaled(f, lanes)
	if undo != nil {
		return f.Do(ir.FMul, f.norm(safe), undo)
	}
	return f.Emit(ir.FConvert, lanes[0].Type, f.norm(safe))
}

func (g geometry) normalize(f *function, lanes []*ir.Value) []*ir.Value {
	t := lanes[0].Type
	if g.exact { // infinities count as ones, and then the finite lanes as zeros
		infinite := f.reduce(ir.Or, each(lanes, f.isInf))
		lanes = each(lanes, func(v *ir.Value) *ir.Value {
			unit := f.Do(ir.Select, f.isInf(v), f.math("copysign", f.Float(t, 1), v), f.Do(ir.FMul, v, f.Float(t, 0)))
			return f.Do(ir.Select, infinite, unit, v)
		})
	}
	safe, _ := g.scaled(f, lanes)
	length := f.norm(safe)
	length = f.Do(ir.Select, f.DoImm(ir.FEq, length, 0), f.Float(length.Type, 1), length)
	return each(safe, func(v *ir.Value) *ir.Value { return f.Emit(ir.FConvert, t, f.Do(ir.FDiv, v, length)) })
}

func cross(f *function, in *spirv.Inst) []*ir.Value {
	types := typesOf(f.typeNamed(in.Type))
	a := f.asAll(types, f.value(in.ID(0)))
	b := f.asAll(types, f.value(in.ID(1)))
	needFloat(f.resultLane(in))
	if len(types) < 3 {
		refuse("cross needs 3 or 4 lanes")
	}
	result := zeros(types)
	for i := range 3 {
		j, k := (i+1)%3, (i+2)%3
		result[i] = f.Do(ir.FSub, f.Do(ir.FMul, a[j], b[k]), f.Do(ir.FMul, a[k], b[j]))
	}
	return result
}

// selectLanes tests a scalar for zero, but a vector's lanes for their top bit.
func selectLanes(f *function, in *spirv.Inst) []*ir.Value {
	vector := f.typeNamed(in.Type).Kind == spirv.Vector
	return f.lanewise(in, 0, 3, func(x []*ir.Value) *ir.Value {
		condition := f.as(ir.Bool, f.asInt(x[2]))
		if vector && x[2].Type != ir.Bool {
			condition = f.isNegative(x[2])
		}
		return f.Do(ir.Select, condition, x[1], f.as(x[1].Type, x[0]))
	})
}

func selectBits(f *function, in *spirv.Inst) []*ir.Value {
	t := ir.Int(f.resultLane(in).Size())
	return f.lanewise(in, 0, 3, func(x []*ir.Value) *ir.Value {
		x = f.sameType(t, x)
		return f.blend(x[2], x[1], x[0])
	})
}

func shuffle(sources int) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		var lanes []*ir.Value
		for i := range sources {
			lanes = slices.Concat(lanes, f.value(in.ID(i)))
		}
		return each(f.value(in.ID(sources)), func(mask *ir.Value) *ir.Value {
			return f.laneAt(lanes, f.DoImm(ir.And, f.asInt(mask), uint64(len(lanes)-1)))
		})
	}
}

// vectorAddress returns that of vector number offset. An aligned vector of
// three takes the room of four.
func (f *function) vectorAddress(offset, base spirv.ID, lanes int, t ir.Type, aligned bool) *ir.Value {
	if aligned && lanes == 3 {
		lanes = 4
	}
	return f.element(f.pointer(base), f.as(ir.I64, f.scalar(offset)), uint64(lanes)*t.Size())
}

// loadVector reads lanes that are stored as the given type, or with Void as their own.
func loadVector(stored ir.Type, aligned bool) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		lane := f.resultLane(in)
		t := lane
		if stored != ir.Void {
			t = stored
			lane = needFloat(lane)
		}
		result := make([]*ir.Value, len(typesOf(f.typeNamed(in.Type))))
		p := f.vectorAddress(in.ID(0), in.ID(1), len(result), t, aligned)
		for i := range result {
			result[i] = f.Emit(ir.FConvert, lane, f.load(t, f.Offset(p, uint64(i)*t.Size()), false))
		}
		return result
	}
}

func storeVector(stored ir.Type, aligned bool) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		lanes := f.value(in.ID(0))
		t := laneType(f.typeOf(in.ID(0)))
		if stored != ir.Void {
			t = stored
			lanes = each(lanes, func(v *ir.Value) *ir.Value {
				return f.floatToFloat(conversion{to: t, rounding: rounding(in.Word(3))}, v)
			})
		}
		f.storeLanes(f.vectorAddress(in.ID(1), in.ID(2), len(lanes), t, aligned), lanes)
		return nil
	}
}

func (f *function) storeLanes(p *ir.Value, lanes []*ir.Value) {
	for i, v := range lanes {
		f.store(f.Offset(p, uint64(i)*v.Type.Size()), v, false)
	}
}
