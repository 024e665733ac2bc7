package vectorize

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// Arithmetic on a float4 does the same to each of its components. So they needn't be sorted into a vector each:
// it can be done on the vectors as they lie in memory. This pass moves shuffles past such arithmetic, which
// leaves one set of them where each operand had its own. If the result is stored, that set cancels too:
//
//	%x = fadd (unzip[0] %a, %b), (unzip[0] %c, %d)                %low = fadd %a, %c
//	%y = fadd (unzip[1] %a, %b), (unzip[1] %c, %d)    becomes     %high = fadd %b, %d
//	store %p, (zip[0] %x, %y)                                     store %p, %low
//	store %q, (zip[1] %x, %y)                                     store %q, %high

var keepRecords = pass.Pass{Name: "keep-records", Does: "does the same arithmetic on all of a record's fields without sorting them", Run: sinkShuffles}

// twin identifies an operation on one half of each of some unzipped pairs.
type twin struct {
	op       ir.Op
	t        ir.Type
	name     string
	half     uint64
	operands [3]twinOperand
}

// twinOperand is the pair that an operand was unzipped from, a splat in both places, the header of the loop that carries it, or else a constant.
type twinOperand struct {
	pair     [2]*ir.Value
	header   *ir.Block
	constant uint64
}

type sinking struct {
	f         *ir.Func
	carriedBy map[*ir.Value]*ir.Block // the header of each parameter of a loop
	uses      map[*ir.Value]int
	waiting   map[twin]*ir.Value // for the operation on the other half
	added     map[*ir.Value]bool // and not yet put in a block
}

func sinkShuffles(f *ir.Func) (changed bool) {
	if !f.Has(ir.Unzip) {
		return false
	}
	s := &sinking{f: f, carriedBy: loopParams(f), uses: f.Uses(), added: map[*ir.Value]bool{}}
	for _, b := range f.Blocks {
		s.waiting = map[twin]*ir.Value{}
		for _, v := range b.Values {
			s.visit(v)
		}
		changed = changed || len(s.added) > 0
		s.place(b)
	}
	f.Rewrite(func(_ *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.Zip || len(v.Args) != 2 || !isHalf(v.Args[0], 0) || !isHalf(v.Args[1], 1) || !slices.Equal(v.Args[0].Args, v.Args[1].Args) {
			return nil
		}
		changed = true
		return v.Args[0].Args[v.Imm]
	})
	return changed
}

func loopParams(f *ir.Func) map[*ir.Value]*ir.Block {
	headers := map[*ir.Value]*ir.Block{}
	loops, _ := f.Graph().Loops()
	for _, l := range loops {
		for _, p := range l.Header.Params {
			headers[p] = l.Header
		}
	}
	return headers
}

func isHalf(v *ir.Value, half uint64) bool {
	return v.Op == ir.Unzip && len(v.Args) == 2 && v.Imm == half
}

// twinOf describes v, if it works lane by lane on halves that nothing else uses, and on values that are the same in every lane.
func (s *sinking) twinOf(v *ir.Value) (key twin, ok bool) {
	if !v.Op.IsPure() || v.Op.IsCrossLane() || v.Op.MayFault() || v.Op == ir.Select || !v.Type.IsVector() || v.Type == ir.LaneMask {
		return key, false
	}
	key = twin{op: v.Op, t: v.Type, name: v.Name}
	for i, arg := range v.Args {
		switch {
		case arg.Op == ir.Const:
			key.operands[i].constant = arg.Imm
		case arg.Op == ir.Splat:
			key.operands[i].pair = [2]*ir.Value{arg, arg}
		case s.carriedBy[arg] != nil && arg.Type == v.Type && s.uses[arg] == 1:
			key.operands[i].header = s.carriedBy[arg]
		case isHalf(arg, arg.Imm) && arg.Type.Size() == v.Type.Size() && s.uses[arg] == 1 && (!ok || arg.Imm == key.half):
			key.operands[i].pair = [2]*ir.Value(arg.Args)
			key.half, ok = arg.Imm, true
		default:
			return key, false
		}
	}
	return key, ok
}

// visit turns v and its twin, if it has one, into the halves of two new operations.
func (s *sinking) visit(v *ir.Value) {
	key, ok := s.twinOf(v)
	if !ok {
		return
	}
	wanted := key
	wanted.half ^= 1
	other := s.waiting[wanted]
	if other == nil {
		s.waiting[key] = v
		return
	}
	delete(s.waiting, wanted)
	halves := [2]*ir.Value{other, other}
	halves[key.half] = v
	for n, operand := range key.operands {
		if operand.header != nil {
			s.carryZipped(operand.header, halves[0].Args[n], halves[1].Args[n])
		}
	}
	whole := make([]*ir.Value, 2)
	for i := range whole {
		clone := *v
		clone.Args = slices.Clone(v.Args)
		for n, arg := range v.Args {
			if key.operands[n].header != nil {
				clone.Args[n] = halves[i].Args[n]
			}
			if arg.Op == ir.Unzip {
				clone.Args[n] = arg.Args[i]
				s.uses[arg.Args[i]]-- // one use in place of those by the two halves
			}
		}
		whole[i] = &clone
		s.added[&clone] = true
		s.uses[&clone] = 2
	}
	*v = ir.Value{Op: ir.Unzip, Type: v.Type, Imm: key.half, Args: whole, Pos: v.Pos}
	*other = ir.Value{Op: ir.Unzip, Type: v.Type, Imm: wanted.half, Args: slices.Clone(whole), Pos: other.Pos}
	s.visit(whole[0])
	s.visit(whole[1])
}

// carryZipped has two of a loop's parameters hold the two vectors that zipping them would give. So an accumulator stays as it would lie in memory.
func (s *sinking) carryZipped(header *ir.Block, even, odd *ir.Value) {
	i, j := slices.Index(header.Params, even), slices.Index(header.Params, odd)
	for _, block := range s.f.Blocks {
		b := &ir.Builder{Func: s.f, Block: block}
		for _, e := range block.Exit.Edges {
			if e.To == header {
				e.Args[i], e.Args[j] = b.With(ir.Zip, 0, even.Type, e.Args[i], e.Args[j]), b.With(ir.Zip, 1, even.Type, e.Args[i], e.Args[j])
			}
		}
	}
}

// place puts each new operation in front of its first use.
func (s *sinking) place(b *ir.Block) {
	values := b.Values
	b.Values = nil
	var add func(v *ir.Value)
	add = func(v *ir.Value) {
		for _, arg := range v.Args {
			if s.added[arg] {
				delete(s.added, arg)
				add(arg)
			}
		}
		b.Values = append(b.Values, v)
	}
	for _, v := range values {
		add(v)
	}
}
