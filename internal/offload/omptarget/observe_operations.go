package omptarget

import (
	"cmp"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget/profile"
)

// These are the operations of an observed construct or routine. Each waits for the device,
// so that its event spans the work itself, and a tool finds the data in place when it ends.

func (t *target) onDevice(pointer uint64) profile.Address {
	return profile.Address{Device: t.number, Pointer: pointer}
}

func onHost(pointer uint64) profile.Address {
	return profile.Address{Device: profile.Host, Pointer: pointer}
}

// knownName is variableName, but "" for a program that was built without names.
func knownName(text *byte) string {
	if name := variableName(text); name != unknown {
		return name
	}
	return ""
}

// beginAlloc begins the event of an allocation for the host's data at an address, which may be null.
func (t *target) beginAlloc(parent *span, host, size uint64, name *byte) *span {
	return parent.begin(profile.Event{Kind: profile.Alloc, From: onHost(host), To: t.onDevice(0), Bytes: size, Variable: knownName(name)})
}

func (s *span) endAlloc(address uint64) {
	s.To.Pointer = address
	s.end()
}

// allocateObserved is allocate. It is the one operation that is reported with the target's lock held.
func (c *construct) allocateObserved(m *mapping) error {
	s := c.beginAlloc(c.span, m.begin, m.end-m.begin, m.name)
	err := c.allocateMemory(m)
	s.endAlloc(m.device)
	return err
}

// free frees memory that observers know by an address in it. parent may be nil.
func (t *target) free(parent *span, memory device.Memory, address uint64) error {
	if parent == nil {
		return memory.Free()
	}
	defer parent.begin(profile.Event{Kind: profile.Free, From: t.onDevice(address), To: onHost(0)}).end()
	return memory.Free()
}

// complete takes the result of enqueueing a command, and waits for the command if that succeeded.
func (c *construct) complete(err error) error {
	if err != nil {
		return err
	}
	return c.wait()
}

// beginCopy begins the event of a copy. A nil target is the host.
func beginCopy(parent *span, to, from *target, dst, src, size uint64, name *byte) *span {
	e := profile.Event{Bytes: size, Variable: knownName(name)}
	switch {
	case from == nil:
		e.Kind, e.From, e.To = profile.ToDevice, onHost(src), to.onDevice(dst)
	case to == nil:
		e.Kind, e.From, e.To = profile.FromDevice, from.onDevice(src), onHost(dst)
	default:
		e.Kind, e.From, e.To = profile.BetweenDevices, from.onDevice(src), to.onDevice(dst)
	}
	return parent.begin(e)
}

// transferObserved makes planned copies, one at a time.
func (c *construct) transferObserved(transfers []transfer) error {
	for i := range transfers {
		t := &transfers[i]
		c.traceCopy(t)
		var s *span
		if t.toDevice {
			s = beginCopy(c.span, c.target, nil, t.device, t.host, t.size, t.name)
		} else {
			s = beginCopy(c.span, nil, c.target, t.host, t.device, t.size, t.name)
		}
		err := c.complete(t.enqueue(c))
		if err == nil {
			t.unstage()
		}
		s.end()
		if err != nil {
			return err
		}
	}
	return nil
}

// initialisePrivate enqueues the copy of a private variable's first value.
func (c *construct) initialisePrivate(m *mapping, value []byte) error {
	memory := c.at(m.device, uint64(len(value)))
	if c.span == nil {
		return c.queue.Write(memory, value)
	}
	defer beginCopy(c.span, c.target, nil, m.device, m.begin, uint64(len(value)), m.name).end()
	return c.complete(c.queue.Write(memory, value))
}

// launchObserved runs a kernel.
func (c *construct) launchObserved(k *kernel, grid device.Grid) error {
	count := func(d device.Dim) int { return max(d.X, 1) * max(d.Y, 1) * max(d.Z, 1) }
	defer c.span.begin(profile.Event{Kind: profile.Kernel, Groups: count(grid.Groups), GroupSize: count(grid.GroupSize)}).end()
	return c.complete(c.queue.Launch(k.Kernel, grid, c.args...))
}

// endObserved frees the construct's private variables and ends its event. It passes on the directive's result, as end does.
func (c *construct) endObserved(err error) error {
	for i := range c.span.privates {
		m := &c.span.privates[i]
		err = cmp.Or(err, c.free(c.span, m.memory, m.device))
	}
	c.span.end()
	c.span = nil
	return err
}

// reportAssociation reports that a routine has added or removed a mapping.
func (t *target) reportAssociation(routine string, kind profile.Kind, host, onDevice, size uint64) {
	if s := t.beginRoutine(routine); s != nil {
		s.begin(profile.Event{Kind: kind, From: onHost(host), To: t.onDevice(onDevice), Bytes: size}).end()
		s.end()
	}
}
