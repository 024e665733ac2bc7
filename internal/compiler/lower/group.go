package lower

import (
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// With Target.SerialGroups, the work-items of a group run one after another, in the order of
// their linear ids. So a group's collective needs only one cell of work-group memory. Each work-item
// combines its operand into the cell, and the value that it finds there is its exclusive scan.

// SPIR-V's group operations.
const (
	groupReduce = iota
	groupInclusiveScan
	groupExclusiveScan
	groupClusteredReduce
)

const maxLanes = 16 // of a vector

func groups() map[spirv.Op]handler {
	table := map[spirv.Op]handler{
		spirv.OpControlBarrier: controlBarrier, spirv.OpControlBarrierWaitINTEL: controlBarrier,
		spirv.OpControlBarrierArriveINTEL: func(f *function, in *spirv.Inst) []*ir.Value {
			f.fence(in.ID(1))
			return nil
		},
		spirv.OpGroupBroadcast: broadcast,
		spirv.OpGroupAsyncCopy: asyncCopy,
		spirv.OpGroupWaitEvents: func(f *function, in *spirv.Inst) []*ir.Value {
			f.markAsyncWait(in)
			f.barrier(f.ofSubgroup(in))
			return nil
		},
	}
	for name, ops := range map[string][]spirv.Op{
		"and": {spirv.OpGroupAll, spirv.OpGroupNonUniformAll}, "or": {spirv.OpGroupAny, spirv.OpGroupNonUniformAny},
	} {
		for _, op := range ops {
			table[op] = func(f *function, in *spirv.Inst) []*ir.Value {
				return one(f.collect(f.ofSubgroup(in), combiners[name], groupReduce, 0, f.as(ir.Bool, f.scalar(in.ID(1)))))
			}
		}
	}
	for _, c := range combiners {
		for _, op := range c.ops {
			table[op] = c.handle
		}
	}
	for op, h := range table {
		table[op] = markedCollective(op, h)
	}
	return table
}

// ofSubgroup reads the scope that is an instruction's first operand.
func (f *function) ofSubgroup(in *spirv.Inst) bool {
	scope := f.scalar(in.ID(0))
	return scope.Op == ir.Const && scope.Imm >= scopeSubgroup
}

func controlBarrier(f *function, in *spirv.Inst) []*ir.Value {
	f.fence(in.ID(1))
	f.markBarrier(f.ofSubgroup(in), f.semantics(in.ID(2)))
	f.barrier(f.ofSubgroup(in))
	return nil
}

func (f *function) barrier(subgroup bool) {
	f.With(ir.Barrier, pick[uint64](subgroup, ir.ScopeSubgroup, ir.ScopeGroup), ir.Void)
}

// combiner is an operation that collectives apply.
type combiner struct {
	name     string // as an atomic operation, and for ir.Builder.Combine
	check    func(ir.Type) ir.Type
	identity func(f *function, t ir.Type) *ir.Value
	ops      []spirv.Op
}

var combiners = func() map[string]combiner {
	bits := func(of func(ir.Type) uint64) func(*function, ir.Type) *ir.Value {
		return func(_ *function, t ir.Type) *ir.Value { return ir.Bits(t, of(t)) }
	}
	zero := bits(func(ir.Type) uint64 { return 0 })
	ones := bits(ir.Type.Mask)
	unit := bits(func(ir.Type) uint64 { return 1 })
	greatest := bits(func(t ir.Type) uint64 { return t.Mask() >> 1 })
	least := bits(func(t ir.Type) uint64 { return ^(t.Mask() >> 1) })
	infinity := func(t ir.Type) uint64 { return t.Mask() >> 1 &^ (1<<mantissaBits(t) - 1) }
	minusInfinity := func(t ir.Type) uint64 { return infinity(t) | ^(t.Mask() >> 1) }
	floatOne := func(f *function, t ir.Type) *ir.Value { return f.Float(t, 1) }
	ops := func(ops ...spirv.Op) []spirv.Op { return ops }
	table := map[string]combiner{}
	for _, c := range []combiner{
		{"add", needInt, zero, ops(spirv.OpGroupIAdd, spirv.OpGroupNonUniformIAdd)},
		{"mul", needInt, unit, ops(spirv.OpGroupIMulKHR, spirv.OpGroupNonUniformIMul)},
		{"smin", needInt, greatest, ops(spirv.OpGroupSMin, spirv.OpGroupNonUniformSMin)},
		{"smax", needInt, least, ops(spirv.OpGroupSMax, spirv.OpGroupNonUniformSMax)},
		{"umin", needInt, ones, ops(spirv.OpGroupUMin, spirv.OpGroupNonUniformUMin)},
		{"umax", needInt, zero, ops(spirv.OpGroupUMax, spirv.OpGroupNonUniformUMax)},
		{"and", intOrBool, ones, ops(
			spirv.OpGroupBitwiseAndKHR, spirv.OpGroupLogicalAndKHR, spirv.OpGroupNonUniformBitwiseAnd, spirv.OpGroupNonUniformLogicalAnd)},
		{"or", intOrBool, zero, ops(
			spirv.OpGroupBitwiseOrKHR, spirv.OpGroupLogicalOrKHR, spirv.OpGroupNonUniformBitwiseOr, spirv.OpGroupNonUniformLogicalOr)},
		{"xor", intOrBool, zero, ops(
			spirv.OpGroupBitwiseXorKHR, spirv.OpGroupLogicalXorKHR, spirv.OpGroupNonUniformBitwiseXor, spirv.OpGroupNonUniformLogicalXor)},
		{"fadd", needFloat, zero, ops(spirv.OpGroupFAdd, spirv.OpGroupNonUniformFAdd)},
		{"fmul", needFloat, floatOne, ops(spirv.OpGroupFMulKHR, spirv.OpGroupNonUniformFMul)},
		{"fmin", needFloat, bits(infinity), ops(spirv.OpGroupFMin, spirv.OpGroupNonUniformFMin)},
		{"fmax", needFloat, bits(minusInfinity), ops(spirv.OpGroupFMax, spirv.OpGroupNonUniformFMax)},
	} {
		table[c.name] = c
	}
	return table
}()

// handle takes a scope, a group operation, a value and, for some, the size of a cluster.
func (c combiner) handle(f *function, in *spirv.Inst) []*ir.Value {
	operation := in.Args[1]
	var cluster uint64
	switch {
	case operation == groupClusteredReduce && f.ofSubgroup(in):
		cluster = f.clusterSize(in.ID(3))
	case operation > groupExclusiveScan:
		refuse("its group operation %d is not supported by {device}", operation)
	}
	t := c.check(f.resultLane(in))
	return each(f.value(in.ID(2)), func(x *ir.Value) *ir.Value { return f.collect(f.ofSubgroup(in), c, operation, cluster, f.as(t, x)) })
}

// collect emits a reduction or a scan of x, over the work-group or the sub-group.
func (f *function) collect(subgroup bool, c combiner, operation uint32, cluster uint64, x *ir.Value) *ir.Value {
	if subgroup {
		return f.fold(c, operation, cluster, x)
	}
	if x.Type == ir.Bool {
		return f.as(ir.Bool, f.DoImm(ir.And, f.collect(false, c, operation, 0, f.as(ir.I32, x)), 1))
	}
	cell := f.scratch(0)
	f.unshared(f.Store(cell, c.identity(f, x.Type)))
	f.barrier(false)
	result := f.unshared(f.Named(ir.AtomicRMW, c.name, x.Type, cell, x))
	f.barrier(false)
	switch operation {
	case groupInclusiveScan:
		result = f.Combine(c.name, result, x)
	case groupReduce:
		result = f.unshared(f.Emit(ir.Load, x.Type, cell))
		f.barrier(false)
	}
	return result
}

// scratch returns the address of word i of the collectives' own work-group memory.
func (f *function) scratch(i uint64) *ir.Value {
	f.needSerialGroups("collectives")
	if f.collectives == nil {
		f.collectives = f.reserveLocal(8*maxLanes, 8)
	}
	return f.Offset(f.collectives, 8*i)
}

// unshared marks an access to the collectives' memory, which needs no lock and no run-time check.
func (f *function) unshared(access *ir.Value) *ir.Value {
	access.Unshared = true
	return access
}

func broadcast(f *function, in *spirv.Inst) []*ir.Value {
	if f.ofSubgroup(in) {
		return readLane(1, 2, func(_ *function, _, from *ir.Value) *ir.Value { return from })(f, in)
	}
	values := f.value(in.ID(1))
	ids := f.value(in.ID(2))
	if len(values) > maxLanes || len(ids) > 3 {
		refuse("its value or its id has too many lanes")
	}
	source := f.linear(func(d int) *ir.Value {
		if d < len(ids) {
			return f.as(ir.I64, ids[d])
		}
		return ir.Bits(ir.I64, 0)
	}, f.asking(ir.GroupSize))
	f.markGroupBroadcast(source)
	f.If(f.Do(ir.Eq, f.localIndex(), source), func() {
		for i, x := range values {
			f.unshared(f.Store(f.scratch(uint64(i)), f.as(wordFor(x.Type), x)))
		}
	})
	f.barrier(false)
	result := make([]*ir.Value, len(values))
	for i, x := range values {
		result[i] = f.unshared(f.Emit(ir.Load, wordFor(x.Type), f.scratch(uint64(i))))
	}
	f.barrier(false)
	return result
}

// wordFor returns the integer type that a value is passed through memory as.
func wordFor(t ir.Type) ir.Type { return ir.Int(t.Size()) }

// asyncCopy has each work-item copy its share at once. Waiting is then a barrier.
func asyncCopy(f *function, in *spirv.Inst) []*ir.Value {
	element := f.pointeeOf(in.ID(1))
	for element.Kind == spirv.Array { // LLVM may give both pointers the type of a whole variable
		element = element.Elem
	}
	to := f.pointer(in.ID(1))
	from := f.pointer(in.ID(2))
	size := element.Size
	count := f.as(ir.I64, f.scalar(in.ID(3)))
	stride := f.as(ir.I64, f.scalar(in.ID(4)))
	own, step := f.localIndex(), f.groupItems()
	if f.ofSubgroup(in) {
		own = f.subgroupLane()
		step = f.subgroupItems()
	}
	event := f.markAsyncCopy(in, to, from, count, stride)
	gathers := f.typeOf(in.ID(1)).Storage == spirv.StorageClassWorkgroup
	f.While(one(own), func(i []*ir.Value) *ir.Value { return f.Do(ir.ULt, i[0], count) }, func(i []*ir.Value) []*ir.Value {
		toIndex := f.Do(ir.Mul, i[0], stride)
		fromIndex := i[0]
		if gathers {
			toIndex, fromIndex = fromIndex, toIndex
		}
		f.Emit(ir.MemCopy, ir.Void, f.element(to, toIndex, size), f.element(from, fromIndex, size), ir.Bits(ir.I64, size))
		return one(f.Do(ir.Add, i[0], step))
	})
	return event
}
