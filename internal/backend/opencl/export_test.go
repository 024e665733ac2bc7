package opencl

import (
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// WithPointers returns a device that shares pointers in another way than it would choose.
func WithPointers(d full.Device, pointers cl.Pointers) full.Device {
	other := *d.(*device)
	other.sharing = sharing{pointers: pointers}
	return &other
}

// Allocations counts a context's allocations, its own included.
func Allocations(c full.Context) int { return c.(*context).allocations.Len() }
