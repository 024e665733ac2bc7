package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// kernel holds the arguments and the group size for the next launch.
type kernel struct {
	*spirv.Kernel
	module  *module
	code    *exec.Kernel
	offsets []uint64
	args    []byte // a local argument's slot holds its size
	isSet   []bool
	size    [3]uint32
	offset  [3]uint32
	// indirect is the kinds of memory that the kernel reaches other than through its arguments.
	indirect C.ze_kernel_indirect_access_flags_t
	quirks   kernelQuirks
}

const maxArgsSize = 1 << 20

//export zecpuKernelCreate
func zecpuKernelCreate(handle C.ze_module_handle_t, desc *C.ze_kernel_desc_t, out *C.ze_kernel_handle_t) result {
	m := modules.get(unsafe.Pointer(handle))
	switch {
	case m == nil:
		return nullHandle
	case desc == nil || desc.pKernelName == nil || out == nil:
		return nullPointer
	}
	if code := checkExtensions(uintptr(desc.pNext)); code != success {
		return code
	}
	i, ok := m.kernelIndex[C.GoString(desc.pKernelName)]
	switch {
	case !ok:
		return C.ZE_RESULT_ERROR_INVALID_KERNEL_NAME
	case !m.expose():
		return unlinked
	}
	k := &kernel{Kernel: &m.face.Kernels[i], module: m, code: &m.library.Kernels[i]}
	k.quirks = m.newKernelQuirks(k.Name)
	k.offsets = abi.ArgOffsets(k.Params)
	if k.offsets[len(k.Params)] > maxArgsSize {
		return C.ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE
	}
	k.args, k.isSet = make([]byte, k.offsets[len(k.Params)]), make([]bool, len(k.Params))
	for d, required := range k.GroupSize {
		k.size[d] = max(required, 1)
	}
	m.liveKernels.Add(1)
	*out = C.ze_kernel_handle_t(kernels.add(k))
	return success
}

//export zecpuKernelDestroy
func zecpuKernelDestroy(handle C.ze_kernel_handle_t) result {
	k := kernels.remove(unsafe.Pointer(handle))
	if k == nil {
		return nullHandle
	}
	k.printOutput()
	k.module.liveKernels.Add(-1)
	return success
}

//export zecpuKernelGetProperties
func zecpuKernelGetProperties(handle C.ze_kernel_handle_t, p *C.ze_kernel_properties_t) result {
	k := kernels.get(unsafe.Pointer(handle))
	switch {
	case k == nil:
		return nullHandle
	case p == nil:
		return nullPointer
	}
	subgroup := C.uint32_t(max(k.SubgroupSize, 1))
	*p = C.ze_kernel_properties_t{
		stype: p.stype, pNext: p.pNext,
		numKernelArgs:      C.uint32_t(len(k.Params)),
		requiredGroupSizeX: C.uint32_t(k.GroupSize[0]), requiredGroupSizeY: C.uint32_t(k.GroupSize[1]), requiredGroupSizeZ: C.uint32_t(k.GroupSize[2]),
		requiredSubgroupSize: C.uint32_t(k.SubgroupSize), maxSubgroupSize: subgroup, maxNumSubgroups: abi.MaxGroupSize / subgroup,
		localMemSize: C.uint32_t(k.code.LocalSize), privateMemSize: C.uint32_t(k.code.FrameSize),
	}
	return answerExtensions(uintptr(p.pNext), k)
}

func validGroupSize(size [3]uint32) bool {
	x, y, z := uint64(size[0]), uint64(size[1]), uint64(size[2])
	return min(x, y, z) > 0 && max(x, y, z) <= abi.MaxGroupSize && x*y*z <= abi.MaxGroupSize
}

//export zecpuKernelSetGroupSize
func zecpuKernelSetGroupSize(handle C.ze_kernel_handle_t, x, y, z C.uint32_t) result {
	k, size := kernels.get(unsafe.Pointer(handle)), [3]uint32{uint32(x), uint32(y), uint32(z)}
	switch {
	case k == nil:
		return nullHandle
	case !validGroupSize(size), k.GroupSize != [3]uint32{} && size != k.GroupSize:
		return C.ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION
	}
	k.size = size
	return success
}

//export zecpuKernelSetArgumentValue
func zecpuKernelSetArgumentValue(handle C.ze_kernel_handle_t, index C.uint32_t, size C.size_t, value unsafe.Pointer) result {
	k := kernels.get(unsafe.Pointer(handle))
	switch {
	case k == nil:
		return nullHandle
	case int(index) >= len(k.Params):
		return C.ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX
	}
	p := &k.Params[index]
	slot := k.args[k.offsets[index]:][:p.Type.Size]
	switch {
	case p.Local() && size <= abi.MaxLocalSize:
		binary.NativeEndian.PutUint64(slot, uint64(size))
	case p.Type.Kind == spirv.Int && value != nil && size > 0 && size <= 8 && !k.module.context.strict:
		// Intel's driver takes an integer of the wrong width, and programs rely on it.
		clear(slot)
		copy(slot, unsafe.Slice((*byte)(value), size))
	case p.Local() || int(size) != len(slot):
		return C.ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE
	case value == nil:
		clear(slot)
	case p.Type.Kind == spirv.Pointer && k.module.context.strict:
		given := unsafe.Slice((*byte)(value), size)
		if err := k.checkPointer(uintptr(binary.NativeEndian.Uint64(given))); err != nil {
			return explain(badArgument, err)
		}
		copy(slot, given)
	default:
		copy(slot, unsafe.Slice((*byte)(value), size))
	}
	k.isSet[index] = true
	return success
}

