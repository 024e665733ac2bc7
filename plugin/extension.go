package plugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Extension adds a vendor's drivers, libraries and hooks to a plugin. Only Name is required.
//
// Its functions may be called from several goroutines at once, and must not load or
// unload programs. If one returns an error or panics, the call that it was serving
// fails with an error that names the extension.
type Extension struct {
	Name string

	// Drivers come before the system's in Devices.
	Drivers []Driver
	// Libraries are registered as by WithLibraries.
	Libraries []Library
	// Imports are C functions that images can call on the embedded CPU device.
	Imports []Import

	// Transform may change an image or a library before it is built for a device. It
	// gets a copy of the image, with its own Data. If it changes Data, the image's lists
	// of symbols are read again.
	Transform func(img *image.Image, on device.Properties) error
	// Observe is called after each build, run of constructors or destructors, copy
	// and launch. For queued work, the call is made by the queue's next Wait or Close,
	// which returns any error from it. With an observer, each command has a timestamp
	// on either side, which takes some time of its own.
	Observe func(on device.Properties, a device.Activity) error
	// Close is called last of all, when every destructor has run and every device is closed.
	Close func() error
}

// Import is a C function for kernels to call:
//
//	const char *function(const uint64_t *args, uint64_t *result);
//
// Each argument of the kernel's call is in the low bytes of one element of args, and
// the value to return goes in *result. The function returns NULL for success. Otherwise
// it returns a message, which fails the launch; the message is copied and not freed.
// It is called on many threads at once.
type Import struct {
	Name     string // as the image spells it, so mangled for C++
	Function unsafe.Pointer
	// Weak allows Function to be nil. An image that imports the name then still loads.
	// It sees a null address, and a launch that calls the function fails.
	Weak bool
}

// WithExtensions adds extensions. They transform and observe in the order given, and close in reverse.
func WithExtensions(extensions ...Extension) Option {
	return func(p *Plugin) { p.extensions = append(p.extensions, extensions...) }
}

// extensionError marks an error as coming from an extension, and not from the device.
type extensionError struct{ error }

func (e *extensionError) Unwrap() error { return e.error }

// call runs an extension's code. It turns a panic into an error, and adds the extension's name.
func (e *Extension) call(what string, work func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
		if err != nil {
			err = &extensionError{fmt.Errorf("extension %q: %s: %w", e.Name, what, err)}
		}
	}()
	return work()
}

// extend registers the extensions' drivers, libraries and imports.
func (p *Plugin) extend() error {
	for i, e := range p.extensions {
		if e.Name == "" {
			return errkind.Errorf(ErrInvalidArgument, "extension %d has no name", i)
		}
		err := errors.Join(
			e.call("add drivers", func() error { return p.addDrivers(e.Name, e.Drivers) }),
			e.call("add libraries", func() error { return p.libraries.add(e.Libraries) }),
			e.call("add imports", func() error { return p.addImports(e.Imports) }))
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Plugin) addImports(imports []Import) error {
	for _, i := range imports {
		switch _, taken := p.imports[i.Name]; {
		case i.Name == "":
			return errkind.Errorf(ErrInvalidArgument, "an import has no name")
		case i.Function == nil && !i.Weak:
			return errkind.Errorf(ErrInvalidArgument, "%q has no function, and is not weak", i.Name)
		case i.Function != nil && p.imports[i.Name] != nil:
			return errkind.Errorf(ErrInvalidArgument, "%q is supplied already", i.Name)
		case i.Function != nil || !taken: // a weak import never replaces a real one
			p.imports[i.Name] = i.Function
		}
	}
	return nil
}

// transform passes an image through each extension's Transform in turn.
func (p *Plugin) transform(img *image.Image, on device.Properties) (*image.Image, error) {
	if img == nil {
		return nil, errkind.Errorf(ErrInvalidArgument, "the image is nil")
	}
	for _, e := range p.extensions {
		if e.Transform == nil {
			continue
		}
		changed := *img
		changed.Data = bytes.Clone(img.Data)
		err := e.call("transform", func() error {
			if err := e.Transform(&changed, on); err != nil || bytes.Equal(changed.Data, img.Data) {
				return err
			}
			parsed, err := prepare.WithCode(&changed, changed.Data)
			if err == nil {
				changed = *parsed
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		img = &changed
	}
	return img, nil
}

// observer returns a function that calls each extension's Observe, or nil if none has one.
func (p *Plugin) observer(adapter *device.Adapter) func(device.Activity) error {
	if !slices.ContainsFunc(p.extensions, func(e Extension) bool { return e.Observe != nil }) {
		return nil
	}
	on := adapter.Properties()
	return func(a device.Activity) (err error) {
		for _, e := range p.extensions {
			if e.Observe != nil {
				observeErr := e.call("observe", func() error { return e.Observe(on, a) })
				err = cmp.Or(err, observeErr)
			}
		}
		return err
	}
}

func (p *Plugin) closeExtensions() (err error) {
	for _, e := range slices.Backward(p.extensions) {
		if e.Close != nil {
			err = errors.Join(err, e.call("close", e.Close))
		}
	}
	return err
}
