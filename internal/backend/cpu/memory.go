package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"errors"
	"os"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
)

// allocate serves all three kinds of memory, which differ only in strict mode.
func allocate(handle C.ze_context_handle_t, kind C.ze_memory_type_t, device C.ze_device_handle_t, size, align C.size_t, out *unsafe.Pointer) result {
	const maxAlign = 1 << 30
	c := contexts.get(unsafe.Pointer(handle))
	switch {
	case c == nil, device != c.device && (device != nil || kind == C.ZE_MEMORY_TYPE_DEVICE):
		return nullHandle
	case out == nil:
		return nullPointer
	case size == 0 || uint64(size) > memorySize():
		return C.ZE_RESULT_ERROR_UNSUPPORTED_SIZE
	case align&(align-1) != 0 || align > maxAlign:
		return C.ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT
	}
	exhausted := result(C.ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)
	if kind == C.ZE_MEMORY_TYPE_HOST {
		exhausted = C.ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
	}
	block, err := hostmem.Alloc(int(size), max(int(align), abi.Align))
	if err != nil {
		return explain(exhausted, err)
	}
	r := &region{bytes: block.Bytes, context: c, kind: kind, device: device, block: block}
	if c.strict {
		repeat(r.bytes, []byte{poison})
		if kind == C.ZE_MEMORY_TYPE_DEVICE {
			if r.shield, err = newShield(block.Pages()); err != nil {
				return explain(exhausted, errors.Join(err, block.Free()))
			}
		}
	}
	if r.insert(); c.checked {
		name := map[C.ze_memory_type_t]string{C.ZE_MEMORY_TYPE_DEVICE: "device", C.ZE_MEMORY_TYPE_HOST: "host", C.ZE_MEMORY_TYPE_SHARED: "shared"}[kind]
		check.Add(&check.Object{Start: uint64(r.base()), Size: uint64(size), Kind: name + " buffer"})
	}
	*out = block.Pointer()
	return success
}

//export zecpuMemAllocDevice
func zecpuMemAllocDevice(c C.ze_context_handle_t, desc *C.ze_device_mem_alloc_desc_t, size, align C.size_t, device C.ze_device_handle_t, out *unsafe.Pointer) result {
	if desc == nil {
		return nullPointer
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	return allocate(c, C.ZE_MEMORY_TYPE_DEVICE, device, size, align, out)
}

//export zecpuMemAllocHost
func zecpuMemAllocHost(c C.ze_context_handle_t, desc *C.ze_host_mem_alloc_desc_t, size, align C.size_t, out *unsafe.Pointer) result {
	if desc == nil {
		return nullPointer
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	return allocate(c, C.ZE_MEMORY_TYPE_HOST, nil, size, align, out)
}

//export zecpuMemAllocShared
func zecpuMemAllocShared(c C.ze_context_handle_t, onDevice *C.ze_device_mem_alloc_desc_t, onHost *C.ze_host_mem_alloc_desc_t, size, align C.size_t, device C.ze_device_handle_t, out *unsafe.Pointer) result {
	if onDevice == nil || onHost == nil {
		return nullPointer
	}
	if code := checkExtensions(uintptr(onDevice.pNext)); code != success {
		return code
	}
	if code := checkExtensions(uintptr(onHost.pNext)); code != success {
		return code
	}
	return allocate(c, C.ZE_MEMORY_TYPE_SHARED, device, size, align, out)
}

// allocationAt returns the context's allocation that holds a pointer, if there is one.
func allocationAt(handle C.ze_context_handle_t, pointer unsafe.Pointer) (*region, result) {
	c := contexts.get(unsafe.Pointer(handle))
	switch {
	case c == nil:
		return nil, nullHandle
	case pointer == nil:
		return nil, nullPointer
	}
	if r := regionAt(uintptr(pointer)); r != nil && r.context == c && r.block != nil {
		return r, success
	}
	return nil, badArgument
}

//export zecpuMemFree
func zecpuMemFree(handle C.ze_context_handle_t, pointer unsafe.Pointer) result {
	r, code := allocationAt(handle, pointer)
	switch {
	case code != success:
		return code
	case r.base() != uintptr(pointer):
		return badArgument
	}
	return released(r.remove())
}

//export zecpuMemGetAllocProperties
func zecpuMemGetAllocProperties(handle C.ze_context_handle_t, pointer unsafe.Pointer, p *C.ze_memory_allocation_properties_t, device *C.ze_device_handle_t) result {
	r, code := allocationAt(handle, pointer)
	switch {
	case code == badArgument:
		r = &region{kind: C.ZE_MEMORY_TYPE_UNKNOWN}
	case code != success:
		return code
	}
	if p == nil {
		return nullPointer
	}
	p._type, p.id, p.pageSize = r.kind, C.uint64_t(r.id), C.uint64_t(os.Getpagesize())
	if device != nil {
		*device = r.device
	}
	return answerExtensions(uintptr(p.pNext), nil)
}

//export zecpuMemGetAddressRange
func zecpuMemGetAddressRange(handle C.ze_context_handle_t, pointer unsafe.Pointer, base *unsafe.Pointer, size *C.size_t) result {
	r, code := allocationAt(handle, pointer)
	if code != success {
		return code
	}
	if base != nil {
		*base = r.block.Pointer()
	}
	if size != nil {
		*size = C.size_t(len(r.bytes))
	}
	return success
}
