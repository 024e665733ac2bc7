package lower

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// The schedules that are rewritten; cgen/openmp.h has them all.
const (
	ompChunked                = 33
	ompEven                   = 34
	ompTeamsChunked           = 91
	ompTeamsEven              = 92
	ompTeamsAndThreadsChunked = 93
	ompTeamBlock              = 1000
)

// adaptOpenMP expands each call of OpenMP's runtime in place. clang writes these calls for a GPU,
// and their constant arguments often allow something better where a team has one thread.
// For example, a parallel region whose body is known becomes a direct call:
//
//	__kmpc_parallel_51(…, &body, …, args, 1)     becomes     begin_parallel
//	                                                         body(&zero, &zero, args[0])
//	                                                         end_parallel
//
// Each choice is one that OpenMP leaves to the implementation. Nothing here is needed for a right result.
func (m *module) adaptOpenMP() {
	names := map[*ir.Func]string{}
	for id, f := range m.funcs {
		if name := m.src.Name(id); ompRoutines[name] != nil && len(m.src.Function(id).Blocks) == 0 {
			names[f] = name
		}
	}
	if len(names) == 0 {
		return
	}
	for _, f := range m.out.Funcs {
		m.in = "function " + f.Name
		m.at = nil
		a := &ompAdapter{function: m.newFunction(f), names: names, replaced: map[*ir.Value]*ir.Value{}}
		a.adapt()
	}
}

// ompAdapter is the state of that expansion in one function.
type ompAdapter struct {
	*function
	names    map[*ir.Func]string // of the runtime's functions
	replaced map[*ir.Value]*ir.Value
	results  map[*ir.Value]*ir.Value // of the calls that were expanded
	read     map[*ir.Slot]bool       // those that the function loads from
	blocked  bool                    // the function's loop wants its team's block
}

func (a *ompAdapter) adapt() {
	a.results = map[*ir.Value]*ir.Value{}
	a.read = map[*ir.Slot]bool{}
	for v := range a.Func.Values {
		if v.Op == ir.Load && v.Args[0].Op == ir.SlotAddr {
			a.read[v.Args[0].Slot] = true
		}
	}
	for _, b := range a.Func.Blocks {
		values := b.Values
		a.Block = b
		b.Values = nil
		for _, v := range values {
			switch {
			case v.Op == ir.Call && a.names[v.Func] != "" && len(v.Results) <= 1:
				a.Pos = v.Pos
				a.results[v] = a.expand(a.names[v.Func], v.Args)
				if a.results[v] == nil || a.results[v].Type == ir.Void {
					a.results[v] = ompZero(nil, nil)
				}
				if name := a.variables[v]; name != "" && a.results[v].Op == ir.SlotAddr {
					a.results[v].Slot.Name = name
				}
			case v.Op == ir.Result && a.results[v.Args[0]] != nil:
				a.replaced[v] = a.as(v.Type, a.results[v.Args[0]])
			default:
				b.Values = append(b.Values, v)
			}
		}
	}
	a.Func.Replace(a.replaced)
	if a.blocked {
		a.narrowBounds()
	}
}

func (a *ompAdapter) expand(name string, x []*ir.Value) *ir.Value {
	is := func(i int, n uint64) bool { return x[i].Op == ir.Const && x[i].Imm == n }
	const maxSlot = 16 << 10
	// A region's body takes two thread numbers, and then the variables that it shares.
	hasKnownBody := func() bool {
		if len(x) <= 8 || x[5].Op != ir.FuncAddr {
			return false
		}
		shared := len(x[5].Func.Params()) - 2
		return shared >= 0 && is(8, uint64(shared))
	}
	switch loop := len(x) == 9; {
	// The default distribution deals out one iteration for each thread of a team
	// in turn. On a CPU, every team would touch every cache line.
	case loop && strings.HasPrefix(name, "__kmpc_distribute_static_init") && is(2, ompTeamsChunked) && a.isTeamSize(x[8]):
		x[2] = ir.Bits(ir.I32, ompTeamsEven)
	case loop && strings.HasPrefix(name, "__kmpc_for_static_init") && is(2, ompTeamsAndThreadsChunked) && is(8, 1) && a.takesBounds():
		x[2] = ir.Bits(ir.I32, ompTeamBlock)
		a.blocked = true
	// A lone thread has every chunk, and may as well take them as one. The body of a
	// combined loop can't: it ignores a chunk's end, and steps by the stride.
	case loop && strings.HasPrefix(name, "__kmpc_for_static_init") && is(2, ompChunked) && a.read[x[5].Slot]:
		x[2] = ir.Bits(ir.I32, ompEven)

	case strings.HasPrefix(name, "__kmpc_parallel_") && hasKnownBody():
		a.callParallel(x[5].Func, a.as(ir.Ptr, x[7]))
		return nil

	// clang puts a local whose address is taken where a team's other threads can see it.
	case name == "__kmpc_alloc_shared" && len(x) == 1 && x[0].Op == ir.Const && x[0].Imm <= maxSlot:
		size := max(x[0].Imm, 1)
		return a.Func.NewSlot(size, min(size&-size, 128))
	case name == "__kmpc_free_shared" && len(x) == 2 && a.replaced[x[0]] != nil && a.replaced[x[0]].Op == ir.SlotAddr:
		return nil
	}
	switch routine := ompRoutines[name]; {
	case len(x) == 9 && strings.Contains(name, "_static_init_"):
		stride := a.as(ir.Ptr, x[6])
		a.withCopies(routine, x, 4)
		if (is(2, ompChunked) || is(2, ompTeamBlock)) && is(8, 1) {
			a.Store(stride, x[8])
		}
		return nil
	case len(x) == 6 && strings.HasPrefix(name, "__kmpc_dispatch_next_"):
		return a.withCopies(routine, x, 3)
	default:
		return routine(a.function, x)
	}
}