//export zecpuKernelSetIndirectAccess
func zecpuKernelSetIndirectAccess(handle C.ze_kernel_handle_t, flags C.ze_kernel_indirect_access_flags_t) result {
	k := kernels.get(unsafe.Pointer(handle))
	switch {
	case k == nil:
		return nullHandle
	case flags > C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST|C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE|C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED:
		return badEnum
	}
	k.indirect = flags
	return success
}

//export zecpuKernelGetIndirectAccess
func zecpuKernelGetIndirectAccess(handle C.ze_kernel_handle_t, flags *C.uint32_t) result {
	k := kernels.get(unsafe.Pointer(handle))
	if k == nil {
		return nullHandle
	}
	return store(flags, k.indirect)
}

//export zecpuKernelGetName
func zecpuKernelGetName(handle C.ze_kernel_handle_t, size *C.size_t, out *C.char) result {
	k := kernels.get(unsafe.Pointer(handle))
	if k == nil {
		return nullHandle
	}
	return answerBytes(size, unsafe.Pointer(out), []byte(k.Name+"\x00"))
}

// The configuration is a hint, and the processor's caches take none.
//
//export zecpuKernelSetCacheConfig
func zecpuKernelSetCacheConfig(handle C.ze_kernel_handle_t, _ C.ze_cache_config_flags_t) result {
	return kernels.valid(unsafe.Pointer(handle))
}

//export zecpuKernelSetGlobalOffsetExp
func zecpuKernelSetGlobalOffsetExp(handle C.ze_kernel_handle_t, x, y, z C.uint32_t) result {
	k := kernels.get(unsafe.Pointer(handle))
	if k == nil {
		return nullHandle
	}
	k.offset = [3]uint32{uint32(x), uint32(y), uint32(z)}
	return success
}

//export zecpuKernelSuggestGroupSize
func zecpuKernelSuggestGroupSize(handle C.ze_kernel_handle_t, x, y, z C.uint32_t, outX, outY, outZ *C.uint32_t) result {
	k, global := kernels.get(unsafe.Pointer(handle)), [3]uint32{uint32(x), uint32(y), uint32(z)}
	switch {
	case k == nil:
		return nullHandle
	case outX == nil || outY == nil || outZ == nil:
		return nullPointer
	case slices.Contains(global[:], 0):
		return C.ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION
	}
	size := k.GroupSize
	if size == [3]uint32{} {
		size = suggestGroupSize(global, exec.Workers())
	}
	*outX, *outY, *outZ = C.uint32_t(size[0]), C.uint32_t(size[1]), C.uint32_t(size[2])
	return success
}

//export zecpuKernelSuggestMaxCooperativeGroupCount
func zecpuKernelSuggestMaxCooperativeGroupCount(handle C.ze_kernel_handle_t, count *C.uint32_t) result {
	if kernels.get(unsafe.Pointer(handle)) == nil {
		return nullHandle
	}
	return store(count, C.uint32_t(exec.Workers()))
}

// suggestGroupSize divides each extent evenly. Rows come first and are whole
// SIMD vectors if they can be, and groups stay small enough for every worker to get several.
func suggestGroupSize(global [3]uint32, workers int) (size [3]uint32) {
	const least, most, groupsPerWorker, lanes = 64, 1024, 4, 16
	items := float64(global[0]) * float64(global[1]) * float64(global[2])
	budget := uint32(min(max(items/float64(groupsPerWorker*workers), least), most))
	for d, extent := range global {
		step := uint32(1)
		if d == 0 && extent%lanes == 0 {
			step = lanes
		}
		size[d] = min(budget, extent) / step * step
		for extent%size[d] != 0 {
			size[d] -= step
		}
		budget /= size[d]
	}
	return size
}

// prepare takes a snapshot of the kernel's state for a launch.
func (k *kernel) prepare(l *exec.Launch) result {
	if len(k.quirks.resident) > 0 {
		if err := k.checkResidency(); err != nil {
			return explain(badArgument, err)
		}
	}
	l.Start(k.code)
	l.GlobalOffset, l.GroupSize, l.Args = k.offset, k.size, append(l.Args[:0], k.args...)
	for i := range k.Params {
		if !k.isSet[i] {
			return explain(badArgument, fmt.Errorf("argument %d of kernel %q is not set", i, k.Name))
		}
		if k.Params[i].Local() {
			slot := l.Args[k.offsets[i]:]
			binary.NativeEndian.PutUint64(slot, l.PlaceLocal(i, binary.NativeEndian.Uint64(slot)))
		}
	}
	switch {
	case !validGroupSize(l.GroupSize):
		return C.ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION
	case l.LocalSize > abi.MaxLocalSize:
		return explain(C.ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, fmt.Errorf("%d bytes of work-group memory are over the limit of %d", l.LocalSize, abi.MaxLocalSize))
	}
	return success
}

func setGroups(l *exec.Launch, count *C.ze_group_count_t) error {
	l.Groups = [3]uint32{uint32(count.groupCountX), uint32(count.groupCountY), uint32(count.groupCountZ)}
	if high, total := bits.Mul64(uint64(l.Groups[0])*uint64(l.Groups[1]), uint64(l.Groups[2])); high != 0 || total >= 1<<62 {
		return fmt.Errorf("%v groups are too many", l.Groups)
	}
	return nil
}
