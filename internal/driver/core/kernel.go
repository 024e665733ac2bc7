package core

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Kernel is a ze_kernel_handle_t. It holds the arguments and the group size for the next launch.
type Kernel struct {
	handle  spec.KernelHandle
	module  *Module
	entry   *spirv.Kernel
	backend backend.Kernel
	info    backend.KernelInfo
	quirks  kernelQuirks

	args       []byte // as in full.Launch
	argOffsets []uint64
	isSet      []bool
	unsetCount int
	localSize  uint64 // of its variables and its arguments together

	groupSize    [3]uint32
	globalOffset [3]uint32
	// indirect is the kinds of memory that the kernel reaches other than through its arguments.
	indirect spec.KernelIndirectAccessFlags
}

// KernelCreate is zeKernelCreate.
func (m *Module) KernelCreate(desc *spec.KernelDesc, out *spec.KernelHandle) error {
	if desc.PKernelName == nil {
		return errNullPointer
	}
	index, ok := m.kernelIndex[spec.GoString(desc.PKernelName)]
	if !ok {
		return spec.ResultErrorInvalidKernelName
	}
	loaded, err := m.expose()
	if err != nil {
		return err
	}
	k := &Kernel{module: m, entry: &m.face.Kernels[index]}
	k.argOffsets = full.ArgOffsets(k.entry.Params)
	argsSize := k.argOffsets[len(k.entry.Params)]
	if argsSize > k.limits().MaxArgsSize {
		return spec.ResultErrorInvalidKernelArgumentSize
	}
	k.backend, err = loaded.Kernel(index)
	if err != nil {
		return err
	}
	k.info = k.backend.Info()
	k.quirks = m.newKernelQuirks(k.entry.Name)
	k.args = make([]byte, argsSize)
	k.isSet = make([]bool, len(k.entry.Params))
	k.unsetCount = len(k.isSet)
	k.localSize = k.info.LocalSize
	for d, required := range k.entry.GroupSize {
		k.groupSize[d] = max(required, 1)
	}
	m.liveKernels.Add(1)
	k.handle = kernels.add(k)
	*out = k.handle
	return nil
}

func (k *Kernel) limits() *full.Info { return k.module.context.device.info }

// Destroy is zeKernelDestroy. Launches that were appended already still run.
func (k *Kernel) Destroy() error {
	if err := kernels.remove(k.handle); err != nil {
		return err
	}
	k.printOutput()
	k.module.liveKernels.Add(-1)
	return nil
}

// GetName is zeKernelGetName.
func (k *Kernel) GetName(size *uintptr, out *byte) error {
	Enumerate(size, out, cString(k.entry.Name))
	return nil
}

// GetProperties is zeKernelGetProperties.
func (k *Kernel) GetProperties(p *spec.KernelProperties) error {
	// A client multiplies the size by the number to get the largest group, which may be smaller than a sub-group.
	subgroupSize := min(k.info.SubgroupSize, k.info.MaxGroupItems)
	*p = spec.KernelProperties{
		Stype:                p.Stype,
		PNext:                p.PNext,
		NumKernelArgs:        uint32(len(k.entry.Params)),
		RequiredGroupSizeX:   k.entry.GroupSize[0],
		RequiredGroupSizeY:   k.entry.GroupSize[1],
		RequiredGroupSizeZ:   k.entry.GroupSize[2],
		RequiredSubgroupSize: k.entry.SubgroupSize,
		MaxSubgroupSize:      subgroupSize,
		MaxNumSubgroups:      k.info.MaxGroupItems / subgroupSize,
		LocalMemSize:         uint32(k.info.LocalSize),
		PrivateMemSize:       uint32(k.info.PrivateSize),
	}
	return k.module.context.device.answerExtensions(p.PNext, &k.info)
}

