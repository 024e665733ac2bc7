package omptarget

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
)

// This file resolves symbols between the images of an executable and its shared libraries, so
// that the device ends up with the same bindings as the host's dynamic loader made.
//
// Libraries register in the order in which the host runs their constructors. Each is loaded in that
// order, and linked to the earlier ones that it imports from. If two libraries define a variable of
// which the host has one copy, such as an inline variable, one definition is turned into an import.
//
// A library may also import from a later one, as when it calls back into the executable. A driver
// can't load those one at a time, so they are first linked into one image.

// node is a library and its state on one device.
type node struct {
	*library
	order    int // its position in the order of registration
	isLoaded bool
	module   *module // if it is loaded, and has an image
}

// exports is what a library's image offers to the others.
type exports struct {
	image     *image.Image // with a shared library's hidden functions exported
	names     map[string]bool
	addresses map[string]uint64 // the host addresses of its variables
}

func (l *library) readExports() (*exports, error) {
	x := &exports{image: l.image, names: map[string]bool{}, addresses: map[string]uint64{}}
	if l.image == nil {
		return x, nil
	}
	if l.image.Format == image.SPIRV && !l.isMain {
		var err error
		x.image, err = edited(l.image, link.ExportHidden)
		if err != nil {
			return nil, err
		}
	}
	for _, name := range append(x.image.GlobalNames(), x.image.Functions...) {
		x.names[name] = true
	}
	for _, e := range l.entries {
		x.addresses[e.name] = e.address
	}
	return x, nil
}

// edited returns an image with a change applied to its SPIR-V, or the image itself if change returns false.
func edited(img *image.Image, change func(*spirv.Editor) bool) (*image.Image, error) {
	code, err := prepare.Edit(img.Data, change)
	if err != nil || code == nil {
		return img, err
	}
	return prepare.WithCode(img, code)
}

// group is a set of libraries that are loaded as one module.
type group struct {
	members   []*node
	needs     []*module // the loaded modules that it imports from
	image     *image.Image
	isLibrary bool // others may call its functions
}

// planner works out which library supplies each symbol.
type planner struct {
	host    *Host
	nodes   []*node
	exports []*exports // of each node
}

// plan returns the group that holds first, the earliest library that is not loaded. The group
// grows to include every library that a member imports from and that is not loaded either.
func (t *target) plan(nodes []*node, first *node) (*group, error) {
	p := &planner{host: &t.runtime.host, nodes: nodes}
	for _, n := range nodes {
		x, err := n.exports()
		if err != nil {
			return nil, err
		}
		p.exports = append(p.exports, x)
	}
	g := &group{members: []*node{first}}
	overridden := map[*node]map[string]bool{} // for each member, its definitions that become imports
	for i := 0; i < len(g.members); i++ {
		n := g.members[i]
		var suppliers []*node
		suppliers, overridden[n] = p.suppliersOf(n)
		for _, supplier := range suppliers {
			switch {
			case !supplier.isLoaded && !slices.Contains(g.members, supplier):
				g.members = append(g.members, supplier)
			case supplier.module != nil && !slices.Contains(g.needs, supplier.module):
				g.needs = append(g.needs, supplier.module)
			}
		}
		g.isLibrary = g.isLibrary || !n.isMain || slices.ContainsFunc(n.image.Functions, p.host.IsGlobal)
	}
	slices.SortFunc(g.members, func(a, b *node) int { return a.order - b.order })
	var err error
	g.image, err = p.join(g.members, overridden)
	return g, err
}

