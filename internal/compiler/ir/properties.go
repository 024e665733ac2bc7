package ir

import "fmt"

// trait is a set of an operation's properties. The methods below say what each means.
type trait uint32

const (
	constant trait = 1 << iota
	pure
	commutative
	mayFault
	reads
	writes
	atomic
	call
	comparison
	conversion
	division
	shift
	signed
	floating
	crossLane
	collective
	expensive
)

const (
	divides = pure | division | mayFault | expensive
	loads   = reads | mayFault
	stores  = writes | mayFault
	// What is called may do anything.
	calls = call | loads | stores
)

// many is the most operands of an operation that has no limit.
const many = 1 << 30

// properties has a row for each operation.
var properties = [OpCount]struct {
	name        string
	least, most int // operands
	traits      trait
	types       typeRule
}{
	Const:      {"const", 0, 0, constant | pure, constantType},
	GlobalAddr: {"global_addr", 0, 0, constant | pure, addressType},
	FuncAddr:   {"func_addr", 0, 0, constant | pure, addressType},
	LocalAddr:  {"local_addr", 0, 0, constant | pure, addressType},
	SlotAddr:   {"slot_addr", 0, 0, constant | pure, addressType},
	Param:      {"param", 0, 0, pure, anyValue},
	Query:      {"query", 0, 0, pure, queryType},

	Add:      {"add", 2, 2, pure | commutative, all(Type.IsInt)},
	Sub:      {"sub", 2, 2, pure, all(Type.IsInt)},
	Mul:      {"mul", 2, 2, pure | commutative, all(Type.IsInt)},
	UDiv:     {"udiv", 2, 2, divides, all(Type.IsInt)},
	SDiv:     {"sdiv", 2, 2, divides | signed, all(Type.IsInt)},
	URem:     {"urem", 2, 2, divides, all(Type.IsInt)},
	SRem:     {"srem", 2, 2, divides | signed, all(Type.IsInt)},
	And:      {"and", 2, 2, pure | commutative, all(isIntOrBool)},
	Or:       {"or", 2, 2, pure | commutative, all(isIntOrBool)},
	Xor:      {"xor", 2, 2, pure | commutative, all(isIntOrBool)},
	Shl:      {"shl", 2, 2, pure | shift, all(Type.IsInt)},
	LShr:     {"lshr", 2, 2, pure | shift, all(Type.IsInt)},
	AShr:     {"ashr", 2, 2, pure | shift | signed, all(Type.IsInt)},
	UMulHi:   {"umulhi", 2, 2, pure, all(Type.IsInt)},
	SMulHi:   {"smulhi", 2, 2, pure | signed, all(Type.IsInt)},
	Clz:      {"clz", 1, 1, pure, all(Type.IsInt)},
	Ctz:      {"ctz", 1, 1, pure, all(Type.IsInt)},
	Popcount: {"popcount", 1, 1, pure, all(Type.IsInt)},

	FAdd: {"fadd", 2, 2, pure | floating, all(Type.IsFloat)},
	FSub: {"fsub", 2, 2, pure | floating, all(Type.IsFloat)},
	FMul: {"fmul", 2, 2, pure | floating, all(Type.IsFloat)},
	FDiv: {"fdiv", 2, 2, pure | floating | expensive, all(Type.IsFloat)},
	FNeg: {"fneg", 1, 1, pure | floating, all(Type.IsFloat)},
	Math: {"math", 1, 3, pure | floating | expensive, mathTypes},

	Eq:     {"eq", 2, 2, pure | comparison | commutative, compares(isBits)},
	Ne:     {"ne", 2, 2, pure | comparison | commutative, compares(isBits)},
	ULt:    {"ult", 2, 2, pure | comparison, compares(isIntOrBool)},
	ULe:    {"ule", 2, 2, pure | comparison, compares(isIntOrBool)},
	SLt:    {"slt", 2, 2, pure | comparison | signed, compares(isIntOrBool)},
	SLe:    {"sle", 2, 2, pure | comparison | signed, compares(isIntOrBool)},
	FEq:    {"feq", 2, 2, pure | comparison | floating, compares(Type.IsFloat)},
	FNe:    {"fne", 2, 2, pure | comparison | floating, compares(Type.IsFloat)},
	FLt:    {"flt", 2, 2, pure | comparison | floating, compares(Type.IsFloat)},
	FLe:    {"fle", 2, 2, pure | comparison | floating, compares(Type.IsFloat)},
	Select: {"select", 3, 3, pure, selectTypes},

	UConvert: {"uconvert", 1, 1, pure | conversion, converts(isIntOrBool, isIntOrBool)},
	SConvert: {"sconvert", 1, 1, pure | conversion | signed, converts(isIntOrBool, isIntOrBool)},
	FConvert: {"fconvert", 1, 1, pure | conversion, converts(Type.IsFloat, Type.IsFloat)},
	UToF:     {"utof", 1, 1, pure | conversion, converts(Type.IsInt, Type.IsFloat)},
	SToF:     {"stof", 1, 1, pure | conversion | signed, converts(Type.IsInt, Type.IsFloat)},
	FToU:     {"ftou", 1, 1, pure | conversion, converts(Type.IsFloat, Type.IsInt)},
	FToS:     {"ftos", 1, 1, pure | conversion | signed, converts(Type.IsFloat, Type.IsInt)},
	Bitcast:  {"bitcast", 1, 1, pure, bitcastTypes},

	PtrAdd:  {"ptradd", 2, 2, pure, ptrAddTypes},
	SpaceOf: {"space_of", 1, 1, pure | expensive, exactly(I32, Ptr)},

	Independent: {"independent", 2, 2, pure, exactly(I64, I64, I64)},

	Splat:      {"splat", 1, 1, pure | crossLane, splatTypes},
	Iota:       {"iota", 0, 0, pure | crossLane, all(Type.IsInt)},
	FirstLanes: {"first_lanes", 1, 1, pure | crossLane, exactly(LaneMask, I64)},
	Any:        {"any", 1, 1, pure | crossLane, exactly(Bool, LaneMask)},
	Pick:       {"pick", 2, 2, pure | crossLane, pickTypes},
	LaneBits:   {"lane_bits", 1, 1, pure | crossLane, exactly(I64, LaneMask)},
	Zip:        {"zip", 2, 3, pure | crossLane, zipTypes},
	Unzip:      {"unzip", 2, 3, pure | crossLane, zipTypes},
	Literal:    {"literal", 0, 0, pure | crossLane, patternTypes},
	Shuffle:    {"shuffle", 1, 2, pure | crossLane, patternTypes},
	Permute:    {"permute", 2, 2, pure | crossLane, all(isIndexVector)},

	SubgroupBallot:        {"subgroup_ballot", 1, 1, collective, exactly(I64, Bool)},
	SubgroupShuffle:       {"subgroup_shuffle", 2, 2, collective, exactly(I32, I32, I32)},
	SubgroupReduce:        {"subgroup_reduce", 2, 2, collective, reductionTypes},
	SubgroupInclusiveScan: {"subgroup_inclusive_scan", 2, 2, collective, reductionTypes},
	SubgroupExclusiveScan: {"subgroup_exclusive_scan", 2, 2, collective, reductionTypes},

	Result: {"result", 1, 1, 0, resultType},

	Load:           {"load", 1, 2, loads, accessTypes},
	Store:          {"store", 2, 3, stores, accessTypes},
	Gather:         {"gather", 3, 3, loads, gatherTypes},
	Scatter:        {"scatter", 4, 4, stores, scatterTypes},
	GatherRecords:  {"gather_records", 1, 1, loads | crossLane, recordsTypes},
	ScatterRecords: {"scatter_records", 2, 2, stores | crossLane, recordsTypes},
	Prefetch:       {"prefetch", 1, 1, 0, exactly(Void, Ptr)},
	MemCopy:        {"memcopy", 3, 3, loads | stores, exactly(Void, Ptr, Ptr, I64)},
	MemSet:         {"memset", 3, 3, stores, exactly(Void, Ptr, I8, I64)},

	AtomicLoad: {"atomic_load", 1, 1, atomic | loads, atomicTypes},
	AtomicRMW:  {"atomic_rmw", 2, 2, atomic | loads | stores, atomicTypes},
	AtomicCAS:  {"atomic_cas", 3, 3, atomic | loads | stores, atomicTypes},
	Fence:      {"fence", 0, 0, reads | writes, exactly(Void)},
	Barrier:    {"barrier", 0, 0, reads | writes, barrierTypes},
	Each:       {"each", 1, many, loads | stores, eachTypes},

	Divisible:    {"divisible", 1, 1, mayFault, exactly(Void, Bool)},
	Call:         {"call", 0, many, calls, callTypes},
	CallIndirect: {"call_indirect", 1, many, calls, indirectCallTypes},
	Host:         {"host", 0, many, calls, namedCallTypes},
	Check:        {"check", 0, many, calls, namedCallTypes},
}

