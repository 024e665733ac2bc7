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

// module is an image that is loaded on a device. It usually belongs to one library, but
// libraries that import from each other share one; see dependencies.go.
type module struct {
	*plugin.Program
	needs []*module    // the modules that it imports from
	users atomic.Int32 // a reference count: its libraries, and the modules that import from it
}

// acquire adds a reference. It returns false if the last one has already been released.
func (m *module) acquire() bool {
	for users := m.users.Load(); users > 0; users = m.users.Load() {
		if swapped := m.users.CompareAndSwap(users, users+1); swapped {
			return true
		}
	}
	return false
}

// release drops a reference. With the last, it unloads the module, and releases the modules that it imports from.
func (m *module) release() error {
	if users := m.users.Add(-1); users > 0 {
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

// loadNewLibraries loads the libraries that were registered since its last call.
//
// Normally one thread builds while the others wait. But a build needs the dynamic loader's lock,
// and a thread that offloads from a library's constructor holds that lock. Such a thread can't
// wait for another's build, so it makes its own, and the two race. The first to finish its build
// runs the constructors, and the other discards its module.
func (t *target) loadNewLibraries() error {
	r := t.runtime
	if t.changes.Load() == r.changes.Load() {
		return nil
	}
	if acquired := r.host.LoaderLock.Acquire(t.building); acquired {
		defer func() { <-t.building }()
	}
	changes := r.changes.Load()
	for {
		a := t.newAttempt()
		first := slices.IndexFunc(a.nodes, func(n *node) bool { return !n.isLoaded })
		if first < 0 {
			break
		}
		observed := t.beginLoad(a.nodes[first].library)
		err := a.end(a.load(a.nodes[first]))
		observed.endLoad(a.installed)
		if err != nil {
			return t.wrapError(fmt.Errorf("load the program's image: %w", err))
		}
	}
	t.changes.Store(changes)
	return nil
}

// attempt is one thread's try at loading one module. It may lose the race to another thread's.
type attempt struct {
	*target
	nodes     []*node // a snapshot of the registered libraries
	after     uint64  // target.wins at the time of that snapshot
	hasWon    bool    // it holds target.constructing
	installed []*program
	rejected  []*program // to unload when it ends
}

func (t *target) newAttempt() *attempt {
	t.constructing.Lock()
	defer t.constructing.Unlock()
	return &attempt{target: t, nodes: t.snapshot(), after: t.wins}
}

// win claims the right to run the constructors. It fails if another attempt has won since this
// one's snapshot. After a win, all other attempts wait until this one ends.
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

// end finishes an attempt. It lets the others go on before it unloads anything, because unloading needs the loader's lock.
func (a *attempt) end(err error) error {
	if a.hasWon {
		a.constructing.Unlock()
	}
	for _, p := range a.rejected {
		err = errors.Join(err, p.unload())
	}
	return err
}

// snapshot lists the registered libraries, each with its state on this device.
func (t *target) snapshot() (nodes []*node) {
	r := t.runtime
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, l := range r.libraries {
		n := &node{library: l, order: i}
		for _, p := range l.programs {
			if p.target == t {
				n.isLoaded = true
				n.module = p.module
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// load loads a library that is not loaded yet, with any others that have to be in the same module.
// It returns nil if it loses the race, and the caller then takes a new snapshot.
func (a *attempt) load(first *node) error {
	t := a.target
	if first.hasNothingToLoad() {
		if won := a.win(); !won {
			return nil
		}
		return a.adopt([]*node{first}, nil)
	}
	g, err := t.plan(a.nodes, first)
	if err != nil {
		return err
	}
	if err := t.checkSupported(); err != nil {
		return err
	}
	m := &module{}
	var from []*plugin.Program
	for _, needed := range g.needs {
		if acquired := needed.acquire(); !acquired { // it was unloaded just now, so the plan is out of date
			return releaseAll(m.needs)
		}
		m.needs = append(m.needs, needed)
		from = append(from, needed.Program)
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

// hasNothingToLoad reports whether a library has no image, or is an executable with no device code.
func (l *library) hasNothingToLoad() bool {
	return l.image == nil || l.isMain && len(l.entries)+len(l.image.Kernels)+len(l.image.Functions) == 0
}

// adopt makes a program for each library of a module, and adds those to the device's tables.
func (a *attempt) adopt(members []*node, m *module) (err error) {
	t := a.target
	var programs []*program
	for _, n := range members {
		p, bindErr := t.newProgram(n.library, m)
		programs = append(programs, p)
		err = errors.Join(err, bindErr)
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
			a.installed = append(a.installed, p)
		}
		r.mu.Unlock()
		if !isKept {
			a.rejected = append(a.rejected, p)
		}
	}
	return err
}

// describe gives every program, old and new, the table of all functions and vtables that can be reached by host address.
func (t *target) describe(added []*program) error {
	t.mu.Lock()
	programs := slices.Concat(t.programs, added)
	t.mu.Unlock()
	var counterparts []counterpart
	for _, p := range programs {
		counterparts = append(counterparts, p.counterparts...)
	}
	slices.SortStableFunc(counterparts, func(a, b counterpart) int { return cmp.Compare(a.Host, b.Host) })
	counterparts = slices.CompactFunc(counterparts, func(a, b counterpart) bool { return a.Host == b.Host })
	for _, p := range programs {
		if err := p.describeDevice(counterparts); err != nil && !p.retired.Load() {
			return err
		}
	}
	return nil
}
