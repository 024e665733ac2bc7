package lower

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Run-time checks need facts that the IR otherwise drops, such as the flags of a barrier and the
// types of pointers. The functions here keep them as the marks of package ir. Without checks they emit nothing.

// markUndefined comes where a private variable is declared.
func (f *function) markUndefined(p *ir.Value) {
	if f.out.Checked {
		f.Emit(ir.MemSet, ir.Void, p, f.Named(ir.Check, ir.MarkUndefined, ir.I8), ir.Bits(ir.I64, p.Slot.Size))
	}
}

func (f *function) word(id spirv.ID) *ir.Value { return f.as(ir.I32, f.scalar(id)) }

// markedAtomic returns the handler of an atomic instruction, with its marks.
func markedAtomic(h handler) handler {
	return func(f *function, in *spirv.Inst) []*ir.Value {
		if f.out.Checked {
			name := ir.MarkAtomic
			if in.Op == spirv.OpAtomicStore || in.Op == spirv.OpAtomicFlagClear {
				name = ir.MarkAtomicStore
			}
			f.markMembers(in.ID(0), in.Op != spirv.OpAtomicLoad)
			scope, semantics := f.orderOf(in)
			f.Named(ir.Check, name, ir.Void, scope, semantics)
		}
		return h(f, in)
	}
}

// orderOf returns the scope and the semantics of an atomic, or stronger ones where those can't be trusted.
//
// LLVM's back end mistranslates the atomics of OpenCL C 2.0. It narrows the default scope to the work-group,
// exchanges a load's order and scope, and makes atomic_fetch_add and its like relaxed. Only their generic
// pointer then tells those from OpenCL 1.2's. A correct program must raise no alarm for any of that.
func (f *function) orderOf(in *spirv.Inst) (scope, semantics *ir.Value) {
	const khronosTranslator = 6 // its id in the Khronos registry of generators
	const sequential = 0x10
	scope = f.word(in.ID(1))
	semantics = f.word(in.ID(2))
	if tool, _ := f.src.Generator(); tool == khronosTranslator {
		return scope, semantics
	}
	mayHaveLostOrder := scope.Is(scopeWorkgroup) && f.typeOf(in.ID(0)).Storage == spirv.StorageClassGeneric
	if mayHaveLostOrder || in.Op == spirv.OpAtomicLoad {
		semantics = ir.Bits(ir.I32, sequential)
	}
	return ir.Bits(ir.I32, scopeDevice), semantics
}

// markVolatileStore has such a store count as a relaxed atomic, which is what clang 22's atomic stores
// become. Those of OpenCL C don't, so a volatile store in that language is an ordinary one.
func (f *function) markVolatileStore() {
	if f.out.Checked && !f.isOpenCLC {
		f.Named(ir.Check, ir.MarkAtomicStore, ir.Void, ir.Bits(ir.I32, scopeDevice), ir.Bits(ir.I32, 0))
	}
}

func isOpenCLC(src *spirv.Module) bool {
	const openCLC = 3
	return slices.ContainsFunc(src.Insts, func(in spirv.Inst) bool { return in.Op == spirv.OpSource && in.Word(0) == openCLC })
}

// markRelaxed comes before an atomic of OpenCL 1.2.
func (f *function) markRelaxed() {
	if f.out.Checked {
		f.Named(ir.Check, ir.MarkAtomic, ir.Void, ir.Bits(ir.I32, scopeDevice), ir.Bits(ir.I32, 0))
	}
}

// semantics returns a function that gives the memory semantics in an operand.
func (f *function) semantics(id spirv.ID) func() *ir.Value {
	return func() *ir.Value { return f.word(id) }
}

// semanticsOfFlags gives the memory semantics of a built-in function whose first parameter is a cl_mem_fence_flags.
func (f *function) semanticsOfFlags() *ir.Value {
	const acquireRelease, flagsToSemantics, bothFlags = 0x8, 8, 3
	flags := ir.Bits(ir.I32, bothFlags)
	if params := f.Func.Params(); len(params) > 0 && params[0].Type == ir.I32 {
		flags = params[0]
	}
	return f.DoImm(ir.Or, f.DoImm(ir.Shl, flags, flagsToSemantics), acquireRelease)
}

func (f *function) markFence(semantics func() *ir.Value) {
	if f.out.Checked {
		f.Named(ir.Check, ir.MarkFence, ir.Void, semantics())
	}
}

// markBarrier comes just before a call of barrier.
func (f *function) markBarrier(subgroup bool, semantics func() *ir.Value) {
	switch {
	case !f.out.Checked:
		return
	case subgroup:
		f.markConverged()
	}
	f.Named(ir.Check, ir.MarkBarrier, ir.Void, semantics())
}

// allMemory gives the semantics of a wait for asynchronous copies.
func allMemory() *ir.Value { return ir.Bits(ir.I32, 0x300) }

