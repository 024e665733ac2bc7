package omptarget

import (
	"context"
	"errors"

	"github.com/zeoffload/zeoffload/device"
)

// Interop is the object of an interop directive: Level Zero's handles of a device.
type Interop struct {
	device.Handles
	Number   int
	VendorID uint32
	List     uintptr // for targetsync, an immediate command list
	queue    *device.Queue
}

// NewInterop returns nil for the host.
func (r *Runtime) NewInterop(where *Location, number int, withList bool) (*Interop, error) {
	t, err := r.opened(number)
	if t == nil || err != nil {
		return nil, where.blame(err)
	}
	i := &Interop{Handles: t.device.Handles(), Number: number, VendorID: t.properties.VendorID}
	if withList {
		if i.queue, err = t.device.NewQueue(); err != nil {
			return nil, where.blame(t.blame(err))
		}
		i.List = i.queue.Handle()
	}
	return i, nil
}

// Use waits for what the program has appended to the list.
func (i *Interop) Use(where *Location) error {
	if i.queue == nil {
		return nil
	}
	event, err := i.queue.Record()
	if err == nil {
		err = errors.Join(event.Wait(context.Background()), event.Close())
	}
	return where.blame(err)
}

// Destroy waits like Use, and releases the list.
func (i *Interop) Destroy(where *Location) error {
	if i.queue == nil {
		return nil
	}
	return errors.Join(i.Use(where), where.blame(i.queue.Close()))
}
