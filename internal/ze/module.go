package ze

// #include "calls.h"
import "C"

import (
	"errors"
	"runtime"
	"strings"
	"unsafe"
)

// Module is a ze_module_handle_t.
type Module struct {
	t *C.zo_table
	h C.ze_module_handle_t
}

// NewModule builds SPIR-V, or loads a native binary. It returns the build log
// whether or not that succeeds.
func (c *Context) NewModule(code []byte, native bool, options string) (m Module, log string, err error) {
	desc := C.ze_module_desc_t{
		stype: C.ZE_STRUCTURE_TYPE_MODULE_DESC, format: C.ZE_MODULE_FORMAT_IL_SPIRV,
		inputSize: C.size_t(len(code)), pInputModule: (*C.uint8_t)(unsafe.SliceData(code)), pBuildFlags: cString(options),
	}
	if native {
		desc.format = C.ZE_MODULE_FORMAT_NATIVE
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(desc.pInputModule)
	pins.Pin(desc.pBuildFlags)

	var h C.ze_module_handle_t
	var logHandle C.ze_module_build_log_handle_t
	t := c.device.t
	err = check("zeModuleCreate", C.zoModuleCreate(t, c.h, c.device.h, &desc, &h, &logHandle))
	m = Module{t, h}
	if logHandle == nil {
		return m, "", err
	}
	text, logErr := fetch("zeModuleBuildLogGetString", func(n *C.size_t, out unsafe.Pointer) C.ze_result_t {
		return C.zoModuleBuildLogGetString(t, logHandle, n, (*C.char)(out))
	})
	logErr = errors.Join(logErr, check("zeModuleBuildLogDestroy", C.zoModuleBuildLogDestroy(t, logHandle)))
	if logErr != nil && err == nil {
		err = m.Destroy()
	}
	if logErr != nil {
		err = errors.Join(err, logErr)
	}
	return m, strings.TrimRight(string(text), "\x00\n "), err
}

// Destroy unloads the module.
func (m Module) Destroy() error { return check("zeModuleDestroy", C.zoModuleDestroy(m.t, m.h)) }

// NativeBinary returns a copy of the driver's binary.
func (m Module) NativeBinary() ([]byte, error) {
	return fetch("zeModuleGetNativeBinary", func(n *C.size_t, out unsafe.Pointer) C.ze_result_t {
		return C.zoModuleGetNativeBinary(m.t, m.h, n, (*C.uint8_t)(out))
	})
}

// Global returns the address and the size of a variable.
func (m Module) Global(name string) (address, size uint64, err error) {
	var out struct {
		size    C.size_t
		address C.zo_address
	}
	r := C.zoModuleGetGlobalPointer(m.t, m.h, cString(name), &out.size, &out.address)
	return uint64(out.address), uint64(out.size), check("zeModuleGetGlobalPointer", r)
}

// KernelNames lists the module's kernels.
func (m Module) KernelNames() ([]string, error) {
	pointers, err := enumerate("zeModuleGetKernelNames", nil, func(n *C.uint32_t, out **C.char) C.ze_result_t {
		return C.zoModuleGetKernelNames(m.t, m.h, n, out)
	})
	names := make([]string, len(pointers))
	for i, p := range pointers {
		names[i] = C.GoString(p)
	}
	return names, err
}

// Kernel is a ze_kernel_handle_t.
type Kernel struct {
	t *C.zo_table
	h C.ze_kernel_handle_t
}

// NewKernel creates a kernel object.
func (m Module) NewKernel(name string) (Kernel, error) {
	desc := C.ze_kernel_desc_t{stype: C.ZE_STRUCTURE_TYPE_KERNEL_DESC, pKernelName: cString(name)}
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(desc.pKernelName)
	var h C.ze_kernel_handle_t
	err := check("zeKernelCreate", C.zoKernelCreate(m.t, m.h, &desc, &h))
	return Kernel{m.t, h}, err
}

// Destroy ends the kernel object.
func (k Kernel) Destroy() error { return check("zeKernelDestroy", C.zoKernelDestroy(k.t, k.h)) }

// KernelProperties is what the driver says of a kernel.
type KernelProperties struct {
	Args      int
	GroupSize [3]uint32 // the size that it requires, or zeros
	LocalSize uint64    // of its own work-group variables
	// PrivateSize is each work-item's memory, and MaxGroupItems zero if the driver doesn't say.
	PrivateSize, SubGroupSize, MaxGroupItems int
}

// Properties queries the kernel.
func (k Kernel) Properties() (KernelProperties, error) {
	p := C.ze_kernel_properties_t{stype: C.ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES}
	err := check("zeKernelGetProperties", C.zoKernelGetProperties(k.t, k.h, &p))
	size := [3]uint32{uint32(p.requiredGroupSizeX), uint32(p.requiredGroupSizeY), uint32(p.requiredGroupSizeZ)}
	return KernelProperties{
		int(p.numKernelArgs), size, uint64(p.localMemSize),
		int(p.privateMemSize), int(p.maxSubgroupSize), int(p.maxSubgroupSize) * int(p.maxNumSubgroups),
	}, err
}

// SuggestGroupSize returns the driver's choice for that many work-items.
func (k Kernel) SuggestGroupSize(global [3]uint32) (size [3]uint32, err error) {
	err = check("zeKernelSuggestGroupSize", C.zoKernelSuggestGroupSize(k.t, k.h, (*C.uint32_t)(&global[0]), (*C.uint32_t)(&size[0])))
	return size, err
}

// AllowIndirectAccess lets the kernel follow pointers to memory of every kind.
func (k Kernel) AllowIndirectAccess() error {
	const all = C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE | C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED
	return check("zeKernelSetIndirectAccess", C.zoKernelSetIndirectAccess(k.t, k.h, all))
}
