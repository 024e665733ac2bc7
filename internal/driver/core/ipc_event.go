package core

// The events of a pool with ZE_EVENT_POOL_FLAG_IPC keep their state in a file, which each process maps.
// No process knows who waits in another. So a wait polls, and a command that signals such an event is never held back.

import (
	"errors"
	"math"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/support/memfile"
	"github.com/zeoffload/zeoffload/internal/support/spin"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// eventSlot is the part of a signal that processes share.
type eventSlot struct {
	isSet        atomic.Bool
	reasonLength atomic.Uint32 // zero unless it carries a fault
	start, end   atomic.Uint64
	reason       [488]byte
}

const slotSize = uint64(unsafe.Sizeof(eventSlot{}))

// eventSlots is a mapping of a pool's file. Commands may outlive the pool, so it is unmapped when no signal refers to it.
type eventSlots struct{ all []eventSlot }

func mapSlots(file *os.File, count uint32) (*eventSlots, error) {
	pages, err := unix.Mmap(int(file.Fd()), 0, int(uint64(count)*slotSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, Because(spec.ResultErrorOutOfHostMemory, err)
	}
	slots := &eventSlots{unsafe.Slice((*eventSlot)(unsafe.Pointer(&pages[0])), count)}
	runtime.AddCleanup(slots, func(pages []byte) { _ = unix.Munmap(pages) }, pages) // it can't fail for a whole mapping
	return slots, nil
}

// makeShareable gives a new pool its file.
func (p *EventPool) makeShareable() (err error) {
	p.file, err = memfile.Zeros(int(uint64(p.size) * slotSize))
	if err != nil {
		return Because(spec.ResultErrorOutOfHostMemory, err)
	}
	p.slots, err = mapSlots(p.file, p.size)
	if err != nil {
		return errors.Join(err, p.file.Close())
	}
	return nil
}

// isOpened reports whether the pool is from zeEventPoolOpenIpcHandle.
func (p *EventPool) isOpened() bool { return p.slots != nil && p.file == nil }

// share moves a new signal into a slot.
func (s *signal) share(slots *eventSlots, index uint32) {
	s.slots = slots
	s.slot = &slots.all[index]
	s.isSet = &s.slot.isSet
}

// slotsSet orders the setting of a slot before a wait for it, in the eyes of Go's race detector, which ignores atomics in a mapped file.
var slotsSet atomic.Uint64

// record comes before the slot is set.
func (slot *eventSlot) record(start, end uint64, f *fault) {
	slotsSet.Add(1)
	slot.start.Store(start)
	slot.end.Store(end)
	if f != nil {
		length := copy(slot.reason[:], f.err.Error())
		slot.reasonLength.Store(uint32(length))
	}
}

// carried returns the slot's fault, or nil. own is the one that this process gave it last.
func (slot *eventSlot) carried(own *fault) *fault {
	slotsSet.Load()
	length := min(int(slot.reasonLength.Load()), len(slot.reason))
	switch {
	case length == 0:
		return nil
	case own != nil:
		return own
	}
	return &fault{err: errors.New("in the process that signalled the event: " + string(slot.reason[:length]))}
}

// poll is spin.Wait for a signal that another process may set.
func (s *signal) poll(timeout time.Duration, done func() bool) bool {
	const shortest, longest = 100 * time.Microsecond, 2 * time.Millisecond
	start := time.Now()
	for pause := shortest; ; pause = min(2*pause, longest) {
		left := max(timeout-time.Since(start), 0)
		if spin.Wait(&s.changed, min(pause, left), done) {
			return true
		}
		if left <= pause {
			return false
		}
	}
}

// GetIpcHandle is zeEventPoolGetIpcHandle.
func (p *EventPool) GetIpcHandle(out *spec.IpcEventPoolHandle) error {
	if p.file == nil {
		return Because(errEvent, errors.New("only a pool that was created with ZE_EVENT_POOL_FLAG_IPC has an IPC handle"))
	}
	h, err := newIPCHandle(eventsMagic, p.file)
	if err != nil {
		return err
	}
	h.flags = uint32(p.flags)
	h.size = uint64(p.size)
	out.Data = *h.bytes()
	return nil
}

// EventPoolPutIpcHandle is zeEventPoolPutIpcHandle. A handle holds nothing of its own: its descriptor is the pool's.
func (c *Context) EventPoolPutIpcHandle(handle spec.IpcEventPoolHandle) error {
	_, err := readIPCHandle(handle.Data, eventsMagic)
	return err
}

// EventPoolOpenIpcHandle is zeEventPoolOpenIpcHandle.
func (c *Context) EventPoolOpenIpcHandle(handle spec.IpcEventPoolHandle, out *spec.EventPoolHandle) error {
	h, err := readIPCHandle(handle.Data, eventsMagic)
	if err != nil {
		return err
	}
	p := &EventPool{context: c, size: uint32(min(h.size, math.MaxUint32)), flags: spec.EventPoolFlags(h.flags)}
	file, err := h.open(uint64(p.size) * slotSize)
	if err != nil {
		return err
	}
	p.slots, err = mapSlots(file, p.size)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	*out = p.publish()
	return nil
}

// CloseIpcHandle is zeEventPoolCloseIpcHandle.
func (p *EventPool) CloseIpcHandle() error {
	if !p.isOpened() {
		return Because(errArgument, errors.New("the pool is not from zeEventPoolOpenIpcHandle"))
	}
	return p.remove()
}
