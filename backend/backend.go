// Package backend is the interface that a vendor implements to bring a device to zeoffload. A back end does the
// four things that depend on the hardware. It allocates memory, compiles plain kernels, copies and launches:
//
//	program, _ := device.Build(spirv, "")
//	kernel, _ := program.Kernel(name)
//	queue, _ := device.NewQueue()
//	_ = queue.Launch(ctx, &backend.Launch{Kernel: kernel, Groups: one, GroupSize: one})
//
// zeoffload does the rest: a Level Zero driver, with its lists, events and checks of arguments; global variables,
// constructors, libraries, printf and malloc; OpenMP; and the command. Give a back end to plugin.Driver, and test
// it with package backendtest.
//
// The host and the device share one 64-bit address space, in which no two allocations overlap.
// Methods may be called from several goroutines at once, except where Queue says otherwise.
// An error that matches errors.ErrUnsupported becomes ZE_RESULT_ERROR_UNSUPPORTED_FEATURE.
package backend

import "context"

// Device is one device. It must be comparable, as a pointer is, and it lives as long as the process.
type Device interface {
	// Info describes the device. It is called before any other method.
	Info() Info
	// Alloc returns size bytes at a multiple of Alignment. size is more than zero.
	Alloc(kind MemoryKind, size int) (Memory, error)
	// Build compiles a module of plain SPIR-V. The text of an error becomes the build log.
	//
	// Plain SPIR-V is valid for OpenCL's environment, and its kernels use only their parameters, built-in variables
	// and work-group variables. It has no imports, other program-scope variables, function pointers, recursion or
	// printf. It holds no address of an allocation, so what is compiled from it may be cached.
	//
	// options are the client's. Many are meant for Intel's GPU compiler; ignore those that you don't know.
	Build(spirv []byte, options string) (Program, error)
	NewQueue() (Queue, error)
}

// Alignment is that of every allocation, in bytes. It suits OpenCL's largest type.
const Alignment = 128

// MemoryKind says who may use an allocation.
type MemoryKind int

// The kinds of memory. Kernels may use all three, whether or not an argument points to them.
const (
	DeviceMemory MemoryKind = iota // the host uses it only through Queue.Copy
	HostMemory                     // the host uses it directly
	SharedMemory                   // likewise, and it may migrate
)

func (k MemoryKind) String() string { return [...]string{"device", "host", "shared"}[k] }

// Memory is an allocation.
type Memory interface {
	Address() uintptr
	Free() error
}

// Program is a compiled module.
type Program interface {
	// Log returns what the compiler had to say, if anything.
	Log() string
	// Kernel returns an entry point, which lives as long as the program. It is called at most once for each.
	Kernel(name string) (Kernel, error)
	// Close is called when none of its kernels is running.
	Close() error
}

// Kernel is an entry point. It holds no arguments, so several queues may launch it at once.
type Kernel interface {
	Info() KernelInfo
}

// KernelInfo is what the device's compiler made of a kernel.
type KernelInfo struct {
	LocalSize     uint64 // bytes of its own work-group variables
	PrivateSize   uint64 // bytes for each work-item
	MaxGroupItems uint32 // zero stands for Info.MaxGroupItems
	SubgroupSize  uint32 // zero stands for one
	// PreferredMultiple is what the size of a group should be a multiple of, for speed. Zero stands for one.
	PreferredMultiple uint32
}

// Queue runs commands, one at a time. Each returns when its work is done, and is visible to the host and to other
// queues. A fault, such as a bad address, should be that command's error and leave the device usable.
type Queue interface {
	// Copy copies between two ranges that don't overlap, of which at least one is in DeviceMemory.
	// The other is within an allocation too, or is accessible memory of the host's own. size is more than zero.
	Copy(dst, src uintptr, size int) error
	// Launch runs a kernel. It must not change the launch, or keep it.
	// If Info.CanAbort is set, it returns an error soon after ctx ends.
	Launch(ctx context.Context, launch *Launch) error
	Close() error
}

// Launch is one run of a kernel. It is within the limits of Info and KernelInfo.
type Launch struct {
	Kernel Kernel
	// No element of Groups or GroupSize is zero.
	Groups, GroupSize, GlobalOffset [3]uint32
	// Args has one element for each of the kernel's parameters.
	Args []Arg
}

// Arg is a kernel's argument. Its kind says which one of the other fields is set.
type Arg struct {
	Kind    ArgKind
	Value   []byte  // for a ValueArg
	Address uintptr // for a PointerArg; it may be zero, or in the middle of an allocation
	Size    uint64  // for a LocalArg, in bytes; it may be zero
}

// ArgKind says what a parameter takes.
type ArgKind int

// The kinds of argument.
const (
	ValueArg   ArgKind = iota // a number, a vector, or a structure that is passed by value
	PointerArg                // a pointer to global memory
	LocalArg                  // a pointer to work-group memory, which the back end provides for each group
)
