package omptarget

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// transfer is a copy that a step has planned.
type transfer struct {
	toDevice           bool
	host, device, size uint64
	name               *byte
	// pointers are the attached pointers in the range. The host and the device each keep their own
	// value of those, so if there are any, the copy goes through a staging buffer.
	pointers []attachment
	staged   []byte
}

// attachment is an attached pointer: its offset in a transfer, and its value on the device.
type attachment struct{ offset, value uint64 }

// plan adds a copy of the part of [begin, end) that lies in m. It extends the previous copy if it can.
func (c *construct) plan(toDevice bool, m *mapping, begin, end uint64, name *byte) {
	begin, end = max(begin, m.begin), min(end, m.end)
	if begin >= end {
		return
	}
	t := transfer{toDevice: toDevice, host: begin, device: m.translate(begin), size: end - begin, name: name}
	if m.attached != nil {
		m.attached.Ascend(begin, func(slot, value uint64) bool {
			if slot+wordSize <= end {
				t.pointers = append(t.pointers, attachment{slot - begin, value})
			}
			return slot < end
		})
	}
	if n := len(c.transfers); n > 0 && t.pointers == nil {
		last := &c.transfers[n-1]
		if last.toDevice == toDevice && last.pointers == nil && last.host >= m.begin && last.host+last.size == begin && last.name == name {
			last.size += t.size
			return
		}
	}
	c.transfers = append(c.transfers, t)
}

func (t *transfer) enqueue(c *construct) error {
	data := hostBytes(t.host, t.size)
	if t.pointers != nil {
		t.staged = slices.Clone(data)
		data = t.staged
	}
	if !t.toDevice {
		return c.queue.Read(data, c.at(t.device, t.size))
	}
	for _, p := range t.pointers {
		binary.LittleEndian.PutUint64(data[p.offset:], p.value)
	}
	return c.queue.Write(c.at(t.device, t.size), data)
}

func (c *construct) enqueue(transfers []transfer) error {
	if c.span != nil {
		return c.transferObserved(transfers)
	}
	for i := range transfers {
		c.traceCopy(&transfers[i])
		if err := transfers[i].enqueue(c); err != nil {
			return err
		}
	}
	return nil
}

// awaitCopies waits for the planned copies. It takes the result of enqueueing them, and returns the first error of the two.
func (c *construct) awaitCopies(err error) error {
	if waitErr := c.wait(); err == nil {
		err = waitErr
	}
	if err != nil {
		return c.wrapError(fmt.Errorf("copy %s: %w", c.describeTransfers(), err))
	}
	c.unstage()
	return nil
}

// unstage finishes the step's staged copies.
func (c *construct) unstage() {
	for i := range c.transfers {
		if t := &c.transfers[i]; t.staged != nil {
			t.unstage()
		}
	}
}

// unstage finishes a copy from the device, if it is staged. It writes everything but the attached pointers to the host's memory.
func (t *transfer) unstage() {
	if t.staged != nil && !t.toDevice {
		data := hostBytes(t.host, t.size)
		at := uint64(0)
		for _, p := range t.pointers {
			copy(data[at:max(p.offset, at)], t.staged[at:])
			at = p.offset + wordSize
		}
		copy(data[at:], t.staged[at:])
	}
	t.staged = nil
}

func (c *construct) describeTransfers() string {
	first := &c.transfers[0]
	text := (&Item{begin: first.host, size: first.size, name: first.name}).String()
	if more := len(c.transfers) - 1; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
