package ze

// #include "calls.h"
import "C"

import (
	"cmp"
	"errors"
	"runtime"
	"strings"
	"unsafe"
)

// Module is a ze_module_handle_t.
type Module struct {
	t      *C.zo_table
	h      C.ze_module_handle_t
	bypass bypass
}

// Source is what a module is made from.
type Source struct {
	Code      []byte
	Native    bool
	Options   string
	Constants []Constant
}

// Constant is the value of a specialisation constant. The driver reads as many bytes as the module's type has.
type Constant struct {
	ID   uint32
	Size int
	Bits uint64
}

func describeConstants(constants []Constant, pins *runtime.Pinner) *C.ze_module_constants_t {
	if len(constants) == 0 {
		return nil
	}
	ids, values := make([]C.uint32_t, len(constants)), make([]unsafe.Pointer, len(constants))
	for i := range constants {
		ids[i], values[i] = C.uint32_t(constants[i].ID), unsafe.Pointer(new(constants[i].Bits))
		pins.Pin(values[i])
	}
	desc := &C.ze_module_constants_t{C.uint32_t(len(ids)), &ids[0], &values[0]}
	pins.Pin(&ids[0])
	pins.Pin(&values[0])
	pins.Pin(desc)
	return desc
}

// NewModule builds SPIR-V, or loads a native binary. It returns the build log
// whether or not that succeeds.
func (c *Context) NewModule(s Source) (m Module, _ string, err error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	desc := C.ze_module_desc_t{
		stype: C.ZE_STRUCTURE_TYPE_MODULE_DESC, format: C.ZE_MODULE_FORMAT_IL_SPIRV,
		inputSize: C.size_t(len(s.Code)), pInputModule: (*C.uint8_t)(unsafe.SliceData(s.Code)),
		pBuildFlags: cString(s.Options), pConstants: describeConstants(s.Constants, &pins),
	}
	if s.Native {
		desc.format = C.ZE_MODULE_FORMAT_NATIVE
	}
	pins.Pin(desc.pInputModule)
	pins.Pin(desc.pBuildFlags)

	var h C.ze_module_handle_t
	var log C.ze_module_build_log_handle_t
	t := c.device.t
	err = check("zeModuleCreate", C.zoModuleCreate(t, c.h, c.device.h, &desc, &h, &log))
	m = Module{t, h, c.device.bypass}
	return m, m.bypass.takeLog(t, log, err != nil), err
}

// readLog destroys the log too.
func readLog(t *C.zo_table, log C.ze_module_build_log_handle_t) (string, error) {
	text, err := fetch("zeModuleBuildLogGetString", func(n *C.size_t, out unsafe.Pointer) C.ze_result_t {
		return C.zoModuleBuildLogGetString(t, log, n, (*C.char)(out))
	})
	err = cmp.Or(err, check("zeModuleBuildLogDestroy", C.zoModuleBuildLogDestroy(t, log)))
	return strings.TrimRight(string(text), "\x00\n "), err
}

// HasImports reports whether the module has to be linked before it is used.
func (m Module) HasImports() (bool, error) {
	p := C.ze_module_properties_t{stype: C.ZE_STRUCTURE_TYPE_MODULE_PROPERTIES}
	err := check("zeModuleGetProperties", C.zoModuleGetProperties(m.t, m.h, &p))
	if errors.Is(err, Unsupported) {
		return false, nil
	}
	return p.flags&C.ZE_MODULE_PROPERTY_FLAG_IMPORTS != 0, err
}

// Link binds the module's imports to the exports of others, and returns the log.
func (m Module) Link(libraries []Module) (string, error) {
	handles := []C.ze_module_handle_t{m.h}
	for _, library := range libraries {
		handles = append(handles, library.h)
	}
	t, err := m.bypass.link(m.t, handles)
	if err != nil {
		return "", err
	}
	var log C.ze_module_build_log_handle_t
	err = check("zeModuleDynamicLink", C.zoModuleDynamicLink(t, C.uint32_t(len(handles)), &handles[0], &log))
	return m.bypass.takeLog(t, log, false), err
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
