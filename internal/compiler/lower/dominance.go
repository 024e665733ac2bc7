package lower

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// mendDominance gives a meaning to a use that its definition doesn't dominate:
// the value as it was last computed. The later stages rely on there being none.
func (f *function) mendDominance() {
	graph, home := f.Func.Graph(), f.Func.Homes()
	variables := map[*ir.Value]ir.Variable{}
	var order []*ir.Value
	for _, block := range f.Func.Blocks {
		reads := ir.Builder{Func: f.Func, Block: &ir.Block{}}
		block.Operands(func(operand **ir.Value) {
			v := *operand
			if v.Op.IsConstant() || home[v] != nil && graph.Dominates(home[v], block) {
				return
			}
			if _, known := variables[v]; !known {
				variables[v], order = f.Func.NewVariable(v.Type), append(order, v)
			}
			*operand = reads.Get(variables[v])
		})
		block.Values = append(reads.Block.Values, block.Values...)
	}
	for _, v := range order {
		if f.Block = home[v]; f.Block != nil {
			f.Set(variables[v], v)
		}
	}
}
