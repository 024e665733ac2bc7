package core

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Context is a ze_context_handle_t. It owns memory, and is the parent of everything else.
type Context struct {
	handle    spec.ContextHandle
	device    *Device
	backend   full.Context
	strict    bool
	isDefault bool

	// These change only while the context is unused.
	settings         full.Settings
	reportFaultsOnce bool

	children atomic.Int32 // the live handles of its modules, lists, queues and event pools
	// references counts its own handle and the back end's queues and modules. A client may
	// destroy a context before those, so the back end's context is closed after the last.
	references atomic.Int32

	linking sync.Mutex // guards the linkage of all its modules

	physicalLock sync.Mutex
	physical     map[*PhysicalMem]bool
}

// ContextCreate is zeContextCreate.
func (d *Driver) ContextCreate(_ *spec.ContextDesc, out *spec.ContextHandle) error {
	inner, err := d.device.backend.NewContext()
	if err != nil {
		return err
	}
	c := &Context{device: d.device, backend: inner, strict: d.device.options.Strict, physical: map[*PhysicalMem]bool{}}
	c.retain()
	initial := full.Settings{Checked: d.device.options.System && settings.Current().Check, Imports: d.device.options.Imports}
	if initial.Checked || len(initial.Imports) > 0 {
		if err := c.configure(initial); err != nil {
			return errors.Join(err, c.release())
		}
	}
	c.handle = contexts.add(c)
	*out = c.handle
	return nil
}

// ContextCreateEx is zeContextCreateEx.
func (d *Driver) ContextCreateEx(desc *spec.ContextDesc, devices []spec.DeviceHandle, out *spec.ContextHandle) error {
	for _, device := range devices {
		if device != d.device.handle {
			return errNullHandle
		}
	}
	return d.ContextCreate(desc, out)
}

func (c *Context) retain() { c.references.Add(1) }

func (c *Context) release() error {
	if c.references.Add(-1) > 0 {
		return nil
	}
	return c.backend.Close()
}

// Destroy is zeContextDestroy. It frees the memory that is left.
func (c *Context) Destroy() error {
	if c.isDefault {
		return errDefaultContext
	}
	if children := c.children.Load(); c.strict && children > 0 {
		return Because(errInUse, fmt.Errorf("the context still has %d modules, lists, queues or event pools", children))
	}
	if err := contexts.remove(c.handle); err != nil {
		return err
	}
	var errs []error
	for _, r := range c.regions((*region).isAllocation) {
		if r.claimed.Swap(true) { // by a free that is waiting for commands
			continue
		}
		c.reportLeak(fmt.Sprintf("%d bytes at %#x", r.size, r.address))
		errs = append(errs, r.remove())
	}
	for _, p := range c.physicalMemory() {
		c.reportLeak(fmt.Sprintf("%d bytes of physical memory", p.size))
		errs = append(errs, c.PhysicalMemDestroy(p))
	}
	errs = append(errs, c.release())
	return errors.Join(errs...)
}

// reportLeak prints, as zeContextDestroy has no way to say it, and most programs ignore its result.
func (c *Context) reportLeak(what string) {
	if c.settings.Checked {
		fmt.Fprintf(os.Stderr, "zeoffload: %s were still allocated when their context was destroyed\n", what)
	}
}

// checkDevice refuses a device of another driver.
func (c *Context) checkDevice(d *Device) error {
	if d != c.device {
		return errNullHandle
	}
	return nil
}

// GetStatus is zeContextGetStatus. A fault never loses the context.
func (c *Context) GetStatus() error { return nil }

// SystemBarrier is zeContextSystemBarrier. A command's writes are visible when it ends, so there is nothing to flush.
func (c *Context) SystemBarrier(d *Device) error { return c.checkDevice(d) }

// checkUnused is for the extensions below, which change what a context makes.
func (c *Context) checkUnused(what string) error {
	if c.children.Load() > 0 || len(c.regions((*region).isAllocation)) > 0 {
		return Because(errInUse, errors.New(what+" before a context is used"))
	}
	return nil
}

func (c *Context) configure(s full.Settings) error {
	if err := c.backend.Configure(s); err != nil {
		return err
	}
	c.settings = s
	return nil
}

// EnableChecks is our extension zeoffloadContextEnableChecks: the context's kernels are built with run-time checks.
func (c *Context) EnableChecks() error {
	if err := c.checkUnused("checks must be enabled"); err != nil {
		return err
	}
	s := c.settings
	s.Checked = true
	return c.configure(s)
}

// SetImports is our extension zeoffloadContextSetImports: the context's kernels can call these C functions.
func (c *Context) SetImports(imports []spec.ZeoffloadImport) error {
	if err := c.checkUnused("imports must be set"); err != nil {
		return err
	}
	s := c.settings
	s.Imports = make(map[string]unsafe.Pointer, len(imports))
	maps.Copy(s.Imports, c.device.options.Imports)
	for _, imported := range imports {
		if imported.Name == nil {
			return errNullPointer
		}
		s.Imports[spec.GoString(imported.Name)] = imported.Function
	}
	return c.configure(s)
}

// ReportFaultsOnce is our extension zeoffloadContextReportFaultsOnce. It is for a client that waits for
// each event in turn and passes the reason on: later events don't repeat a fault, and it is not printed.
func (c *Context) ReportFaultsOnce() error {
	if err := c.checkUnused("how faults are reported must be chosen"); err != nil {
		return err
	}
	c.reportFaultsOnce = true
	return nil
}
