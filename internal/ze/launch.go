package ze

// #include "calls.h"
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Launch is a launch, with the changes to make to the kernel's state first.
type Launch struct {
	Groups    [3]uint32
	GroupSize [3]uint32                      // zeros leave it as it is
	Indirect  spec.KernelIndirectAccessFlags // zero leaves them as they are
	Signal    *Event                         // for the launch to reset and then signal, or nil

	// These are on the heap, where nothing moves. C gets them as integers, which spares cgo's checks.
	desc      *C.zo_launch
	arguments []C.zo_argument
	values    []byte
}

// Reset forgets the changes and keeps their memory.
func (l *Launch) Reset() {
	l.GroupSize = [3]uint32{}
	l.Indirect = 0
	l.Signal = nil
	l.arguments = l.arguments[:0]
	l.values = l.values[:0]
}

// SetValue sets an argument.
func (l *Launch) SetValue(index int, value []byte) {
	l.arguments = append(l.arguments, C.zo_argument{C.uint32_t(index), C.int32_t(len(l.values)), C.size_t(len(value))})
	l.values = append(l.values, value...)
	l.values = append(l.values, make([]byte, -len(l.values)&7)...) // pad to 8 bytes, as a driver may read a pointer in place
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

func asNumber(p unsafe.Pointer) C.uintptr_t { return C.uintptr_t(uintptr(p)) }

// Launch appends a launch.
func (l *List) Launch(after bool, k Kernel, launch *Launch) error {
	if list := l.linked(); list != nil && !after && launch.Signal == nil {
		if kernel := l.device.linked.Kernel(k.h); kernel != nil {
			return l.launchLinked(list, kernel, launch)
		}
	}
	if launch.desc == nil {
		launch.desc = &C.zo_launch{}
	}
	desc, groups, size := launch.desc, &launch.Groups, &launch.GroupSize
	desc.groups = C.ze_group_count_t{C.uint32_t(groups[0]), C.uint32_t(groups[1]), C.uint32_t(groups[2])}
	desc.group_size = [3]C.uint32_t{C.uint32_t(size[0]), C.uint32_t(size[1]), C.uint32_t(size[2])}
	desc.indirect = C.ze_kernel_indirect_access_flags_t(launch.Indirect)
	desc.argument_count = C.uint32_t(len(launch.arguments))
	desc.arguments = asNumber(unsafe.Pointer(unsafe.SliceData(launch.arguments)))
	desc.values = asNumber(unsafe.Pointer(unsafe.SliceData(launch.values)))
	desc.signal = 0
	if launch.Signal != nil {
		desc.signal = C.uintptr_t(launch.Signal.h)
	}
	outcome := C.zo_append_launch(l.object(), cBool(after), C.uintptr_t(k.h), asNumber(unsafe.Pointer(desc)))
	runtime.KeepAlive(launch)
	return checkOutcome(outcome)
}
