package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"cmp"
	"crypto/sha256"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/support/settings"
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

func setUUID(field *[16]C.uint8_t, name string) {
	sum := sha256.Sum256([]byte(name))
	for i := range field {
		field[i] = C.uint8_t(sum[i])
	}
}

// queuesPerGroup is nominal: every queue runs by itself, whatever its index.
const queuesPerGroup = 4

func (d *driver) maxPattern() C.size_t {
	if d.strict {
		return 4
	}
	return 1024
}

// clock is the device's time, which is the host's monotonic time in nanoseconds.
func clock() C.uint64_t { return C.uint64_t(time.Since(clockZero)) }

var clockZero = func() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // if it fails, the clock starts now
	return time.Now().Add(-time.Duration(now.Nano()))
}()

//export zecpuDeviceGetProperties
func zecpuDeviceGetProperties(device C.ze_device_handle_t, p *C.ze_device_properties_t) result {
	d := driverOfDevice(device)
	switch {
	case d == nil:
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
		timerResolution: 1, timestampValidBits: 64, kernelTimestampValidBits: 64,
	}
	if p.stype == C.ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 { // which asks for ticks a second
		p.timerResolution = C.uint64_t(time.Second)
	}
	if d.loaded && settings.Current().CPUAsGPU {
		p._type = C.ZE_DEVICE_TYPE_GPU
	}
	name := "zeoffload CPU"
	if d.strict {
		name, p.flags = "zeoffload strict CPU", 0
	}
	name += " (" + cmp.Or(compiler.Processor()["model name"], runtime.GOARCH) + ")"
	setName(p.name[:], name)
	setUUID(&p.uuid.id, name)
	return answerExtensions(uintptr(p.pNext), nil)
}

//export zecpuDeviceGetComputeProperties
func zecpuDeviceGetComputeProperties(device C.ze_device_handle_t, p *C.ze_device_compute_properties_t) result {
	if code := checkQuery(driverOfDevice(device), p != nil); code != success {
		return code
	}
	*p = C.ze_device_compute_properties_t{
		stype: p.stype, pNext: p.pNext,
		maxTotalGroupSize: abi.MaxGroupSize,
		maxGroupSizeX:     abi.MaxGroupSize, maxGroupSizeY: abi.MaxGroupSize, maxGroupSizeZ: abi.MaxGroupSize,
		maxGroupCountX: math.MaxUint32, maxGroupCountY: math.MaxUint32, maxGroupCountZ: math.MaxUint32,
		maxSharedLocalMemory: abi.MaxLocalSize,
	}
	for size := C.uint32_t(1); size <= abi.MaxSubgroupSize; size *= 2 {
		p.subGroupSizes[p.numSubGroupSizes] = size
		p.numSubGroupSizes++
	}
	return success
}

//export zecpuDeviceGetCommandQueueGroupProperties
func zecpuDeviceGetCommandQueueGroupProperties(device C.ze_device_handle_t, count *C.uint32_t, p *C.ze_command_queue_group_properties_t) result {
	switch {
	case driverOfDevice(device) == nil:
		return nullHandle
	case count == nil:
		return nullPointer
	case *count > 0 && p != nil:
		p.flags = C.ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | C.ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY |
			C.ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS
		p.maxMemoryFillPatternSize, p.numQueues = driverOfDevice(device).maxPattern(), queuesPerGroup
	}
	*count = 1
	return success
}

func checkQuery(d *driver, hasOutput bool) result {
	switch {
	case d == nil:
		return nullHandle
	case !hasOutput:
		return nullPointer
	}
	return success
}

//export zecpuDriverGetApiVersion
func zecpuDriverGetApiVersion(handle C.ze_driver_handle_t, p *C.ze_api_version_t) result {
	if code := checkQuery(driverOf(handle), p != nil); code != success {
		return code
	}
	if *p = 1<<16 | 7; driverOf(handle).strict {
		*p = 1<<16 | 4 // as on Debian 12's GPUs, so that callers do without in-order lists
	}
	return success
}

//export zecpuDriverGetProperties
func zecpuDriverGetProperties(handle C.ze_driver_handle_t, p *C.ze_driver_properties_t) result {
	if code := checkQuery(driverOf(handle), p != nil); code != success {
		return code
	}
	p.driverVersion = 1
	setUUID(&p.uuid.id, "zeoffload")
	return answerExtensions(uintptr(p.pNext), nil)
}

//export zecpuDriverGetIpcProperties
func zecpuDriverGetIpcProperties(handle C.ze_driver_handle_t, p *C.ze_driver_ipc_properties_t) result {
	if code := checkQuery(driverOf(handle), p != nil); code != success {
		return code
	}
	p.flags = 0
	return success
}

//export zecpuDeviceGetModuleProperties
func zecpuDeviceGetModuleProperties(device C.ze_device_handle_t, p *C.ze_device_module_properties_t) result {
	if code := checkQuery(driverOfDevice(device), p != nil); code != success {
		return code
	}
	const ieee = C.ZE_DEVICE_FP_FLAG_DENORM | C.ZE_DEVICE_FP_FLAG_INF_NAN | C.ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST |
		C.ZE_DEVICE_FP_FLAG_FMA | C.ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT
	*p = C.ze_device_module_properties_t{
		stype: p.stype, pNext: p.pNext,
		spirvVersionSupported: 1<<16 | 6,
		flags:                 C.ZE_DEVICE_MODULE_FLAG_FP16 | C.ZE_DEVICE_MODULE_FLAG_FP64 | C.ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS | C.ZE_DEVICE_MODULE_FLAG_DP4A,
		fp16flags:             ieee, fp32flags: ieee, fp64flags: ieee,
		maxArgumentsSize: maxArgsSize, printfBufferSize: math.MaxUint32, // output is not buffered
	}
	setUUID(&p.nativeKernelSupported.id, "zeoffload native binary")
	return answerExtensions(uintptr(p.pNext), nil)
}

