// Package instrument adds run-time checks of memory, races, undefined values, divisions, barriers and collectives.
//
// An address that is computed from a variable is checked against that variable. Any other is looked
// up among all the memory that the device knows, in which each object has a red zone around it.
// A check comes just before the instruction that it guards:
//
//	%p:ptr = ptradd &g0, %i          %p:ptr = ptradd &g0, %i
//	%x:i32 = load %p                 check[within] site, %p, 4, &g0, size of g0, …
//	                                 %bits:ptr = check[load] site, %p, 4, …
//	                                 %defined:i32 = load %bits
//	                                 %x:i32 = load %p
//
// A site is a number in the table of abi.Checks, from which the driver explains a fault.
// cgen/check.h has the checks themselves. One that passes changes nothing that the kernel can see.
//
// access.go has the checks of memory, order.go tells the race detector what orders
// accesses, and shadow.go, uses.go and results.go follow undefined values.
package instrument

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/attribution"
	"github.com/zeoffload/zeoffload/internal/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// module is what the functions of one module share.
type module struct {
	table abi.Checks
	// shadowed has the functions that take and return a shadow for each value. All their callers are known.
	shadowed map[*ir.Func]bool
	// callsHost is set if the module calls an extension's C function, whose writes the checks can't see.
	callsHost bool
	isSYCL    bool
	perThread map[*ir.Global]bool
}

// Module adds the checks to a module that was translated for them.
func Module(r *pass.Runner, m *ir.Module) {
	kernels := map[*ir.Func]*ir.Kernel{}
	for _, k := range m.Kernels {
		kernels[k.Func] = k
	}
	for _, f := range m.Funcs {
		inlineBuiltins(r, f, kernels[f] != nil)
	}
	addressTaken := m.Prune()

	shared := &module{shadowed: map[*ir.Func]bool{}, perThread: map[*ir.Global]bool{}}
	shared.isSYCL = slices.ContainsFunc(m.Kernels, func(k *ir.Kernel) bool { return strings.HasPrefix(k.Name, "_ZTS") })
	called := map[*ir.Func]bool{}
	for _, f := range m.Funcs {
		for v := range f.Values {
			called[v.Func] = true
			shared.callsHost = shared.callsHost || v.Op == ir.Host && v.Name == "call"
		}
		shared.findPerThread(f)
	}
	var functions []*function
	for _, f := range m.Funcs {
		c := newFunction(shared, f)
		k := kernels[f]
		if k != nil && !called[f] && !addressTaken[f] && !isTargetRegion(k) {
			c.buffers = f.ParamsOf(k.Args, ir.ArgValue)
		}
		if k == nil && !addressTaken[f] && !slices.Contains(m.Structors, f) {
			c.shadowSignature()
		}
		functions = append(functions, c)
	}
	for _, c := range functions {
		c.shadowBlockParams()
		c.f.Rewrite(c.instruction)
		c.shadowExits()
		c.listSlots()
		c.f.KeepsLoads = false
		r.Did("instrument", "adds the checks", c.f)
	}
	shared.listVariables(m)
	m.Checks, _ = json.Marshal(shared.table) // it has only numbers and strings
}

// inlineBuiltins gives each built-in function the line of its call. It also inlines the body
// of a wrapped kernel, so that the checks there can see which pointers are its arguments.
func inlineBuiltins(r *pass.Runner, f *ir.Func, isKernel bool) {
	wrapper := isKernel && len(f.Blocks) == 1 && f.Size() <= 4
	callees := map[*ir.Func]bool{}
	for v := range f.Values {
		if v.Op == ir.Call {
			callees[v.Func] = v.Func != f && (wrapper || v.Func.Supplied)
		}
	}
	inline.Calls(f, f.Size()+1<<16, func(callee *ir.Func) bool { return callees[callee] })
	r.Did("inline", "inlines built-in functions and the bodies of wrapped kernels", f)
	opt.Func(r, f)
}

