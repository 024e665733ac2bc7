package cpu

import (
	"debug/elf"
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
)

// extent is where a module's binary is mapped.
type extent struct {
	module      *module
	start, size uint64
}

var extents struct {
	sync.RWMutex
	all []extent
}

// Holds reports whether an address is the device's and not the host's: in or just
// past a buffer, a block of the kernels' heap, or a module's variables and code.
func Holds(address uint64) bool {
	if hostmem.Holds(uintptr(address)) {
		return true
	}
	extents.RLock()
	defer extents.RUnlock()
	return slices.ContainsFunc(extents.all, func(e extent) bool { return address-e.start <= e.size })
}

// addExtent makes the module's loaded binary known to Holds.
func (m *module) addExtent() error {
	f, err := elffile.Open(m.binary)
	if err != nil {
		return err
	}
	e := extent{module: m, start: uint64(uintptr(m.library.Base()))}
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			e.size = max(e.size, p.Vaddr+p.Memsz)
		}
	}
	extents.Lock()
	defer extents.Unlock()
	extents.all = append(extents.all, e)
	return nil
}

func (m *module) removeExtent() {
	extents.Lock()
	defer extents.Unlock()
	extents.all = slices.DeleteFunc(extents.all, func(e extent) bool { return e.module == m })
}
