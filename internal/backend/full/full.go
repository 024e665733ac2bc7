// Package full is the interface between the driver's core and a device that takes whole programs: with variables,
// imports, function pointers and printf. The CPU device implements it, as its compiler does better with those than
// with their rewritten forms. For every other device, package plain implements it on top of package backend.
//
// The core (internal/driver/core) is Level Zero: handles, validation, command lists, events, fences,
// strict mode and the resolution of imports. A device builds modules, owns memory and runs commands:
//
//	context, _ := device.NewContext()
//	built, _ := context.Build(&full.Source{Unit: full.Unit{Code: spirv}})
//	_ = built.Module.Bind([]full.Module{built.Module})
//	kernel, _ := built.Module.Kernel(0)
//	queue, _ := context.NewQueue()
//	_ = queue.Launch(&full.Launch{Kernel: kernel, Groups: one, GroupSize: one})
//
// The core has checked every argument against Info and KernelInfo before it calls a back end.
// Methods may be called from several goroutines at once, except where Queue says otherwise.
// An error that matches errors.ErrUnsupported becomes ZE_RESULT_ERROR_UNSUPPORTED_FEATURE.
package full

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/backend"
)

// Device is one device of a back end. It lives as long as the process.
type Device interface {
	// Info describes the device. The caller must not change the result.
	Info() *Info
	NewContext() (Context, error)
}

// Info describes a device to the core. Its SubgroupSizes has one to eight sizes, and its Capabilities are not used.
type Info struct {
	backend.Info
	PrintfBufferSize uint32
	Atomic64         bool
	FloatAtomics     bool // add, min and max, for each supported type, in global and work-group memory
	DotProduct       bool // of packed 8-bit integers
	MapsFiles        bool // its contexts are Mappers
	// Images says that kernels take image objects and samplers in the form that package imageobject gives them.
	Images bool
}

// Context owns memory, modules and queues. Addresses mean the same to all of them, and to the host.
type Context interface {
	// Configure replaces the settings. It is called only before the context has memory or modules.
	Configure(Settings) error
	// Alloc returns size bytes, which is more than zero. align is a power of two, or zero for the device's choice.
	Alloc(kind backend.MemoryKind, size, align int) (backend.Memory, error)
	// Build compiles and loads a module. The text of an error becomes the build log.
	Build(*Source) (*Built, error)
	NewQueue() (Queue, error)
	// Close is called once the context's memory is freed, and its modules and queues are closed.
	Close() error
}

// Settings are a client's choices for one context. A back end refuses those that it can't honour.
type Settings struct {
	// Checked builds kernels with run-time checks of their memory accesses.
	Checked bool
	// Imports are C functions for kernels to call, by name. A nil function is a weak import that is absent.
	Imports map[string]unsafe.Pointer
}

// Paged is for a Memory or a Module that lies in ordinary pages of the process, and has them to
// itself. Strict mode protects those pages, so that the host faults if it touches device memory.
type Paged interface {
	// Pages returns the whole pages that hold the allocation, or the module's writable variables.
	Pages() []byte
}

// Queue runs commands. The core makes one for each command queue and immediate list, and does all
// the ordering itself. So it runs one command at a time, and each returns when its work is done and
// is visible to the host and to other queues. Only Abort may be called during a command.
//
// A fault, such as a bad address, should be that command's error and leave the device usable.
type Queue interface {
	// Copy copies between any two addresses, of this context's memory or of the host's own.
	Copy(dst, src uintptr, size int) error
	// Fill repeats a pattern, whose length is a power of two. The last copy is cut short if need be.
	Fill(dst uintptr, size int, pattern []byte) error
	// Launch runs a kernel. It must not change the launch, or keep it.
	Launch(*Launch) error
	// Abort makes the Launch that is under way, if any, return reason soon.
	// It is called only if Info.CanAbort is set.
	Abort(reason error)
	Close() error
}

// Bytes returns the memory at an address, for a caller that knows that the host may touch it.
func Bytes(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}
