package instrument

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// loadPlan says how each of a function's loads is checked.
type loadPlan struct {
	// The lanes of a vector, or the members of a structure, are checked at once. The
	// first load of such a span has its size, and each other one its offset in it.
	sizes, offsets map[*ir.Value]uint64
	// special has the loads that are not ordinary reads for the race detector, with abi.Atomic or abi.Speculated.
	special map[*ir.Value]int
}

func planLoads(f *ir.Func) loadPlan {
	plan := loadPlan{map[*ir.Value]uint64{}, map[*ir.Value]uint64{}, specialLoads(f)}
	for _, b := range f.Blocks {
		var first *ir.Value
		for _, v := range b.Values {
			switch {
			case v.Op.IsPure():
			case v.Op != ir.Load || v.Unshared || plan.special[v] != 0:
				first = nil
			case first != nil && plan.continues(first, v):
				plan.offsets[v] = plan.sizes[first]
				plan.sizes[first] += v.Type.Size()
			default:
				first = v
				plan.sizes[v] = v.Type.Size()
			}
		}
	}
	return plan
}

// continues reports whether v reads the bytes just after the span that starts with first.
func (plan loadPlan) continues(first, v *ir.Value) bool {
	base, offset := v.Address()
	firstBase, start := first.Address()
	size := plan.sizes[first]
	return v.Imm == 0 && v.Pos == first.Pos && base == firstBase && start+int64(size) == offset && size+v.Type.Size() <= abi.WidestAccess
}

// specialLoads finds the loads that correct programs make while others write. OpenCL 1.2 has no atomic load,
// so a volatile one stands for that, as does the first guess of a compare-and-swap loop. And a compiler
// may turn "if (c) x = variable" into a load and a select, as a variable can always be read.
func specialLoads(f *ir.Func) map[*ir.Value]int {
	swapped := map[address]bool{}
	isChosen := map[*ir.Value]bool{} // by a select, and not used otherwise
	note := func(x *ir.Value, asChoice bool) {
		before, seen := isChosen[x]
		isChosen[x] = asChoice && (before || !seen)
	}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.Op == ir.AtomicCAS {
				swapped[addressOf(v)] = true
			}
			for i, x := range v.Args {
				note(x, v.Op == ir.Select && i > 0)
			}
		}
		b.Exit.Operands(func(x **ir.Value) { note(*x, false) })
	}
	special := map[*ir.Value]int{}
	for v := range f.Values {
		switch {
		case v.Op != ir.Load || inSlot(v.Args[0]):
		case v.Volatile || swapped[addressOf(v)]:
			special[v] = abi.Atomic
		case isChosen[v] && v.Args[0].Op.IsConstant():
			special[v] = abi.Speculated
		}
	}
	return special
}

// address identifies the address of an access, even if that is a constant.
type address struct {
	base   *ir.Value
	global *ir.Global
	offset int64
}

func addressOf(access *ir.Value) address {
	base, offset := access.Address()
	if base.Global != nil {
		return address{global: base.Global, offset: int64(base.Imm)}
	}
	return address{base: base, offset: offset}
}

func inSlot(p *ir.Value) bool { return p.Root().Op == ir.SlotAddr }

// slotBits returns the address of the definedness of private memory whose variable is known.
func slotBits(b *ir.Builder, p *ir.Value) *ir.Value {
	return b.Offset(p, p.Root().Slot.Size+abi.SlotRedZone)
}

// argument returns the kernel's argument that an address is computed from, or null.
func (c *function) argument(p *ir.Value) *ir.Value {
	if root := p.Root(); c.buffers[root] {
		return root
	}
	return null()
}

