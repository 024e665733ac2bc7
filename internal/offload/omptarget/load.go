package omptarget

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/plugin"
)

// module is an image that is loaded on a device. It is usually one library's; see dependencies.go.
type module struct {
	*plugin.Program
	needs []*module    // those that it imports from
	users atomic.Int32 // its libraries, and the modules that import from it
}

// acquire counts another user, unless the last has already gone.
func (m *module) acquire() bool {
	for users := m.users.Load(); users > 0; users = m.users.Load() {
		if m.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
	return false
}

// release runs the module's destructors if this was its last user, and then those of what it needs.
func (m *module) release() error {
	if m.users.Add(-1) > 0 {
		return nil
	}
	return errors.Join(m.Unload(), releaseAll(m.needs))
}

func releaseAll(modules []*module) (err error) {
	for _, m := range slices.Backward(modules) {
		err = errors.Join(err, m.release())
	}
	return err
}

// catchUp loads the libraries that were registered since the last call.
//
// A build needs the dynamic loader's lock, and a thread that comes here from a library's
// constructor has it. That thread can't wait for another's build, so it makes its own.
// Whichever is built first is constructed, and the other is dropped.
func (t *target) catchUp() error {
	r := t.runtime
	if t.changes.Load() == r.changes.Load() {
		return nil
	}
	if r.host.LoaderLock.Acquire(t.building) {
		defer func() { <-t.building }()
	}
	changes := r.changes.Load()
	for {
		a := t.newAttempt()
		first := slices.IndexFunc(a.nodes, func(n *node) bool { return !n.isLoaded })
		if first < 0 {
			break
		}
		if err := a.end(a.load(a.nodes[first])); err != nil {
			return t.blame(fmt.Errorf("load the program's image: %w", err))
		}
	}
	t.changes.Store(changes)
	return nil
}

// attempt is one thread's try at loading one module.
type attempt struct {
	*target
	nodes    []*node
	after    uint64 // the target's count of wins, when the nodes were listed
	hasWon   bool
	rejected []*program
}

func (t *target) newAttempt() *attempt {
	t.constructing.Lock()
	defer t.constructing.Unlock()
	return &attempt{target: t, nodes: t.survey(), after: t.wins}
}

// win reports whether no other attempt has got this far since this one began.
// If so, the others are held up until it ends.
func (a *attempt) win() bool {
	a.constructing.Lock()
	a.hasWon = a.wins == a.after
	if a.hasWon {
		a.wins++
	} else {
		a.constructing.Unlock()
	}
	return a.hasWon
}

// end lets the others go on before it unloads anything, as that needs the loader's lock.
func (a *attempt) end(err error) error {
	if a.hasWon {
		a.constructing.Unlock()
	}
	for _, p := range a.rejected {
		err = errors.Join(err, p.unload())
	}
	return err
}

// survey lists the registered libraries, with what this device has of each.
func (t *target) survey() (nodes []*node) {
	r := t.runtime
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, l := range r.libraries {
		n := &node{library: l, order: i}
		for _, p := range l.programs {
			if p.target == t {
				n.isLoaded, n.module = true, p.module
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// load loads the first library that is not loaded, and any that can't be parted from it.
func (a *attempt) load(first *node) error {
	t := a.target
	if first.image == nil || first.isMain && len(first.entries)+len(first.image.Kernels)+len(first.image.Functions) == 0 {
		if !a.win() {
			return nil
		}
		return a.adopt([]*node{first}, nil)
	}
	g, err := t.plan(a.nodes, first)
	if err != nil {
		return err
	}
	for _, n := range g.members {
		if err := t.accepts(n.library); err != nil {
			return err
		}
	}
	m := &module{}
	var from []*plugin.Program
	for _, needed := range g.needs {
		if !needed.acquire() { // it was unloaded just now, so the plan is out of date
			return releaseAll(m.needs)
		}
		m.needs, from = append(m.needs, needed), append(from, needed.Program)
	}
	var options []device.LoadOption
	if g.isLibrary {
		options = append(options, device.AsLibrary())
	}
	m.Program, err = t.device.LoadLinkedIf(a.win, g.image, from, options...)
	if m.Program == nil {
		return errors.Join(err, releaseAll(m.needs))
	}
	m.users.Store(int32(len(g.members)))
	return a.adopt(g.members, m)
}

// adopt makes a program of each library in a module, and enters those in the device's tables.
func (a *attempt) adopt(members []*node, m *module) (err error) {
	t := a.target
	var programs []*program
	for _, n := range members {
		p, bindErr := t.newProgram(n.library, m)
		programs, err = append(programs, p), errors.Join(err, bindErr)
	}
	if err == nil {
		err = t.describe(programs)
	}
	failed := err != nil
	r := t.runtime
	for _, p := range programs {
		r.mu.Lock()
		isKept := !failed && !p.library.gone
		if isKept {
			p.library.programs = append(p.library.programs, p)
			p.install()
		}
		r.mu.Unlock()
		if !isKept {
			a.rejected = append(a.rejected, p)
		}
	}
	return err
}

// describe tells each program, old and new, of the functions that any of them lets the others call by host address.
func (t *target) describe(added []*program) error {
	t.mu.Lock()
	programs := slices.Concat(t.programs, added)
	t.mu.Unlock()
	var twins []twin
	for _, p := range programs {
		twins = append(twins, p.twins...)
	}
	slices.SortStableFunc(twins, func(a, b twin) int { return cmp.Compare(a.Host, b.Host) })
	twins = slices.CompactFunc(twins, func(a, b twin) bool { return a.Host == b.Host })
	for _, p := range programs {
		if err := p.describeDevice(twins); err != nil && !p.retired.Load() {
			return err
		}
	}
	return nil
}
