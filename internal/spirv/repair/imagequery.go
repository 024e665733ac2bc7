package repair

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// ImageQueries gives get_image_channel_data_type and get_image_channel_order the results that OpenCL C defines.
// SPIR-V numbers the formats from zero, so a compiler must add the first CLK_ constant. LLVM's back end doesn't:
//
//	%r = OpImageQueryFormat %image   =>   %q = OpImageQueryFormat %image
//	                                      %r = OpIAdd %q 0x10d0
//
// A query that has its addition is left alone, so the pass may run twice.
func ImageQueries(e *spirv.Editor) (changed bool) {
	const llvmBackEnd = 43 // its id in the Khronos registry of generators
	if tool, _ := e.Generator(); tool != llvmBackEnd || !e.Requires(spirv.CapabilityImageBasic) || !isOpenCLSource(e) {
		return false
	}
	for _, f := range e.Functions {
		bare := bareQueries(e, f)
		if len(bare) == 0 {
			continue
		}
		changed = true
		e.Rewrite(f, func(b *spirv.Builder, in spirv.Inst) {
			first, isBare := bare[in.Result]
			if !isBare {
				b.Add(in)
				return
			}
			query := b.Emit(in.Op, in.Type, in.ID(0))
			b.Add(spirv.Inst{Op: spirv.OpIAdd, Type: in.Type, Result: in.Result, Args: []uint32{uint32(query), uint32(b.Constant(32, first))}})
		})
	}
	return changed
}

// bareQueries returns those of a function that lack their addition, each with the constant to add.
func bareQueries(e *spirv.Editor, f *spirv.Function) map[spirv.ID]uint64 {
	firsts := map[spirv.Op]uint64{spirv.OpImageQueryOrder: 0x10b0, spirv.OpImageQueryFormat: 0x10d0}
	bare := map[spirv.ID]uint64{}
	for _, block := range f.Blocks {
		for _, in := range block.Insts {
			if first, isQuery := firsts[in.Op]; isQuery {
				bare[in.Result] = first
			}
			if in.Op != spirv.OpIAdd {
				continue
			}
			if added, _ := e.Literal(in.ID(1)); added == bare[in.ID(0)] {
				delete(bare, in.ID(0))
			}
		}
	}
	return bare
}

// isOpenCLSource reports whether the source is OpenCL C or C++ for OpenCL. Other languages use SPIR-V's own numbers.
func isOpenCLSource(e *spirv.Editor) bool {
	const openCLC, cppForOpenCL = 3, 6
	return slices.ContainsFunc(e.SourceLanguages(), func(language uint32) bool { return language == openCLC || language == cppForOpenCL })
}
