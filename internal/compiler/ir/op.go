package ir

// Op is an operation.
type Op uint8

// The operations. Unless a comment says otherwise, operands have the result's type.
const (
	// Constants belong to no block. Imm holds the bits, or an offset in bytes.
	Const Op = iota
	GlobalAddr
	FuncAddr
	LocalAddr // in work-group memory
	SlotAddr

	Param
	Query // an I64 fact of the launch; see Queried

	// Integers wrap. A shift's count is taken modulo the width. Division by
	// zero fails the launch.
	Add
	Sub
	Mul
	UDiv
	SDiv
	URem
	SRem
	And
	Or
	Xor
	Shl
	LShr
	AShr
	UMulHi
	SMulHi
	Clz
	Ctz
	Popcount

	FAdd
	FSub
	FMul
	FDiv
	FNeg
	Math // the C function Name, without its suffix for the type

	// Comparisons give a Bool. Of those for floats, only FNe holds for a NaN.
	Eq
	Ne
	ULt
	ULe
	SLt
	SLe
	FEq
	FNe
	FLt
	FLe
	Select // Bool, value if true, value if false

	// Conversions. Those to a float round to nearest; from one, towards zero.
	UConvert // truncates or zero-extends
	SConvert // truncates or sign-extends
	FConvert
	UToF
	SToF
	FToU
	FToS
	Bitcast // between types of one size, pointers included

	PtrAdd  // pointer, I64
	SpaceOf // pointer; an I32, one of the Space constants

	// Those above work lane by lane on wide values, and a wide constant is the
	// same in each lane. These relate lanes to each other.
	Splat      // a scalar, in every lane
	Iota       // Imm times the lane's number
	FirstLanes // the lanes whose number is below an I64, which is at most their count
	Any        // whether a set of lanes has one
	Pick       // value, lanes; the value in the first of them
	Scan       // the sum of the lanes before each
	Zip        // two or three operands; of a0 b0 a1 b1 …, vector number Imm
	Unzip      // undoes Zip, and gives operand number Imm
	Reverse    // the lanes, last first

	Result // result Imm of the call Args[0], which it directly follows

	// Memory needs no alignment, but for atomics; the Imm of a Load or a Store is
	// what the image promises, or zero. A wide value is in consecutive
	// elements, and a last operand may give the lanes that take part.
	Load     // pointer
	Store    // pointer, value
	Gather   // pointer, wide signed index, lanes; Imm is the index's scale
	Scatter  // the same, with a value before the lanes
	Prefetch // pointer
	MemCopy  // to, from, I64 size; they may overlap
	MemSet   // to, I8, I64 size
	// Atomics are sequentially consistent and give the old value.
	AtomicLoad // pointer
	AtomicRMW  // pointer, operand; Name is the operation
	AtomicCAS  // pointer, expected, replacement
	Fence
	Barrier // Imm is a Scope
	Each    // the operation Imm, in turn for each of the lanes in its last operand

	Divisible    // Bool; fails as a division by zero does, unless it holds
	Call         // Func, with Args
	CallIndirect // Args[0], with the rest
	Host         // the driver's function Name, with Args
	Check        // zx_check_Name of cgen/check.h, with Args
	OpenMP       // zx_omp_Name of the device's OpenMP runtime, with Args
)

// PushArray is the Name of the Host function that makes a variable-length array. Its
// operands are the array before it, the length, and the size and alignment of an element.
const PushArray = "push_array"

// IsConstant reports whether values of op are known without running any block.
func (op Op) IsConstant() bool { return op <= SlotAddr }

// IsPure reports whether op's result depends on its operands and the
// work-item alone, and it does nothing else. Only a division can fail.
func (op Op) IsPure() bool { return op < Result }

// IsComparison reports whether op compares two values.
func (op Op) IsComparison() bool { return op >= Eq && op <= FLe }

// Commutes reports whether op is an integer operation whose operands may be swapped.
func (op Op) Commutes() bool {
	return op == Add || op == Mul || op >= And && op <= Xor || op == Eq || op == Ne
}

// IsDivision reports whether op fails if its second operand is zero.
func (op Op) IsDivision() bool { return op >= UDiv && op <= SRem }

// Fact is what a Query asks for, in each of three dimensions.
type Fact uint64

// The facts. The other work-item functions are arithmetic on these.
const (
	LocalID Fact = iota
	GroupID
	GroupSize
	GroupCount
	GlobalOffset
	// Row has the work-items along x in a group, or in several that are fused,
	// and then how many of them a strand takes. It has no third dimension.
	Row
	// GlobalID follows from the others. In a widened function, it and LocalID
	// are those of lane 0.
	GlobalID
	SubgroupSize // in dimension 0
)

// The scopes of a Barrier.
const (
	ScopeGroup = iota
	ScopeSubgroup
)

// Queried returns what a Query asks for.
func (v *Value) Queried() (fact Fact, dimension int) { return Fact(v.Imm / 3), int(v.Imm % 3) }

// The results of SpaceOf.
const (
	SpaceGlobal = iota
	SpaceLocal
	SpacePrivate
)
