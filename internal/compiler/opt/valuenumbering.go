package opt

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Value numbering walks the dominator tree. It folds each pure instruction, puts it in canonical
// form (see canonical.go), and replaces it with an equal one that dominates it, if there is one:
//
//	%1:i32 = add %0, 0:i32
//	%2:i32 = mul %1, %y          becomes     %2:i32 = mul %0, %y
//	%3:i32 = mul %0, %y                      %4:i32 = sub %2, %2
//	%4:i32 = sub %2, %3
//
// A pure instruction depends only on its operands, so the earlier one has the same result.
// If it is a division that faults, the later one is never reached.

// constant identifies a constant by its content.
type constant struct {
	op     ir.Op
	t      ir.Type
	imm    uint64
	global *ir.Global
	fn     *ir.Func
	slot   *ir.Slot
}

func constantOf(v *ir.Value) constant { return constant{v.Op, v.Type, v.Imm, v.Global, v.Func, v.Slot} }

// expression identifies a pure instruction by its content.
type expression struct {
	op      ir.Op
	t       ir.Type
	imm     uint64
	name    string
	pattern ir.Pattern
	args    [3]*ir.Value
}

type numbering struct {
	graph     *ir.Graph
	constants map[constant]*ir.Value
	available map[expression]*ir.Value // from the blocks that dominate this one
	with      map[*ir.Value]*ir.Value
}

func numberValues(f *ir.Func) bool {
	n := numbering{graph: f.Graph(), constants: map[constant]*ir.Value{}, available: map[expression]*ir.Value{}, with: map[*ir.Value]*ir.Value{}}
	n.visit(f, f.Blocks[0])
	f.Replace(n.with)
	return len(n.with) > 0
}

func (n *numbering) visit(f *ir.Func, block *ir.Block) {
	var added []expression
	b := &ir.Builder{Func: f, Block: block}
	values := block.Values
	block.Values = make([]*ir.Value, 0, len(values))
	for _, v := range values {
		for i := range v.Args {
			ir.Follow(n.with, &v.Args[i])
		}
		if !v.Op.IsPure() {
			b.Append(v)
			continue
		}
		b.Pos = v.Pos
		simpler := ir.Fold(v)
		if simpler == nil {
			simpler = canonicalize(b, v)
		}
		if simpler == nil {
			e := n.expressionOf(v)
			simpler = n.available[e]
			if simpler == nil {
				n.available[e] = b.Append(v)
				added = append(added, e)
				continue
			}
		}
		n.with[v] = simpler
	}
	for _, child := range n.graph.Children[block] {
		n.visit(f, child)
	}
	for _, e := range added {
		delete(n.available, e)
	}
}

func (n *numbering) expressionOf(v *ir.Value) expression {
	e := expression{op: v.Op, t: v.Type, imm: v.Imm, name: v.Name, pattern: v.Pattern}
	for i, arg := range v.Args {
		if arg.Op.IsConstant() {
			if first := n.constants[constantOf(arg)]; first != nil {
				arg = first
			} else {
				n.constants[constantOf(arg)] = arg
			}
		}
		e.args[i] = arg
	}
	return e
}
