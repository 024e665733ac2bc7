package lower

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func calls() map[spirv.Op]handler {
	return map[spirv.Op]handler{
		spirv.OpFunctionCall: func(f *function, in *spirv.Inst) []*ir.Value {
			if src := f.src.Function(in.ID(0)); src != nil && len(src.Blocks) == 0 && f.src.Name(in.ID(0)) == "printf" {
				return one(f.printf(in, 1))
			}
			callee := f.function(in.ID(0))
			args := f.asAll(typesOfValues(callee.Params()), f.arguments(in))
			return f.Call(&ir.Value{Op: ir.Call, Func: callee, Args: args, Results: callee.Results})
		},
		// The call gives the signature, as LLVM mistypes function pointers.
		spirv.OpFunctionPointerCallINTEL: func(f *function, in *spirv.Inst) []*ir.Value {
			args := append(one(f.pointer(in.ID(0))), f.arguments(in)...)
			return f.Call(&ir.Value{Op: ir.CallIndirect, Args: args, Results: typesOf(f.typeNamed(in.Type))})
		},
		spirv.OpExtInst: extended,
	}
}

func (f *function) arguments(call *spirv.Inst) []*ir.Value {
	operands := *call
	operands.Args = call.Args[1:]
	return construct(f, &operands)
}

func extended(f *function, in *spirv.Inst) []*ir.Value {
	set, _ := f.def(in.ID(0)).Text(0)
	switch {
	case strings.HasPrefix(set, "NonSemantic."), strings.Contains(set, "DebugInfo"), set == "SPIRV.debug":
		f.debugInfo(set, in)
		return zeros(typesOf(f.typeNamed(in.Type)))
	case set != "OpenCL.std":
		refuse("the instruction set %q is not supported by {device}", set)
	}
	name := spirv.OpenCLStd(in.Args[1]).String()
	h := openCL[name]
	if h == nil {
		refuse("OpenCL.std instruction %s is not supported by {device}", name)
	}
	// The handlers count operands as they do for a core instruction.
	operands := *in
	operands.Args = in.Args[2:]
	return h(f, &operands)
}

// openCL holds OpenCL.std by name.
var openCL = map[string]handler{}

func init() {
	for _, table := range []map[string]handler{openCLMath(), openCLInteger(), openCLVector()} {
		for name, h := range table {
			openCL[name] = h
		}
	}
	openCL["printf"] = func(f *function, in *spirv.Inst) []*ir.Value { return one(f.printf(in, 0)) }
}

// printf passes the arguments after the format, which is operand first, as an
// array of zecpu_printf_arg.
func (f *function) printf(in *spirv.Inst, first int) *ir.Value {
	const recordSize = 16
	records := f.Func.NewSlot(0, 8)
	count := uint64(0)
	for i := first + 1; i < len(in.Args); i++ {
		arg := f.value(in.ID(i))
		for lane, v := range arg {
			record := f.Offset(records, count*recordSize)
			size := v.Type.Size()
			if v.Type.IsFloat() {
				v = f.Emit(ir.FConvert, ir.F64, v)
			}
			f.Store(record, f.as(ir.I64, v))
			f.Store(f.Offset(record, 8), ir.Bits(ir.I64, size|pick(lane == 0, uint64(len(arg)), 0)<<32))
			count++
		}
	}
	records.Slot.Size = count * recordSize
	return f.Named(ir.Host, "printf", ir.I32, f.pointer(in.ID(first)), records, ir.Bits(ir.I32, count))
}
