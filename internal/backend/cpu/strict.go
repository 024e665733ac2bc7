package cpu

// In strict mode the driver takes the liberties that the specification gives a
// discrete GPU. This file keeps the host out of device memory. The others are
// in engine.go (late and reordered commands), memory.go (poison) and the calls
// that destroy objects. quirks.go and output.go have the faults of Intel's driver.

// #include <level_zero/ze_api.h>
import "C"

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// poison fills fresh memory. Eight of them are no valid address.
const poison = 0xA5

// shield makes pages inaccessible, except while a command that may use them runs.
type shield struct {
	mu      sync.Mutex
	pages   []byte // nil once retired
	lowered int
}

func newShield(pages []byte) (*shield, error) {
	return &shield{pages: pages}, unix.Mprotect(pages, unix.PROT_NONE)
}

// adjust counts a command in or out.
func (s *shield) adjust(change int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.lowered += change; {
	case s.pages == nil:
	case s.lowered == 0:
		return unix.Mprotect(s.pages, unix.PROT_NONE)
	case s.lowered == change:
		return unix.Mprotect(s.pages, unix.PROT_READ|unix.PROT_WRITE)
	}
	return nil
}

// retire leaves the pages accessible and forgets them.
func (s *shield) retire() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pages := s.pages
	s.pages = nil
	return unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE)
}

// shieldGlobals covers the module's writable data, less the pages that the dynamic loader reads.
func (m *module) shieldGlobals() error {
	if len(m.library.Globals) == 0 {
		return nil
	}
	f, err := elffile.Open(m.binary)
	if err != nil {
		return err
	}
	page := uint64(os.Getpagesize())
	var start, end uint64
	for _, p := range f.Progs {
		switch last := spirv.AlignUp(p.Vaddr+p.Memsz, page); {
		case p.Type == elf.PT_DYNAMIC || p.Type == elf.PT_GNU_RELRO:
			start = max(start, last)
		case p.Type == elf.PT_LOAD && p.Flags&elf.PF_W != 0:
			start, end = max(start, p.Vaddr&^(page-1)), last
		}
	}
	base := m.library.Base()
	if base == nil || start >= end {
		return nil
	}
	r := &region{bytes: unsafe.Slice((*byte)(base), end)[start:], context: m.context, kind: C.ZE_MEMORY_TYPE_DEVICE}
	if r.shield, err = newShield(r.bytes); err == nil {
		r.insert()
		m.globals = r
	}
	return err
}

// reachable lists the regions that a command may use: those that it names, and
// for a kernel those that are resident.
func (c *command) reachable() []*region {
	found := []*region{regionAt(uintptr(c.dst)), regionAt(uintptr(c.src))}
	if k := c.kernel; k != nil {
		for i, p := range k.Params {
			if p.Type.Kind == spirv.Pointer && !p.Local() {
				found = append(found, regionAt(uintptr(binary.NativeEndian.Uint64(c.launch.Args[k.offsets[i]:]))))
			}
		}
		found = append(found, regionsOf(k.module.context, func(r *region) bool {
			return r.block == nil || r.resident.Load() || c.indirect&C.ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE != 0
		})...)
	}
	return slices.DeleteFunc(found, func(r *region) bool { return r == nil || r.shield == nil })
}

func (c *command) performShielded() (err error) {
	reachable := c.reachable()
	for _, r := range reachable {
		err = errors.Join(err, r.shield.adjust(+1))
	}
	if err == nil {
		err = c.perform()
	}
	for _, r := range reachable {
		err = errors.Join(err, r.shield.adjust(-1))
	}
	return err
}
