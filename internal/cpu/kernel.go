package cpu

// #include <level_zero/ze_api.h>
import "C"

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/abi"
	"github.com/zeoffload/zeoffload/internal/cpu/exec"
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
}

//export zecpuKernelCreate
func zecpuKernelCreate(handle C.ze_module_handle_t, desc *C.ze_kernel_desc_t, out *C.ze_kernel_handle_t) result {
	const maxArgsSize = 1 << 20
	m := modules.get(unsafe.Pointer(handle))
	switch {
	case m == nil:
		return nullHandle
	case desc == nil || desc.pKernelName == nil || out == nil:
		return nullPointer
	}
	i, ok := m.kernelIndex[C.GoString(desc.pKernelName)]
	if !ok {
		return C.ZE_RESULT_ERROR_INVALID_KERNEL_NAME
	}
	k := &kernel{Kernel: &m.Interface.Kernels[i], module: m, code: &m.library.Kernels[i]}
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
	*p = C.ze_kernel_properties_t{
		stype: p.stype, pNext: p.pNext,
		numKernelArgs:      C.uint32_t(len(k.Params)),
		requiredGroupSizeX: C.uint32_t(k.GroupSize[0]), requiredGroupSizeY: C.uint32_t(k.GroupSize[1]), requiredGroupSizeZ: C.uint32_t(k.GroupSize[2]),
		maxSubgroupSize: 1, maxNumSubgroups: abi.MaxGroupSize,
		localMemSize: C.uint32_t(k.code.LocalSize), privateMemSize: C.uint32_t(k.code.FrameSize),
	}
	return success
}

func validGroupSize(size [3]uint32) bool {
	return !slices.Contains(size[:], 0) && slices.Max(size[:]) <= abi.MaxGroupSize &&
		uint64(size[0])*uint64(size[1])*uint64(size[2]) <= abi.MaxGroupSize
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
	case p.Local() || int(size) != len(slot):
		return C.ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE
	case value == nil:
		clear(slot)
	default:
		copy(slot, unsafe.Slice((*byte)(value), size))
	}
	k.isSet[index] = true
	return success
}

// All memory is always resident, so the flags need no action.
//
//export zecpuKernelSetIndirectAccess
func zecpuKernelSetIndirectAccess(handle C.ze_kernel_handle_t, _ C.ze_kernel_indirect_access_flags_t) result {
	if kernels.get(unsafe.Pointer(handle)) == nil {
		return nullHandle
	}
	return success
}

// prepare takes a snapshot of the kernel's state for a launch.
func (k *kernel) prepare(l *exec.Launch, count *C.ze_group_count_t) result {
	l.Kernel, l.GroupSize, l.Args, l.LocalSize = k.code, k.size, append(l.Args[:0], k.args...), k.code.LocalSize
	l.Groups = [3]uint32{uint32(count.groupCountX), uint32(count.groupCountY), uint32(count.groupCountZ)}
	for i := range k.Params {
		if !k.isSet[i] {
			return explain(badArgument, fmt.Errorf("argument %d of kernel %q is not set", i, k.Name))
		}
		if k.Params[i].Local() {
			slot, start := l.Args[k.offsets[i]:], spirv.AlignUp(l.LocalSize, abi.Align)
			l.LocalSize = start + binary.NativeEndian.Uint64(slot)
			binary.NativeEndian.PutUint64(slot, start)
		}
	}
	switch high, total := bits.Mul64(uint64(l.Groups[0])*uint64(l.Groups[1]), uint64(l.Groups[2])); {
	case high != 0 || total >= 1<<62:
		return explain(C.ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION, fmt.Errorf("%v groups are too many", l.Groups))
	case !validGroupSize(l.GroupSize):
		return C.ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION
	case l.LocalSize > abi.MaxLocalSize:
		return explain(C.ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, fmt.Errorf("%d bytes of work-group memory are over the limit of %d", l.LocalSize, abi.MaxLocalSize))
	}
	return success
}
