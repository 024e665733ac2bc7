package device

import (
	"bytes"
	"cmp"
	"errors"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Copy enqueues a copy of all of src to the start of dst. Both are of the
// queue's device; Memory.CopyFrom copies between devices.
func (q *Queue) Copy(dst, src Memory) error {
	if dst.overlaps(src) {
		return invalidf("copy: the source and the destination overlap")
	}
	return during("copy", q.copy("copy", dst, src, nil))
}

// overlaps reports whether a copy of src to the start of m would overwrite part of src.
func (m Memory) overlaps(src Memory) bool {
	return m.address < src.address+uint64(src.size) && src.address < m.address+uint64(src.size)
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

// hostRange describes Go memory as a Memory, which is valid while data is pinned. Its address
// can be taken first: data that reaches Pin escapes to the heap, where objects don't move.
func (q *Queue) hostRange(data []byte) Memory { return q.device.MemoryAt(addressOf(data), len(data)) }

// pin keeps Go memory alive and in place until the next marker is reached. The caller holds q.mu.
func (q *Queue) pin(data []byte) error {
	err := q.openMarker()
	if err == nil {
		q.open.pins.Pin(&data[0])
		q.open.pinned++
		q.open.pinnedBytes += len(data)
	}
	return err
}

// checkMemory returns an error if the queue can't work on m. The caller holds q.mu.
func (q *Queue) checkMemory(m *Memory) error {
	if q.closed {
		return errQueueClosed
	}
	return m.checkUsable(q.device)
}

// copy enqueues a copy, which observers see under the name what. If one side is Go
// memory, goMemory is that slice.
func (q *Queue) copy(what string, dst, src Memory, goMemory []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch err := cmp.Or(q.checkMemory(&dst), q.checkMemory(&src)); {
	case err != nil:
		return err
	case src.size > dst.size:
		return invalidf("%d bytes don't fit memory of %d", src.size, dst.size)
	case src.size == 0:
		return nil
	}
	defer q.maybeSweep()
	return q.timed(&Activity{Kind: Copying, Name: what, Bytes: src.size}, func() error {
		if goMemory != nil {
			if err := q.pin(goMemory); err != nil {
				return err
			}
		}
		q.use(dst.module)
		q.use(src.module)
		withHost := goMemory != nil || dst.Kind() == HostMemory || src.Kind() == HostMemory
		return q.appendCopy(dst.address, src.address, src.size, withHost)
	})
}

// appendCopy appends a copy, or puts it in the backlog. A GPU's copy to or from the host always goes
// there: Intel's driver performs a small one inside the append, after blocking until the earlier work is done.
func (q *Queue) appendCopy(dst, src uint64, size int, withHost bool) error {
	after := q.needsBarrier()
	if q.mustPostpone(withHost) {
		q.postpone(backlogEntry{work: func() error { return during("copy", q.list.Copy(after, dst, src, uint64(size))) }})
		return nil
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
	switch err := q.checkMemory(&dst); {
	case err != nil:
		return err
	case len(pattern) == 0 || dst.size%len(pattern) != 0:
		return invalidf("%d bytes are not a whole number of patterns of %d", dst.size, len(pattern))
	case dst.size == 0:
		return nil
	}
	defer q.maybeSweep()
	activity := Activity{Kind: Copying, Name: "fill", Bytes: dst.size}
	return q.timed(&activity, func() error { return q.appendFill(dst, period(pattern)) })
}

// appendFill uses the driver's fill where it can. Level Zero takes only a short pattern whose
// length is a power of two, at an aligned address. Any other fill is made of copies.
func (q *Queue) appendFill(dst Memory, pattern []byte) error {
	const seedSize = 16 << 10
	q.use(dst.module)
	d := q.device
	n := len(pattern)
	byCopies := n&(n-1) != 0 || n > d.adapter.limits.MaxFillPattern || dst.address%uint64(n) != 0 || d.noFill.Load()
	repeats := 1
	if byCopies {
		repeats = max(min(dst.size, seedSize)/n, 1)
	}
	seed := bytes.Repeat(pattern, repeats)
	if err := q.pin(seed); err != nil {
		return err
	}
	after := q.needsBarrier()
	return q.submit(byCopies, func() error {
		if !byCopies {
			err := q.list.Fill(after, dst.address, uint64(dst.size), seed)
			if !errors.Is(err, spec.ResultErrorUnsupportedFeature) {
				return err
			}
			d.noFill.Store(true)
		}
		return fillByCopies(&q.list, after, dst, seed)
	})
}

// period returns the shortest prefix of a pattern that gives the pattern when it is repeated.
func period(pattern []byte) []byte {
	for n := 1; n <= len(pattern)/2; n++ {
		if len(pattern)%n == 0 && bytes.Equal(pattern[n:], pattern[:len(pattern)-n]) {
			return pattern[:n]
		}
	}
	return pattern
}

// fillByCopies uploads a seed to the start of dst, and then doubles the filled part with each copy.
func fillByCopies(list *ze.List, after bool, dst Memory, seed []byte) error {
	err := list.Copy(after, dst.address, addressOf(seed), uint64(len(seed)))
	for filled := len(seed); err == nil && filled < dst.size; filled *= 2 {
		err = list.Copy(!list.InOrder, dst.address+uint64(filled), dst.address, uint64(min(filled, dst.size-filled)))
	}
	return err
}

// Prefetch enqueues a hint that kernels are about to use shared memory. For the
// other kinds, which don't move, it does nothing.
func (q *Queue) Prefetch(m Memory) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.checkMemory(&m)
	if err != nil || m.Kind() != SharedMemory || m.size == 0 {
		return during("prefetch", err)
	}
	return q.submit(false, func() error {
		if err := q.list.Prefetch(m.address, uint64(m.size)); !errors.Is(err, spec.ResultErrorUnsupportedFeature) {
			return during("prefetch", err)
		}
		return nil
	})
}
