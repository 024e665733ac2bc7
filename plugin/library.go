package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Library is an image whose exported functions and variables other images import.
// If it exports no function, as under OpenMP, those that have names count as exported.
type Library struct {
	Name  string // for errors and observers
	Image *image.Image
}

// WithLibraries registers device libraries. A load brings in just those that
// its imports need, and theirs in turn. A device has one copy of each, which is
// constructed before its first dependant and destructed after its last.
//
// A load fails if two libraries export a name that it imports, or if the
// libraries that it needs import from each other in a cycle.
func WithLibraries(libraries ...Library) Option {
	return func(p *Plugin) { p.given = append(p.given, libraries...) }
}

// catalogue is the registered libraries. It doesn't change once the plugin is open.
type catalogue struct {
	all       []*Library
	exporters map[string][]*Library
}

func (c *catalogue) add(libraries []Library) error {
	for _, l := range libraries {
		switch {
		case l.Name == "":
			return errkind.Errorf(ErrInvalidArgument, "a library has no name")
		case l.Image == nil:
			return errkind.Errorf(ErrInvalidArgument, "library %s has no image", l.Name)
		case l.Image.Stripped:
			return errkind.Errorf(ErrInvalidBinary, "library %s has no symbol table, so its exports are unknown", l.Name)
		}
		var err error
		if l.Image, err = withFunctions(l.Image); err != nil {
			return fmt.Errorf("library %s: %w", l.Name, err)
		}
		if slices.ContainsFunc(c.all, func(other *Library) bool { return bytes.Equal(other.Image.Data, l.Image.Data) }) {
			continue
		}
		c.all = append(c.all, &l)
		for _, name := range append(l.Image.GlobalNames(), l.Image.Functions...) {
			if !slices.Contains(c.exporters[name], &l) {
				c.exporters[name] = append(c.exporters[name], &l)
			}
		}
	}
	return nil
}

// withFunctions exports the functions of an image that exports none.
func withFunctions(img *image.Image) (*image.Image, error) {
	if img.Format != image.SPIRV || len(img.Functions) > 0 {
		return img, nil
	}
	code, err := prepare.Edit(img.Data, link.ExportHidden)
	if err != nil || code == nil {
		return img, err
	}
	return prepare.WithCode(img, code)
}

// needs returns the libraries that an image imports from, in the order in which they were registered.
func (c *catalogue) needs(img *image.Image) ([]*Library, error) {
	needed := map[*Library]bool{}
	for _, name := range img.Imports {
		switch from := c.exporters[name]; {
		case len(from) == 1:
			needed[from[0]] = true
		case len(from) > 1:
			return nil, errkind.Errorf(ErrInvalidArgument, "link: both %s and %s export %s", from[0].Name, from[1].Name, elfscan.Demangle(name))
		}
	}
	return slices.DeleteFunc(slices.Clone(c.all), func(l *Library) bool { return !needed[l] }), nil
}

// change is one goroutine's way through a device's libraries. It enters the
// critical section when it first has one to bring in or to destruct, and stays until it is done.
type change struct {
	ctx     context.Context
	device  *Device
	wanted  func() bool // as for LoadLinkedIf; or nil
	entered bool
	chain   []*Library // those being brought in, each for the one before it
}

func (c *change) enter(ctx context.Context) error {
	if c.entered {
		return nil
	}
	select {
	case c.device.changing <- struct{}{}:
		c.entered = true
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for another load of libraries: %w", ctx.Err())
	}
}

func (c *change) done() {
	if c.entered {
		c.entered = false
		<-c.device.changing
	}
}

// use counts a new dependant of a library, or returns nil if that is not loaded.
func (d *Device) use(l *Library) *Program {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.libraries[l]
	if p != nil {
		p.constructed++
		p.loaded++
	}
	return p
}

// acquire returns a library that is constructed, and counts a dependant.
func (c *change) acquire(l *Library) (*Program, error) {
	d := c.device
	if p := d.use(l); p != nil {
		return p, nil
	}
	if err := c.enter(c.ctx); err != nil {
		return nil, err
	}
	if p := d.use(l); p != nil {
		return p, nil
	}
	if i := slices.Index(c.chain, l); i >= 0 {
		var names []string
		for _, dependant := range c.chain[i:] {
			names = append(names, dependant.Name)
		}
		return nil, errkind.Errorf(ErrInvalidArgument, "link: the libraries import from each other in a cycle: %s -> %s", strings.Join(names, " -> "), l.Name)
	}
	c.chain = append(c.chain, l)
	p, err := c.load(l.Image, &Program{library: l}, []device.LoadOption{device.WithName(l.Name), device.AsLibrary()})
	if c.chain = c.chain[:len(c.chain)-1]; err != nil {
		return nil, fmt.Errorf("library %s: %w", l.Name, err)
	}
	d.mu.Lock()
	d.libraries[l] = p
	d.mu.Unlock()
	return d.use(l), nil
}

// leave takes a dependant from a library, and reports whether it was the last.
// Outside the critical section, the last one stays counted.
func (c *change) leave(library *Program) (last bool) {
	d := c.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if last = library.constructed == 1; !last || c.entered {
		library.constructed--
	}
	if last && c.entered {
		delete(d.libraries, library.library)
	}
	return last
}

// destructLibraries follows a program's destructors with those of the libraries that nothing else needs.
func (c *change) destructLibraries(p *Program) (err error) {
	for _, library := range slices.Backward(p.needs) {
		last := c.leave(library)
		if last && !c.entered {
			_ = c.enter(context.Background()) // which only a context can end early
			last = c.leave(library)
		}
		if last {
			err = errors.Join(err, library.blame(c.destruct(library)))
		}
	}
	return err
}

// unloadLibraries follows the freeing of a program's module.
func (p *Program) unloadLibraries() (err error) {
	for _, library := range slices.Backward(p.needs) {
		p.device.mu.Lock()
		library.loaded--
		last := library.loaded == 0
		if p.device.mu.Unlock(); last {
			err = errors.Join(err, library.blame(library.free()))
		}
	}
	return err
}

func (p *Program) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("library %s: %w", p.library.Name, err)
}
