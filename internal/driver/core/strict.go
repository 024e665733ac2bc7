package core

// Strict mode finds host code that works only by luck. The driver takes every liberty
// that the specification gives a discrete GPU:
//
//   - Fresh memory is poisoned, and the host faults if it touches device memory (this file).
//   - A command runs only when something waits for it (engine.go).
//   - Commands with no barrier between them run in reverse order (reorder.go).
//   - An object that is still in use can't be destroyed (each Destroy method).
//
// It also copies the faults of Intel's driver that a program can work around (quirks.go and output.go).

import (
	"errors"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// poison fills fresh memory. Eight of these bytes make no valid address.
const poison = 0xA5

// poisonAndShield prepares a new region. Imported memory keeps its contents.
func (r *region) poisonAndShield() (err error) {
	if r.origin == allocated {
		err = r.poison()
	}
	if paged, ok := r.memory.(full.Paged); ok && err == nil && r.kind == backend.DeviceMemory {
		r.shield, err = newShield(paged.Pages())
	}
	return err
}

func (r *region) poison() error {
	queue, err := r.context.backend.NewQueue()
	if err != nil {
		return err
	}
	fill := queue.Fill
	if checked, ok := queue.(full.CheckedQueue); ok {
		fill = checked.Poison
	}
	fillErr := fill(r.address, int(r.size), []byte{poison})
	return errors.Join(fillErr, queue.Close())
}

// shieldVariables returns the region of a module's variables, or nil if they can't be protected.
func (c *Context) shieldVariables(module full.Module) (*region, error) {
	paged, ok := module.(full.Paged)
	if !ok || len(paged.Pages()) == 0 {
		return nil, nil
	}
	pages := paged.Pages()
	shield, err := newShield(pages)
	if err != nil {
		return nil, err
	}
	r := &region{address: addressOf(pages), size: uintptr(len(pages)), context: c, kind: backend.DeviceMemory, shield: shield}
	if err := r.insert(); err != nil {
		return nil, errors.Join(err, r.free())
	}
	return r, nil
}

// addressOf is for memory that doesn't move: outside Go, or on its heap.
func addressOf(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }

// shield makes pages inaccessible, except while a command that may use them runs.
type shield struct {
	mu    sync.Mutex
	cover func(inaccessible bool) error // nil once retired
	users int                           // the running commands that may use them
}

func newShield(pages []byte) (*shield, error) {
	cover := func(inaccessible bool) error {
		if inaccessible {
			return unix.Mprotect(pages, unix.PROT_NONE)
		}
		return unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE)
	}
	if err := cover(true); err != nil {
		return nil, err
	}
	return &shield{cover: cover}, nil
}

// lower lets a command use the pages. Even if it fails, raise must follow.
func (s *shield) lower() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	if s.users > 1 || s.cover == nil {
		return nil
	}
	return s.cover(false)
}

func (s *shield) raise() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
	if s.users > 0 || s.cover == nil {
		return nil
	}
	return s.cover(true)
}

// without lowers the shield, which may be nil, for work of the driver's own.
func (s *shield) without(work func() error) error {
	if s == nil {
		return work()
	}
	err := s.lower()
	if err == nil {
		err = work()
	}
	return errors.Join(err, s.raise())
}

// retire leaves the pages accessible and forgets them.
func (s *shield) retire() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	cover := s.cover
	s.cover = nil
	return cover(false)
}

// shieldedRegions lists the protected regions that a command may use. Those are the ones that it names
// and, for a kernel, modules' variables and whatever is resident or allowed by its indirect-access flags.
func (c *command) shieldedRegions() []*region {
	found := c.namedRegions()
	if k := c.kernel; k != nil {
		usesAny := c.indirect&spec.KernelIndirectAccessFlagDevice != 0
		found = append(found, k.module.context.regions(func(r *region) bool {
			return usesAny || !r.isAllocation() || r.resident.Load()
		})...)
	}
	return slices.DeleteFunc(found, func(r *region) bool { return r == nil || r.shield == nil })
}

// performShielded is perform in strict mode.
func (c *command) performShielded() (err error) {
	used := c.shieldedRegions()
	for _, r := range used {
		err = errors.Join(err, r.shield.lower())
	}
	if err == nil {
		err = c.perform()
	}
	for _, r := range used {
		err = errors.Join(err, r.shield.raise())
	}
	return err
}
