package ze

import (
	"cmp"
	"errors"
	"runtime"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Module is a ze_module_handle_t.
type Module struct {
	t      *Table
	h      spec.ModuleHandle
	driver spec.DriverHandle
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

func describeConstants(constants []Constant, pins *runtime.Pinner) *spec.ModuleConstants {
	if len(constants) == 0 {
		return nil
	}
	ids := make([]uint32, len(constants))
	values := make([]unsafe.Pointer, len(constants))
	for i, constant := range constants {
		ids[i] = constant.ID
		values[i] = unsafe.Pointer(new(constant.Bits))
		pins.Pin(values[i])
	}
	desc := &spec.ModuleConstants{NumConstants: uint32(len(ids)), PConstantIds: &ids[0], PConstantValues: &values[0]}
	pins.Pin(&ids[0])
	pins.Pin(&values[0])
	pins.Pin(desc)
	return desc
}

// NewModule builds SPIR-V, or loads a native binary. It returns the build log whether or not that succeeds.
func (c *Context) NewModule(s Source) (_ Module, log string, _ error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	desc := spec.ModuleDesc{
		Stype:        spec.StructureTypeModuleDesc,
		Format:       spec.ModuleFormatIlSpirv,
		InputSize:    uintptr(len(s.Code)),
		PInputModule: unsafe.SliceData(s.Code),
		PBuildFlags:  cString(s.Options),
		PConstants:   describeConstants(s.Constants, &pins),
	}
	if s.Native {
		desc.Format = spec.ModuleFormatNative
	}
	pins.Pin(desc.PInputModule)
	pins.Pin(desc.PBuildFlags)

	var h spec.ModuleHandle
	var logHandle spec.ModuleBuildLogHandle
	t := c.device.t
	err := check("zeModuleCreate", t.ModuleCreate(c.h, c.device.h, &desc, &h, &logHandle))
	m := Module{t, h, c.device.driver, c.device.bypass}
	return m, m.bypass.takeLog(t, logHandle, err != nil), err
}

// readLog destroys the log too.
func readLog(t *Table, log spec.ModuleBuildLogHandle) (string, error) {
	text, readErr := enumerate("zeModuleBuildLogGetString", 0, func(size *uintptr, out *byte) spec.Result {
		return t.ModuleBuildLogGetString(log, size, out)
	})
	destroyErr := check("zeModuleBuildLogDestroy", t.ModuleBuildLogDestroy(log))
	return strings.TrimRight(string(text), "\x00\n "), cmp.Or(readErr, destroyErr)
}

// HasImports reports whether the module has to be linked before it is used.
func (m Module) HasImports() (bool, error) {
	p := spec.ModuleProperties{Stype: spec.StructureTypeModuleProperties}
	err := check("zeModuleGetProperties", m.t.ModuleGetProperties(m.h, &p))
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	}
	return p.Flags&spec.ModulePropertyFlagImports != 0, err
}

// Link binds the module's imports to the exports of others, and returns the log.
func (m Module) Link(libraries []Module) (string, error) {
	handles := []spec.ModuleHandle{m.h}
	for _, library := range libraries {
		handles = append(handles, library.h)
	}
	t, err := m.bypass.forLink(m.t, handles)
	if err != nil {
		return "", err
	}
	var log spec.ModuleBuildLogHandle
	err = check("zeModuleDynamicLink", t.ModuleDynamicLink(handles, &log))
	return m.bypass.takeLog(t, log, false), err
}

// Destroy unloads the module.
func (m Module) Destroy() error { return check("zeModuleDestroy", m.t.ModuleDestroy(m.h)) }

// NativeBinary returns a copy of the driver's binary.
func (m Module) NativeBinary() ([]byte, error) {
	return enumerate("zeModuleGetNativeBinary", 0, func(size *uintptr, out *byte) spec.Result {
		return m.t.ModuleGetNativeBinary(m.h, size, out)
	})
}

// Global returns the address and the size of a variable.
func (m Module) Global(name string) (address, size uint64, err error) {
	var out struct{ size, address uintptr }
	result := m.t.ModuleGetGlobalPointer(m.h, name, &out.size, &out.address)
	return uint64(out.address), uint64(out.size), check("zeModuleGetGlobalPointer", result)
}

// KernelNames lists the module's kernels.
func (m Module) KernelNames() ([]string, error) {
	pointers, err := enumerate("zeModuleGetKernelNames", nil, func(count *uint32, out **byte) spec.Result {
		return m.t.ModuleGetKernelNames(m.h, count, out)
	})
	names := make([]string, len(pointers))
	for i, p := range pointers {
		names[i] = spec.GoString(p)
	}
	return names, err
}