//export zecpuDeviceGetMemoryAccessProperties
func zecpuDeviceGetMemoryAccessProperties(device C.ze_device_handle_t, p *C.ze_device_memory_access_properties_t) result {
	if code := checkQuery(driverOfDevice(device), p != nil); code != success {
		return code
	}
	const all = C.ZE_MEMORY_ACCESS_CAP_FLAG_RW | C.ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC |
		C.ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT | C.ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC
	*p = C.ze_device_memory_access_properties_t{
		stype: p.stype, pNext: p.pNext,
		hostAllocCapabilities: all, deviceAllocCapabilities: all, sharedSingleDeviceAllocCapabilities: all,
	}
	if !driverOfDevice(device).strict {
		p.sharedSystemAllocCapabilities = all
	}
	return success
}

//export zecpuDeviceGetImageProperties
func zecpuDeviceGetImageProperties(device C.ze_device_handle_t, p *C.ze_device_image_properties_t) result {
	if code := checkQuery(driverOfDevice(device), p != nil); code != success {
		return code
	}
	*p = C.ze_device_image_properties_t{stype: p.stype, pNext: p.pNext}
	return success
}

//export zecpuDeviceGetExternalMemoryProperties
func zecpuDeviceGetExternalMemoryProperties(device C.ze_device_handle_t, p *C.ze_device_external_memory_properties_t) result {
	if code := checkQuery(driverOfDevice(device), p != nil); code != success {
		return code
	}
	*p = C.ze_device_external_memory_properties_t{stype: p.stype, pNext: p.pNext}
	return success
}

//export zecpuDeviceGetMemoryProperties
func zecpuDeviceGetMemoryProperties(device C.ze_device_handle_t, count *C.uint32_t, p *C.ze_device_memory_properties_t) result {
	if code := checkQuery(driverOfDevice(device), count != nil); code != success {
		return code
	}
	if *count > 0 && p != nil {
		*p = C.ze_device_memory_properties_t{stype: p.stype, pNext: p.pNext, maxBusWidth: 64, totalSize: C.uint64_t(memorySize())}
		setName(p.name[:], "host memory")
	}
	*count = 1
	return success
}

//export zecpuDeviceGetCacheProperties
func zecpuDeviceGetCacheProperties(device C.ze_device_handle_t, count *C.uint32_t, p *C.ze_device_cache_properties_t) result {
	if code := checkQuery(driverOfDevice(device), count != nil); code != success {
		return code
	}
	if *count > 0 && p != nil {
		kib, _ := strconv.Atoi(strings.TrimSuffix(compiler.Processor()["cache size"], " KB")) // zero stands for unknown
		p.flags, p.cacheSize = 0, C.size_t(kib<<10)
		*count = 1
		return answerExtensions(uintptr(p.pNext), nil)
	}
	*count = 1
	return success
}

//export zecpuDeviceGetP2PProperties
func zecpuDeviceGetP2PProperties(device, peer C.ze_device_handle_t, p *C.ze_device_p2p_properties_t) result {
	var access C.uint8_t
	if code := cmp.Or(zecpuDeviceCanAccessPeer(device, peer, &access), checkQuery(driverOfDevice(device), p != nil)); code != success {
		return code
	}
	p.flags = C.ze_device_p2p_property_flags_t(access) * (C.ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS | C.ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS)
	return success
}

//export zecpuDeviceCanAccessPeer
func zecpuDeviceCanAccessPeer(device, peer C.ze_device_handle_t, out *C.uint8_t) result {
	if driverOfDevice(device) == nil || peer == nil {
		return nullHandle
	}
	return store(out, cBool(device == peer))
}

func cBool(b bool) C.uint8_t {
	if b {
		return 1
	}
	return 0
}

//export zecpuDeviceGetStatus
func zecpuDeviceGetStatus(device C.ze_device_handle_t) result {
	return checkQuery(driverOfDevice(device), true)
}

//export zecpuDeviceGetGlobalTimestamps
func zecpuDeviceGetGlobalTimestamps(device C.ze_device_handle_t, onHost, onDevice *C.uint64_t) result {
	if code := checkQuery(driverOfDevice(device), onHost != nil && onDevice != nil); code != success {
		return code
	}
	*onHost = clock()
	*onDevice = *onHost
	return success
}

//export zecpuDriverGetExtensionProperties
func zecpuDriverGetExtensionProperties(handle C.ze_driver_handle_t, count *C.uint32_t, out *C.ze_driver_extension_properties_t) result {
	if driverOf(handle) == nil {
		return nullHandle
	}
	offset := C.ze_driver_extension_properties_t{version: 1 << 16}
	setName(offset.name[:], C.ZE_GLOBAL_OFFSET_EXP_NAME)
	return answer(count, out, offset)
}

//export zecpuDriverGetExtensionFunctionAddress
func zecpuDriverGetExtensionFunctionAddress(handle C.ze_driver_handle_t, name *C.char, out *unsafe.Pointer) result {
	if code := checkQuery(driverOf(handle), name != nil && out != nil); code != success {
		return code
	}
	if *out = zeoffloadDriverLookup(name); *out == nil {
		return badArgument
	}
	return success
}
