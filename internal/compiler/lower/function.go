package lower

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// function is the state of one function's translation.
type function struct {
	*module
	ir.Builder
	values    map[spirv.ID][]*ir.Value
	blocks    map[spirv.ID]*block
	prologue  *ir.Block    // runs first; constants that need instructions go here
	arrays    *ir.Variable // the newest variable-length array, if the function makes any
	depth     int          // of the constant being translated
	inlinedAt spirv.ID     // the DebugInlinedAt of the current DebugScope, or zero

	paths map[spirv.ID]memberPath // of access chains, for checks
}

// block is a SPIR-V block and its translation.
type block struct {
	src     spirv.Block
	out     *ir.Block
	phis    []*spirv.Inst
	visited bool
}

func (m *module) newFunction(out *ir.Func) *function {
	entry := out.Blocks[0]
	return &function{module: m, Builder: ir.Builder{Func: out, Block: entry}, prologue: entry, values: map[spirv.ID][]*ir.Value{}}
}

func (f *function) translate(src *spirv.Function) {
	f.bindParams(src.Params)
	f.startArrays(src)
	f.blocks = make(map[spirv.ID]*block, len(src.Blocks))
	for _, b := range src.Blocks {
		f.blocks[b.Label] = &block{src: b}
	}
	f.at = src.Def
	// In reverse postorder every definition precedes its uses, in whatever
	// order the compiler wrote the blocks.
	order := f.postorder(nil, src.Blocks[0].Label)
	for _, b := range slices.Backward(order) {
		f.declare(b)
	}
	f.prologue.Exit = ir.Exit{Kind: ir.Jump, Edges: []ir.Edge{f.edge(0, src.Blocks[0].Label)}}
	for _, b := range slices.Backward(order) {
		f.Block = b.out
		f.Pos = nil
		f.inlinedAt = 0
		last := len(b.src.Insts) - 1
		for i := range last {
			f.at = &b.src.Insts[i]
			f.instruction(f.at)
		}
		f.at = &b.src.Insts[last]
		exit := f.exit(b.src.Label, f.at)
		exit.Pos = f.Pos
		f.Block.Exit = exit
	}
	f.repairDominance()
}

func (f *function) bindParams(params []*spirv.Inst) {
	rest := f.Func.Params()
	for _, p := range params {
		f.at = p
		n := f.typeNamed(p.Type).Scalars
		f.values[p.Result] = rest[:n:n]
		rest = rest[n:]
		if f.src.ByValue(p.Result) {
			t := f.pointeeOf(p.Result)
			own := f.slot(p.Result, t)
			f.Emit(ir.MemCopy, ir.Void, own, f.pointer(p.Result), ir.Bits(ir.I64, t.Size))
			f.values[p.Result] = []*ir.Value{own}
		}
	}
}

func (f *function) postorder(order []*block, label spirv.ID) []*block {
	b := f.blocks[label]
	switch {
	case b == nil:
		refuse("%%%d is not a block of this function", label)
	case b.visited:
		return order
	case len(b.src.Insts) == 0:
		refuse("block %%%d is empty", label)
	}
	b.visited = true
	f.at = &b.src.Insts[len(b.src.Insts)-1]
	targets, _ := f.targets(f.at)
	for _, target := range slices.Backward(targets) {
		order = f.postorder(order, target)
	}
	return append(order, b)
}

// targets returns the labels that an instruction may branch to, and a switch's cases.
func (f *function) targets(in *spirv.Inst) (labels []spirv.ID, cases []uint64) {
	switch in.Op {
	case spirv.OpBranch:
		return []spirv.ID{in.ID(0)}, nil
	case spirv.OpBranchConditional:
		return []spirv.ID{in.ID(1), in.ID(2)}, nil
	case spirv.OpSwitch:
		t := scalarType(f.typeOf(in.ID(0)))
		words := int(t.Size()+3) / 4
		labels = []spirv.ID{in.ID(1)}
		seen := map[uint64]bool{}
		for i := 2; i < len(in.Args); i += words + 1 {
			if value := in.Literal(i) & t.Mask(); !seen[value] {
				seen[value] = true
				labels = append(labels, in.ID(i+words))
				cases = append(cases, value)
			}
		}
	}
	return labels, cases
}

