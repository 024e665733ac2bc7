package attribution

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// shape is equal for values that are computed in the same way, in whichever blocks.
type shape struct {
	op     ir.Op
	t      ir.Type
	imm    uint64
	global *ir.Global
	slot   *ir.Slot
	args   [3]*ir.Value
}

// shapes finds one value to stand for all of a shape.
type shapes struct {
	first map[shape]*ir.Value
	known map[*ir.Value]*ir.Value
}

func (s shapes) representative(v *ir.Value) *ir.Value {
	if v.Op == ir.Param || !v.Op.IsPure() && v.Op != ir.Load {
		return v
	}
	if known := s.known[v]; known != nil {
		return known
	}
	key := shape{op: v.Op, t: v.Type, imm: v.Imm, global: v.Global, slot: v.Slot}
	for i, arg := range v.Args[:min(len(v.Args), len(key.args))] {
		key.args[i] = s.representative(arg)
	}
	if s.first[key] == nil {
		s.first[key] = v
	}
	s.known[v] = s.first[key]
	return s.first[key]
}

// findMergeable notes, for each load or store, the lines of those that the C compiler may merge it
// with: of the same kind, at the same address, and in another arm of the same branch.
func (a *Analysis) findMergeable(f *ir.Func) {
	type kind struct {
		op      ir.Op
		t       ir.Type
		address *ir.Value
		branch  *ir.Block
	}
	type access struct {
		*ir.Value
		block *ir.Block
	}
	graph := f.Graph()
	s := shapes{map[shape]*ir.Value{}, map[*ir.Value]*ir.Value{}}
	last := map[kind][]access{}
	for _, b := range f.Blocks[1:] {
		if len(graph.Preds[b]) > 1 { // where arms meet
			continue
		}
		for _, v := range b.Values {
			if v.Op != ir.Load && v.Op != ir.Store || v.Volatile || !MayFault(v) {
				continue
			}
			k := kind{v.Op, v.Accessed(), s.representative(v.Args[0]), graph.Dominator(b)}
			for _, other := range last[k] {
				if other.block != b {
					a.mergeable[v] = a.mergeable[v].Union(Places(other.Pos))
					a.mergeable[other.Value] = a.mergeable[other.Value].Union(Places(v.Pos))
				}
			}
			const most = 8 // more than can be told, and it keeps the work linear
			last[k] = append(last[k][max(len(last[k])-most, 0):], access{v, b})
		}
	}
}
