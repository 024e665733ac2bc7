package core

// The extension structures that a client chains to pNext.
//
// One on a descriptor says what the call is to do, so any but a known hint is refused.
// One on a structure of properties asks a further question, which is answered if the driver knows it.

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/support/memfault"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// extension is how every such structure starts.
type extension struct {
	stype spec.StructureType
	next  uintptr
}

// firstField returns the member that follows pNext.
func firstField[T uint32 | uintptr | [2]uint32 | [3]uint32](x *extension) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(x), unsafe.Sizeof(*x)))
}

var errBadChain = errors.New("pNext is neither null nor a chain of extension structures")

// eachExtension stops at visit's first error. The chain comes as a number, as a client
// may have left garbage there, and Go's runtime crashes on a pointer into the first page.
func eachExtension(next uintptr, visit func(*extension) error) (err error) {
	const longest = 64 // a longer chain is taken to be a cycle
	if next == 0 {
		return nil
	}
	walk := func() {
		for count := 0; next != 0 && err == nil; count++ {
			if count == longest || next < uintptr(os.Getpagesize()) {
				err = errBadChain
				return
			}
			x := *(**extension)(unsafe.Pointer(&next))
			err = visit(x)
			next = x.next
		}
	}
	if memfault.Catch(walk) != nil {
		return errBadChain
	}
	return err
}

// refusedNames names, for the error, the structures that programs are known to pass.
var refusedNames = map[spec.StructureType]string{
	spec.StructureTypeExternalMemoryExportDesc:    "export of memory",
	spec.StructureTypeExternalMemoryExportFd:      "export of memory",
	spec.StructureTypeExternalMemoryExportWin32:   "export of memory",
	spec.StructureTypeExternalMemoryImportFd:      "import of memory",
	spec.StructureTypeExternalMemoryImportWin32:   "import of memory",
	spec.StructureTypeExternalMemmapSysmemExtDesc: "mapping of system memory",
	spec.StructureTypeRaytracingMemAllocExtDesc:   "memory for ray tracing",
	spec.StructureTypeMutableCommandListExpDesc:   "a mutable command list",
}

func (x *extension) refuse() error {
	if name := refusedNames[x.stype]; name != "" {
		return fmt.Errorf("pNext asks for %s (structure type %#x), which zeoffload's driver lacks", name, x.stype)
	}
	return fmt.Errorf("pNext has a structure of type %#x, which zeoffload's driver doesn't take here", x.stype)
}

// isHint reports whether a call means the same without the structure.
func (x *extension) isHint() bool {
	switch x.stype {
	case spec.StructureTypeRelaxedAllocationLimitsExpDesc, spec.StructureTypeRelaxedAllocationLimitsExtDesc:
		return true // the limit that the device reports is its real one
	case spec.StructureTypeMemoryCompressionHintsExtDesc, spec.StructureTypePowerSavingHintExpDesc,
		spec.StructureTypeSchedulingHintExpDesc, spec.StructureTypeIntelCopyOffloadHint:
		return true
	case spec.StructureTypeExternalMemoryExportDesc:
		return *firstField[uint32](x) == 0 // no kind of export is asked for
	case spec.StructureTypeEventSyncModeDesc:
		const waysToWait = spec.EventSyncModeFlagLowPowerWait | spec.EventSyncModeFlagSignalInterrupt
		return *firstField[uint32](x)&^uint32(waysToWait) == 0
	}
	return false
}

// CheckDescriptor takes a descriptor's pNext, and refuses what would change the call's meaning, unless the call reads it.
func CheckDescriptor(next uintptr, read ...spec.StructureType) error {
	return readDescriptor(next, func(x *extension) bool { return slices.Contains(read, x.stype) })
}

// findExtension returns the client's structure of a type, or nil. It takes a bad chain to end where it goes wrong.
func findExtension[T comparable](next uintptr, stype spec.StructureType) (found *T) {
	_ = eachExtension(next, func(x *extension) error {
		if x.stype == stype {
			found = (*T)(unsafe.Pointer(x))
		}
		return nil
	})
	return found
}

