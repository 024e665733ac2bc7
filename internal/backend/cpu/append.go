package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
)

//export zecpuCommandListAppendBarrier
func zecpuCommandListAppendBarrier(list C.ze_command_list_handle_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	return appendCommand(list, dependencies{signal, waitCount, waits}, nil)
}

//export zecpuCommandListAppendMemoryRangesBarrier
func zecpuCommandListAppendMemoryRangesBarrier(list C.ze_command_list_handle_t, _ C.uint32_t, sizes *C.size_t, ranges *unsafe.Pointer, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	if sizes == nil || ranges == nil {
		return nullPointer
	}
	return appendCommand(list, dependencies{signal, waitCount, waits}, nil)
}

//export zecpuCommandListAppendSignalEvent
func zecpuCommandListAppendSignalEvent(list C.ze_command_list_handle_t, signal C.ze_event_handle_t) result {
	if signal == nil {
		return nullHandle
	}
	return appendCommand(list, dependencies{signal: signal}, nil)
}

//export zecpuCommandListAppendWaitOnEvents
func zecpuCommandListAppendWaitOnEvents(list C.ze_command_list_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	if waits == nil {
		return nullPointer
	}
	return appendCommand(list, dependencies{nil, waitCount, waits}, nil)
}

//export zecpuCommandListAppendEventReset
func zecpuCommandListAppendEventReset(list C.ze_command_list_handle_t, handle C.ze_event_handle_t) result {
	return appendCommand(list, dependencies{}, func(c *command) result {
		if c.reset = events.get(unsafe.Pointer(handle)); c.reset == nil {
			return nullHandle
		}
		return success
	})
}

//export zecpuCommandListAppendMemoryCopy
func zecpuCommandListAppendMemoryCopy(list C.ze_command_list_handle_t, dst, src unsafe.Pointer, size C.size_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	commandLists.get(unsafe.Pointer(list)).blockForCopy(dst, src, size)
	return appendCommand(list, dependencies{signal, waitCount, waits}, func(c *command) result {
		switch {
		case dst == nil || src == nil:
			return nullPointer
		case uint64(size) > math.MaxInt64>>8:
			return badSize
		}
		c.dst, c.src, c.size = dst, src, int(size)
		return success
	})
}

//export zecpuCommandListAppendMemoryCopyFromContext
func zecpuCommandListAppendMemoryCopyFromContext(list C.ze_command_list_handle_t, dst unsafe.Pointer, from C.ze_context_handle_t, src unsafe.Pointer, size C.size_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	if contexts.get(unsafe.Pointer(from)) == nil {
		return nullHandle
	}
	return zecpuCommandListAppendMemoryCopy(list, dst, src, size, signal, waitCount, waits)
}

// box is a block of rows in memory.
type box struct {
	region            C.ze_copy_region_t
	pitch, slicePitch int
}

func (b *box) row(base unsafe.Pointer, y, z int) []byte {
	r := &b.region
	offset := int(r.originX) + (int(r.originY)+y)*b.pitch
	if r.depth > 0 { // else it has two dimensions, and no slices
		offset += (int(r.originZ) + z) * b.slicePitch
	}
	return bytesAt(unsafe.Add(base, offset), int(r.width))
}

//export zecpuCommandListAppendMemoryCopyRegion
func zecpuCommandListAppendMemoryCopyRegion(list C.ze_command_list_handle_t, dst unsafe.Pointer, dstRegion *C.ze_copy_region_t, dstPitch, dstSlicePitch C.uint32_t,
	src unsafe.Pointer, srcRegion *C.ze_copy_region_t, srcPitch, srcSlicePitch C.uint32_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t,
) result {
	return appendCommand(list, dependencies{signal, waitCount, waits}, func(c *command) result {
		switch {
		case dst == nil || src == nil || dstRegion == nil || srcRegion == nil:
			return nullPointer
		case dstRegion.width != srcRegion.width || dstRegion.height != srcRegion.height || max(dstRegion.depth, 1) != max(srcRegion.depth, 1):
			return badArgument
		}
		to, from := box{*dstRegion, int(dstPitch), int(dstSlicePitch)}, box{*srcRegion, int(srcPitch), int(srcSlicePitch)}
		c.dst, c.src, c.write = dst, src, func() {
			for z := range max(int(from.region.depth), 1) {
				for y := range int(from.region.height) {
					copy(to.row(dst, y, z), from.row(src, y, z))
				}
			}
		}
		return success
	})
}