// SetArgumentValue is zeKernelSetArgumentValue.
func (k *Kernel) SetArgumentValue(index uint32, size uintptr, value unsafe.Pointer) error {
	if int(index) >= len(k.entry.Params) {
		return spec.ResultErrorInvalidKernelArgumentIndex
	}
	p := &k.entry.Params[index]
	slot := k.args[k.argOffsets[index]:][:p.Type.Size]
	strict := k.module.context.strict
	switch {
	case p.Local() && uint64(size) <= k.limits().MaxLocalSize:
		k.localSize += uint64(size) - binary.NativeEndian.Uint64(slot)
		binary.NativeEndian.PutUint64(slot, uint64(size))
	case p.Type.Kind == spirv.Int && value != nil && size > 0 && size <= 8 && !strict:
		// Intel's driver takes an integer of the wrong width, and programs rely on it.
		clear(slot)
		copy(slot, unsafe.Slice((*byte)(value), min(int(size), len(slot))))
	case len(slot) < 8 && value != nil && size == 8 && !strict:
		// MLIR's runtime gives a pointer's size for every argument. Only the argument's own bytes are there.
		copy(slot, unsafe.Slice((*byte)(value), len(slot)))
	case p.Local():
		return Because(spec.ResultErrorInvalidKernelArgumentSize, fmt.Errorf(
			"argument %d of kernel %q: %d bytes of work-group memory are over the limit of %d", index, k.readableName(), size, k.limits().MaxLocalSize))
	case int(size) != len(slot):
		return spec.ResultErrorInvalidKernelArgumentSize
	case value == nil:
		clear(slot)
	case p.Type.Kind == spirv.Image || p.Type.Kind == spirv.Sampler:
		word, err := k.imageOrSampler(p, *(*uintptr)(value))
		if err != nil {
			return Because(errArgument, fmt.Errorf("argument %d of kernel %q: %w", index, k.readableName(), err))
		}
		binary.NativeEndian.PutUint64(slot, word)
	case p.Type.Kind == spirv.Pointer && strict:
		given := unsafe.Slice((*byte)(value), size)
		if err := k.checkPointer(uintptr(binary.NativeEndian.Uint64(given))); err != nil {
			return Because(errArgument, err)
		}
		copy(slot, given)
	default:
		copy(slot, unsafe.Slice((*byte)(value), size))
	}
	if !k.isSet[index] {
		k.isSet[index] = true
		k.unsetCount--
	}
	return nil
}

// setArguments takes a pointer to each argument's value. For work-group memory that is its size.
func (k *Kernel) setArguments(values *unsafe.Pointer) error {
	for i := range k.entry.Params {
		p := &k.entry.Params[i]
		value, size := elementOf(values, i), uintptr(p.Type.Size)
		switch {
		case value == nil:
			return Because(errNullPointer, fmt.Errorf("argument %d of kernel %q has no value", i, k.readableName()))
		case p.Local():
			value, size = nil, *(*uintptr)(value)
		case p.Type.Kind == spirv.Pointer && *(*uintptr)(value) == 0:
			value = nil
		}
		if err := k.SetArgumentValue(uint32(i), size, value); err != nil {
			return err
		}
	}
	return nil
}

// SourceAttributes is the text of zeKernelGetSourceAttributes.
func (k *Kernel) SourceAttributes() string { return strings.Join(k.entry.Attributes, " ") }

const schedulingHints = spec.SchedulingHintExpFlagOldestFirst | spec.SchedulingHintExpFlagRoundRobin | spec.SchedulingHintExpFlagStallBasedRoundRobin

// SchedulingHintExp is zeKernelSchedulingHintExp. It is a hint, which the driver doesn't act on.
func (k *Kernel) SchedulingHintExp(hint *spec.SchedulingHintExpDesc) error {
	if hint.Flags > schedulingHints {
		return errEnumeration
	}
	return nil
}

// SetIndirectAccess is zeKernelSetIndirectAccess. Only strict mode needs the flags.
func (k *Kernel) SetIndirectAccess(flags spec.KernelIndirectAccessFlags) error {
	const all = spec.KernelIndirectAccessFlagHost | spec.KernelIndirectAccessFlagDevice | spec.KernelIndirectAccessFlagShared
	if flags > all {
		return errEnumeration
	}
	k.indirect = flags
	return nil
}

// GetIndirectAccess is zeKernelGetIndirectAccess.
func (k *Kernel) GetIndirectAccess(flags *spec.KernelIndirectAccessFlags) error {
	*flags = k.indirect
	return nil
}

// SetCacheConfig is zeKernelSetCacheConfig. It is a hint, which the driver doesn't act on.
func (k *Kernel) SetCacheConfig(flags spec.CacheConfigFlags) error {
	if flags > spec.CacheConfigFlagLargeSlm|spec.CacheConfigFlagLargeData {
		return errEnumeration
	}
	return nil
}

// SetGlobalOffsetExp is zeKernelSetGlobalOffsetExp.
func (k *Kernel) SetGlobalOffsetExp(x, y, z uint32) error {
	k.globalOffset = [3]uint32{x, y, z}
	return nil
}

// snapshot copies the kernel's state into a launch, as the client may change it before the launch runs.
func (k *Kernel) snapshot(l *full.Launch) error {
	if len(k.quirks.resident) > 0 {
		if err := k.checkResidency(); err != nil {
			return Because(errArgument, err)
		}
	}
	switch limit := k.limits().MaxLocalSize; {
	case k.unsetCount > 0:
		return Because(errArgument, fmt.Errorf("argument %d of kernel %q is not set", slices.Index(k.isSet, false), k.readableName()))
	case !k.fits(k.groupSize): // it may require a size that the device lacks
		return spec.ResultErrorInvalidGroupSizeDimension
	case k.localSize > limit:
		return Because(spec.ResultErrorOutOfDeviceMemory, fmt.Errorf("%d bytes of work-group memory are over the limit of %d", k.localSize, limit))
	}
	l.Kernel = k.backend
	l.GroupSize = k.groupSize
	l.GlobalOffset = k.globalOffset
	l.Args = append(l.Args[:0], k.args...)
	return nil
}