// isTargetRegion reports whether a kernel is OpenMP's. Its pointer to an array section may lie outside that section's buffer.
func isTargetRegion(k *ir.Kernel) bool { return strings.HasPrefix(k.Name, "__omp_offloading_") }

// findPerThread finds the variables that f indexes by the number of the thread, as the device library does for errno.
func (m *module) findPerThread(f *ir.Func) {
	fromThread := map[*ir.Value]bool{}
	for v := range f.Values {
		isDerived := v.Op.IsPure() && slices.ContainsFunc(v.Args, func(x *ir.Value) bool { return fromThread[x] })
		if !isDerived && (v.Op != ir.Host || v.Name != "thread") {
			continue
		}
		fromThread[v] = true
		if root := v.Root(); root.Op == ir.GlobalAddr {
			m.perThread[root.Global] = true
		}
	}
}

// listVariables puts every variable in the binary's table, after those that are there.
func (m *module) listVariables(out *ir.Module) {
	listed := map[*ir.Global]bool{}
	for _, g := range out.Exports {
		listed[g] = true
	}
	for _, g := range out.Globals {
		if !listed[g] && g.Extern == "" {
			out.Exports = append(out.Exports, g)
		}
	}
	describe := func(globals []*ir.Global) (list []abi.Variable) {
		for _, g := range globals {
			list = append(list, abi.Variable{Name: g.Name, Size: g.Size, Offset: g.Offset, Constant: g.Constant, PerThread: m.perThread[g]})
		}
		return list
	}
	m.table.Globals = describe(out.Exports)
	m.table.Locals = describe(out.Locals)
}

// function is the state of one function's instrumentation.
type function struct {
	*module
	f       *ir.Func
	buffers map[*ir.Value]bool // the parameters that are pointers just as the host passed them

	loads    loadPlan
	lastBits *ir.Value // the definedness of the last span of loads

	mark *ir.Value // the one that describes the next atomic or barrier

	shadows       map[*ir.Value]*ir.Value
	resultShadows map[*ir.Value][]*ir.Value // of each call
	shadowedAt    map[*ir.Block][]int       // the numbers of the parameters that have a shadow
	poisoned      map[*ir.Slot]bool         // the variables that start undefined
	results       map[*ir.Value]result
}

func newFunction(m *module, f *ir.Func) *function {
	return &function{
		module: m, f: f, loads: planLoads(f), results: findResults(f),
		shadows: map[*ir.Value]*ir.Value{}, resultShadows: map[*ir.Value][]*ir.Value{},
		shadowedAt: map[*ir.Block][]int{}, poisoned: map[*ir.Slot]bool{},
	}
}

// site adds one for the builder's place.
func (c *function) site(b *ir.Builder, writes bool) *ir.Value {
	name := strings.Replace(c.f.Name, "__clang_ocl_kern_imp_", "", 1) // clang puts a kernel's body in such a function
	s := abi.Site{Function: name, Line: attribution.Places(b.Pos).String(), Writes: writes}
	c.table.Sites = append(c.table.Sites, s)
	return small(len(c.table.Sites) - 1)
}

func number(n uint64) *ir.Value { return ir.Bits(ir.I64, n) }

func small[T ~int | ~uint32](n T) *ir.Value { return ir.Bits(ir.I32, uint64(n)) }

func null() *ir.Value { return ir.Bits(ir.Ptr, 0) }

// check emits a check that has no result.
func check(b *ir.Builder, name string, args ...*ir.Value) *ir.Value {
	return b.Named(ir.Check, name, ir.Void, args...)
}

