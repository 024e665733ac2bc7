package ze

// #include "calls.h"
import "C"

import "unsafe"

// List is an asynchronous immediate command list. Its commands may overlap,
// but for those appended with after set, which wait for all before them.
type List struct {
	device Device
	h      C.ze_command_list_handle_t
}

// NewList creates a list on a queue group.
func (c *Context) NewList(ordinal int) (List, error) {
	desc := C.ze_command_queue_desc_t{
		stype: C.ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, ordinal: C.uint32_t(ordinal), mode: C.ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
	}
	var h C.ze_command_list_handle_t
	err := check("zeCommandListCreateImmediate", C.zoCommandListCreateImmediate(c.device.t, c.h, c.device.h, &desc, &h))
	if err == nil && checksLifetimes {
		C.zoCommandListReset(c.device.t, h) // for the layer's sake, so the driver's answer doesn't matter
	}
	return List{c.device, h}, err
}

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
	return checkOutcome(C.zo_append_copy(l.device.t, l.h, cBool(after), C.zo_address(dst), C.zo_address(src), C.size_t(size)))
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
	return checkOutcome(C.zo_append_launch(l.device.t, l.device.describer, l.h, cBool(after), k.h, desc,
		unsafe.SliceData(launch.arguments), (*C.char)(unsafe.Pointer(unsafe.SliceData(launch.values)))))
}

// Fill appends a fill. A pattern in Go's memory must be pinned until it is done.
func (l *List) Fill(after bool, dst, size uint64, pattern []byte) error {
	return checkOutcome(C.zo_append_fill(l.device.t, l.h, cBool(after), C.zo_address(dst), C.size_t(size),
		unsafe.Pointer(unsafe.SliceData(pattern)), C.size_t(len(pattern))))
}

// Prefetch appends a hint to move shared memory to the device.
func (l *List) Prefetch(address, size uint64) error {
	return check("zeCommandListAppendMemoryPrefetch", C.zoCommandListAppendMemoryPrefetch(l.device.t, l.h, C.zo_address(address), C.size_t(size)))
}

// Signal resets e and appends a barrier that signals it. Unless stamp is zero,
// the device first writes its time to that address.
func (l *List) Signal(after bool, e *Event, stamp uint64) error {
	return checkOutcome(C.zo_append_signal(l.device.t, l.h, cBool(after), e.h, C.zo_address(stamp)))
}

// Await appends a barrier that waits for e, but not for the list's earlier commands.
func (l *List) Await(e *Event) error { return checkOutcome(C.zo_append_wait(l.device.t, l.h, e.h)) }

// Handle returns the ze_command_list_handle_t.
func (l *List) Handle() uintptr { return uintptr(unsafe.Pointer(l.h)) }

// Abort stops the kernels that are in the list. Only the CPU driver can. It may
// be called while another thread uses the list.
func (l *List) Abort() error {
	const name = "zeoffloadCommandListAbort"
	return check(name, C.zo_call_extension(l.device.extension(name), unwrap(l.device.t, listHandle, unsafe.Pointer(l.h))))
}
