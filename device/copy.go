package device

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// Copy enqueues a copy of all of src to the start of dst. Both are of the
// queue's device; Memory.CopyFrom copies between devices.
func (q *Queue) Copy(dst, src Memory) error {
	if dst.address < src.address+uint64(src.size) && src.address < dst.address+uint64(src.size) {
		return invalidf("copy: the source and the destination overlap")
	}
	return during("copy", q.copy("copy", dst, src, nil))
}

// Write enqueues a copy of src to the start of dst. Leave src unchanged until
// a Wait has succeeded; it needn't be kept alive.
func (q *Queue) Write(dst Memory, src []byte) error {
	return during("write", q.copy("write", dst, q.hostRange(src), src))
}

// Read enqueues a copy from the start of src that fills dst. The bytes are
// there after a Wait.
func (q *Queue) Read(dst []byte, src Memory) error {
	if len(dst) > src.size && src.device != nil {
		return invalidf("read: %d bytes from memory of %d", len(dst), src.size)
	}
	src.size = len(dst)
	return during("read", q.copy("read", q.hostRange(dst), src, dst))
}

func addressOf(data []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))) }

// hostRange is valid once data is pinned. Data that is to be pinned is never on a stack, and so doesn't move.
func (q *Queue) hostRange(data []byte) Memory { return q.device.MemoryAt(addressOf(data), len(data)) }

// pin keeps Go memory in place until the next command has ended. It needs q.mu.
func (q *Queue) pin(data []byte) error {
	err := q.openMark()
	if err == nil {
		q.open.pins.Pin(&data[0])
	}
	return err
}

// accepts reports why the queue can't work on m. It needs q.mu.
func (q *Queue) accepts(m *Memory) error {
	if q.closed {
		return errQueueClosed
	}
	return m.usable(q.device)
}

func (q *Queue) copy(what string, dst, src Memory, goMemory []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch err := cmp.Or(q.accepts(&dst), q.accepts(&src)); {
	case err != nil:
		return err
	case src.size > dst.size:
		return invalidf("%d bytes don't fit memory of %d", src.size, dst.size)
	case src.size == 0:
		return nil
	}
	return q.timed(&Activity{Kind: Copying, Name: what, Bytes: src.size}, func() error {
		if goMemory != nil {
			if err := q.pin(goMemory); err != nil {
				return err
			}
		}
		q.use(dst.module)
		q.use(src.module)
		return q.appendCopy(dst.address, src.address, src.size)
	})
}

func (q *Queue) appendCopy(dst, src uint64, size int) error {
	after := q.needsBarrier()
	if len(q.calls) > 0 {
		return q.submit(nil, func() error { return during("copy", q.list.Copy(after, dst, src, uint64(size))) })
	}
	err := q.list.Copy(after, dst, src, uint64(size))
	if err == nil {
		q.enqueued++
	}
	return err
}

// Fill enqueues the filling of dst with a pattern of any length that divides
// its size. The pattern is copied at once.
func (q *Queue) Fill(dst Memory, pattern []byte) error { return during("fill", q.fill(dst, pattern)) }

func (q *Queue) fill(dst Memory, pattern []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch err := q.accepts(&dst); {
	case err != nil:
		return err
	case len(pattern) == 0 || dst.size%len(pattern) != 0:
		return invalidf("%d bytes are not a whole number of patterns of %d", dst.size, len(pattern))
	case dst.size == 0:
		return nil
	}
	return q.timed(&Activity{Kind: Copying, Name: "fill", Bytes: dst.size}, func() error { return q.appendFill(dst, period(pattern)) })
}

func (q *Queue) appendFill(dst Memory, pattern []byte) error {
	q.use(dst.module)
	d, n := q.device, len(pattern)
	// Behind a call, it would be too late to learn that the driver can't fill.
	if len(q.calls) > 0 || n&(n-1) != 0 || n > d.adapter.limits.MaxFillPattern || dst.address%uint64(n) != 0 || d.noFill.Load() {
		return q.fillByCopies(dst, pattern)
	}
	own := bytes.Clone(pattern)
	if err := q.pin(own); err != nil {
		return err
	}
	switch err := q.list.Fill(q.needsBarrier(), dst.address, uint64(dst.size), own); {
	case errors.Is(err, ze.Unsupported):
		d.noFill.Store(true)
		return q.fillByCopies(dst, pattern)
	case err != nil:
		return err
	}
	q.enqueued++
	return nil
}