// suppliersOf returns the libraries that n takes symbols from. It also returns the names of
// n's own variables that are overridden by a definition in one of those.
func (p *planner) suppliersOf(n *node) (suppliers []*node, overridden map[string]bool) {
	// The executable comes first in the loader's search.
	others := slices.DeleteFunc(slices.Clone(p.nodes), func(other *node) bool { return other == n })
	if main := slices.IndexFunc(others, func(other *node) bool { return other.isMain }); main > 0 {
		others = slices.Concat(others[main:main+1], others[:main], others[main+1:])
	}
	for _, name := range n.image.Imports {
		if i := slices.IndexFunc(others, func(other *node) bool { return p.offers(other, n, name) }); i >= 0 {
			suppliers = append(suppliers, others[i])
		}
	}
	overridden = map[string]bool{}
	if n.image.Format != image.SPIRV {
		return suppliers, overridden
	}
	for _, name := range n.image.GlobalNames() {
		for _, other := range others {
			sharesVariable := p.shares(n, other, name, slices.Contains(suppliers, other))
			if p.completes(other, n, name) || sharesVariable && p.takesPrecedence(other, n, name) {
				suppliers = append(suppliers, other)
				overridden[name] = true
				break
			}
		}
	}
	return suppliers, overridden
}

// offers reports whether other exports a name, and n can see it there.
func (p *planner) offers(other, n *node, name string) bool {
	return p.exports[other.order].names[name] && (other.order < n.order || other.isMain || p.host.IsGlobal(name))
}

// shares reports whether two libraries' definitions of a name are one variable on the host.
func (p *planner) shares(a, b *node, name string, areLinked bool) bool {
	// Each image keeps its own copy of the runtime's variables, and of vtables and type information.
	if !p.exports[b.order].names[name] || strings.HasPrefix(name, "__") || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_ZT") {
		return false
	}
	name = guarded(name)
	first, second := p.exports[a.order].addresses[name], p.exports[b.order].addresses[name]
	if first != 0 && second != 0 {
		return first == second
	}
	isStaticLocal := strings.HasPrefix(name, "_ZZ")
	return areLinked && isStaticLocal || p.host.IsGlobal(name)
}

// guarded returns the name of the variable that a C++ guard variable protects. Any other name is unchanged.
func guarded(name string) string {
	rest, isGuard := strings.CutPrefix(name, "_ZGV")
	if !isGuard {
		return name
	}
	// The name of a plain variable outside any namespace is not mangled.
	if plain := strings.TrimLeft(rest, "0123456789"); rest == strconv.Itoa(len(plain))+plain {
		return plain
	}
	return "_Z" + rest
}

// takesPrecedence reports whether a's definition of a variable overrides b's. A loaded or earlier library's
// does, with one exception: a strong definition in the executable overrides a library that is not loaded yet.
func (p *planner) takesPrecedence(a, b *node, name string) bool {
	overrides := func(main, other *node) bool {
		return main.isMain && !other.isLoaded && main.image.Format == image.SPIRV && slices.Contains(main.strongNames(), name)
	}
	return a.isLoaded || overrides(a, b) || a.order < b.order && !overrides(b, a)
}

func (l *library) readStrongNames() (names []string) {
	// An image that can't be read fails when it is loaded.
	_, _ = prepare.Edit(l.image.Data, func(e *spirv.Editor) bool {
		names = link.Strong(e)
		return false
	})
	return names
}

// join links the members' images into one. Each overridden definition becomes an import.
func (p *planner) join(members []*node, overridden map[*node]map[string]bool) (*image.Image, error) {
	first := members[0]
	if len(members) == 1 && len(overridden[first]) == 0 {
		return p.exports[first.order].image, nil
	}
	// Where several define a function, the executable's is used, or else the first.
	owner := map[string]*node{}
	for _, n := range members {
		for _, name := range p.exports[n.order].image.Functions {
			if owner[name] == nil || n.isMain {
				owner[name] = n
			}
		}
	}
	var units []prepare.Unit
	for _, n := range members {
		name := fmt.Sprint("shared library ", n.order+1)
		if n.isMain {
			name = "the executable"
		}
		if n.image.Format != image.SPIRV {
			return nil, fmt.Errorf("%s and another import from each other, and it has only a native image", name)
		}
		img, err := edited(p.exports[n.order].image, func(e *spirv.Editor) bool {
			link.Import(e, func(name string) bool { return overridden[n][name] || owner[name] != nil && owner[name] != n })
			if len(members) > 1 {
				structor.Flatten(e)
			}
			return true
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		units = append(units, prepare.Unit{Name: name, Image: img})
	}
	return prepare.Link(units)
}
