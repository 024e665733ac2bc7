package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func dotProducts() map[spirv.Op]handler {
	return map[spirv.Op]handler{
		spirv.OpSDot: integerDot(true, true, false), spirv.OpSDotAccSat: integerDot(true, true, true),
		spirv.OpUDot: integerDot(false, false, false), spirv.OpUDotAccSat: integerDot(false, false, true),
		spirv.OpSUDot: integerDot(true, false, false), spirv.OpSUDotAccSat: integerDot(true, false, true),
	}
}

func integerDot(firstSigned, secondSigned, accumulates bool) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		t := needInt(f.resultLane(in))
		extended := func(operand int, signed bool) []*ir.Value {
			lanes := f.value(in.ID(operand))
			if len(lanes) == 1 { // four bytes, packed
				word := f.as(ir.I32, lanes[0])
				lanes = nil
				for shift := uint64(0); shift < 32; shift += 8 {
					lanes = append(lanes, f.as(ir.I8, f.DoImm(ir.LShr, word, shift)))
				}
			}
			return each(lanes, func(x *ir.Value) *ir.Value { return f.resize(f.asInt(x), t, signed) })
		}
		products := extended(0, firstSigned)
		for i, y := range f.asAll(typesOfValues(products), extended(1, secondSigned)) {
			products[i] = f.Do(ir.Mul, products[i], y)
		}
		sum := f.reduce(ir.Add, products)
		if accumulates {
			sum = signedness(firstSigned).addSaturated(f, []*ir.Value{sum, f.as(t, f.scalar(in.ID(2)))})
		}
		return one(sum)
	}
}
