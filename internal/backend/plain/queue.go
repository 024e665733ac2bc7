package plain

import (
	"bytes"
	gocontext "context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
)

// queue implements full.Queue.
type queue struct {
	context  *context
	hardware backend.Queue
	report   *allocation    // nil until a kernel needs it
	launch   backend.Launch // reused, so that its arguments need no allocation

	abort atomic.Pointer[gocontext.CancelCauseFunc] // ends the latest launch, if the device can abort one
}

func (c *context) NewQueue() (full.Queue, error) {
	q, err := c.newQueue()
	if err != nil {
		return nil, err
	}
	return q, nil
}

func (c *context) newQueue() (*queue, error) {
	hardware, err := c.hardware.NewQueue()
	if err != nil {
		return nil, err
	}
	return &queue{context: c, hardware: hardware}, nil
}

func (q *queue) Close() (err error) {
	if q.report != nil {
		err = q.report.Free()
	}
	return errors.Join(err, q.hardware.Close())
}

// Copy leaves to the back end only what the host can't do itself.
func (q *queue) Copy(dst, src uintptr, size int) error {
	if size == 0 {
		return nil
	}
	to, err := q.context.find(dst, size)
	if err != nil {
		return err
	}
	from, err := q.context.find(src, size)
	if err != nil {
		return err
	}
	switch {
	case q.hostCanUse(to) && q.hostCanUse(from):
		return catchFault(func() { copy(full.Bytes(dst, size), full.Bytes(src, size)) })
	case dst < src+uintptr(size) && src < dst+uintptr(size): // the ranges overlap
		staged := make([]byte, size)
		if err := q.read(staged, src); err != nil {
			return err
		}
		return q.write(dst, staged)
	case to == nil:
		err = probe(dst, size, true)
	case from == nil:
		err = probe(src, size, false)
	}
	if err != nil {
		return err
	}
	return q.hardware.Copy(dst, src, size)
}

func (q *queue) hostCanUse(a *allocation) bool { return a == nil || a.forHost }

// Fill writes the first part from the host, and then doubles that.
func (q *queue) Fill(dst uintptr, size int, pattern []byte) error {
	const seedSize = 64 << 10
	if size == 0 {
		return nil
	}
	if _, err := q.context.find(dst, size); err != nil {
		return err
	}
	done := min(size, max(seedSize, len(pattern)))
	seed := bytes.Repeat(pattern, (done+len(pattern)-1)/len(pattern))
	err := withAddress(seed, func(address uintptr) error { return q.Copy(dst, address, done) })
	for ; err == nil && done < size; done *= 2 {
		err = q.Copy(dst+uintptr(done), dst, min(done, size-done))
	}
	return err
}

// read and write copy between Go's memory and a range that is known to be the device's.

func (q *queue) read(data []byte, src uintptr) error {
	return withAddress(data, func(dst uintptr) error { return q.hardware.Copy(dst, src, len(data)) })
}

func (q *queue) write(dst uintptr, data []byte) error {
	return withAddress(data, func(src uintptr) error { return q.hardware.Copy(dst, src, len(data)) })
}

// withAddress keeps data in its place during a call. It makes no call for empty data.
func withAddress(data []byte, call func(address uintptr) error) error {
	if len(data) == 0 {
		return nil
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&data[0])
	return call(uintptr(unsafe.Pointer(&data[0])))
}

// probe touches each page of a range of the host's memory. A bad address would end the process if the back end met it first.
func probe(address uintptr, size int, write bool) error {
	page := uintptr(os.Getpagesize())
	return catchFault(func() {
		for at := address; at < address+uintptr(size); at = at&^(page-1) + page {
			touch(&full.Bytes(at, 1)[0], write)
		}
	})
}

// touch is not inlined, so that its access stays. A byte that is to be written anyway may be zeroed.
//
//go:noinline
func touch(b *byte, write bool) byte {
	if write {
		*b = 0
	}
	return *b
}

// catchFault makes an error of a bad address that work uses.
func catchFault(work func()) (err error) {
	wasSet := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(wasSet)
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("invalid memory access at %#x", fault.Addr())
		case runtime.Error: // an address near zero
			err = errors.New("invalid memory access through a null pointer")
		default:
			panic(fault)
		}
	}()
	work()
	return nil
}
