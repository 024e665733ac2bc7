package lower

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// repairDominance gives a meaning to a use that its definition doesn't dominate, which valid SPIR-V
// never has: it gets the value as it was last computed. The passes rely on there being no such use.
func (f *function) repairDominance() {
	graph := f.Func.Graph()
	definedIn := f.Func.DefiningBlocks()
	variables := map[*ir.Value]ir.Variable{}
	var order []*ir.Value
	for _, block := range f.Func.Blocks {
		reads := ir.Builder{Func: f.Func, Block: &ir.Block{}}
		block.Operands(func(operand **ir.Value) {
			v := *operand
			if v.Op.IsConstant() || definedIn[v] != nil && graph.Dominates(definedIn[v], block) {
				return
			}
			if _, known := variables[v]; !known {
				variables[v] = f.Func.NewVariable(v.Type)
				order = append(order, v)
			}
			*operand = reads.Get(variables[v])
		})
		block.Values = append(reads.Block.Values, block.Values...)
	}
	for _, v := range order {
		f.Block = definedIn[v]
		if f.Block != nil {
			f.Set(variables[v], v)
		}
	}
}
