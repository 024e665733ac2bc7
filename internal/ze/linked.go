package ze

// #include "calls.h"
import "C"

import (
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Linked is zeoffload's own driver, in the same program as its client. Besides its C functions, it has the
// calls of a launch, a copy and a wait as methods. Going from Go to C and back would cost more than those do.
type Linked interface {
	Lookup(name string) unsafe.Pointer

	// List and Kernel return nil unless the handle is live.
	List(spec.CommandListHandle) LinkedList
	Kernel(spec.KernelHandle) LinkedKernel
	AppendLaunchKernel(list LinkedList, kernel LinkedKernel, groups *spec.GroupCount) error

	// Explain returns the result and the description that C would get for a method's error.
	Explain(err error) (spec.Result, string)
}

// LinkedList is a command list of a linked driver.
type LinkedList interface {
	AppendMemoryCopy(dst, src, size uintptr, signal spec.EventHandle, waits []spec.EventHandle) error
	HostSynchronize(nanoseconds uint64) error
}

// LinkedKernel is a kernel of a linked driver.
type LinkedKernel interface {
	SetGroupSize(x, y, z uint32) error
	SetIndirectAccess(flags spec.KernelIndirectAccessFlags) error
	SetArgumentValue(index uint32, size uintptr, value unsafe.Pointer) error
}

// BindLinked is Bind for a linked driver.
func BindLinked(driver Linked) API { return API{NewTable(driver.Lookup), driver} }

// linked returns the list of a linked driver. If it returns nil, the call must go through C.
func (l *List) linked() LinkedList {
	if l.device.linked == nil {
		return nil
	}
	return l.device.linked.List(l.h)
}

// launchLinked is zo_append_launch, for a launch with no barrier and no event.
func (l *List) launchLinked(list LinkedList, kernel LinkedKernel, launch *Launch) error {
	if size := &launch.GroupSize; size[0] != 0 {
		if err := kernel.SetGroupSize(size[0], size[1], size[2]); err != nil {
			return l.checkLinked(C.ZO_GROUP_SIZE, 0, err)
		}
	}
	if launch.Indirect != 0 {
		if err := kernel.SetIndirectAccess(launch.Indirect); err != nil {
			return l.checkLinked(C.ZO_INDIRECT, 0, err)
		}
	}
	for _, a := range launch.arguments {
		var value unsafe.Pointer
		if a.offset >= 0 {
			value = unsafe.Pointer(unsafe.SliceData(launch.values[a.offset:]))
		}
		if err := kernel.SetArgumentValue(uint32(a.index), uintptr(a.size), value); err != nil {
			return l.checkLinked(C.ZO_ARGUMENT, uint32(a.index), err)
		}
	}
	groups := (*spec.GroupCount)(unsafe.Pointer(&launch.Groups))
	return l.checkLinked(C.ZO_LAUNCH, 0, l.device.linked.AppendLaunchKernel(list, kernel, groups))
}

// checkLinked is checkOutcome for the error of a linked driver's method.
func (l *List) checkLinked(step C.zo_step, argument uint32, err error) error {
	if err == nil {
		return nil
	}
	result, description := l.device.linked.Explain(err)
	return stepError(step, argument, result, description)
}
