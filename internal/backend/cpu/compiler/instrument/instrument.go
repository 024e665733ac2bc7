// Package instrument adds run-time checks of memory, divisions and barriers.
//
// An address that is computed from a variable is checked against that variable. Any other is looked
// up among all the memory that the device knows, in which each object has a red zone around it.
// A check comes just before the instruction that it guards:
//
//	%p:ptr = ptradd &s0, %i          %p:ptr = ptradd &s0, %i
//	store %p, %x                     check[within] site, %p, 4, &s0, size of s0, …
//	                                 store %p, %x
//
// A site is a number in the table of abi.Checks, from which the driver explains a fault.
// cgen/check.h has the checks themselves. One that passes changes nothing that the kernel can see.
package instrument

import (
	"encoding/json"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/attribution"
	"github.com/zeoffload/zeoffload/internal/compiler/inline"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
)

// Module adds the checks to a module that was translated for them.
func Module(r *pass.Runner, m *ir.Module) {
	var table abi.Checks
	kernels := map[*ir.Func]*ir.Kernel{}
	for _, k := range m.Kernels {
		kernels[k.Func] = k
	}
	for _, f := range m.Funcs {
		// Inlining gives a built-in function the line of its call. It also lets the
		// checks in the body of a wrapped kernel see which pointers are its arguments.
		wrapper := kernels[f] != nil && len(f.Blocks) == 1 && f.Size() <= 4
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
	addressTaken := m.Prune()
	called := map[*ir.Func]bool{}
	for _, f := range m.Funcs {
		for v := range f.Values {
			called[v.Func] = true
		}
	}
	for _, f := range m.Funcs {
		c := function{table: &table, f: f, spans: loadSpans(f)}
		if k := kernels[f]; k != nil && !called[f] && !addressTaken[f] && !isTargetRegion(k) {
			c.buffers = f.ParamsOf(k.Args, ir.ArgValue)
		}
		f.Rewrite(c.instruction)
		c.listSlots(m.RedZone())
		r.Did("instrument", "adds the checks", f)
	}
	listVariables(m, &table)
	m.Checks, _ = json.Marshal(table) // it has only numbers and strings
}

// isTargetRegion reports whether a kernel is OpenMP's. Its pointer to an array section may lie outside that section's buffer.
func isTargetRegion(k *ir.Kernel) bool { return strings.HasPrefix(k.Name, "__omp_offloading_") }

// listVariables puts every variable in the binary's table, after those that are there.
func listVariables(m *ir.Module, table *abi.Checks) {
	listed := map[*ir.Global]bool{}
	for _, g := range m.Exports {
		listed[g] = true
	}
	for _, g := range m.Globals {
		if !listed[g] && g.Extern == "" {
			m.Exports = append(m.Exports, g)
		}
	}
	describe := func(globals []*ir.Global) (list []abi.Variable) {
		for _, g := range globals {
			list = append(list, abi.Variable{Name: g.Name, Size: g.Size, Offset: g.Offset, Constant: g.Constant})
		}
		return list
	}
	table.Globals = describe(m.Exports)
	table.Locals = describe(m.Locals)
}

type function struct {
	table   *abi.Checks
	f       *ir.Func
	spans   map[*ir.Value]uint64
	buffers map[*ir.Value]bool // the parameters that are pointers just as the host passed them
}

// loadSpans gives the bytes to check at each load. The lanes of a vector, or the
// members of a structure, are checked at once, with the first.
func loadSpans(f *ir.Func) map[*ir.Value]uint64 {
	spans := map[*ir.Value]uint64{}
	for _, b := range f.Blocks {
		var first *ir.Value
		for _, v := range b.Values {
			switch {
			case v.Op.IsPure():
			case v.Op != ir.Load || v.Unshared:
				first = nil
			default:
				if base, offset := v.Address(); first != nil && v.Imm == 0 && v.Pos == first.Pos {
					if from, start := first.Address(); from == base && start+int64(spans[first]) == offset {
						spans[first] += v.Type.Size()
						continue
					}
				}
				first = v
				spans[v] = v.Type.Size()
			}
		}
	}
	return spans
}

func (c function) site(v *ir.Value, writes bool) *ir.Value {
	s := abi.Site{Function: c.f.Name, Line: attribution.Places(v.Pos).String(), Writes: writes}
	c.table.Sites = append(c.table.Sites, s)
	return ir.Bits(ir.I32, uint64(len(c.table.Sites)-1))
}

func number(n uint64) *ir.Value { return ir.Bits(ir.I64, n) }

func (c function) instruction(b *ir.Builder, v *ir.Value) *ir.Value {
	switch op := v.Op; {
	case v.Unshared: // the collectives' own
	case op == ir.Load:
		if size := c.spans[v]; size > 0 {
			c.access(b, v, 0, v.Args[0], number(size), v.Imm)
		}
	case op == ir.Store:
		c.access(b, v, abi.Writes, v.Args[0], number(v.Args[1].Type.Size()), v.Imm)
	case op == ir.AtomicLoad:
		c.access(b, v, abi.Atomic, v.Args[0], number(v.Type.Size()), v.Type.Size())
	case op == ir.AtomicRMW, op == ir.AtomicCAS:
		c.access(b, v, abi.Atomic|abi.Writes, v.Args[0], number(v.Type.Size()), v.Type.Size())
	case op == ir.MemCopy:
		c.access(b, v, 0, v.Args[1], v.Args[2], 0)
		fallthrough
	case op == ir.MemSet:
		c.access(b, v, abi.Writes, v.Args[0], v.Args[2], 0)
	case op.IsDivision() && (v.Args[1].Op != ir.Const || v.Args[1].Imm == 0):
		b.Named(ir.Check, "divisor", ir.Void, c.site(v, false), v.Args[1])
	case op == ir.Divisible:
		return b.Named(ir.Check, "divisor", ir.Void, c.site(v, false), v.Args[0])
	case op == ir.Barrier:
		if v.Imm == ir.ScopeGroup {
			b.Named(ir.Check, "barrier", ir.Void, c.site(v, false))
		}
		slots := b.Named(ir.Check, "slots", ir.Ptr)
		b.Append(v)
		return b.Named(ir.Check, "set_slots", ir.Void, slots)
	}
	return nil
}

// access emits the checks of one access: of its bounds, of races, and of its alignment.
func (c function) access(b *ir.Builder, v *ir.Value, how uint64, p, size *ir.Value, align uint64) {
	site := c.site(v, how&abi.Writes != 0)
	root := p.Root()
	start := *root
	extent := uint64(0)
	fault := abi.Outside
	start.Imm = 0
	switch root.Op {
	case ir.SlotAddr:
		extent, fault = root.Slot.Size, abi.OutsideSlot
	case ir.GlobalAddr, ir.LocalAddr:
		extent = root.Global.Size
		start.Imm = root.Global.Offset
	}
	offset := p.Imm - start.Imm
	certain := extent > 0 && p == root && size.Op == ir.Const && offset <= extent && size.Imm <= extent-offset
	if extent > 0 && !certain {
		b.Named(ir.Check, "within", ir.Void, site, p, size, &start, number(extent), ir.Bits(ir.I32, uint64(fault)))
	}
	if root.Op == ir.Host && root.Name == ir.PushArray {
		bytes := b.Do(ir.Mul, root.Args[1], root.Args[2])
		b.Named(ir.Check, "within", ir.Void, site, p, size, root, bytes, ir.Bits(ir.I32, uint64(abi.Outside)))
	}
	if root.Op != ir.SlotAddr {
		detail := number(0)
		switch {
		case c.buffers[root]:
			how |= abi.FromArgument
			detail = b.Emit(ir.Bitcast, ir.I64, root)
		case v.Op == ir.Store:
			x := v.Args[1]
			how |= abi.KnownValue
			detail = b.Emit(ir.Bitcast, ir.Int(x.Type.Size()), x)
		}
		name := "access"
		switch {
		case size.Op != ir.Const || size.Imm == 0:
			name, how = "block", how|abi.AnySize
		case root.Op == ir.LocalAddr && how == 0 && size.Imm == 4 && extent > 0:
			name = "word"
		}
		b.Named(ir.Check, name, ir.Void, site, ir.Bits(ir.I32, how), p, size, detail)
	}
	if align > 1 && (!certain || offset%align != 0) {
		b.Named(ir.Check, "aligned", ir.Void, site, p, size, number(align))
	}
}

// listSlots has the function keep a list of its private variables while it
// runs: the caller's list, a count, and each one's address, size and number.
func (c function) listSlots(redZone uint64) {
	slots := c.f.Slots
	if len(slots) == 0 {
		return
	}
	entry := c.f.Blocks[0]
	b := ir.Builder{Func: c.f, Block: &ir.Block{}}
	list := c.f.NewSlot(8*uint64(2+3*len(slots)), 8)
	outer := b.Named(ir.Check, "slots", ir.Ptr)
	words := []*ir.Value{outer, number(uint64(len(slots)))}
	for _, s := range slots {
		words = append(words, &ir.Value{Op: ir.SlotAddr, Type: ir.Ptr, Slot: s}, number(s.Size), number(uint64(len(c.table.Slots))))
		c.table.Slots = append(c.table.Slots, abi.Variable{Name: s.Name, Size: s.Size})
		s.Size += redZone
	}
	for i, word := range words {
		b.Store(b.Offset(list, 8*uint64(i)), word)
	}
	b.Named(ir.Check, "set_slots", ir.Void, list)
	entry.Values = append(b.Block.Values, entry.Values...)
	for _, b.Block = range c.f.Blocks {
		if b.Block.Exit.Kind == ir.Return {
			b.Named(ir.Check, "set_slots", ir.Void, outer)
		}
	}
}
