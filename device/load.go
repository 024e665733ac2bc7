package device

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/ze"
)

// LoadOption configures a Load.
type LoadOption func(*loadConfig)

type loadConfig struct {
	name      string
	library   bool
	unlinked  bool // this is a Build, so the libraries are not known yet
	options   []string
	constants []ze.Constant // sorted by id
	libraries []*Module
}

// WithName gives the module a name for observers, such as that of its file.
func WithName(name string) LoadOption { return func(c *loadConfig) { c.name = name } }

// WithBuildOptions passes options to the driver's compiler, after the image's own.
func WithBuildOptions(options string) LoadOption {
	return func(c *loadConfig) { c.options = append(c.options, options) }
}

// WithSpecConstant sets a specialisation constant of a SPIR-V image. The value
// must have the constant's size; a Boolean is a uint8.
func WithSpecConstant[T Scalar](id uint32, value T) LoadOption {
	return func(c *loadConfig) {
		constant := ze.Constant{ID: id, Size: int(unsafe.Sizeof(value)), Bits: Value(value).bits}
		i, found := slices.BinarySearchFunc(c.constants, id, func(c ze.Constant, id uint32) int { return cmp.Compare(c.ID, id) })
		if !found {
			c.constants = slices.Insert(c.constants, i, constant)
		}
		c.constants[i] = constant
	}
}

// AsLibrary keeps all of the image's exported functions, for other modules to link to.
func AsLibrary() LoadOption {
	return func(c *loadConfig) {
		c.library = true
		c.options = append(c.options, "-library-compilation")
	}
}

// LinkedTo binds the image's imports to the exports of modules of the same
// device, which were loaded AsLibrary.
func LinkedTo(libraries ...*Module) LoadOption {
	return func(c *loadConfig) { c.libraries = append(c.libraries, libraries...) }
}

// Load builds an image. It runs none of its code: package plugin adds the
// constructors. The error for an image that the driver refuses holds a *BuildError.
func (d *Device) Load(img *image.Image, options ...LoadOption) (*Module, error) {
	var m *Module
	err := d.building(img, options, func(config *loadConfig) (err error) {
		m, err = d.load(img, config)
		return err
	})
	if err != nil && m != nil { // the load succeeded, but the observer failed
		return nil, errors.Join(err, m.Close())
	}
	return m, err
}

// Build returns the driver's native binary of an image, for image.Parse and a
// later Load on the same kind of device. Its imports are left for that Load to link.
func (d *Device) Build(img *image.Image, options ...LoadOption) (binary []byte, err error) {
	// Without this option, Intel's older drivers omit the symbol table, in which constructors are found.
	options = append(slices.Clip(options), WithBuildOptions("-ze-allow-zebin"))
	err = d.building(img, options, func(config *loadConfig) error {
		config.unlinked = true
		code, err := d.adapter.adapt(img, config)
		if err != nil {
			return during("build", err)
		}
		handle, _, err := d.build(img, &code, config)
		if err != nil {
			return err
		}
		binary, err = handle.NativeBinary()
		return during("build", errors.Join(err, handle.Destroy()))
	})
	return binary, err
}

// building runs the work of Load or Build, and reports it to the observer.
func (d *Device) building(img *image.Image, options []LoadOption, work func(*loadConfig) error) error {
	if img == nil || len(img.Data) == 0 {
		return invalidf("build: the image is empty")
	}
	var config loadConfig
	for _, option := range options {
		option(&config)
	}
	if err := d.beginCreating(); err != nil {
		return err
	}
	start := time.Now()
	err := work(&config)
	d.creating.Done()
	if d.observer == nil {
		return err
	}
	activity := Activity{Kind: Building, Module: config.name, Bytes: len(img.Data), Start: start, Duration: time.Since(start), Err: err}
	return errors.Join(err, d.observer(activity))
}

func (d *Device) load(img *image.Image, config *loadConfig) (_ *Module, err error) {
	m := &Module{device: d, image: img, name: config.name, libraries: config.libraries, kernels: map[string]*Kernel{}}
	m.close = firstCallOnly(m.release)
	m.globalSizes = sync.OnceValue(func() map[string]int {
		sizes := make(map[string]int, len(img.Globals))
		for _, g := range img.Globals {
			sizes[g.Name] = g.Size
		}
		return sizes
	})
	code, err := d.adapter.adapt(img, config)
	if err != nil {
		return nil, during("build", err)
	}
	m.prints = code.prints
	m.printers = code.printers
	m.handle, m.log, err = d.build(img, &code, config)
	if err != nil {
		return nil, err
	}
	err = d.register(m)
	if err == nil {
		err = m.link(config.library)
	}
	if err == nil {
		err = m.relocate(code.relocations)
	}
	if err == nil {
		err = m.bindArena(code.arenaVariables)
	}
	if err == nil {
		m.kernelNames, err = m.handle.KernelNames()
		err = during("list kernels", err)
	}
	if err != nil {
		return nil, errors.Join(err, m.close())
	}
	return m, nil
}

// register adds a module to the device's list. From then on, its libraries can't be closed before it.
func (d *Device) register(m *Module) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, library := range m.libraries {
		switch {
		case library == nil || library.device != d:
			return invalidf("link: a library is not a module of this device")
		case library.closed.Load():
			return during("link: a library", ErrClosed)
		}
	}
	d.modules = append(d.modules, m)
	return nil
}

// link links the module to its libraries. A module with imports is linked even if it has no
// libraries, so that the driver reports what is missing. A library is linked even if it has no
// imports: a module is linked only once, so it would otherwise be bound to its first dependant.
func (m *Module) link(isLibrary bool) error {
	needed, err := m.handle.HasImports()
	if err != nil || !needed && !isLibrary && len(m.libraries) == 0 {
		return during("link", err)
	}
	if d := m.device; d.adapter.isLikeGPU() && len(m.libraries) > 0 {
		// When Intel's driver links modules, it adds each one's memory to a list in the others. It takes
		// no lock for that, and never removes an entry. A kernel copies its module's list when it is
		// created, and uses the copy at each launch. So link one module at a time, and create a library's
		// kernels first, before its list names a dependant that may be unloaded.
		d.linking.Lock()
		defer d.linking.Unlock()
		for _, library := range m.libraries {
			if err := library.createKernels(); err != nil {
				return during("link", err)
			}
		}
	}
	handles := make([]ze.Module, len(m.libraries))
	for i, library := range m.libraries {
		handles[i] = library.handle
	}
	log, err := m.handle.Link(handles)
	if err != nil {
		return &BuildError{Log: log, Unresolved: unresolved(log), Err: err}
	}
	m.log = strings.TrimSpace(m.log + "\n" + log)
	return nil
}

// unresolved finds the unresolved imports in a link's log. The image can't tell them, because only
// the driver knows which imports it supplies itself. Intel's driver logs every import as
// "Unresolved Symbol <name>", and continues the line if it then finds a definition.
func unresolved(log string) (names []string) {
	seen := map[string]bool{}
	for line := range strings.Lines(log) {
		_, rest, _ := strings.Cut(line, "Unresolved Symbol <")
		if name, ok := strings.CutSuffix(strings.TrimSpace(rest), ">"); ok && !seen[name] && !strings.Contains(name, "> Successfully Resolved") {
			seen[name] = true
			names = append(names, elfscan.Demangle(name))
		}
	}
	return names
}
