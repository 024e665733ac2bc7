package ze

// #include "calls.h"
import "C"

import (
	"errors"
	"runtime"
	"unsafe"
)

// List is an asynchronous immediate command list. Its commands may overlap,
// but for those appended with after set, which wait for all before them.
type List struct {
	device Device
	h      C.ze_command_list_handle_t
	// CanFinish says that it has Finish. InOrder says that too, and that its commands never overlap.
	CanFinish, InOrder bool
}

func number(handle unsafe.Pointer) C.uintptr_t { return C.uintptr_t(uintptr(handle)) }

// object is valid for as long as d, whose table is on the heap, is kept alive.
func (d *Device) object(handle unsafe.Pointer) C.zo_object {
	return C.zo_object{number(unsafe.Pointer(d.t)), number(unsafe.Pointer(d.describer)), number(handle)}
}

func (l *List) object() C.zo_object { return l.device.object(unsafe.Pointer(l.h)) }

// NewList creates a list on the device's first queue group that runs kernels. It is in
// order if both the driver and the loader know of that, and may then use the copy engines.
func (c *Context) NewList(p *Properties) (List, error) {
	const inOrderFlag = 1 << 1 // which the header of API 1.4 lacks
	t, api := c.device.t, p.API
	desc := C.ze_command_queue_desc_t{
		stype: C.ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, ordinal: C.uint32_t(p.ComputeOrdinal), mode: C.ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
	}
	// The validation layers of the loaders that have the first call but not the flag refuse it.
	inOrder := api >= 1<<16|7 && t.CommandListHostSynchronize != nil && (t.lLoaderTranslateHandle == nil || t.DeviceGetRootDevice != nil)
	if inOrder {
		desc.flags = inOrderFlag
	}
	if inOrder && p.CopyOffload {
		var pins runtime.Pinner
		defer pins.Unpin()
		hint := &C.zo_copy_offload_desc{stype: C.ZO_STRUCTURE_TYPE_COPY_OFFLOAD, enabled: 1}
		pins.Pin(hint)
		desc.pNext = unsafe.Pointer(hint)
	}
	var h C.ze_command_list_handle_t
	result := C.zoCommandListCreateImmediate(t, c.h, c.device.h, &desc, &h)
	if result == C.ZE_RESULT_ERROR_INVALID_ARGUMENT && desc.pNext != nil { // a validation layer needn't know a vendor's structure
		desc.pNext = nil
		result = C.zoCommandListCreateImmediate(t, c.h, c.device.h, &desc, &h)
	}
	if err := check("zeCommandListCreateImmediate", result); err != nil {
		return List{}, err
	}
	if checksLifetimes() {
		C.zoCommandListReset(t, h) // for the layer's sake, so the driver's answer doesn't matter
	}
	l := List{device: c.device, h: h}
	// A loader has the call whether or not the driver does.
	l.CanFinish = api >= 1<<16|6 && t.CommandListHostSynchronize != nil && !errors.Is(l.Finish(), Unsupported)
	l.InOrder = inOrder && l.CanFinish
	return l, nil
}

// Finish waits for all the commands of a list that CanFinish.
func (l *List) Finish() error { return checkOutcome(C.zo_finish(l.object())) }

// Destroy ends the list, which must be idle.
func (l *List) Destroy() error {
	return check("zeCommandListDestroy", C.zoCommandListDestroy(l.device.t, l.h))
}

