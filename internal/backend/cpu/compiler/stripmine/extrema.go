package stripmine

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// fmin and fmax choose by two tests at once, and gcc makes a branch of each. The comparison's is as good as
// random. Alone, it becomes the processor's instruction for a minimum or a maximum, and only the test for a NaN branches:
//
//	x < y || x != x ? y : x        becomes        x != x ? y : (x < y ? y : x)

var splitExtrema = pass.Pass{Name: "split-extrema", Does: "takes the test for a NaN out of a minimum or a maximum", Run: splitNaNTests}

func splitNaNTests(f *ir.Func) (changed bool) {
	f.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.Select || v.Args[0].Op != ir.Or {
			return nil
		}
		order, isNaN := v.Args[0].Args[0], v.Args[0].Args[1]
		if order.Op != ir.FLt || isNaN.Op != ir.FNe || isNaN.Args[0] != isNaN.Args[1] {
			return nil
		}
		changed = true
		return b.Do(ir.Select, isNaN, v.Args[1], b.Do(ir.Select, order, v.Args[1], v.Args[2]))
	})
	return changed
}