// period returns the shortest pattern that fills memory alike.
func period(pattern []byte) []byte {
	for n := 1; n <= len(pattern)/2; n++ {
		if len(pattern)%n == 0 && bytes.Equal(pattern[n:], pattern[:len(pattern)-n]) {
			return pattern[:n]
		}
	}
	return pattern
}

// fillByCopies uploads a seed, and doubles it on the device.
func (q *Queue) fillByCopies(dst Memory, pattern []byte) error {
	const seedSize = 16 << 10
	seed := bytes.Repeat(pattern, max(min(dst.size, seedSize)/len(pattern), 1))
	err := q.pin(seed)
	if err == nil {
		err = q.appendCopy(dst.address, addressOf(seed), len(seed))
	}
	for filled := len(seed); err == nil && filled < dst.size; filled *= 2 {
		err = q.appendCopy(dst.address+uint64(filled), dst.address, min(filled, dst.size-filled))
	}
	return err
}

// Prefetch enqueues a hint that kernels are about to use shared memory. For the
// other kinds, which don't move, it does nothing.
func (q *Queue) Prefetch(m Memory) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.accepts(&m)
	if err != nil || m.Kind() != SharedMemory || m.size == 0 || len(q.calls) > 0 { // a host function may well move it back
		return during("prefetch", err)
	}
	switch err := q.list.Prefetch(m.address, uint64(m.size)); {
	case err == nil:
		q.enqueued++
	case !errors.Is(err, ze.Unsupported):
		return during("prefetch", err)
	}
	return nil
}

// Write copies src to the start of m, and returns when that is done. It is not
// ordered with the work in any queue.
func (m Memory) Write(src []byte) error {
	return m.now(func(q *Queue) error { return q.Write(m, src) })
}

// Read fills dst from the start of m, and returns when that is done. It is not
// ordered with the work in any queue.
func (m Memory) Read(dst []byte) error {
	return m.now(func(q *Queue) error { return q.Read(dst, m) })
}

// CopyFrom copies all of src to the start of m, and returns when that is done.
// src may be of another device. It is not ordered with the work in any queue.
func (m Memory) CopyFrom(src Memory) error {
	const step = 4 << 20
	switch {
	case src.device == m.device || src.device == nil || m.device == nil:
		return m.now(func(q *Queue) error { return q.Copy(m, src) })
	case src.size > m.size:
		return invalidf("copy: %d bytes don't fit memory of %d", src.size, m.size)
	}
	// Devices have a context each, and may not even share a driver.
	buffer := make([]byte, min(src.size, step))
	for at := 0; at < src.size; at += step {
		part := buffer[:min(step, src.size-at)]
		if err := src.Slice(at, len(part)).Read(part); err != nil {
			return err
		}
		if err := m.Slice(at, len(part)).Write(part); err != nil {
			return err
		}
	}
	return nil
}

// now does work on a queue that nobody else uses meanwhile.
func (m *Memory) now(work func(*Queue) error) (err error) {
	d := m.device
	if d == nil {
		return during("copy", m.usable(d))
	}
	var q *Queue
	d.mu.Lock()
	if last := len(d.idleQueues) - 1; last >= 0 {
		q, d.idleQueues = d.idleQueues[last], d.idleQueues[:last]
	}
	d.mu.Unlock()
	if q == nil {
		if q, err = d.NewQueue(); err != nil {
			return err
		}
	}
	if err = work(q); err == nil {
		err = q.Wait(context.Background())
	}
	d.mu.Lock()
	d.idleQueues = append(d.idleQueues, q)
	d.mu.Unlock()
	return err
}