func (op Op) has(t trait) bool { return properties[op].traits&t != 0 }

// String returns op's name in the IR's text.
func (op Op) String() string {
	if op >= OpCount {
		return fmt.Sprintf("op%d", uint8(op))
	}
	return properties[op].name
}

// IsConstant reports whether values of op are known without running any block.
func (op Op) IsConstant() bool { return op.has(constant) }

// IsPure reports whether op's result depends only on its operands and the work-item,
// and op has no effect. A division counts as pure, though it may fault.
func (op Op) IsPure() bool { return op.has(pure) }

// IsCommutative reports whether op is an integer operation whose operands may be swapped.
func (op Op) IsCommutative() bool { return op.has(commutative) }

// MayFault reports whether op can fail the launch.
func (op Op) MayFault() bool { return op.has(mayFault) }

// ReadsMemory reports whether op's outcome may depend on what is in memory.
func (op Op) ReadsMemory() bool { return op.has(reads) }

// WritesMemory reports whether memory may look different after op.
func (op Op) WritesMemory() bool { return op.has(writes) }

// IsAtomic reports whether op is an atomic access.
func (op Op) IsAtomic() bool { return op.has(atomic) }

// IsCall reports whether op calls a function, of the module or of the run time.
func (op Op) IsCall() bool { return op.has(call) }

