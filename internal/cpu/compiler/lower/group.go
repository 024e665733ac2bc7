package lower

import (
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func groups() map[spirv.Op]handler {
	return map[spirv.Op]handler{
		spirv.OpControlBarrier: func(f *function, in *spirv.Inst) []*ir.Value {
			f.fence(in.ID(1))
			// A sub-group is one work-item, which has nobody to wait for.
			if scope := f.scalar(in.ID(0)); scope.Op != ir.Const || scope.Imm < scopeSubgroup {
				f.Emit(ir.Barrier, ir.Void)
			}
			return nil
		},
	}
}
