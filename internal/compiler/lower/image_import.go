package lower

import (
	"regexp"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// imageImport matches the functions of OpenCL C that LLVM's back end doesn't always turn into instructions.
var imageImport = regexp.MustCompile(`^_Z\d+(read_image|write_image|get_image_channel_order|get_image_channel_data_type)(?:[fih]|ui)?\d+ocl_image`)

func (f *function) supplyImageImport(src *spirv.Function) {
	const firstOrder, firstDataType = 0x10b0, 0x10d0 // OpenCL C's numbers are SPIR-V's plus these
	if len(src.Params) == 0 {
		refuse("it takes no image")
	}
	f.bindParams(src.Params)
	t, image := f.typeNamed(src.Params[0].Type), f.pointer(src.Params[0].Result)
	rest := src.Params[1:]
	sampler := noSampler()
	if len(rest) > 0 && f.typeNamed(rest[0].Type).Kind == spirv.Sampler {
		sampler = f.scalar(rest[0].Result)
		rest = rest[1:]
	}
	var results []*ir.Value
	switch name := imageImport.FindStringSubmatch(f.src.Name(src.Def.Result))[1]; {
	case name == "get_image_channel_order":
		results = one(f.DoImm(ir.Add, f.described(image, unsafe.Offsetof(descriptor.Order)), firstOrder))
	case name == "get_image_channel_data_type":
		results = one(f.DoImm(ir.Add, f.described(image, unsafe.Offsetof(descriptor.DataType)), firstDataType))
	case name == "read_image" && len(rest) == 1:
		results = f.readImage(t, image, sampler, f.value(rest[0].Result), f.Func.Results)
	case name == "write_image" && len(rest) == 2:
		f.writeImage(t, image, f.value(rest[0].Result), f.value(rest[1].Result))
	default:
		refuse("levels of detail are not supported by {device}")
	}
	f.Block.Exit = ir.Exit{Kind: ir.Return, Args: f.asAll(f.Func.Results, results)}
}
