package ze

import (
	"runtime"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Context is a context that is used with one device.
type Context struct {
	device Device
	h      spec.ContextHandle
}

// NewContext creates a context.
func (d Device) NewContext() (*Context, error) {
	var h spec.ContextHandle
	err := check("zeContextCreate", d.t.ContextCreate(d.driver, &spec.ContextDesc{Stype: spec.StructureTypeContextDesc}, &h))
	return &Context{d, h}, err
}

// Destroy ends the context.
func (c *Context) Destroy() error { return check("zeContextDestroy", c.device.t.ContextDestroy(c.h)) }

// Handles returns the handles of the driver, the device and the context.
func (c *Context) Handles() (driver, device, context uintptr) {
	return uintptr(c.device.driver), uintptr(c.device.h), uintptr(c.h)
}

// CanRead reports whether the context's device can copy from the memory of another's.
func (c *Context) CanRead(other *Context) bool {
	switch {
	case c.device.driver != other.device.driver:
		return false
	case c.device.h == other.device.h:
		return true
	}
	var can uint8
	result := c.device.t.DeviceCanAccessPeer(c.device.h, other.device.h, &can)
	return result == spec.ResultSuccess && can != 0
}

// The three methods below call extensions of zeoffload's own driver, before the context is used.
// With any other driver they fail as unsupported.

// EnableChecks has the context build kernels with checks.
func (c *Context) EnableChecks() error {
	return check("zeoffloadContextEnableChecks", c.device.bypass.own.ContextEnableChecks(c.unwrapped()))
}

// ReportFaultsOnce has only the first event after a fault report it.
func (c *Context) ReportFaultsOnce() error {
	return check("zeoffloadContextReportFaultsOnce", c.device.bypass.own.ContextReportFaultsOnce(c.unwrapped()))
}

// SetImports gives C functions, by name, for kernels to call.
func (c *Context) SetImports(functions map[string]unsafe.Pointer) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	var imports []spec.ZeoffloadImport
	for name, function := range functions {
		cName := cString(name)
		pins.Pin(cName)
		imports = append(imports, spec.ZeoffloadImport{Name: cName, Function: function})
	}
	return check("zeoffloadContextSetImports", c.device.bypass.own.ContextSetImports(c.unwrapped(), imports))
}

func (c *Context) unwrapped() spec.ContextHandle { return unwrap(c.device.t, contextKind, c.h) }
