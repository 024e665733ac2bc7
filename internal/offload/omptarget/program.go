package omptarget

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/plugin"
)

// program is a library on one device.
type program struct {
	target  *target
	library *library
	module  *module // nil if there is nothing to load

	regions      map[uint64]*region     // by host address
	plans        map[string]openmp.Plan // by kernel
	variables    []*mapping             // those that are declare target
	counterparts []counterpart
	dereferenced func() map[string][]bool // see dereferencedParams
	description  atomic.Pointer[description]
	retired      atomic.Bool // it has been uninstalled
	shadowed     bool        // another program got to one of its host addresses first
}

// counterpart pairs the host address of a function or a vtable with that of its device counterpart.
// Mapped objects hold host addresses, so an indirect call on the device looks its target up among these.
type counterpart struct{ Host, Size, Device uint64 }

// newProgram finds a library's regions and variables in its module, which is nil if there was nothing to load.
func (t *target) newProgram(l *library, m *module) (*program, error) {
	p := &program{target: t, library: l, module: m, regions: map[uint64]*region{}}
	for _, e := range l.entries {
		if e.size == 0 {
			findKernel := sync.OnceValues(func() (*kernel, error) { return p.kernel(e.name) })
			p.regions[e.address] = &region{program: p, id: e.address, name: e.name, kernel: findKernel}
		}
	}
	if m == nil {
		return p, nil
	}
	p.plans = pluginAPI.Plans(m.Program)
	p.dereferenced = sync.OnceValue(func() map[string][]bool { return dereferencedParams(l.image.Data) })
	return p, p.bind()
}

// checkSupported returns an error if the program needs something that only the CPU device has, and this is another.
func (t *target) checkSupported() error {
	if t.properties.Type == device.CPU || !t.sharesMemory() {
		return nil
	}
	const problem = "it requires unified_shared_memory, which only the CPU device offers"
	return fmt.Errorf("%s: drop that, or set OMP_DEFAULT_DEVICE=%d for the CPU device", problem, len(t.runtime.targets())-1)
}

// bind finds each declare target variable in the loaded image.
func (p *program) bind() error {
	for _, e := range p.library.entries {
		if e.size == 0 {
			continue
		}
		global, err := p.module.Global(e.name)
		if errors.Is(err, plugin.ErrNotFound) { // the device code doesn't use it
			continue
		}
		if err == nil {
			err = p.bindVariable(e, global)
		}
		if err != nil {
			return fmt.Errorf("declare target %s: %w", e.name, err)
		}
	}
	return nil
}

// bindVariable makes the permanent mapping from a host variable to its device counterpart.
func (p *program) bindVariable(e entry, global device.Memory) error {
	name, err := unix.BytePtrFromString(e.name)
	if err != nil {
		return err
	}
	m := &mapping{base: e.address, begin: e.address, end: e.address + e.size, device: global.Address(), name: name, origin: declared}
	switch {
	case e.flags&(entryIndirect|entryVTable) != 0: // the global only holds the device address of a function or a vtable
		var word [wordSize]byte
		if err := global.Read(word[:]); err != nil {
			return err
		}
		m.device = binary.LittleEndian.Uint64(word[:])
		if e.flags&entryVTable == 0 {
			m.end = m.begin + 1
		}
		p.counterparts = append(p.counterparts, counterpart{m.begin, m.end - m.begin, m.device})
	case uint64(global.Size()) != e.size:
		return fmt.Errorf("it has %d bytes on the host and %d on the device", e.size, global.Size())
	case p.target.sharesMemory() && strings.HasSuffix(e.name, "_decl_tgt_ref_ptr"):
		// Device code reaches the variable through this pointer, which is to point at the host's copy.
		if err := global.Write(hostBytes(e.address, e.size)); err != nil {
			return err
		}
	}
	p.variables = append(p.variables, m)
	return nil
}

// install adds the program to its device.
func (p *program) install() {
	t := p.target
	t.mu.Lock()
	defer t.mu.Unlock()
	t.programs = append(t.programs, p)
	p.claim()
}

// claim adds the program's regions and variables to its device's tables. Several libraries may
// share the host address of an inline function or variable. The first one to be loaded gets it.
func (p *program) claim() {
	t := p.target
	p.shadowed = false
	for address, r := range p.regions {
		if other := t.regions[address]; other == nil {
			t.regions[address] = r
		} else if other != r {
			p.shadowed = true
		}
	}
	for _, m := range p.variables {
		if other := t.table.overlap(m.begin, m.end); other == nil {
			t.table.insert(m)
		} else if other != m {
			p.shadowed = true
		}
	}
}

// uninstall removes the program from its device's tables, and lets the programs that it shadowed take its addresses.
func (p *program) uninstall() {
	t := p.target
	t.mu.Lock()
	defer t.mu.Unlock()
	p.retired.Store(true)
	maps.DeleteFunc(t.regions, func(_ uint64, r *region) bool { return r.program == p })
	for _, m := range p.variables {
		if t.table.overlap(m.begin, m.end) == m {
			t.table.remove(m)
		}
	}
	t.programs = slices.DeleteFunc(t.programs, func(other *program) bool { return other == p })
	for _, other := range t.programs {
		if other.shadowed {
			other.claim()
		}
	}
}

// unload releases the program's module, which may run destructors, and frees its descriptions.
func (p *program) unload() error {
	if p.module == nil {
		return nil
	}
	err := p.module.release()
	for d := p.description.Load(); d != nil; d = d.earlier {
		err = errors.Join(err, d.memory.Free())
	}
	if err != nil {
		return p.target.wrapError(fmt.Errorf("unload the program's image: %w", err))
	}
	return nil
}
