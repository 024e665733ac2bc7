package core

import (
	"errors"
	"slices"
	"sort"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// pageTable says what each page of a virtual range is mapped to, and how it may be used.
type pageTable struct {
	mu      sync.Mutex
	backend full.Reservation // nil once it is freed
	extents []extent         // in order, and covering the whole range
	// shielded says that strict mode is keeping the host from the pages of device memory.
	shielded bool
}

// extent is a run of pages that are alike.
type extent struct {
	start, end uintptr
	mapping    *mapping // nil if they have no memory
	access     spec.MemoryAccessAttribute
}

// mapping is one zeVirtualMemMap.
type mapping struct {
	physical      *PhysicalMem
	start, offset uintptr // the address of a page, and its offset in the physical memory
}

var protections = [...]int{
	spec.MemoryAccessAttributeNone:      unix.PROT_NONE,
	spec.MemoryAccessAttributeReadwrite: unix.PROT_READ | unix.PROT_WRITE,
	spec.MemoryAccessAttributeReadonly:  unix.PROT_READ,
}

// indexOf returns the index of the extent that holds an address, or the number of extents if it is past the end.
func (t *pageTable) indexOf(address uintptr) int {
	return sort.Search(len(t.extents), func(i int) bool { return t.extents[i].end > address })
}

// splitAt makes an extent start at an address, and returns its index.
func (t *pageTable) splitAt(address uintptr) int {
	i := t.indexOf(address)
	if i == len(t.extents) || t.extents[i].start == address {
		return i
	}
	t.extents = slices.Insert(t.extents, i, t.extents[i])
	t.extents[i].end = address
	t.extents[i+1].start = address
	return i + 1
}

// merge joins the neighbours that are alike.
func (t *pageTable) merge() {
	merged := t.extents[:1]
	for _, e := range t.extents[1:] {
		last := &merged[len(merged)-1]
		if last.mapping == e.mapping && last.access == e.access {
			last.end = e.end
		} else {
			merged = append(merged, e)
		}
	}
	t.extents = merged
}

// edit gives change the extents that make up a range exactly. It holds the lock meanwhile.
func (t *pageTable) edit(address, size uintptr, change func([]extent) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.backend == nil {
		return errors.New("the range was freed")
	}
	first := t.splitAt(address)
	last := t.splitAt(address + size)
	defer t.merge()
	return change(t.extents[first:last])
}

// place returns the offset and the size by which the back end knows a range.
func (t *pageTable) place(start, end uintptr) (offset, size int) {
	return int(start - t.backend.Address()), int(end - start)
}

// protect gives the pages of an extent the protection that is due.
func (t *pageTable) protect(e extent) error {
	if e.mapping == nil {
		return nil
	}
	protection := protections[e.access]
	if t.shielded && e.mapping.physical.kind == backend.DeviceMemory {
		protection = unix.PROT_NONE
	}
	offset, size := t.place(e.start, e.end)
	return t.backend.Protect(offset, size, protection)
}

// setShielded is how strict mode's shield covers the range.
func (t *pageTable) setShielded(shielded bool) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shielded = shielded
	for _, e := range t.extents {
		err = errors.Join(err, t.protect(e))
	}
	return err
}

// mappedAt returns the mapping that holds an address, with the pages around it that it still has. The mapping is nil if there is none.
func (t *pageTable) mappedAt(address uintptr) extent {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := t.indexOf(address)
	found := t.extents[at]
	for i := at; i >= 0 && t.extents[i].mapping == found.mapping; i-- {
		found.start = t.extents[i].start
	}
	for i := at; i < len(t.extents) && t.extents[i].mapping == found.mapping; i++ {
		found.end = t.extents[i].end
	}
	return found
}

// Address implements backend.Memory.
func (t *pageTable) Address() uintptr {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.extents[0].start
}

// Free implements backend.Memory.
func (t *pageTable) Free() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	reservation := t.backend
	t.backend = nil
	return reservation.Free()
}
