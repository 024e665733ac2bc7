package device

import (
	"cmp"
	"context"
	"errors"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Write copies src to the start of m, and returns when that is done. It is not
// ordered with the work in any queue.
func (m Memory) Write(src []byte) error {
	return m.runAndWait(func(q *Queue) error { return q.Write(m, src) })
}

// Read fills dst from the start of m, and returns when that is done. It is not
// ordered with the work in any queue.
func (m Memory) Read(dst []byte) error {
	return m.runAndWait(func(q *Queue) error { return q.Read(dst, m) })
}

// CopyFrom copies all of src to the start of m, and returns when that is done.
// src may be of another device. It is not ordered with the work in any queue.
func (m Memory) CopyFrom(src Memory) error {
	switch {
	case src.device == m.device || src.device == nil || m.device == nil:
		return m.runAndWait(func(q *Queue) error { return q.Copy(m, src) })
	case src.size > m.size:
		return invalidf("copy: %d bytes don't fit memory of %d", src.size, m.size)
	}
	if m.device.context.CanRead(src.device.context) && !m.overlaps(src) && src.size > 0 {
		if err := m.copyFromPeer(src); !errors.Is(err, spec.ResultErrorUnsupportedFeature) {
			return during("copy", err)
		}
	}
	return m.copyThroughHost(src)
}

// copyFromPeer has m's device read src directly from another device.
func (m Memory) copyFromPeer(src Memory) error {
	if err := src.device.beginCreating(); err != nil {
		return err
	}
	defer src.device.creating.Done()
	return m.runAndWait(func(q *Queue) error {
		q.mu.Lock()
		defer q.mu.Unlock()
		if err := cmp.Or(q.checkMemory(&m), src.checkUsable(src.device)); err != nil {
			return err
		}
		q.use(m.module)
		return q.timed(&Activity{Kind: Copying, Name: "copy", Bytes: src.size}, func() error {
			return q.submit(false, func() error { return q.list.CopyFrom(m.address, src.device.context, src.address, uint64(src.size)) })
		})
	})
}

// copyThroughHost copies between any two devices, by way of a buffer on the host.
func (m Memory) copyThroughHost(src Memory) error {
	const chunk = 4 << 20
	buffer := make([]byte, min(src.size, chunk))
	for at := 0; at < src.size; at += chunk {
		part := buffer[:min(chunk, src.size-at)]
		if err := src.Slice(at, len(part)).Read(part); err != nil {
			return err
		}
		if err := m.Slice(at, len(part)).Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (m *Memory) runAndWait(work func(*Queue) error) error {
	if m.device == nil {
		return during("copy", m.checkUsable(nil))
	}
	return m.device.runAndWait(work)
}

// runAndWait calls work with a queue that nobody else is using, and waits for what it has enqueued.
func (d *Device) runAndWait(work func(*Queue) error) error {
	q, err := d.idleQueues.Get(d.NewQueue)
	if err != nil {
		return err
	}
	defer d.idleQueues.Put(q)
	if err := work(q); err != nil {
		return err
	}
	return q.Wait(context.Background())
}
