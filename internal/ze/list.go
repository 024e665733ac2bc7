package ze

// #include "calls.h"
import "C"

import (
	"errors"
	"math"
	"runtime"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// List is an asynchronous immediate command list. Its commands may overlap,
// except that one which is appended with after set waits for all before it.
type List struct {
	device Device
	h      spec.CommandListHandle

	CanFinish bool // Finish works
	InOrder   bool // Finish works, and the commands never overlap
}

// object is valid for as long as d, and with it the table, is kept alive.
func (d *Device) object(handle uintptr) C.zo_object {
	return C.zo_object{d.t.address(), C.uintptr_t(d.describer), C.uintptr_t(handle)}
}

func (l *List) object() C.zo_object { return l.device.object(uintptr(l.h)) }

// NewList creates a list on the device's first queue group that runs kernels. It is in order
// if both the driver and the loader support that, and may then use the copy engines.
func (c *Context) NewList(p *Properties) (List, error) {
	t := c.device.t
	desc := spec.CommandQueueDesc{Stype: spec.StructureTypeCommandQueueDesc, Ordinal: uint32(p.ComputeOrdinal), Mode: spec.CommandQueueModeAsynchronous}
	hasSynchronize := t.zeCommandListHostSynchronize != 0
	// An old loader's validation layer refuses the flag.
	inOrder := p.API >= spec.Version(7) && hasSynchronize && !t.isOldLoader()
	if inOrder {
		desc.Flags = spec.CommandQueueFlagInOrder
	}
	if inOrder && p.CopyOffload {
		var pins runtime.Pinner
		defer pins.Unpin()
		desc.PNext = chain(&spec.IntelCopyOffloadHint{Stype: spec.StructureTypeIntelCopyOffloadHint, Enabled: 1}, &pins)
	}
	var h spec.CommandListHandle
	result := t.CommandListCreateImmediate(c.h, c.device.h, &desc, &h)
	if result == spec.ResultErrorInvalidArgument && desc.PNext != 0 { // a validation layer needn't know a vendor's structure
		desc.PNext = 0
		result = t.CommandListCreateImmediate(c.h, c.device.h, &desc, &h)
	}
	if err := check("zeCommandListCreateImmediate", result); err != nil {
		return List{}, err
	}
	if checksLifetimes() {
		_ = t.CommandListReset(h) // for the layer's sake, so the driver's answer doesn't matter
	}
	l := List{device: c.device, h: h}
	if p.API >= spec.Version(6) && hasSynchronize {
		err := l.Finish() // a loader has the call whether or not the driver does
		l.CanFinish = !errors.Is(err, errors.ErrUnsupported)
	}
	l.InOrder = inOrder && l.CanFinish
	return l, nil
}

// Handle returns the ze_command_list_handle_t.
func (l *List) Handle() uintptr { return uintptr(l.h) }

// Finish waits for all the commands of a list that CanFinish.
func (l *List) Finish() error {
	if list := l.linked(); list != nil {
		return l.checkLinked(C.ZO_FINISH, 0, list.HostSynchronize(math.MaxUint64))
	}
	return checkOutcome(C.zo_finish(l.object()))
}

// Destroy ends the list, which must be idle.
func (l *List) Destroy() error {
	return check("zeCommandListDestroy", l.device.t.CommandListDestroy(l.h))
}

// Abort stops the kernels that are in the list. Only the CPU device can. It may be called while another thread uses the list.
func (l *List) Abort() error {
	return check("zeoffloadCommandListAbort", l.device.bypass.own.CommandListAbort(unwrap(l.device.t, listKind, l.h)))
}

func cBool(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

// Copy appends a copy. Go memory must be pinned until it is done.
func (l *List) Copy(after bool, dst, src, size uint64) error {
	if list := l.linked(); list != nil && !after && dst != 0 && src != 0 {
		return l.checkLinked(C.ZO_COPY, 0, list.AppendMemoryCopy(uintptr(dst), uintptr(src), uintptr(size), 0, nil))
	}
	return checkOutcome(C.zo_append_copy(l.object(), cBool(after), C.uintptr_t(dst), C.uintptr_t(src), C.size_t(size)))
}

// CopyFrom appends a copy from memory of another context, which CanRead has allowed. The list must be idle.
func (l *List) CopyFrom(dst uint64, from *Context, src, size uint64) error {
	result := l.device.t.CommandListAppendMemoryCopyFromContext(l.h, uintptr(dst), from.h, uintptr(src), uintptr(size), 0, nil)
	return check("zeCommandListAppendMemoryCopyFromContext", result)
}

// Fill appends a fill. A pattern in Go's memory must be pinned until it is done.
func (l *List) Fill(after bool, dst, size uint64, pattern []byte) error {
	start := (*C.char)(unsafe.Pointer(unsafe.SliceData(pattern)))
	return checkOutcome(C.zo_append_fill(l.object(), cBool(after), C.uintptr_t(dst), C.size_t(size), start, C.size_t(len(pattern))))
}

// Prefetch appends a hint to move shared memory to the device.
func (l *List) Prefetch(address, size uint64) error {
	return check("zeCommandListAppendMemoryPrefetch", l.device.t.CommandListAppendMemoryPrefetch(l.h, uintptr(address), uintptr(size)))
}

// Signal resets e, and appends a barrier that signals it.
// Unless stamp is zero, the device first writes its time to that address.
func (l *List) Signal(after bool, e *Event, stamp uint64) error {
	return checkOutcome(C.zo_append_signal(l.object(), cBool(after), C.uintptr_t(e.h), C.uintptr_t(stamp)))
}

// Await appends a barrier that waits for e, but not for the list's earlier commands.
func (l *List) Await(e *Event) error {
	return checkOutcome(C.zo_append_wait(l.object(), C.uintptr_t(e.h)))
}
