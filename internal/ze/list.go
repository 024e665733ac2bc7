package ze

// #include "calls.h"
import "C"

import (
	"errors"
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

// NewList creates a list on a queue group. api is the driver's. With inOrder,
// the list is in order if both the driver and the loader know of that.
func (c *Context) NewList(ordinal int, api Version, inOrder bool) (List, error) {
	const inOrderFlag = 1 << 1 // which the header of API 1.4 lacks
	t := c.device.t
	desc := C.ze_command_queue_desc_t{
		stype: C.ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, ordinal: C.uint32_t(ordinal), mode: C.ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
	}
	// The validation layers of the loaders that have the first call but not the flag refuse it.
	if inOrder = inOrder && api >= 1<<16|7 && t.CommandListHostSynchronize != nil && (t.lLoaderTranslateHandle == nil || t.DeviceGetRootDevice != nil); inOrder {
		desc.flags = inOrderFlag
	}
	var h C.ze_command_list_handle_t
	if err := check("zeCommandListCreateImmediate", C.zoCommandListCreateImmediate(t, c.h, c.device.h, &desc, &h)); err != nil {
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

// Launch is a launch, with the changes to make to the kernel's state first.
type Launch struct {
	Groups    [3]uint32
	GroupSize [3]uint32 // zeros leave it as it is

	arguments []C.zo_argument
	values    []byte
}

// Reset forgets the changes and keeps their memory.
func (l *Launch) Reset() {
	l.GroupSize, l.arguments, l.values = [3]uint32{}, l.arguments[:0], l.values[:0]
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

// Launch appends a launch.
func (l *List) Launch(after bool, k Kernel, launch *Launch) error {
	g, s := &launch.Groups, &launch.GroupSize
	desc := C.zo_launch{
		groups:         C.ze_group_count_t{C.uint32_t(g[0]), C.uint32_t(g[1]), C.uint32_t(g[2])},
		group_size:     [3]C.uint32_t{C.uint32_t(s[0]), C.uint32_t(s[1]), C.uint32_t(s[2])},
		argument_count: C.uint32_t(len(launch.arguments)),
	}
	return checkOutcome(C.zo_append_launch(l.object(), cBool(after), number(unsafe.Pointer(k.h)), desc,
		unsafe.SliceData(launch.arguments), (*C.char)(unsafe.Pointer(unsafe.SliceData(launch.values)))))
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

// Signal appends a barrier that signals e, which it resets first if asked to.
// Unless stamp is zero, the device first writes its time to that address.
func (l *List) Signal(after bool, e *Event, stamp uint64, reset bool) error {
	return checkOutcome(C.zo_append_signal(l.object(), cBool(after), number(unsafe.Pointer(e.h)), C.zo_address(stamp), cBool(reset)))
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