// declare makes a block's parameters from its phis.
func (f *function) declare(b *block) {
	b.out = f.Func.NewBlock()
	for i := range b.src.Insts {
		f.at = &b.src.Insts[i]
		if f.at.Op == spirv.OpPhi {
			b.phis = append(b.phis, f.at)
			var params []*ir.Value
			for _, t := range typesOf(f.typeNamed(f.at.Type)) {
				params = append(params, b.out.AddParam(t))
			}
			f.values[f.at.Result] = params
		}
	}
}

// edge returns the edge between two blocks, with the values that the target's phis take from the source.
func (f *function) edge(from, to spirv.ID) ir.Edge {
	b := f.blocks[to]
	e := ir.Edge{To: b.out}
	for _, phi := range b.phis {
		types := typesOfValues(f.values[phi.Result])
		incoming := zeros(types) // a missing one is undefined
		for i := 1; i < len(phi.Args); i += 2 {
			if phi.ID(i) == from {
				incoming = f.asAll(types, f.value(phi.ID(i-1)))
				break
			}
		}
		e.Args = append(e.Args, incoming...)
	}
	return e
}

func (f *function) exit(from spirv.ID, in *spirv.Inst) (e ir.Exit) {
	labels, cases := f.targets(in)
	switch in.Op {
	case spirv.OpReturn:
		f.freeArrays(ir.Bits(ir.Ptr, 0))
		return ir.Exit{Kind: ir.Return, Args: zeros(f.Func.Results)}
	case spirv.OpReturnValue:
		f.freeArrays(ir.Bits(ir.Ptr, 0))
		return ir.Exit{Kind: ir.Return, Args: f.asAll(f.Func.Results, f.value(in.ID(0)))}
	case spirv.OpUnreachable:
		return ir.Exit{Kind: ir.Trap, Text: "reached an unreachable instruction"}
	case spirv.OpBranch:
		e.Kind = ir.Jump
	case spirv.OpBranchConditional:
		e = ir.Exit{Kind: ir.Branch, Args: []*ir.Value{f.as(ir.Bool, f.scalar(in.ID(0)))}}
	case spirv.OpSwitch:
		e = ir.Exit{Kind: ir.Switch, Args: []*ir.Value{f.asInt(f.scalar(in.ID(0)))}, Cases: cases}
	default:
		refuse("not supported by {device} at the end of a block")
	}
	for _, label := range labels {
		e.Edges = append(e.Edges, f.edge(from, label))
	}
	return e
}

// handler translates one instruction and returns its result's scalars.
type handler func(f *function, in *spirv.Inst) []*ir.Value

// handlers is filled by init, as handlers reach back to it through constants.
var handlers = map[spirv.Op]handler{}

func init() {
	for _, table := range []map[spirv.Op]handler{
		arithmetic(), comparisons(), conversions(), composites(), memory(), atomics(), calls(), groups(), subgroups(), dotProducts(),
		variableLengthArrays(), images(),
	} {
		for op, h := range table {
			handlers[op] = h
		}
	}
}

func (f *function) instruction(in *spirv.Inst) {
	switch in.Op {
	case spirv.OpLine:
		file, _ := f.def(in.ID(0)).Text(0)
		f.Pos = position(file, uint64(in.Args[1]))
	case spirv.OpNoLine:
		f.Pos = nil
	case spirv.OpNop, spirv.OpPhi, spirv.OpUndef, spirv.OpLifetimeStart, spirv.OpLifetimeStop,
		spirv.OpLoopMerge, spirv.OpSelectionMerge, spirv.OpLoopControlINTEL, spirv.OpAssumeTrueKHR:
	default:
		if result := f.evaluate(in); in.Result != 0 {
			f.values[in.Result] = result
		}
	}
}

func (f *function) evaluate(in *spirv.Inst) []*ir.Value {
	h := handlers[in.Op]
	if h == nil {
		unsupported()
	}
	result := h(f, in)
	if in.Type == 0 {
		return nil
	}
	return f.asAll(typesOf(f.typeNamed(in.Type)), result)
}
