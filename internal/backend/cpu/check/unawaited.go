package check

// The host is not instrumented, so its accesses are found through page protection. While no command runs,
// a tripwire lies on the pages that a command has used and that the host has not waited for. An access that
// trips one goes on, and the next wait reports it if it conflicts with the command.
//
// A system call fails on a protected page. So pages that the host may rightly be using get no wire: those
// that a command has used only in part. The exception is the one page of a small buffer.

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Tripwire is a range of whole pages.
type Tripwire struct {
	Start, Size uint64
	AllowsReads bool
}

// Trip is the first access to a Tripwire.
type Trip struct {
	Wire    int // its index
	Address uint64
	PC      uintptr
}

// Tripwires protects pages, and notes who touches them.
type Tripwires interface {
	// Arm takes at least one wire. Where two overlap, the later counts.
	Arm([]Tripwire)
	Disarm() []Trip
	// Locate says where an instruction of the host is, or returns "".
	Locate(pc uintptr) string
}

// unawaited is memory that a command has used, or is about to.
type unawaited struct {
	Tripwire
	queue  *Queue
	stamp  Stamp    // the command's start, or never if it has not started
	copy   transfer // if the command is a copy
	launch *Launch  // or else
	object *Object  // nil for the host's own memory
}

// HostWatch finds the host's accesses to memory that a command has used, before a wait for that command.
type HostWatch struct {
	Tripwires Tripwires

	mu      sync.Mutex
	pending []unawaited // those that allow reads come first
	running int         // commands
	armed   bool
	trip    *tripped // the first that conflicts, until a wait reports it
}

// tripped is a report that lacks only the place of the host's access.
type tripped struct {
	fault, details string
	pc             uintptr
}

// change removes the wires, judges the accesses that tripped them, calls edit, and lays the wires that are then due.
func (h *HostWatch) change(edit func()) {
	const mostWires = 64
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.armed {
		for _, trip := range h.Tripwires.Disarm() {
			if h.trip == nil {
				h.trip = h.pending[trip.Wire].judge(trip)
			}
		}
	}
	edit()
	h.pending = h.pending[max(len(h.pending)-mostWires, 0):]
	h.armed = h.running == 0 && len(h.pending) > 0
	if !h.armed {
		return
	}
	wires := make([]Tripwire, len(h.pending))
	for i, u := range h.pending {
		wires[i] = u.Tripwire
	}
	h.Tripwires.Arm(wires)
}

func (h *HostWatch) drop(match func(unawaited) bool) { h.pending = slices.DeleteFunc(h.pending, match) }

func (h *HostWatch) add(u unawaited) {
	h.drop(func(old unawaited) bool { return old.Tripwire == u.Tripwire })
	if u.AllowsReads {
		h.pending = slices.Insert(h.pending, 0, u)
	} else {
		h.pending = append(h.pending, u)
	}
}

// ExpectCopy says that the queue's next command is a copy to memory that the host can read.
func (h *HostWatch) ExpectCopy(q *Queue, to, size uint64) {
	h.change(func() { h.addCopy(q, to, size, never) })
}

// Begin comes before each command.
func (h *HostWatch) Begin(q *Queue) {
	h.change(func() {
		h.running++
		h.drop(func(u unawaited) bool { return u.queue == q && u.stamp == never })
	})
}

// End comes after each command. If that was a copy to memory that the host can read, it takes the destination.
func (h *HostWatch) End(q *Queue, to, size uint64) {
	launch := q.ended
	q.ended = nil
	h.change(func() {
		h.running--
		switch {
		case size > 0 && q.lastCopy != 0:
			h.addCopy(q, to, size, q.lastCopy)
		case launch == nil:
		case launch.isTrusted: // it may have told the host through an atomic that the queue has come this far
			h.drop(func(u unawaited) bool { return u.queue == q })
		default:
			h.addLaunch(launch)
		}
	})
	q.lastCopy = 0
}

// Forget comes before the buffer at start is freed.
func (h *HostWatch) Forget(start uint64) {
	h.change(func() {
		h.drop(func(u unawaited) bool { return u.object != nil && u.object.Start == start })
	})
}

// Waited takes the host's clock after a wait, and returns any access that the host has made too early.
func (h *HostWatch) Waited(clock map[int]uint64) error {
	var trip *tripped
	h.change(func() {
		h.drop(func(u unawaited) bool { return uint64(u.stamp) < clock[u.stamp.Timeline()] })
		trip = h.trip
		h.trip = nil
	})
	if trip == nil {
		return nil
	}
	if place := h.Tripwires.Locate(trip.pc); place != "" { // this takes the dynamic loader's lock, so ours is not held
		trip.fault += ", at " + place
	}
	return errors.New(trip.fault + "\n  " + trip.details)
}

