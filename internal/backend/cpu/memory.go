package cpu

import (
	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
)

// memory implements backend.Memory and full.Paged.
type memory struct {
	block   *hostmem.Block
	checked bool // package check knows of it
}

// Alloc gives the same memory for all three kinds.
func (c *context) Alloc(kind backend.MemoryKind, size, align int) (backend.Memory, error) {
	block, err := hostmem.Alloc(size, max(align, abi.Align))
	if err != nil {
		return nil, err
	}
	m := &memory{block, c.settings.Checked}
	if m.checked {
		check.AddBuffer(uint64(m.Address()), uint64(size), kind.String()+" buffer", kind != backend.DeviceMemory, len(c.settings.Imports) > 0)
	}
	return m, nil
}

func (m *memory) Address() uintptr { return uintptr(m.block.Pointer()) }

func (m *memory) Pages() []byte { return m.block.Pages() }

func (m *memory) Free() error {
	if m.checked { // it stays mapped for a while, so that a use after free can be explained
		hostWatch.Forget(uint64(m.Address()))
		return check.Free(uint64(m.Address()), m.block.Free)
	}
	return m.block.Free()
}