// withCopies gives a routine copies of a loop's two bounds and its stride, which
// are the arguments from first on. The loop's own then stay in registers, where
// its iterations can be counted.
func (a *ompAdapter) withCopies(routine ompRoutine, x []*ir.Value, first int) *ir.Value {
	own := slices.Clone(x)
	var copied []int
	for i := first; i < first+3; i++ {
		if x[i].Op == ir.SlotAddr && x[i].Imm == 0 && ir.Int(x[i].Slot.Size) != ir.Void {
			t := ir.Int(x[i].Slot.Size)
			own[i] = a.Func.NewSlot(t.Size(), t.Size())
			a.Store(own[i], a.load(t, x[i], false))
			copied = append(copied, i)
		}
	}
	result := routine(a.function, own)
	for _, i := range slices.Backward(copied) {
		a.Store(x[i], a.load(ir.Int(x[i].Slot.Size), own[i], false))
	}
	return result
}

// isTeamSize tells the default chunk from a dist_schedule clause of the same value.
func (a *ompAdapter) isTeamSize(v *ir.Value) bool {
	for v.Op == ir.UConvert || v.Op == ir.SConvert {
		v = v.Args[0]
	}
	return v.Op == ir.Result && a.names[v.Args[0].Func] == "__kmpc_get_hardware_num_threads_in_block"
}

// takesBounds reports whether this is the body of a combined loop, which gets
// the bounds of its iterations after the two thread numbers.
func (a *ompAdapter) takesBounds() bool {
	p := a.Func.Params()
	return len(p) >= 4 && slices.Equal(typesOfValues(p[:4]), []ir.Type{ir.Ptr, ir.Ptr, ir.I64, ir.I64})
}

// narrowBounds gives such a body its team's block alone. Its loop ends at the
// bound that it was passed, so no answer from the runtime could do that.
func (a *ompAdapter) narrowBounds() {
	entry := a.Func.Blocks[0]
	rest, first, last := entry.Values, entry.Params[2], entry.Params[3]
	a.Block = entry
	entry.Values = nil
	whole := []*ir.Value{{Op: ir.Param, Type: ir.I64}, {Op: ir.Param, Type: ir.I64}}
	copy(entry.Params[2:], whole)
	narrowed := map[*ir.Value]*ir.Value{
		first: a.Named(ir.OpenMP, "block_first", ir.I64, whole[0], whole[1]),
		last:  a.Named(ir.OpenMP, "block_last", ir.I64, whole[0], whole[1]),
	}
	entry.Values = append(entry.Values, rest...)
	a.Func.Replace(narrowed)
}

// callParallel calls a region's body directly, with the words at args.
func (a *ompAdapter) callParallel(body *ir.Func, args *ir.Value) {
	saved := a.Func.NewSlot(32, 8)
	thread := a.Func.NewSlot(4, 4)
	a.Store(thread, ir.Bits(ir.I32, 0))
	values := []*ir.Value{thread, thread}
	for i, p := range body.Params()[2:] {
		values = append(values, a.load(p.Type, a.Offset(args, 8*uint64(i)), false))
	}
	a.Named(ir.OpenMP, "begin_parallel", ir.Void, saved)
	a.Call(&ir.Value{Op: ir.Call, Func: body, Args: a.asAll(typesOfValues(body.Params()), values), Results: body.Results})
	a.Named(ir.OpenMP, "end_parallel", ir.Void, saved)
}
