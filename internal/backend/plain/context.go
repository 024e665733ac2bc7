package plain

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
)

// context implements full.Context.
type context struct {
	*device

	setupLock sync.Mutex
	setup     *queue      // gives segments and the heap their first contents; nil until then
	heap      *allocation // nil until a kernel needs it
}

func (d *device) NewContext() (full.Context, error) { return &context{device: d}, nil }

func (c *context) Configure(s full.Settings) error {
	switch {
	case s.Checked:
		return fmt.Errorf("only the CPU device has run-time checks: %w", errors.ErrUnsupported)
	case len(s.Imports) > 0:
		return fmt.Errorf("only the CPU device's kernels can call the host's functions: %w", errors.ErrUnsupported)
	}
	return nil
}

func (c *context) Close() (err error) {
	if c.heap != nil {
		err = c.heap.Free()
	}
	if c.setup != nil {
		err = errors.Join(err, c.setup.Close())
	}
	return err
}

// initialise writes data at the start of size bytes of device memory, and zeroes the rest. It needs setupLock.
func (c *context) initialise(address uintptr, size int, data []byte) (err error) {
	if c.setup == nil {
		c.setup, err = c.newQueue()
	}
	if err != nil {
		return err
	}
	if err := c.setup.write(address, data); err != nil {
		return err
	}
	return c.setup.Fill(address+uintptr(len(data)), size-len(data), []byte{0})
}

// heapAddress returns the heap of malloc, which the context's modules share. It lasts until the context is closed.
func (c *context) heapAddress() (uintptr, error) {
	const preferredSize, headerSize = 256 << 20, 320 // legalize's runtime.cl has the header
	c.setupLock.Lock()
	defer c.setupLock.Unlock()
	if c.heap != nil {
		return c.heap.address, nil
	}
	size := min(preferredSize, c.info.MaxAllocSize)
	heap, err := c.allocate(backend.DeviceMemory, int(size), 0)
	if err != nil {
		return 0, fmt.Errorf("the heap for malloc: %w", err)
	}
	if err := c.initialise(heap.address, headerSize, binary.LittleEndian.AppendUint64(nil, size)); err != nil {
		return 0, errors.Join(err, heap.Free())
	}
	c.heap = heap
	return heap.address, nil
}
