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
	"github.com/zeoffload/zeoffload/plugin"
)

// program is a library on one device.
type program struct {
	target  *target
	library *library
	module  *module // nil if there is nothing to load

	regions     map[uint64]*region
	variables   []*mapping
	twins       []twin
	followed    func() map[string][]bool
	description atomic.Pointer[description]
	retired     atomic.Bool
	shadowed    bool // another program has an entry for one of its host addresses
}

// twin is a function or a vtable that the device reaches by its host address.
type twin struct{ Host, Size, Device uint64 }

// newProgram finds a library's regions and variables in its module, which is nil if there was nothing to load.
func (t *target) newProgram(l *library, m *module) (*program, error) {
	p := &program{target: t, library: l, module: m, regions: map[uint64]*region{}}
	for _, e := range l.entries {
		if e.size == 0 {
			p.regions[e.address] = &region{p, e.address, e.name, sync.OnceValues(func() (*kernel, error) { return p.kernel(e.name) })}
		}
	}
	if m == nil {
		return p, nil
	}
	p.followed = sync.OnceValue(func() map[string][]bool { return followedParams(l.image.Data) })
	return p, p.bind()
}

func (t *target) accepts(l *library) error {
	if t.properties.Type == device.CPU {
		return nil
	}
	var problem string
	switch {
	case l.needsRuntime():
		problem = "it imports OpenMP's device runtime, which only the CPU device supplies: link LLVM's device runtime into it (leave out --no-offloadlib)"
	case t.sharesMemory():
		problem = "it requires unified_shared_memory, which only the CPU device offers: drop that"
	default:
		return nil
	}
	return fmt.Errorf("%s, or set OMP_DEFAULT_DEVICE=%d for the CPU device", problem, len(t.runtime.targets())-1)
}

// bind finds what is declared target in the loaded image.
func (p *program) bind() error {
	for _, e := range p.library.entries {
		if e.size == 0 {
			continue
		}
		global, err := p.module.Global(e.name)
		if errors.Is(err, plugin.ErrNotFound) { // the device's code has no use for it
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

func (p *program) bindVariable(e entry, global device.Memory) error {
	name, err := unix.BytePtrFromString(e.name)
	if err != nil {
		return err
	}
	m := &mapping{base: e.address, begin: e.address, end: e.address + e.size, device: global.Address(), name: name, origin: declared}
	switch {
	case e.flags&(entryIndirect|entryVTable) != 0: // the variable holds the device's address
		var word [wordSize]byte
		if err := global.Read(word[:]); err != nil {
			return err
		}
		if m.device = binary.LittleEndian.Uint64(word[:]); e.flags&entryVTable == 0 {
			m.end = m.begin + 1
		}
		p.twins = append(p.twins, twin{m.begin, m.end - m.begin, m.device})
	case uint64(global.Size()) != e.size:
		return fmt.Errorf("it has %d bytes on the host and %d on the device", e.size, global.Size())
	case p.target.sharesMemory() && strings.HasSuffix(e.name, "_decl_tgt_ref_ptr"):
		if err := global.Write(hostBytes(e.address, e.size)); err != nil {
			return err
		}
	}
	p.variables = append(p.variables, m)
	return nil
}

func (p *program) install() {
	t := p.target
	t.mu.Lock()
	defer t.mu.Unlock()
	t.programs = append(t.programs, p)
	p.claim()
}

// claim enters the program's addresses in its device's tables. Libraries share
// the address of an inline function or variable, and the first to load has it.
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

func (p *program) unload() error {
	if p.module == nil {
		return nil
	}
	err := p.module.release()
	for d := p.description.Load(); d != nil; d = d.earlier {
		err = errors.Join(err, d.memory.Free())
	}
	if err != nil {
		return p.target.blame(fmt.Errorf("unload the program's image: %w", err))
	}
	return nil
}
