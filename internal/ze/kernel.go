package ze

import (
	"runtime"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Kernel is a ze_kernel_handle_t.
type Kernel struct {
	t *Table
	h spec.KernelHandle
}

// NewKernel creates a kernel object.
func (m Module) NewKernel(name string) (Kernel, error) {
	desc := spec.KernelDesc{Stype: spec.StructureTypeKernelDesc, PKernelName: cString(name)}
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(desc.PKernelName)
	var h spec.KernelHandle
	result, description := m.t.callDescribed(m.driver, func() spec.Result { return m.t.KernelCreate(m.h, &desc, &h) })
	return Kernel{m.t, h}, describe(description, result, check("zeKernelCreate", result))
}

// Destroy ends the kernel object.
func (k Kernel) Destroy() error { return check("zeKernelDestroy", k.t.KernelDestroy(k.h)) }

// KernelProperties is what the driver says of a kernel.
type KernelProperties struct {
	Args          int
	GroupSize     [3]uint32 // the size that it requires, or zeros
	LocalSize     uint64    // bytes of its own work-group variables
	PrivateSize   int       // bytes for each work-item
	SubGroupSize  int
	MaxGroupItems int // zero if the driver doesn't say
}

// Properties queries the kernel.
func (k Kernel) Properties() (KernelProperties, error) {
	p := spec.KernelProperties{Stype: spec.StructureTypeKernelProperties}
	err := check("zeKernelGetProperties", k.t.KernelGetProperties(k.h, &p))
	return KernelProperties{
		Args:          int(p.NumKernelArgs),
		GroupSize:     [3]uint32{p.RequiredGroupSizeX, p.RequiredGroupSizeY, p.RequiredGroupSizeZ},
		LocalSize:     uint64(p.LocalMemSize),
		PrivateSize:   int(p.PrivateMemSize),
		SubGroupSize:  int(p.MaxSubgroupSize),
		MaxGroupItems: int(p.MaxSubgroupSize) * int(p.MaxNumSubgroups),
	}, err
}

// PreferredMultiple returns what the size of a work-group should be a multiple of, or 1 if the driver doesn't say.
func (k Kernel) PreferredMultiple() int {
	var pins runtime.Pinner
	defer pins.Unpin()
	preferred := &spec.KernelPreferredGroupSizeProperties{Stype: spec.StructureTypeKernelPreferredGroupSizeProperties}
	properties := &spec.KernelProperties{Stype: spec.StructureTypeKernelProperties, PNext: chain(preferred, &pins)}
	_ = k.t.KernelGetProperties(k.h, properties) // a failure leaves the multiple at zero
	return max(int(preferred.PreferredMultiple), 1)
}

// SuggestGroupSize returns the driver's choice for that many work-items.
func (k Kernel) SuggestGroupSize(global [3]uint32) (size [3]uint32, err error) {
	result := k.t.KernelSuggestGroupSize(k.h, global[0], global[1], global[2], &size[0], &size[1], &size[2])
	return size, check("zeKernelSuggestGroupSize", result)
}
