package backend

// Info describes a device. The core answers Level Zero's queries from it, and enforces its limits.
type Info struct {
	// Name gives the back end and the model, as in "CPU (AMD EPYC 9B45)".
	Name               string
	GPU                bool // or else a CPU
	Integrated         bool // it uses the host's memory chips
	VendorID, DeviceID uint32
	ComputeUnits       int
	ClockRate          int // in MHz, or zero if unknown

	// Compiler identifies what builds the device's binaries, with its version. Clients key their caches on it.
	Compiler string

	// These are in bytes.
	MemorySize, MaxAllocSize uint64
	CacheSize                uint64 // zero if unknown
	MaxLocalSize             uint64 // of work-group memory
	MaxArgsSize              uint64 // of all of a kernel's arguments
	PrintfBufferSize         uint32

	MaxGroupItems uint32
	MaxGroupSize  [3]uint32
	SubgroupSizes []uint32 // at most eight
	// CooperativeGroups is how many work-groups are sure to run at once, and so may wait for each other.
	CooperativeGroups int

	// SPIRVMinor is n if the device takes SPIR-V up to version 1.n.
	SPIRVMinor                int
	Float16, Float32, Float64 FloatFeatures // zero if the type is not supported
	Atomic64                  bool
	FloatAtomics              bool // add, min and max, for each supported type, in global and work-group memory
	DotProduct                bool // of packed 8-bit integers

	// ConcurrentAccess says that the host may use host and shared memory, with atomics too, while a kernel does.
	ConcurrentAccess bool
	// SystemMemory says that kernels can use any of the host's memory, such as that from malloc.
	SystemMemory bool
	// CanAbort says that Queue.Abort can stop a running kernel.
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
