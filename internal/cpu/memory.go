package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/abi"
	"github.com/zeoffload/zeoffload/internal/cpu/hostmem"
)

// context owns memory. Device, host and shared memory are all the same here.
type context struct {
	mu     sync.Mutex
	blocks map[unsafe.Pointer]*hostmem.Block
}

//export zecpuContextCreate
func zecpuContextCreate(driver C.ze_driver_handle_t, desc *C.ze_context_desc_t, out *C.ze_context_handle_t) result {
	switch {
	case driver != theDriver:
		return nullHandle
	case desc == nil || out == nil:
		return nullPointer
	}
	*out = C.ze_context_handle_t(contexts.add(&context{blocks: map[unsafe.Pointer]*hostmem.Block{}}))
	return success
}

//export zecpuContextDestroy
func zecpuContextDestroy(handle C.ze_context_handle_t) result {
	c := contexts.remove(unsafe.Pointer(handle))
	if c == nil {
		return nullHandle
	}
	var err error
	for _, block := range c.blocks {
		err = errors.Join(err, block.Free())
	}
	return released(err)
}

func released(err error) result {
	if err != nil {
		return explain(C.ZE_RESULT_ERROR_UNKNOWN, err)
	}
	return success
}

func allocate(handle C.ze_context_handle_t, size, align C.size_t, out *unsafe.Pointer, exhausted result) result {
	const maxAlign = 1 << 30
	c := contexts.get(unsafe.Pointer(handle))
	switch {
	case c == nil:
		return nullHandle
	case out == nil:
		return nullPointer
	case size == 0 || uint64(size) > memorySize():
		return C.ZE_RESULT_ERROR_UNSUPPORTED_SIZE
	case align&(align-1) != 0 || align > maxAlign:
		return C.ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT
	}
	block, err := hostmem.Alloc(int(size), max(int(align), abi.Align))
	if err != nil {
		return explain(exhausted, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	*out, c.blocks[block.Pointer()] = block.Pointer(), block
	return success
}

//export zecpuMemAllocDevice
func zecpuMemAllocDevice(c C.ze_context_handle_t, desc *C.ze_device_mem_alloc_desc_t, size, align C.size_t, device C.ze_device_handle_t, out *unsafe.Pointer) result {
	switch {
	case device != theDevice:
		return nullHandle
	case desc == nil:
		return nullPointer
	}
	return allocate(c, size, align, out, C.ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)
}

//export zecpuMemAllocHost
func zecpuMemAllocHost(c C.ze_context_handle_t, desc *C.ze_host_mem_alloc_desc_t, size, align C.size_t, out *unsafe.Pointer) result {
	if desc == nil {
		return nullPointer
	}
	return allocate(c, size, align, out, C.ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)
}

//export zecpuMemAllocShared
func zecpuMemAllocShared(c C.ze_context_handle_t, onDevice *C.ze_device_mem_alloc_desc_t, onHost *C.ze_host_mem_alloc_desc_t, size, align C.size_t, _ C.ze_device_handle_t, out *unsafe.Pointer) result {
	if onDevice == nil || onHost == nil {
		return nullPointer
	}
	return allocate(c, size, align, out, C.ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)
}

//export zecpuMemFree
func zecpuMemFree(handle C.ze_context_handle_t, pointer unsafe.Pointer) result {
	c := contexts.get(unsafe.Pointer(handle))
	if c == nil {
		return nullHandle
	}
	c.mu.Lock()
	block := c.blocks[pointer]
	delete(c.blocks, pointer)
	c.mu.Unlock()
	if block == nil {
		return badArgument
	}
	return released(block.Free())
}