// instruction emits the checks and the shadow of one instruction, for Func.Rewrite.
func (c *function) instruction(b *ir.Builder, v *ir.Value) *ir.Value {
	switch op := v.Op; {
	case v.Unshared: // the collectives' own
	case op == ir.Check:
		return c.translateMark(b, v)
	case op == ir.Load:
		return c.load(b, v)
	case op == ir.Store:
		c.store(b, v)
	case op.IsAtomic():
		return c.atomic(b, v)
	case op == ir.MemCopy:
		return c.copy(b, v)
	case op == ir.MemSet:
		return c.fill(b, v)
	case op == ir.Barrier:
		return c.barrier(b, v)
	case op == ir.Host:
		return c.hostCall(b, v)
	case op == ir.Call:
		return c.call(b, v)
	case op == ir.CallIndirect:
		c.use(b, abi.UseInAddress, v.Args[0])
	case op == ir.Result && c.resultShadows[v.Args[0]] != nil:
		c.shadows[v] = c.resultShadows[v.Args[0]][v.Imm]
	case op == ir.Divisible:
		return check(b, "divisor", c.site(b, false), v.Args[0])
	case op.IsPure():
		if op.IsDivision() && (v.Args[1].Op != ir.Const || v.Args[1].Imm == 0) {
			check(b, "divisor", c.site(b, false), v.Args[1])
		}
		c.propagate(b, v)
	}
	return nil
}

// translateMark replaces one of lowering's marks with the check that it asks for.
func (c *function) translateMark(b *ir.Builder, v *ir.Value) *ir.Value {
	switch v.Name {
	case ir.MarkUndefined:
		zero := ir.Bits(v.Type, 0)
		c.shadows[zero] = allBits(v.Type)
		return zero
	case ir.MarkShuffled:
		return c.shuffled(b, v)
	case ir.MarkAtomic, ir.MarkAtomicStore, ir.MarkBarrier:
		c.mark = v
	case ir.MarkFence:
		check(b, "order", small(abi.Fence), null(), small(0), v.Args[0])
	case ir.MarkMemberRead, ir.MarkMemberWrite:
		c.use(b, abi.UseInAddress, v.Args[0])
		check(b, "member", append([]*ir.Value{c.site(b, v.Name == ir.MarkMemberWrite)}, v.Args...)...)
	case ir.MarkConverged:
		check(b, "converged", append([]*ir.Value{c.site(b, false)}, v.Args...)...)
	case ir.MarkAsyncCopy:
		check(b, "async_copy", append([]*ir.Value{c.site(b, false)}, v.Args...)...)
	case ir.MarkAsyncWait:
		check(b, "async_wait", v.Args...)
	case ir.MarkBroadcast:
		check(b, "source", append([]*ir.Value{c.site(b, false)}, v.Args...)...)
	}
	return v
}

// listSlots has the function keep a list of its private variables while it runs: the caller's list, a
// count, and each one's address, size and number. It also gives each a red zone, and room for its definedness.
func (c *function) listSlots() {
	slots := c.f.Slots
	if len(slots) == 0 {
		return
	}
	entry := c.f.Blocks[0]
	b := &ir.Builder{Func: c.f, Block: &ir.Block{}}
	list := c.f.NewSlot(8*uint64(2+3*len(slots)), 8)
	outer := b.Named(ir.Check, "slots", ir.Ptr)
	words := []*ir.Value{outer, number(uint64(len(slots)))}
	for _, s := range slots {
		address := &ir.Value{Op: ir.SlotAddr, Type: ir.Ptr, Slot: s}
		words = append(words, address, number(s.Size), number(uint64(len(c.table.Slots))))
		c.table.Slots = append(c.table.Slots, abi.Variable{Name: s.Name, Size: s.Size})
		if !c.poisoned[s] {
			b.Emit(ir.MemSet, ir.Void, slotBits(b, address), allBits(ir.I8), number(s.Size))
		}
		s.Size = 2*s.Size + abi.SlotRedZone
	}
	for i, word := range words {
		b.Store(b.Offset(list, 8*uint64(i)), word)
	}
	check(b, "set_slots", list)
	entry.Values = append(b.Block.Values, entry.Values...)
	for _, block := range c.f.Blocks {
		if block.Exit.Kind == ir.Return {
			b.Block = block
			check(b, "set_slots", outer)
		}
	}
}
