package instrument

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// The race detector is told of a release before the atomic that makes it, and of an acquire after the
// atomic. So whoever reads the atomic's value also finds the release in the detector's clocks.
//
//	check[atomic] site, %p, …
//	check[order] acquire own, %p, scope, semantics
//	check[order] release, %p, scope, semantics
//	%old:i32 = atomic_rmw[add] %p, 1:i32
//	check[order] acquire others, %p, scope, semantics

// SPIR-V's widest scope, and some of its memory semantics.
const (
	everyDevice = 0

	acquire    = 0x2
	sequential = 0x10
	allMemory  = 0x300
)

func (c *function) takeMark() *ir.Value {
	mark := c.mark
	c.mark = nil
	return mark
}

// emitCopy emits an instruction again, for a caller that has more to emit after it.
func emitCopy(b *ir.Builder, v *ir.Value) *ir.Value {
	clone := *v
	return b.Append(&clone)
}

// accumulates reports whether an atomic's result would be nonsense if the memory had no value.
func accumulates(v *ir.Value) bool {
	return v.Op == ir.AtomicRMW && v.Name != "exchange" && v.Name != "and" && v.Name != "or"
}

func (c *function) atomic(b *ir.Builder, v *ir.Value) *ir.Value {
	p, size := v.Args[0], number(v.Type.Size())
	scope, semantics := small(everyDevice), small(sequential)
	mark := c.takeMark()
	if mark != nil {
		scope, semantics = mark.Args[0], mark.Args[1]
	}
	writes := v.Op != ir.AtomicLoad
	how := abi.Atomic
	if writes {
		how |= abi.Writes
	}
	if accumulates(v) {
		how |= abi.Accumulates
		c.use(b, abi.UseInAtomic, v.Args[1])
	}
	site, aligned := c.bounds(b, p, size, writes)
	bits := b.Named(ir.Check, "atomic", ir.Ptr, site, p, size, c.argument(p), small(how))
	aligned(size.Imm)
	switch {
	case !writes:
		result := emitAcquiring(b, v, semantics)
		c.shadows[result] = loadShadow(b, v.Type, bits)
		return result
	case mark != nil && mark.Name == ir.MarkAtomicStore:
		check(b, "order", small(abi.Release), p, scope, semantics)
		return nil
	}
	// Every read-modify-write acquires. OpenCL 1.2's are all relaxed, and programs rely on them to.
	check(b, "order", small(abi.AcquireOwn), p, scope, small(acquire))
	check(b, "order", small(abi.Release), p, scope, semantics)
	result := emitCopy(b, v)
	check(b, "order", small(abi.AcquireOthers), p, scope, small(acquire))
	if !accumulates(v) {
		c.shadows[result] = loadShadow(b, v.Type, bits)
	}
	return result
}

// emitAcquiring emits an instruction that reads the atomic variable in its first operand, and releases nothing.
func emitAcquiring(b *ir.Builder, v, semantics *ir.Value) *ir.Value {
	check(b, "order", small(abi.AcquireOwn), v.Args[0], small(everyDevice), semantics)
	result := emitCopy(b, v)
	check(b, "order", small(abi.AcquireOthers), v.Args[0], small(everyDevice), semantics)
	return result
}

// specialLoad checks a load that specialLoads has found.
func (c *function) specialLoad(b *ir.Builder, v *ir.Value, how int) *ir.Value {
	p, size := v.Args[0], number(v.Type.Size())
	site, aligned := c.bounds(b, p, size, false)
	bits := b.Named(ir.Check, "atomic", ir.Ptr, site, p, size, c.argument(p), small(how))
	aligned(v.Imm)
	var result *ir.Value
	if v.Volatile { // a loop that waits on it has no other way to acquire
		result = emitAcquiring(b, v, small(acquire))
	} else {
		result = emitCopy(b, v)
	}
	c.shadows[result] = loadShadow(b, v.Type, bits)
	return result
}

// barrier checks that a work-group's barrier is reached by all. One with no mark is part of a collective.
// A work-group's is then taken to fence all memory, and a sub-group's to fence none.
func (c *function) barrier(b *ir.Builder, v *ir.Value) *ir.Value {
	semantics := small(allMemory)
	mark := c.takeMark()
	if mark != nil && !c.isSYCL { // DPC++'s own barriers, as in its reductions, name only local memory but must order all
		semantics = mark.Args[0]
	}
	switch {
	case v.Imm == ir.ScopeGroup:
		check(b, "barrier", c.site(b, false), semantics)
	case mark != nil:
		b.Append(v)
		return check(b, "subgroup_barrier", semantics)
	}
	return nil
}

// hostCall checks the arguments of a call into the driver. Taking one of the driver's locks is an acquire.
func (c *function) hostCall(b *ir.Builder, v *ir.Value) *ir.Value {
	for _, x := range v.Args {
		c.use(b, abi.UseInCall, x)
	}
	switch v.Name {
	case "printf":
		c.useInPrintf(b, v)
	case "try_lock", "acquire_guard":
		return emitAcquiring(b, v, small(acquire))
	}
	return nil
}
