package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Variable-length arrays are not on the thread's stack, which the work-items of a group
// share and leave at each barrier. The driver allocates each, and links it to the one
// before it. A call of a function keeps the address of its newest array, which is also
// what OpSaveMemoryINTEL gives. Restoring, or returning, frees the arrays from there back.

func variableLengthArrays() map[spirv.Op]handler {
	return map[spirv.Op]handler{
		spirv.OpVariableLengthArrayINTEL: func(f *function, in *spirv.Inst) []*ir.Value {
			t := f.pointeeOf(in.Result)
			length := f.as(ir.I64, f.scalar(in.ID(0)))
			size := ir.Bits(ir.I64, t.Size)
			align := ir.Bits(ir.I64, f.alignment(in.Result, t))
			array := f.Named(ir.Host, ir.PushArray, ir.Ptr, f.newestArray(), length, size, align)
			f.Set(*f.arrays, array)
			return one(array)
		},
		spirv.OpSaveMemoryINTEL: func(f *function, _ *spirv.Inst) []*ir.Value { return one(f.newestArray()) },
		spirv.OpRestoreMemoryINTEL: func(f *function, in *spirv.Inst) []*ir.Value {
			f.freeArrays(f.pointer(in.ID(0)))
			return nil
		},
	}
}

// startArrays gives a function that makes such arrays its variable for the newest.
func (f *function) startArrays(src *spirv.Function) {
	for in := range src.All {
		if in.Op == spirv.OpVariableLengthArrayINTEL {
			newest := f.Func.NewVariable(ir.Ptr)
			f.Set(newest, ir.Bits(ir.Ptr, 0))
			f.arrays = &newest
			return
		}
	}
}

func (f *function) newestArray() *ir.Value {
	if f.arrays == nil {
		return ir.Bits(ir.Ptr, 0)
	}
	return f.Get(*f.arrays)
}

// freeArrays frees those that are newer than keep, or all if that is null.
func (f *function) freeArrays(keep *ir.Value) {
	if f.arrays != nil {
		f.Set(*f.arrays, f.Named(ir.Host, "pop_arrays", ir.Ptr, f.newestArray(), keep))
	}
}
