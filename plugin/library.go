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
// Some compilers export no function at all, as under OpenMP. In such an image, every
// function that has a name counts as exported.
type Library struct {
	Name  string // for errors and observers
	Image *image.Image
}

// WithLibraries registers device libraries. Loading a program loads just the libraries
// that it imports from, and the ones that those import from. A device has one copy of each.
// It is constructed before its first dependant, and destructed after its last.
//
// A load fails if two libraries export a name that it imports, or if the
// libraries that it needs import from each other in a cycle.
func WithLibraries(libraries ...Library) Option {
	return func(p *Plugin) { p.given = append(p.given, libraries...) }
}

// catalogue is the registered libraries. It doesn't change once the plugin is open.
type catalogue struct {
	all       []*Library
	exporters map[string][]*Library // for each symbol, the libraries that export it
}

// add registers libraries. One with the same code as an earlier one is skipped.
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
		l.Image, err = withFunctions(l.Image)
		if err != nil {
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

// withFunctions returns the image with its named functions exported, if it exports none. Any other image is unchanged.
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

// transaction is one load or destruct in progress, with the libraries that it affects. It takes the
// device's library lock only when it first has to load or destruct a library, and then keeps it
// until unlock. So a program whose libraries are already loaded never waits for other loads.
type transaction struct {
	ctx    context.Context
	device *Device
	wanted func() bool // see LoadLinkedIf; or nil
	locked bool        // it holds device.changing
	chain  []*Library  // the libraries being loaded, each needed by the one before; for finding cycles
}

// lock takes the device's library lock, unless the transaction has it already.
func (tx *transaction) lock(ctx context.Context) error {
	if tx.locked {
		return nil
	}
	select {
	case tx.device.changing <- struct{}{}:
		tx.locked = true
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for another load of libraries: %w", ctx.Err())
	}
}

// unlock releases the device's library lock, if the transaction has it.
func (tx *transaction) unlock() {
	if tx.locked {
		tx.locked = false
		<-tx.device.changing
	}
}

// addDependant counts a new dependant of a library, and returns the library. If that is not constructed, it returns nil.
func (d *Device) addDependant(l *Library) *Program {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.libraries[l]
	if p != nil {
		p.constructed++
		p.loaded++
	}
	return p
}

// acquire returns a library and counts a new dependant. It loads the library first if need be.
func (tx *transaction) acquire(l *Library) (*Program, error) {
	d := tx.device
	if p := d.addDependant(l); p != nil {
		return p, nil
	}
	if err := tx.lock(tx.ctx); err != nil {
		return nil, err
	}
	if p := d.addDependant(l); p != nil { // another goroutine loaded it while we waited for the lock
		return p, nil
	}
	if i := slices.Index(tx.chain, l); i >= 0 {
		var names []string
		for _, dependant := range tx.chain[i:] {
			names = append(names, dependant.Name)
		}
		return nil, errkind.Errorf(ErrInvalidArgument, "link: the libraries import from each other in a cycle: %s -> %s", strings.Join(names, " -> "), l.Name)
	}
	tx.chain = append(tx.chain, l)
	p, err := tx.load(l.Image, &Program{library: l}, []device.LoadOption{device.WithName(l.Name), device.AsLibrary()})
	tx.chain = tx.chain[:len(tx.chain)-1]
	if err != nil {
		return nil, fmt.Errorf("library %s: %w", l.Name, err)
	}
	d.mu.Lock()
	d.libraries[l] = p
	d.mu.Unlock()
	return d.addDependant(l), nil
}

// removeDependant takes one dependant off a library's count, and reports whether it was the last.
// Removing the last needs the library lock. Without that, it changes nothing and returns true.
func (tx *transaction) removeDependant(library *Program) (last bool) {
	d := tx.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if library.constructed > 1 {
		library.constructed--
		return false
	}
	if tx.locked {
		library.constructed--
		delete(d.libraries, library.library)
	}
	return true
}

// destructLibraries is called after a program's destructors. It destructs the libraries
// of which that program was the last dependant.
func (tx *transaction) destructLibraries(p *Program) (err error) {
	for _, library := range slices.Backward(p.needs) {
		last := tx.removeDependant(library)
		if last && !tx.locked {
			_ = tx.lock(context.Background()) // it fails only if its context ends
			last = tx.removeDependant(library)
		}
		if last {
			err = errors.Join(err, library.wrapError(tx.destruct(library)))
		}
	}
	return err
}

// unloadLibraries is called after a program's module is freed. It frees the libraries
// that no other loaded program is linked to.
func (p *Program) unloadLibraries() (err error) {
	for _, library := range slices.Backward(p.needs) {
		p.device.mu.Lock()
		library.loaded--
		last := library.loaded == 0
		p.device.mu.Unlock()
		if last {
			err = errors.Join(err, library.wrapError(library.free()))
		}
	}
	return err
}

// wrapError adds a library's name to its error.
func (p *Program) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("library %s: %w", p.library.Name, err)
}