//export zecpuCommandListAppendMemoryFill
func zecpuCommandListAppendMemoryFill(list C.ze_command_list_handle_t, dst, pattern unsafe.Pointer, patternSize, size C.size_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	l := commandLists.get(unsafe.Pointer(list))
	return appendCommand(list, dependencies{signal, waitCount, waits}, func(c *command) result {
		switch {
		case dst == nil || pattern == nil:
			return nullPointer
		case patternSize == 0 || patternSize&(patternSize-1) != 0 || patternSize > l.context.maxPattern():
			return badSize
		}
		own := bytes.Clone(bytesAt(pattern, int(patternSize)))
		c.dst, c.write = dst, func() { repeat(bytesAt(dst, int(size)), own) }
		return success
	})
}

// Memory never moves, so this hint and the next need no action.
//
//export zecpuCommandListAppendMemoryPrefetch
func zecpuCommandListAppendMemoryPrefetch(list C.ze_command_list_handle_t, pointer unsafe.Pointer, _ C.size_t) result {
	if pointer == nil {
		return nullPointer
	}
	return commandLists.valid(unsafe.Pointer(list))
}

//export zecpuCommandListAppendMemAdvise
func zecpuCommandListAppendMemAdvise(list C.ze_command_list_handle_t, device C.ze_device_handle_t, pointer unsafe.Pointer, size C.size_t, _ C.ze_memory_advice_t) result {
	if driverOfDevice(device) == nil {
		return nullHandle
	}
	return zecpuCommandListAppendMemoryPrefetch(list, pointer, size)
}

//export zecpuCommandListAppendWriteGlobalTimestamp
func zecpuCommandListAppendWriteGlobalTimestamp(list C.ze_command_list_handle_t, dst *C.uint64_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	return appendCommand(list, dependencies{signal, waitCount, waits}, func(c *command) result {
		if dst == nil {
			return nullPointer
		}
		c.dst, c.write = unsafe.Pointer(dst), func() { *dst = clock() }
		return success
	})
}

//export zecpuCommandListAppendQueryKernelTimestamps
func zecpuCommandListAppendQueryKernelTimestamps(list C.ze_command_list_handle_t, count C.uint32_t, handles *C.ze_event_handle_t, dst unsafe.Pointer, offsets *C.size_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	return appendCommand(list, dependencies{signal, waitCount, waits}, func(c *command) result {
		if handles == nil || dst == nil {
			return nullPointer
		}
		queried, at := make([]*event, count), make([]C.size_t, count)
		for i, h := range unsafe.Slice(handles, count) {
			queried[i], at[i] = events.get(unsafe.Pointer(h)), C.size_t(i)*C.sizeof_ze_kernel_timestamp_result_t
		}
		if slices.Contains(queried, nil) {
			return badEvent
		}
		if offsets != nil {
			copy(at, unsafe.Slice(offsets, count))
		}
		c.dst, c.write = dst, func() {
			for i, e := range queried {
				*(*C.ze_kernel_timestamp_result_t)(unsafe.Add(dst, at[i])) = e.timestamps()
			}
		}
		return success
	})
}

// setKernel makes the command a launch, but for its group count.
func (c *command) setKernel(handle C.ze_kernel_handle_t, count *C.ze_group_count_t) result {
	k := kernels.get(unsafe.Pointer(handle))
	switch {
	case k == nil:
		return nullHandle
	case count == nil:
		return nullPointer
	}
	c.kernel, c.indirect = k, k.indirect
	return k.prepare(&c.launch)
}

//export zecpuCommandListAppendLaunchKernel
func zecpuCommandListAppendLaunchKernel(list C.ze_command_list_handle_t, kernel C.ze_kernel_handle_t, count *C.ze_group_count_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	return appendCommand(list, dependencies{signal, waitCount, waits}, func(c *command) result {
		if code := c.setKernel(kernel, count); code != success {
			return code
		}
		if err := setGroups(&c.launch, count); err != nil {
			return explain(C.ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION, err)
		}
		return success
	})
}

//export zecpuCommandListAppendLaunchKernelIndirect
func zecpuCommandListAppendLaunchKernelIndirect(list C.ze_command_list_handle_t, kernel C.ze_kernel_handle_t, count *C.ze_group_count_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	return appendCommand(list, dependencies{signal, waitCount, waits}, func(c *command) result {
		c.src = unsafe.Pointer(count)
		return c.setKernel(kernel, count)
	})
}

// As many groups as there are workers all run at once, and so may wait for each other.
//
//export zecpuCommandListAppendLaunchCooperativeKernel
func zecpuCommandListAppendLaunchCooperativeKernel(list C.ze_command_list_handle_t, kernel C.ze_kernel_handle_t, count *C.ze_group_count_t, signal C.ze_event_handle_t, waitCount C.uint32_t, waits *C.ze_event_handle_t) result {
	if count != nil && float64(count.groupCountX)*float64(count.groupCountY)*float64(count.groupCountZ) > float64(exec.Workers()) {
		return explain(C.ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION, fmt.Errorf("only %d groups can run at once", exec.Workers()))
	}
	return zecpuCommandListAppendLaunchKernel(list, kernel, count, signal, waitCount, waits)
}
