package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func (m *module) builtinOf(id spirv.ID) (spirv.BuiltIn, bool) {
	if in := m.src.Decoration(id, spirv.DecorationBuiltIn); in != nil && m.def(id).Op == spirv.OpVariable {
		return spirv.BuiltIn(in.Word(2)), true
	}
	return 0, false
}

// builtin returns the value of a built-in variable of type t.
func (f *function) builtin(b spirv.BuiltIn, t *spirv.Type) []*ir.Value {
	types := typesOf(t)
	if lanes := f.subgroupMask(b); lanes != nil {
		return f.asAll(types, f.asBallot(lanes))
	}
	if len(types) > 3 {
		refuse("built-in %v has %d dimensions", b, len(types))
	}
	values := make([]*ir.Value, len(types))
	for d := range values {
		values[d] = f.as(types[d], f.dimension(b, d))
	}
	return values
}

// builtinInMemory serves a built-in whose address is taken, as for a dimension
// that is chosen at run time.
func (f *function) builtinInMemory(b spirv.BuiltIn, t *spirv.Type) *ir.Value {
	values := f.builtin(b, t)
	p := f.Func.NewSlot(t.Size, t.Align)
	for i, s := range scalarsOf(t) {
		f.store(f.Offset(p, s.offset), values[i], false)
	}
	return p
}

func (f *function) globalSize(d int) *ir.Value {
	return f.Do(ir.Mul, f.Query(ir.GroupCount, d), f.Query(ir.GroupSize, d))
}

// position is the global id less the launch's offset.
func (f *function) position(d int) *ir.Value {
	return f.Do(ir.Sub, f.Query(ir.GlobalID, d), f.Query(ir.GlobalOffset, d))
}

func (f *function) linear(id, size func(d int) *ir.Value) *ir.Value {
	rows := f.Do(ir.Add, f.Do(ir.Mul, id(2), size(1)), id(1))
	return f.Do(ir.Add, f.Do(ir.Mul, rows, size(0)), id(0))
}

func (f *function) asking(fact ir.Fact) func(int) *ir.Value {
	return func(d int) *ir.Value { return f.Query(fact, d) }
}

func (f *function) localIndex() *ir.Value { return f.Query(ir.LinearID, 0) }

func (f *function) groupItems() *ir.Value {
	return f.Do(ir.Mul, f.Do(ir.Mul, f.Query(ir.GroupSize, 0), f.Query(ir.GroupSize, 1)), f.Query(ir.GroupSize, 2))
}

func (f *function) dimension(b spirv.BuiltIn, d int) *ir.Value {
	switch b {
	case spirv.BuiltInLocalInvocationId:
		return f.Query(ir.LocalID, d)
	case spirv.BuiltInWorkgroupId:
		return f.Query(ir.GroupID, d)
	case spirv.BuiltInWorkgroupSize, spirv.BuiltInEnqueuedWorkgroupSize:
		return f.Query(ir.GroupSize, d)
	case spirv.BuiltInNumWorkgroups:
		return f.Query(ir.GroupCount, d)
	case spirv.BuiltInGlobalOffset:
		return f.Query(ir.GlobalOffset, d)
	case spirv.BuiltInGlobalSize:
		return f.globalSize(d)
	case spirv.BuiltInGlobalInvocationId:
		return f.Query(ir.GlobalID, d)
	case spirv.BuiltInGlobalLinearId:
		return f.linear(f.position, f.globalSize)
	case spirv.BuiltInLocalInvocationIndex:
		return f.localIndex()
	case spirv.BuiltInSubgroupId:
		return f.Query(ir.SubgroupID, 0)
	case spirv.BuiltInWorkDim:
		// A Level Zero launch always has three; count up to the last one in use.
		dims := ir.Bits(ir.I64, 1)
		for d := 1; d < 3; d++ {
			dims = f.Do(ir.Select, f.DoImm(ir.Ne, f.globalSize(d), 1), ir.Bits(ir.I64, uint64(d+1)), dims)
		}
		return dims
	case spirv.BuiltInNumSubgroups, spirv.BuiltInNumEnqueuedSubgroups:
		return f.DoImm(ir.Add, f.Do(ir.UDiv, f.DoImm(ir.Sub, f.groupItems(), 1), f.subgroupSize()), 1)
	case spirv.BuiltInSubgroupSize:
		return f.subgroupItems()
	case spirv.BuiltInSubgroupMaxSize:
		return f.subgroupSize()
	case spirv.BuiltInSubgroupLocalInvocationId:
		return f.subgroupLane()
	}
	refuse("built-in %v is not supported by {device}", b)
	return nil
}
