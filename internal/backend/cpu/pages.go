package cpu

// The context's methods as a full.Mapper.

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
	"github.com/zeoffload/zeoffload/internal/backend/full"
)

// reservation implements full.Reservation.
type reservation struct{ memory }

// Reserve shows the checks the whole range as one buffer, as a kernel may run from one mapping into the next.
// For the same reason it then ignores the hint, with which a program would join two ranges.
func (c *context) Reserve(hint uintptr, size int) (full.Reservation, error) {
	if c.settings.Checked {
		hint = 0
	}
	block, err := hostmem.Reserve(hint, size)
	if err != nil {
		return nil, err
	}
	r := &reservation{memory{block, c.settings.Checked}}
	if r.checked {
		check.AddAliased(uint64(r.Address()), uint64(size), "virtual range")
	}
	return r, nil
}

func (r *reservation) Map(offset, size int, file *os.File, fileOffset int) error {
	return hostmem.MapFile(r.Pages()[offset:][:size], file, fileOffset, unix.PROT_NONE)
}

func (r *reservation) Unmap(offset, size int) error { return hostmem.Vacate(r.Pages()[offset:][:size]) }

func (r *reservation) Protect(offset, size, protection int) error {
	return unix.Mprotect(r.Pages()[offset:][:size], protection)
}

// Free unmaps first, so that the checks' quarantine keeps only addresses, and no physical memory.
func (r *reservation) Free() error {
	err := hostmem.Vacate(r.Pages())
	return errors.Join(err, r.memory.Free())
}

func (c *context) Export(allocation backend.Memory, file *os.File) (offset int, _ error) {
	m := allocation.(*memory)
	if err := exec.MoveToFile(m.Pages(), file); err != nil {
		return 0, err
	}
	if m.checked {
		check.MarkAliased(uint64(m.Address()))
	}
	return int(m.Address()) % os.Getpagesize(), nil
}

func (c *context) Import(kind backend.MemoryKind, file *os.File, offset, size int) (backend.Memory, error) {
	block, err := hostmem.OfFile(file, offset, size)
	if err != nil {
		return nil, err
	}
	m := &memory{block, c.settings.Checked}
	if m.checked {
		check.AddAliased(uint64(m.Address()), uint64(size), "imported "+kind.String()+" buffer")
	}
	return m, nil
}
