package lower

import (
	"math"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// position returns nil for what is no place, or one that C's #line can't name.
func position(file string, line uint64) *ir.Pos {
	if file == "" || line == 0 || line > math.MaxInt32 {
		return nil
	}
	return &ir.Pos{File: file, Line: uint32(line), System: spirv.IsSystemHeader(file)}
}

// noteVariable keeps, for checks, the name of a variable that clang has OpenMP's runtime allocate.
func (f *function) noteVariable(call *ir.Value, in *spirv.Inst) {
	if !f.out.Checked || f.src.Name(in.ID(0)) != "__kmpc_alloc_shared" || f.src.Name(in.Result) == "" {
		return
	}
	if f.variables == nil {
		f.variables = map[*ir.Value]string{}
	}
	f.variables[call] = f.readable(in.Result)
}