// bounds emits the checks of an address that need no shadow memory, and returns its site.
// It also returns a function that checks the alignment, which is the lesser fault and so comes last.
func (c *function) bounds(b *ir.Builder, p, size *ir.Value, writes bool) (site *ir.Value, aligned func(align uint64)) {
	site = c.site(b, writes)
	c.undefinedIf(b, site, isNonzero(b, c.shadow(p)), abi.UseInAddress, null(), number(0))
	root := p.Root()
	start := *root
	start.Imm = 0
	extent := uint64(0)
	fault := abi.Outside
	switch root.Op {
	case ir.SlotAddr:
		extent = root.Slot.Size
		fault = abi.OutsideSlot
	case ir.GlobalAddr, ir.LocalAddr:
		extent = root.Global.Size
		start.Imm = root.Global.Offset
	}
	offset := p.Imm - start.Imm
	certain := extent > 0 && p == root && size.Op == ir.Const && offset <= extent && size.Imm <= extent-offset
	if (extent > 0 || root.Op == ir.SlotAddr) && !certain {
		check(b, "within", site, p, size, &start, number(extent), small(fault))
	}
	if root.Op == ir.Host && root.Name == ir.PushArray {
		check(b, "within", site, p, size, root, b.Do(ir.Mul, root.Args[1], root.Args[2]), small(abi.Outside))
	}
	return site, func(align uint64) {
		if align > 1 && (!certain || offset%align != 0) {
			check(b, "aligned", site, p, size, number(align))
		}
	}
}

// loadShadow reads the shadow of a value of type t from definedness bits, which are its inverse.
func loadShadow(b *ir.Builder, t ir.Type, bits *ir.Value) *ir.Value {
	return b.Not(b.Emit(ir.Load, shadowType(t), bits))
}

func (c *function) load(b *ir.Builder, v *ir.Value) *ir.Value {
	p := v.Args[0]
	if how := c.loads.special[v]; how != 0 {
		return c.specialLoad(b, v, how)
	}
	if size := c.loads.sizes[v]; size > 0 {
		site, aligned := c.bounds(b, p, number(size), false)
		if inSlot(p) {
			c.lastBits = slotBits(b, p)
		} else {
			c.lastBits = b.Named(ir.Check, "load", ir.Ptr, site, p, number(size), c.argument(p))
		}
		aligned(v.Imm)
	}
	shadow := loadShadow(b, v.Type, b.Offset(c.lastBits, c.loads.offsets[v]))
	c.shadows[v] = shadow
	if inSlot(p) {
		c.undefinedIf(b, c.site(b, false), isNonzero(b, shadow), abi.FromMemory, p, number(v.Type.Size()))
	}
	return nil
}

func (c *function) store(b *ir.Builder, v *ir.Value) {
	p, x := v.Args[0], v.Args[1]
	size := number(x.Type.Size())
	mark := c.takeMark()
	site, aligned := c.bounds(b, p, size, true)
	if inSlot(p) {
		aligned(v.Imm)
		b.Store(slotBits(b, p), b.Not(c.shadow(x)))
		return
	}
	if mark != nil {
		b.Named(ir.Check, "atomic", ir.Ptr, site, p, size, c.argument(p), small(abi.Atomic|abi.Writes))
		aligned(v.Imm)
		check(b, "order", small(abi.Release), p, mark.Args[0], mark.Args[1])
		return
	}
	bits := b.Named(ir.Check, "store", ir.Ptr, site, p, size, c.argument(p), asInteger(b, x))
	aligned(v.Imm)
	c.useAsResult(b, site, v)
	b.Store(bits, b.Not(c.shadow(x)))
}

func (c *function) copy(b *ir.Builder, v *ir.Value) *ir.Value {
	to, from, size := v.Args[0], v.Args[1], v.Args[2]
	c.use(b, abi.UseInAddress, size)
	site, _ := c.bounds(b, from, size, false)
	c.bounds(b, to, size, true)
	if inSlot(to) && inSlot(from) {
		b.Emit(ir.MemCopy, ir.Void, slotBits(b, to), slotBits(b, from), size)
		return nil
	}
	return check(b, "copy", site, to, c.argument(to), from, c.argument(from), size)
}

func (c *function) fill(b *ir.Builder, v *ir.Value) *ir.Value {
	to, x, size := v.Args[0], v.Args[1], v.Args[2]
	c.use(b, abi.UseInAddress, size)
	site, _ := c.bounds(b, to, size, true)
	if !inSlot(to) {
		return check(b, "fill", site, to, c.argument(to), x, c.shadow(x), size)
	}
	b.Emit(ir.MemSet, ir.Void, slotBits(b, to), b.Not(c.shadow(x)), size)
	if x.Op == ir.Const && c.shadow(x).Is(0xff) { // the variable is being declared, and its bytes may be anything
		c.poisoned[to.Root().Slot] = size.Is(to.Root().Slot.Size)
		return v
	}
	return nil
}