// IsComparison reports whether op compares two values.
func (op Op) IsComparison() bool { return op.has(comparison) }

// IsIntComparison reports whether op compares two values that are not floats.
func (op Op) IsIntComparison() bool { return op.has(comparison) && !op.has(floating) }

// IsFloatArithmetic reports whether op computes with floats. Comparisons and conversions don't count.
func (op Op) IsFloatArithmetic() bool { return op.has(floating) && !op.has(comparison) }

// IsConversion reports whether op gives its operand's value in another type. Bitcast doesn't.
func (op Op) IsConversion() bool { return op.has(conversion) }

// IsDivision reports whether op gives an integer quotient or remainder, and so faults on a zero divisor.
func (op Op) IsDivision() bool { return op.has(division) }

// IsShift reports whether op shifts its first operand.
func (op Op) IsShift() bool { return op.has(shift) }

// IsSigned reports whether op takes its integers to be signed.
func (op Op) IsSigned() bool { return op.has(signed) }

// IsCrossLane reports whether op relates the lanes of a vector to each other.
func (op Op) IsCrossLane() bool { return op.has(crossLane) }

// IsCollective reports whether op's result depends on the other work-items of the sub-group, and on
// which of them have reached it. It has no effect, but a pass must not move it to another block.
func (op Op) IsCollective() bool { return op.has(collective) }

// IsCheap reports whether op is pure, can't fault and takes a few cycles at most.
// A pass may compute such a value again, or where it may not be needed.
func (op Op) IsCheap() bool { return op.has(pure) && !op.has(expensive) }
