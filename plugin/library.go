package plugin

import (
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
	"github.com/zeoffload/zeoffload/internal/support/cache"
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

// entry is a library in a catalogue.
type entry struct {
	Library
	id    cache.Key    // a hash of its code; a device has one copy of each
	given *image.Image // before its functions were exported; it may carry libraries that Image no longer does
}

// options returns those with which a library is loaded.
func (l *entry) options() []device.LoadOption {
	return []device.LoadOption{device.WithName(l.Name), device.AsLibrary()}
}

// catalogue is the registered libraries, or those that a saved binary carries. It doesn't change once it is in use.
type catalogue struct {
	all       []*entry
	exporters map[string][]*entry // for each symbol, the libraries that export it
}

// add registers libraries.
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
		exported, err := withFunctions(l.Image)
		if err != nil {
			return fmt.Errorf("library %s: %w", l.Name, err)
		}
		c.insert(&entry{Library: Library{l.Name, exported}, id: cache.KeyOf(exported.Data), given: l.Image})
	}
	return nil
}

// insert adds a library, unless it has the same code as an earlier one.
func (c *catalogue) insert(l *entry) {
	if slices.ContainsFunc(c.all, func(other *entry) bool { return other.id == l.id }) {
		return
	}
	c.all = append(c.all, l)
	for _, name := range append(l.Image.GlobalNames(), l.Image.Functions...) {
		if !slices.Contains(c.exporters[name], l) {
			c.exporters[name] = append(c.exporters[name], l)
		}
	}
}

// withFunctions returns the image with its named functions exported, if it exports none. Any other image is unchanged.
func withFunctions(img *image.Image) (*image.Image, error) {
	if len(img.Functions) > 0 {
		return img, nil
	}
	exported, err := prepare.Rewrite(img, func(code []byte) ([]byte, error) { return prepare.Edit(code, link.ExportHidden) })
	if err != nil && img.Format == image.Native { // it can't be built again, but its variables may be all that is needed
		return img, nil
	}
	return exported, err
}

// needs returns the libraries that export these names, in the order in which they were added.
func (c *catalogue) needs(imports []string) ([]*entry, error) {
	needed := map[*entry]bool{}
	for _, name := range imports {
		switch from := c.exporters[name]; {
		case len(from) == 1:
			needed[from[0]] = true
		case len(from) > 1:
			return nil, errkind.Errorf(ErrInvalidArgument, "link: both %s and %s export %s", from[0].Name, from[1].Name, elfscan.Demangle(name))
		}
	}
	return slices.DeleteFunc(slices.Clone(c.all), func(l *entry) bool { return !needed[l] }), nil
}

// chain is the libraries that are being loaded, each needed by the one before.
type chain []*entry

// push adds a library, or returns an error if that closes a cycle.
func (c *chain) push(l *entry) error {
	i := slices.IndexFunc(*c, func(other *entry) bool { return other.id == l.id })
	if i < 0 {
		*c = append(*c, l)
		return nil
	}
	var names []string
	for _, dependant := range (*c)[i:] {
		names = append(names, dependant.Name)
	}
	return errkind.Errorf(ErrInvalidArgument, "link: the libraries import from each other in a cycle: %s -> %s", strings.Join(names, " -> "), l.Name)
}

func (c *chain) pop() { *c = (*c)[:len(*c)-1] }

// transaction is one load or destruct in progress, with the libraries that it affects. It takes the
// device's library lock only when it first has to load or destruct a library, and then keeps it
// until unlock. So a program whose libraries are already loaded never waits for other loads.
type transaction struct {
	ctx    context.Context
	device *Device
	wanted func() bool // see LoadLinkedIf; or nil
	locked bool        // it holds device.changing
	chain  chain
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
func (d *Device) addDependant(l *entry) *Program {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.libraries[l.id]
	if p != nil {
		p.constructed++
		p.loaded++
	}
	return p
}

// acquire returns a library and counts a new dependant. It loads the library first if need be.
func (tx *transaction) acquire(l *entry, dependant *resolved) (*Program, error) {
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
	if err := tx.chain.push(l); err != nil {
		return nil, err
	}
	p, err := tx.load(&Program{library: l}, source{l.Image, l.given, dependant}, l.options())
	tx.chain.pop()
	if err != nil {
		return nil, fmt.Errorf("library %s: %w", l.Name, err)
	}
	d.mu.Lock()
	d.libraries[l.id] = p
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
		delete(d.libraries, library.library.id)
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
