package openmp

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// passAddressesAsIntegers changes each pointer parameter of a region's kernel to a 64-bit integer:
//
//	kernel void region(global int *a)   =>   kernel void region(ulong address) { global int *a = (global int *)address; ... }
//
// For map(a[100:10]), the argument is the address that a[0] would have, which lies outside the allocation.
// A GPU's driver refuses such a pointer, or ties it to whichever allocation it happens to fall in.
func (x *expander) passAddressesAsIntegers() {
	for _, k := range x.Kernels() {
		if strings.HasPrefix(k.Name, "__omp_offloading_") {
			x.retypeParameters(x.Function(k.ID))
		}
	}
}

func (x *expander) retypeParameters(f *spirv.Function) {
	var conversions []spirv.Inst
	types := make([]spirv.ID, len(f.Params))
	for i, param := range f.Params {
		t := x.Layout(param.Type)
		if t.Kind == spirv.Pointer && t.Storage != spirv.StorageClassWorkgroup && !x.ByValue(param.Result) {
			address := &spirv.Inst{Op: spirv.OpFunctionParameter, Type: x.Int(64), Result: x.NewID()}
			x.SetParam(f, i, address)
			x.DropNotes(param.Result, func(note *spirv.Inst) bool { return note.Op == spirv.OpDecorate })
			conversions = append(conversions, spirv.Inst{
				Op: spirv.OpConvertUToPtr, Type: param.Type, Result: param.Result, Args: []uint32{uint32(address.Result)},
			})
		}
		types[i] = f.Params[i].Type
	}
	f.Def.Args[1] = uint32(x.Signature(f.Def.Type, types...))
	x.Prepend(f, func(b *spirv.Builder) {
		for _, conversion := range conversions {
			b.Add(conversion)
		}
	})
}
