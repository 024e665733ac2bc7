package opencl

import (
	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// Another returns a device for the same hardware, with no allocations. Unless pointers is nil, it shares them in that way.
func Another(of backend.Device, pointers cl.Pointers) backend.Device {
	d := of.(*device)
	other := &device{info: d.info, sharing: d.sharing, handle: d.handle, context: d.context, allocations: map[*allocation]bool{}}
	if pointers != nil {
		other.sharing = sharing{pointers: pointers}
	}
	return other
}

// Allocations counts a device's allocations.
func Allocations(d backend.Device) int { return len(d.(*device).allocations) }
