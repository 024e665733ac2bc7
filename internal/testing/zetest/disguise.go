package zetest

import (
	"bytes"
	"runtime"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Disguise is what a device is to say of itself. A field that is zero leaves the truth.
type Disguise struct {
	Type       spec.DeviceType
	Discrete   bool
	Integrated bool
	MaxAlloc   uint64
	DeviceID   uint32
	OlderSPIRV bool   // it takes 1.2
	Extension  string // the only one that its driver has
}

// Apply forwards a call, and changes its answer if that describes a device.
func (d Disguise) Apply(c Call) spec.Result {
	result := c.Forward()
	switch {
	case c.Name == "zeDeviceGetProperties":
		d.applyToProperties(Out[spec.DeviceProperties](c, 1))
	case c.Name == "zeDriverGetExtensionProperties" && d.Extension != "":
		*Out[uint32](c, 1) = 1
		if p := Out[spec.DriverExtensionProperties](c, 2); p != nil {
			copy(p.Name[:], d.Extension+"\x00")
		}
	case c.Name == "zeDeviceGetModuleProperties" && d.OlderSPIRV:
		Out[spec.DeviceModuleProperties](c, 1).SpirvVersionSupported = spec.Version(2)
	}
	return result
}

func (d Disguise) applyToProperties(p *spec.DeviceProperties) {
	p.DeviceId = d.DeviceID
	if d.Type != 0 {
		p.Type = d.Type
	}
	if d.Discrete {
		p.Flags &^= spec.DevicePropertyFlagIntegrated
	}
	if d.Integrated {
		p.Flags |= spec.DevicePropertyFlagIntegrated
	}
	if d.MaxAlloc != 0 {
		p.MaxMemAllocSize = d.MaxAlloc
	}
}

// Without hides some of a driver's calls.
func Without(driver ze.Lookup, calls ...string) ze.Lookup {
	return func(name string) unsafe.Pointer {
		if slices.Contains(calls, name) {
			return nil
		}
		return driver(name)
	}
}

// WithoutListWaits hides a driver's zeCommandListHostSynchronize, so that it gets the calls that an older GPU's does.
func WithoutListWaits(driver ze.Lookup) ze.Lookup {
	return Without(driver, "zeCommandListHostSynchronize")
}

// Source returns what a zeModuleCreate is to build.
func (c Call) Source() ze.Source {
	desc := Out[spec.ModuleDesc](c, 2)
	return ze.Source{
		Code:    bytes.Clone(unsafe.Slice(desc.PInputModule, desc.InputSize)),
		Native:  desc.Format == spec.ModuleFormatNative,
		Options: spec.GoString(desc.PBuildFlags),
	}
}

// ReplaceCode has a zeModuleCreate build other SPIR-V, and forwards it.
func (c Call) ReplaceCode(code []byte) spec.Result {
	var pins runtime.Pinner
	defer pins.Unpin()
	desc := Out[spec.ModuleDesc](c, 2)
	original := *desc
	defer func() { *desc = original }()
	pins.Pin(&code[0])
	desc.PInputModule = &code[0]
	desc.InputSize = uintptr(len(code))
	return c.Forward()
}

// MakeSynchronous changes the mode that a zeCommandListCreateImmediate asks for.
func (c Call) MakeSynchronous() {
	Out[spec.CommandQueueDesc](c, 2).Mode = spec.CommandQueueModeSynchronous
}

// ListOptions returns the flags of a zeCommandListCreateImmediate, and the type of its first extension structure or zero.
func (c Call) ListOptions() (flags, extension uint32) {
	desc := Out[spec.CommandQueueDesc](c, 2)
	if desc.PNext != 0 {
		extension = *(*uint32)(ze.Pointer(uint64(desc.PNext)))
	}
	return uint32(desc.Flags), extension
}
