package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"cmp"
	"math"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/abi"
	"github.com/zeoffload/zeoffload/internal/cpu/exec"
)

// memorySize is the machine's memory, and so the largest allocation.
var memorySize = sync.OnceValue(func() uint64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return math.MaxInt32
	}
	return info.Totalram * uint64(info.Unit)
})

func setName(field []C.char, name string) {
	for i := range min(len(name), len(field)-1) {
		field[i] = C.char(name[i])
	}
}

//export zecpuDeviceGetProperties
func zecpuDeviceGetProperties(device C.ze_device_handle_t, p *C.ze_device_properties_t) result {
	switch {
	case device != theDevice:
		return nullHandle
	case p == nil:
		return nullPointer
	}
	*p = C.ze_device_properties_t{
		stype: p.stype, pNext: p.pNext,
		_type:               C.ZE_DEVICE_TYPE_CPU,
		flags:               C.ZE_DEVICE_PROPERTY_FLAG_INTEGRATED,
		maxMemAllocSize:     C.uint64_t(memorySize()),
		maxHardwareContexts: math.MaxInt32,
		numThreadsPerEU:     1, physicalEUSimdWidth: 1,
		numEUsPerSubslice: C.uint32_t(exec.Workers()), numSubslicesPerSlice: 1, numSlices: 1,
	}
	setName(p.name[:], "zeoffload CPU ("+cmp.Or(compiler.Processor()["model name"], runtime.GOARCH)+")")
	return success
}

//export zecpuDeviceGetComputeProperties
func zecpuDeviceGetComputeProperties(device C.ze_device_handle_t, p *C.ze_device_compute_properties_t) result {
	switch {
	case device != theDevice:
		return nullHandle
	case p == nil:
		return nullPointer
	}
	*p = C.ze_device_compute_properties_t{
		stype: p.stype, pNext: p.pNext,
		maxTotalGroupSize: abi.MaxGroupSize,
		maxGroupSizeX:     abi.MaxGroupSize, maxGroupSizeY: abi.MaxGroupSize, maxGroupSizeZ: abi.MaxGroupSize,
		maxGroupCountX: math.MaxUint32, maxGroupCountY: math.MaxUint32, maxGroupCountZ: math.MaxUint32,
		maxSharedLocalMemory: abi.MaxLocalSize,
		numSubGroupSizes:     1,
	}
	p.subGroupSizes[0] = 1
	return success
}

//export zecpuDeviceGetCommandQueueGroupProperties
func zecpuDeviceGetCommandQueueGroupProperties(device C.ze_device_handle_t, count *C.uint32_t, p *C.ze_command_queue_group_properties_t) result {
	switch {
	case device != theDevice:
		return nullHandle
	case count == nil:
		return nullPointer
	case *count > 0 && p != nil:
		p.flags = C.ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | C.ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY
		p.maxMemoryFillPatternSize, p.numQueues = 0, 1
	}
	*count = 1
	return success
}
