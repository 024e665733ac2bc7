// Package backend has the types that describe a device, its memory and its kernels.
package backend

// MemoryKind says who may use an allocation.
type MemoryKind int

// The kinds of memory. Kernels may use all three, whether or not an argument points to them.
const (
	DeviceMemory MemoryKind = iota // the host uses it only through a Queue
	HostMemory                     // the host uses it directly
	SharedMemory                   // likewise, and it may migrate
)

func (k MemoryKind) String() string { return [...]string{"device", "host", "shared"}[k] }

// Memory is an allocation.
type Memory interface {
	Address() uintptr
	Free() error
}

// Kernel is an entry point. It holds no arguments, so several queues may launch it at once.
type Kernel interface {
	Info() KernelInfo
}

// KernelInfo is what the device's compiler made of a kernel.
type KernelInfo struct {
	LocalSize     uint64 // bytes of its own work-group variables
	PrivateSize   uint64 // bytes for each work-item
	MaxGroupItems uint32
	SubgroupSize  uint32 // at least one
	// PreferredMultiple is what the size of a group should be a multiple of, for speed.
	PreferredMultiple uint32
}
