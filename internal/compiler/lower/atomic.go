package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Atomics ignore their scope and semantics: the strongest serve for all.
func atomics() map[spirv.Op]handler {
	const operand = 3 // after the pointer, the scope and the semantics
	rmw := func(name string, check func(ir.Type) ir.Type) handler {
		return func(f *function, in *spirv.Inst) []*ir.Value {
			t := check(f.resultLane(in))
			return one(f.Named(ir.AtomicRMW, name, t, f.pointer(in.ID(0)), f.as(t, f.scalar(in.ID(operand)))))
		}
	}
	step := func(name string) handler {
		return func(f *function, in *spirv.Inst) []*ir.Value {
			t := needInt(f.resultLane(in))
			return one(f.Named(ir.AtomicRMW, name, t, f.pointer(in.ID(0)), ir.Bits(t, 1)))
		}
	}
	exchange := func(f *function, in *spirv.Inst, v *ir.Value) []*ir.Value {
		v = f.asInt(v)
		return one(f.Named(ir.AtomicRMW, "exchange", needInt(v.Type), f.pointer(in.ID(0)), v))
	}
	write := func(f *function, in *spirv.Inst) []*ir.Value { return exchange(f, in, f.scalar(in.ID(operand))) }
	compareExchange := func(f *function, in *spirv.Inst) []*ir.Value {
		t := ir.Int(f.resultLane(in).Size())
		return one(f.Emit(ir.AtomicCAS, t, f.pointer(in.ID(0)), f.as(t, f.scalar(in.ID(5))), f.as(t, f.scalar(in.ID(4)))))
	}
	table := map[spirv.Op]handler{
		spirv.OpAtomicLoad: func(f *function, in *spirv.Inst) []*ir.Value {
			return one(f.Emit(ir.AtomicLoad, ir.Int(f.resultLane(in).Size()), f.pointer(in.ID(0))))
		},
		spirv.OpAtomicStore: write, spirv.OpAtomicExchange: write,
		spirv.OpAtomicFlagTestAndSet:  func(f *function, in *spirv.Inst) []*ir.Value { return exchange(f, in, ir.Bits(ir.I32, 1)) },
		spirv.OpAtomicFlagClear:       func(f *function, in *spirv.Inst) []*ir.Value { return exchange(f, in, ir.Bits(ir.I32, 0)) },
		spirv.OpAtomicCompareExchange: compareExchange, spirv.OpAtomicCompareExchangeWeak: compareExchange,
		spirv.OpAtomicIIncrement: step("add"), spirv.OpAtomicIDecrement: step("sub"),
		spirv.OpAtomicIAdd: rmw("add", needInt), spirv.OpAtomicISub: rmw("sub", needInt),
		spirv.OpAtomicAnd: rmw("and", needInt), spirv.OpAtomicOr: rmw("or", needInt), spirv.OpAtomicXor: rmw("xor", needInt),
		spirv.OpAtomicSMin: rmw("smin", needInt), spirv.OpAtomicSMax: rmw("smax", needInt),
		spirv.OpAtomicUMin: rmw("umin", needInt), spirv.OpAtomicUMax: rmw("umax", needInt),
		spirv.OpAtomicFAddEXT: rmw("fadd", needFloat),
		spirv.OpAtomicFMinEXT: rmw("fmin", needFloat), spirv.OpAtomicFMaxEXT: rmw("fmax", needFloat),
	}
	for op, h := range table {
		table[op] = markedAtomic(h)
	}
	table[spirv.OpMemoryBarrier] = func(f *function, in *spirv.Inst) []*ir.Value {
		f.markFence(f.semantics(in.ID(1)))
		f.fence(in.ID(0))
		return nil
	}
	return table
}

// SPIR-V's scopes, widest first.
const (
	scopeDevice    = 1
	scopeWorkgroup = 2
	scopeSubgroup  = 3
)

// fence orders memory for the scope id. If a work-group stays on one
// thread, only wider scopes need an instruction.
func (f *function) fence(id spirv.ID) {
	if scope := f.scalar(id); !f.target.SerialGroups || scope.Op != ir.Const || scope.Imm <= scopeDevice {
		f.Emit(ir.Fence, ir.Void)
	}
}