func cBool(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

// Copy appends a copy. Go memory must be pinned until it is done.
func (l *List) Copy(after bool, dst, src, size uint64) error {
	return checkOutcome(C.zo_append_copy(l.object(), cBool(after), C.zo_address(dst), C.zo_address(src), C.size_t(size)))
}

// CopyFrom appends a copy from memory of another context, which CanRead has allowed. The list must be idle.
func (l *List) CopyFrom(dst uint64, from *Context, src, size uint64) error {
	return check("zeCommandListAppendMemoryCopyFromContext",
		C.zoCommandListAppendMemoryCopyFromContext(l.device.t, l.h, C.zo_address(dst), from.h, C.zo_address(src), C.size_t(size)))
}

// Access is the kinds of memory that a kernel may reach other than through its arguments.
type Access uint32

// The kinds.
const (
	HostAccess   Access = C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
	DeviceAccess Access = C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
	SharedAccess Access = C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED
)

// Launch is a launch, with the changes to make to the kernel's state first.
type Launch struct {
	Groups    [3]uint32
	GroupSize [3]uint32 // zeros leave it as it is
	Indirect  Access    // zero leaves it as it is
	Signal    *Event    // for the launch to reset and then signal, or nil

	// These are on the heap, where nothing moves. C gets them as integers, which spares cgo's checks.
	desc      *C.zo_launch
	arguments []C.zo_argument
	values    []byte
}

// Reset forgets the changes and keeps their memory.
func (l *Launch) Reset() {
	l.GroupSize, l.Indirect, l.Signal = [3]uint32{}, 0, nil
	l.arguments, l.values = l.arguments[:0], l.values[:0]
}

// SetValue sets an argument.
func (l *Launch) SetValue(index int, value []byte) {
	l.arguments = append(l.arguments, C.zo_argument{C.uint32_t(index), C.int32_t(len(l.values)), C.size_t(len(value))})
	l.values = append(l.values, value...)
	l.values = append(l.values, make([]byte, -len(l.values)&7)...) // a driver may read a pointer in place
}

// SetLocal sets an argument that points to work-group memory.
func (l *Launch) SetLocal(index, size int) {
	l.arguments = append(l.arguments, C.zo_argument{C.uint32_t(index), -1, C.size_t(size)})
}

// SetNull sets an argument to the null pointer. Intel's driver refuses one that is given as eight zero bytes.
func (l *Launch) SetNull(index int) {
	const pointerSize = 8
	l.arguments = append(l.arguments, C.zo_argument{C.uint32_t(index), -1, pointerSize})
}

// Launch appends a launch.
func (l *List) Launch(after bool, k Kernel, launch *Launch) error {
	if launch.desc == nil {
		launch.desc = &C.zo_launch{}
	}
	desc, g, s := launch.desc, &launch.Groups, &launch.GroupSize
	desc.groups = C.ze_group_count_t{C.uint32_t(g[0]), C.uint32_t(g[1]), C.uint32_t(g[2])}
	desc.group_size = [3]C.uint32_t{C.uint32_t(s[0]), C.uint32_t(s[1]), C.uint32_t(s[2])}
	desc.indirect = C.ze_kernel_indirect_access_flags_t(launch.Indirect)
	desc.argument_count = C.uint32_t(len(launch.arguments))
	desc.arguments = number(unsafe.Pointer(unsafe.SliceData(launch.arguments)))
	desc.values = number(unsafe.Pointer(unsafe.SliceData(launch.values)))
	desc.signal = 0
	if launch.Signal != nil {
		desc.signal = number(unsafe.Pointer(launch.Signal.h))
	}
	outcome := C.zo_append_launch(l.object(), cBool(after), number(unsafe.Pointer(k.h)), number(unsafe.Pointer(desc)))
	runtime.KeepAlive(launch)
	return checkOutcome(outcome)
}

// Fill appends a fill. A pattern in Go's memory must be pinned until it is done.
func (l *List) Fill(after bool, dst, size uint64, pattern []byte) error {
	return checkOutcome(C.zo_append_fill(l.object(), cBool(after), C.zo_address(dst), C.size_t(size),
		(*C.char)(unsafe.Pointer(unsafe.SliceData(pattern))), C.size_t(len(pattern))))
}

// Prefetch appends a hint to move shared memory to the device.
func (l *List) Prefetch(address, size uint64) error {
	return check("zeCommandListAppendMemoryPrefetch", C.zoCommandListAppendMemoryPrefetch(l.device.t, l.h, C.zo_address(address), C.size_t(size)))
}

// Signal resets e, and appends a barrier that signals it.
// Unless stamp is zero, the device first writes its time to that address.
func (l *List) Signal(after bool, e *Event, stamp uint64) error {
	return checkOutcome(C.zo_append_signal(l.object(), cBool(after), number(unsafe.Pointer(e.h)), C.zo_address(stamp)))
}

// Await appends a barrier that waits for e, but not for the list's earlier commands.
func (l *List) Await(e *Event) error {
	return checkOutcome(C.zo_append_wait(l.object(), number(unsafe.Pointer(e.h))))
}

// Handle returns the ze_command_list_handle_t.
func (l *List) Handle() uintptr { return uintptr(unsafe.Pointer(l.h)) }

// Abort stops the kernels that are in the list. Only the CPU driver can. It may
// be called while another thread uses the list.
func (l *List) Abort() error {
	const name = "zeoffloadCommandListAbort"
	return check(name, C.zo_call_extension(l.device.extension(name), unwrap(l.device.t, listHandle, unsafe.Pointer(l.h))))
}
