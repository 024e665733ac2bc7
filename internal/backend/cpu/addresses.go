package cpu

import (
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
	"github.com/zeoffload/zeoffload/internal/support/interval"
)

// mappings says where each loaded module's binary is.
var mappings struct {
	sync.RWMutex
	byAddress interval.Map[*module]
}

// Holds reports whether an address is the device's and not the host's: in or just
// past a buffer, a block of the kernels' heap, or a module's variables and code.
func Holds(address uint64) bool {
	if hostmem.Holds(uintptr(address)) {
		return true
	}
	mappings.RLock()
	defer mappings.RUnlock()
	_, found := mappings.byAddress.Overlap(address-1, address+1)
	return found
}

func (m *module) start() uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(m.mapped)))) }

func addMapping(m *module) {
	mappings.Lock()
	defer mappings.Unlock()
	mappings.byAddress.Insert(m.start(), m.start()+uint64(len(m.mapped)), m)
}

func removeMapping(m *module) {
	mappings.Lock()
	defer mappings.Unlock()
	mappings.byAddress.Delete(m.start())
}
