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

// NewInterop performs the init clause. It returns nil for the host.
func (r *Runtime) NewInterop(where *Location, number int, withList bool) (*Interop, error) {
	t, err := r.opened(number)
	if t == nil || err != nil {
		return nil, where.wrapError(err)
	}
	i := &Interop{Handles: t.device.Handles(), Number: number, VendorID: t.properties.VendorID}
	if withList {
		i.queue, err = t.device.NewQueue()
		if err != nil {
			return nil, where.wrapError(t.wrapError(err))
		}
		i.List = i.queue.Handle()
	}
	return i, nil
}

// Use performs the use clause: it waits for the commands that the program has appended to the list.
func (i *Interop) Use(where *Location) error {
	if i.queue == nil {
		return nil
	}
	event, err := i.queue.Record()
	if err == nil {
		err = errors.Join(event.Wait(context.Background()), event.Close())
	}
	return where.wrapError(err)
}

// Destroy performs the destroy clause: it waits as Use does, and releases the list.
func (i *Interop) Destroy(where *Location) error {
	if i.queue == nil {
		return nil
	}
	return errors.Join(i.Use(where), where.wrapError(i.queue.Close()))
}
