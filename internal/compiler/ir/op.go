package ir

import "math/bits"

// Op is an operation. The table in properties.go has each one's name, operands
// and effects. The order of the constants means nothing.
type Op uint8

// The operations. Unless a comment says otherwise, operands have the result's type.
const (
	// Constants belong to no block. Imm holds the bits of a Const, and the offset in
	// bytes of an address. A vector constant is the same in every lane.

	Const Op = iota
	GlobalAddr
	FuncAddr
	LocalAddr // in work-group memory
	SlotAddr

	Param // of a block
	Query // an I64 that describes the launch or the work-item; see Queried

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

	// Conversions to a float round to nearest. Those to an integer round towards zero.

	UConvert // truncates or zero-extends
	SConvert // truncates or sign-extends
	FConvert
	UToF
	SToF
	FToU
	FToS
	Bitcast // between types of one size, pointers included

	PtrAdd  // pointer, I64
	SpaceOf // pointer; gives an I32, one of the Space constants

	Independent // I64, I64; gives the first, and marks it as Imm says

	// On vectors, the operations above work lane by lane. These relate lanes to each other.

	Splat      // scalar; gives it in every lane
	Iota       // Imm times the lane's number; a scalar one marks that value for the vectorizer
	FirstLanes // I64 n, at most the number of lanes; gives the mask of the first n
	Any        // mask; whether it has a lane
	Pick       // vector, mask; the value in the mask's first lane
	LaneBits   // mask; gives an I64 with a bit for each of its lanes
	Zip        // two or three vectors; interleaves them as a0 b0 a1 b1 … and gives vector number Imm of that
	Unzip      // undoes Zip, and gives operand number Imm
	Literal    // the numbers of its Pattern
	Shuffle    // one or two vectors; each lane takes the one of theirs that the Pattern numbers
	Permute    // a vector of I32 or I64, and one of lane numbers; each lane takes the value of that lane, modulo their count

	// A collective is among the work-items of a sub-group that have reached it together. A reduction or a scan
	// takes a value of 32 or 64 bits and the identity. Its Name is one that Builder.Combine knows.

	SubgroupBallot  // Bool; gives an I64 with the bit of each lane in which it is true
	SubgroupShuffle // I32, I32 lane; gives the value in that lane, or any value if that lane is not taking part
	SubgroupReduce  // Imm, unless it is zero, is the size of the clusters of lanes that are reduced apart
	SubgroupInclusiveScan
	SubgroupExclusiveScan

	Result // result number Imm of the call Args[0], which it directly follows

	// Only atomics need aligned memory. The Imm of a Load or a Store is the alignment
	// that the image promises, or zero. A vector is in consecutive elements, and
	// its access may take a mask as a last operand.

	Load    // pointer
	Store   // pointer, value
	Gather  // pointer, vector of signed indexes, mask; Imm scales the indexes
	Scatter // the same, with a value before the mask
	// GatherRecords takes a vector of pointers, each to a record of several elements. Laid end to end,
	// the records make as many vectors, of which it gives one. RecordsImm makes its Imm. It has no mask.
	GatherRecords
	ScatterRecords // the same, with that vector as a second operand
	Prefetch       // pointer
	MemCopy        // to, from, I64 size; the two ranges may overlap
	MemSet         // to, I8, I64 size

	// Atomics are sequentially consistent, and give the old value.

	AtomicLoad // pointer
	AtomicRMW  // pointer, operand; Name is the operation
	AtomicCAS  // pointer, expected, replacement
	Fence
	Barrier // Imm is a scope
	Each    // the scalar operation Imm, once for each lane of the mask that is its last operand

	Divisible    // Bool; if it is false, the launch fails as for a division by zero
	Call         // Func, with Args
	CallIndirect // Args[0], with the rest
	Host         // the driver's function Name, with Args
	Check        // the back end's run-time check Name, with Args

	// OpCount is the number of operations.
	OpCount
)

// RecordsImm returns the Imm of a GatherRecords or a ScatterRecords. The number of fields is a power of two, and a record fits in a register.
func RecordsImm(fields, vector int) uint64 { return uint64(fields + vector) }

// Records undoes RecordsImm.
func (v *Value) Records() (fields, vector int) {
	fields = 1 << (bits.Len64(v.Imm) - 1)
	return fields, int(v.Imm) - fields
}

// PushArray is the Name of the Host function that makes a variable-length array. Its
// operands are the array before it, the length, and the size and alignment of an element.
const PushArray = "push_array"

// Fact is what a Query asks for, in each of three dimensions.
type Fact uint64

// The facts. SPIR-V's other built-in variables are computed from these.
const (
	LocalID Fact = iota
	GroupID
	GroupSize
	GroupCount
	GlobalOffset
	// Row is not a size in space. Its dimension 0 is the number of work-items along x in
	// the group, or in several fused groups. Dimension 1 is how many of them a batch takes,
	// and dimension 2 is the number of such rows.
	Row
	// GlobalID follows from the others. In a vectorized function, it and LocalID
	// are those of lane 0.
	GlobalID

	// The rest have only dimension 0.

	SubgroupSize // that of a full one, which is a power of two
	CacheLines   // how many the launch's threads have between them, or zero if no store should bypass the caches
	LinearID     // within the group, with x changing fastest
	SubgroupID   // LinearID / SubgroupSize
	SubgroupLane // LinearID % SubgroupSize

	// FactCount is the number of facts.
	FactCount
)

var factNames = [FactCount]string{
	LocalID: "local_id", GroupID: "group_id", GroupSize: "group_size", GroupCount: "group_count",
	GlobalOffset: "global_offset", Row: "row", GlobalID: "global_id", SubgroupSize: "subgroup_size",
	CacheLines: "cache_lines", LinearID: "linear_id", SubgroupID: "subgroup_id", SubgroupLane: "subgroup_lane",
}

func (f Fact) String() string { return factNames[f] }

// Along returns the Imm of a Query for the fact in a dimension.
func (f Fact) Along(dimension int) uint64 { return 3*uint64(f) + uint64(dimension) }

// Queried returns what a Query asks for.
func (v *Value) Queried() (fact Fact, dimension int) { return Fact(v.Imm / 3), int(v.Imm % 3) }

// The kinds of Independent. All but the first say that a loop's iterations may run on different threads,
// unless the second operand is zero. Package parallel reads them.
const (
	RegionStart = iota // where a parallel region begins; it gives the second operand of that region's marks
	LoopStart          // the first value of a worksharing loop's counter
	ChunkStart         // the same, for the loop that is nested in a loop over chunks
	ChunkEnd           // the last value of that counter
	SimdStart          // the first value of a simd loop's counter
)

// The scopes of a Barrier.
const (
	ScopeGroup = iota
	ScopeSubgroup
)

// The results of SpaceOf.
const (
	SpaceGlobal = iota
	SpaceLocal
	SpacePrivate
)