var pageSize = uint64(os.Getpagesize())

func pageBelow(address uint64) uint64 { return address &^ (pageSize - 1) }
func pageAbove(address uint64) uint64 { return pageBelow(address + pageSize - 1) }

func (h *HostWatch) addCopy(q *Queue, to, size uint64, stamp Stamp) {
	table.RLock()
	o := liveObject(to)
	table.RUnlock()
	if o != nil && (!o.hostVisible || !o.holds(to, size)) {
		return
	}
	start, end := pageAbove(to), pageBelow(to+size)
	if o != nil && (to == o.Start || o.isOnOnePage()) {
		start = pageBelow(to)
	}
	if o != nil && (to+size == o.Start+o.Size || o.isOnOnePage()) {
		end = pageAbove(to + size)
	}
	if start < end && (o != nil || isWritable(start, end-start)) {
		wire := Tripwire{Start: start, Size: end - start}
		h.add(unawaited{Tripwire: wire, queue: q, stamp: stamp, copy: transfer{address: to, size: size}, object: o})
	}
}

// isWritable reports whether pages are known to be. Others get no wire, as removing one would make them so.
func isWritable(start, size uint64) bool {
	pages := unsafe.Slice(*(**byte)(unsafe.Pointer(&start)), size)
	return unix.Madvise(pages, unix.MADV_POPULATE_WRITE) == nil
}

func (o *Object) isOnOnePage() bool { return pageAbove(o.Start+o.Size)-pageBelow(o.Start) == pageSize }

func (h *HostWatch) addLaunch(l *Launch) {
	table.RLock()
	defer table.RUnlock()
	for o := range l.used {
		if !o.hostVisible || o.freed.Load() {
			continue
		}
		for _, wire := range l.footprint(o) {
			h.add(unawaited{Tripwire: wire, queue: l.Queue, stamp: l.Starts[0], launch: l, object: o})
		}
	}
}

// conflicts reports whether the launch has made an access, and not an atomic one, which the host may share.
func (l *Launch) conflicts(record Stamp) bool { return l.owns(record) && !record.isAtomic() }

// footprint returns the runs of a buffer's pages that the launch has written, and of those that it has only read.
func (l *Launch) footprint(o *Object) (wires []Tripwire) {
	const mostRuns = 16
	for page := pageBelow(o.Start); page < o.Start+o.Size && len(wires) < mostRuns; page += pageSize {
		written := l.covers(o, page, false)
		if !written && !l.covers(o, page, true) {
			continue
		}
		last := len(wires) - 1
		if last >= 0 && wires[last].Start+wires[last].Size == page && wires[last].AllowsReads != written {
			wires[last].Size += pageSize
		} else {
			wires = append(wires, Tripwire{Start: page, Size: pageSize, AllowsReads: !written})
		}
	}
	return wires
}

// covers reports whether the launch has written near both ends of a buffer's page, or anywhere in a
// buffer that has only one. With orRead, a read counts too.
func (l *Launch) covers(o *Object, page uint64, orRead bool) bool {
	start, end := max(page, o.Start), min(page+pageSize, o.Start+o.Size)
	near := min(64, end-start)
	used := func(address, size uint64) bool {
		_, found := o.search(transfer{address: address, size: size, writes: orRead}, l.conflicts)
		return found
	}
	if o.isOnOnePage() {
		return used(start, end-start)
	}
	return used(start, near) && used(end-near, near)
}

// judge returns the report of an access by the host, or nil if the command has not used that address.
func (u *unawaited) judge(trip Trip) *tripped {
	access := transfer{address: trip.Address, size: 1, writes: u.AllowsReads}
	report := &tripped{fault: fmt.Sprintf("missing wait: the host used a result at %#x before waiting for it", trip.Address), pc: trip.PC}
	switch {
	case u.launch == nil && access.overlaps(u.copy):
		report.details = fmt.Sprintf("a copy of %s to %#x writes it", bytes(u.copy.size), u.copy.address)
	case u.launch == nil || !u.object.holds(trip.Address, 1):
		return nil
	default:
		found, ok := u.object.search(access, u.launch.conflicts)
		if !ok {
			return nil
		}
		if !found.writes {
			report.fault = fmt.Sprintf("missing wait: the host overwrote an input at %#x before waiting for its kernel", trip.Address)
		}
		timelines.Lock()
		defer timelines.Unlock()
		report.details = fmt.Sprintf("a kernel %s it%s", verb(found.writes), placeOf(found.stamp))
	}
	if u.object != nil {
		report.details += "\n  " + where(trip.Address, u.object)
	}
	return report
}