// ReadDriverRequest is CheckDescriptor for zeInitDrivers. It returns our own extension, or nil.
func ReadDriverRequest(next uintptr) (request *spec.ZeoffloadDriverDesc, err error) {
	err = readDescriptor(next, func(x *extension) bool {
		if x.stype != spec.StructureTypeZeoffloadDriverDesc {
			return false
		}
		request = new(*(*spec.ZeoffloadDriverDesc)(unsafe.Pointer(x)))
		return true
	})
	return request, err
}

// readDescriptor refuses each structure that honour doesn't take, unless it is a hint.
func readDescriptor(next uintptr, honour func(*extension) bool) error {
	err := eachExtension(next, func(x *extension) error {
		honoured := honour(x)
		if honoured || x.isHint() {
			return nil
		}
		return x.refuse()
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errBadChain):
		return Because(errArgument, err)
	}
	return Because(errUnsupported, err)
}

// answerExtensions takes the pNext of a query. Programs often leave that field unset,
// so garbage is not an error. kernel is nil unless the query is about one.
func (d *Device) answerExtensions(next uintptr, kernel *backend.KernelInfo) error {
	err := eachExtension(next, func(x *extension) error { return d.answerExtension(x, kernel) })
	if err != nil && !errors.Is(err, errBadChain) {
		return Because(errUnsupported, err)
	}
	return nil
}

func (d *Device) answerExtension(x *extension, kernel *backend.KernelInfo) error {
	switch x.stype {
	case spec.StructureTypeExternalMemoryExportFd, spec.StructureTypeExternalMemoryExportWin32:
		return x.refuse() // the caller would go on to use the handle
	case spec.StructureTypeEuCountExt:
		*firstField[uint32](x) = uint32(d.info.ComputeUnits)
	case spec.StructureTypeFloatAtomicExtProperties:
		*firstField[[3]uint32](x) = [3]uint32{d.floatAtomics(d.info.Float16), d.floatAtomics(d.info.Float32), d.floatAtomics(d.info.Float64)}
	case spec.StructureTypeKernelPreferredGroupSizeProperties:
		if kernel != nil {
			*firstField[uint32](x) = kernel.PreferredMultiple
		}
	case spec.StructureTypeKernelMaxGroupSizeExtProperties:
		if kernel != nil {
			*firstField[uint32](x) = kernel.MaxGroupItems
		}
	case spec.StructureTypeSchedulingHintExpProperties:
		*firstField[uint32](x) = uint32(schedulingHints)
	case spec.StructureTypeDriverMemoryFreeExtProperties:
		*firstField[uint32](x) = uint32(freePolicies)
	case spec.StructureTypeEventQueryKernelTimestampsExtProperties:
		*firstField[uint32](x) = uint32(spec.EventQueryKernelTimestampsExtFlagKernel | spec.EventQueryKernelTimestampsExtFlagSynchronized)
	case spec.StructureTypeDeviceReadonlyMemoryExtProperties:
		*firstField[uint32](x) = uint32(spec.DeviceReadonlyMemoryCapabilityNone)
		if d.info.MapsFiles {
			*firstField[uint32](x) = uint32(spec.DeviceReadonlyMemoryCapabilityEnforced)
		}

	// The driver has none of the remaining features, and says so with zeros.
	case spec.StructureTypeDriverDdiHandlesExtProperties, spec.StructureTypeDeviceEventProperties:
		*firstField[uint32](x) = 0
	case spec.StructureTypeDeviceRaytracingExtProperties, spec.StructureTypeMutableCommandListExpProperties:
		*firstField[[2]uint32](x) = [2]uint32{}
	case spec.StructureTypeCacheReservationExtDesc:
		*firstField[uintptr](x) = 0
	}
	return nil
}

// floatAtomics returns the atomic operations that a floating-point type has.
func (d *Device) floatAtomics(features backend.FloatFeatures) uint32 {
	if features == 0 || !d.info.FloatAtomics {
		return 0
	}
	return uint32(spec.DeviceFpAtomicExtFlagGlobalLoadStore | spec.DeviceFpAtomicExtFlagLocalLoadStore |
		spec.DeviceFpAtomicExtFlagGlobalAdd | spec.DeviceFpAtomicExtFlagLocalAdd |
		spec.DeviceFpAtomicExtFlagGlobalMinMax | spec.DeviceFpAtomicExtFlagLocalMinMax)
}