// markConverged comes before what all of a sub-group's work-items must reach.
func (f *function) markConverged() {
	if f.out.Checked {
		f.Named(ir.Check, ir.MarkConverged, ir.Void, f.activeLanes(), f.lanesIn(groupReduce))
	}
}

// markedCollective returns the handler of a group instruction, with a mark if every lane must reach it.
func markedCollective(op spirv.Op, h handler) handler {
	name := op.String()
	if !strings.HasPrefix(name, "OpGroup") || strings.HasPrefix(name, "OpGroupNonUniform") {
		return h
	}
	return func(f *function, in *spirv.Inst) []*ir.Value {
		if f.out.Checked && f.ofSubgroup(in) {
			f.markConverged()
		}
		return h(f, in)
	}
}

// markGroupBroadcast takes the linear id of the work-item that a broadcast is from.
func (f *function) markGroupBroadcast(source *ir.Value) {
	if f.out.Checked {
		f.Named(ir.Check, ir.MarkBroadcast, ir.Void, source, f.groupItems(), ir.Bits(ir.Bool, 0))
	}
}

// markAsyncCopy returns the event of a copy. With checks that is never null, so that a new event can be told from an old one.
func (f *function) markAsyncCopy(in *spirv.Inst, to, from, count, stride *ir.Value) []*ir.Value {
	event := f.value(in.ID(5))
	if !f.out.Checked || f.ofSubgroup(in) {
		return event
	}
	f.Named(ir.Check, ir.MarkAsyncCopy, ir.Void, to, from, count, stride, f.as(ir.I64, event[0]))
	return one(ir.Bits(event[0].Type, 1))
}

func (f *function) markAsyncWait(in *spirv.Inst) {
	if f.out.Checked && !f.ofSubgroup(in) {
		f.Named(ir.Check, ir.MarkAsyncWait, ir.Void, f.index(in.ID(1)))
	}
	f.markBarrier(f.ofSubgroup(in), allMemory)
}

// markedLane returns the value that an instruction reads from a lane. A broadcast from a lane that doesn't exist
// is a fault. A shuffle from one only gives an undefined value, which programs may discard.
func (f *function) markedLane(in *spirv.Inst, own, lane *ir.Value) *ir.Value {
	x := f.shuffle(own, lane)
	lane = f.Emit(ir.SConvert, ir.I64, lane)
	switch {
	case !f.out.Checked:
		return x
	case in.Op == spirv.OpGroupBroadcast || in.Op == spirv.OpGroupNonUniformBroadcast:
		f.Named(ir.Check, ir.MarkBroadcast, ir.Void, lane, f.subgroupItems(), ir.Bits(ir.Bool, 1))
	}
	return f.Named(ir.Check, ir.MarkShuffled, x.Type, x, lane, f.subgroupItems(), f.activeLanes())
}

// memberArray is an array inside a structure, or a row of an array of several dimensions.
type memberArray struct {
	start *ir.Value
	size  uint64
}

// memberPath is what an access chain has passed through.
type memberPath struct {
	entered *memberArray  // the array that the pointer is in, until that gets an index that is not constant
	indexed []memberArray // those that have had one
}

// enter steps to member i of a structure, which is at p.
func (path *memberPath) enter(structure *spirv.Type, i uint64, p *ir.Value) {
	t := structure.Member(i).Type
	isFlexible := i == structure.Len-1 && t.Len <= 1 // C's idiom for an array that runs on past its structure
	path.entered = nil
	if t.Kind == spirv.Array && !isFlexible && t.Size > 0 {
		path.entered = &memberArray{p, t.Size}
	}
}

// index steps to an element, which is at p. An optimiser may reach another member by a constant index,
// and a program may walk a whole matrix from its first row. So only other indices lead to checks.
func (path *memberPath) index(index *ir.Value, element *spirv.Type, p *ir.Value) {
	if index.Op == ir.Const {
		return
	}
	if path.entered != nil {
		path.indexed = append(slices.Clip(path.indexed), *path.entered)
	}
	path.entered = nil
	if element.Kind == spirv.Array && element.Size > 0 {
		path.entered = &memberArray{p, element.Size}
	}
}

// keepPath remembers the path of an access chain.
func (f *function) keepPath(id spirv.ID, path memberPath) {
	if !f.out.Checked || path.entered == nil && path.indexed == nil {
		return
	}
	if f.paths == nil {
		f.paths = map[spirv.ID]memberPath{}
	}
	f.paths[id] = path
}

// markMembers comes before an access through the pointer id.
func (f *function) markMembers(id spirv.ID, writes bool) {
	if f.paths == nil {
		return
	}
	chain := id
	if in := f.def(id); in.Op == spirv.OpBitcast || in.Op == spirv.OpPtrCastToGeneric {
		chain = in.ID(0)
	}
	name := ir.MarkMemberRead
	if writes {
		name = ir.MarkMemberWrite
	}
	for _, array := range f.paths[chain].indexed {
		f.Named(ir.Check, name, ir.Void, f.pointer(id), array.start, ir.Bits(ir.I64, array.size))
	}
}
