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
