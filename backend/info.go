package backend

// Info describes a device. zeoffload answers Level Zero's queries from it, and enforces its limits.
// A field that is marked "optional" may be zero.
type Info struct {
	Name string
	// CPU says that the device is the host's own processor. Level Zero lists any other as a GPU.
	CPU                bool
	Integrated         bool   // it uses the host's memory chips
	VendorID, DeviceID uint32 // optional
	ComputeUnits       int
	ClockRate          int // in MHz; optional

	// Compiler identifies what builds the device's programs, with its version. Clients key their caches on it.
	Compiler string

	// These are in bytes.
	MemorySize, MaxAllocSize uint64
	CacheSize                uint64 // optional
	MaxLocalSize             uint64 // of work-group memory
	MaxArgsSize              uint64 // of all of a kernel's arguments; at least 256

	MaxGroupItems uint32
	MaxGroupSize  [3]uint32
	// SubgroupSizes are the sizes that a kernel may require, in rising order; optional.
	SubgroupSizes []uint32
	// CooperativeGroups is how many work-groups are sure to run at once, and so may wait for each other; optional.
	CooperativeGroups int

	// SPIRVMinor is n if the device takes SPIR-V up to version 1.n.
	SPIRVMinor int
	// Capabilities are the numbers of the device's SPIR-V capabilities, beyond those of OpenCL's full profile and
	// of the three fields below. An image that needs another is refused. C++, printf and assert need
	// GenericPointer (38), and malloc needs Int64Atomics (12).
	Capabilities              []uint32
	Float16, Float32, Float64 FloatFeatures // zero if the type is not supported; Float32 must be

	// ConcurrentAccess says that the host may use host and shared memory, with atomics too, while a kernel does.
	ConcurrentAccess bool
	// SystemMemory says that kernels can use any of the host's memory, such as that from malloc.
	SystemMemory bool
	// CanAbort says that Queue.Launch stops a running kernel when its context ends.
	CanAbort bool
}

// FloatFeatures is what a floating-point type supports of IEEE 754.
// The bits are those of OpenCL's cl_device_fp_config.
type FloatFeatures uint32

// The features.
const (
	Denormals FloatFeatures = 1 << iota
	InfinityAndNaN
	RoundToNearest
	RoundToZero
	RoundToInfinity
	FusedMultiplyAdd
	SoftFloat
	RoundedDivideAndSqrt
)
