package device_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
)

func TestCopiesRunInOrder(t *testing.T) {
	r := newRig(t)
	a, b := upload[byte](r, device.DeviceMemory, 1, 2, 3, 4), upload[byte](r, device.SharedMemory, 9, 9, 9, 9)
	check(t, r.queue.Copy(b.Slice(1, 3), a.Slice(2, 2)))
	check(t, r.queue.Write(a, []byte{5, 6, 7}))
	expect[byte](r, a, 5, 6, 7, 4)
	view, err := device.View[byte](b)
	if check(t, err); !slices.Equal(view, []byte{9, 3, 4, 9}) {
		t.Errorf("shared memory holds %v; want [9 3 4 9]", view)
	}
}

func TestMisusedMemoryIsAnError(t *testing.T) {
	r := newRig(t)
	m := r.alloc(device.DeviceMemory, 8)
	_, zeroErr := r.Alloc(device.DeviceMemory, 0)
	_, kindErr := r.Alloc("pinned", 1)
	_, viewErr := device.View[byte](m)
	_, partErr := device.View[int32](r.alloc(device.HostMemory, 6))
	for want, err := range map[string]error{
		"must be positive":       zeroErr,
		"no such kind":           kindErr,
		"only by copies":         viewErr,
		"not whole":              partErr,
		"9 bytes don't fit":      r.queue.Write(m, make([]byte, 9)),
		"9 bytes from memory":    r.queue.Read(make([]byte, 9), m),
		"overlap":                r.queue.Copy(m.Slice(2, 4), m.Slice(0, 4)),
		"never allocated":        r.queue.Write(device.Memory{}, []byte{1}),
		"not a whole allocation": m.Slice(0, 4).Free(),
	} {
		wantError(t, err, device.ErrInvalidArgument, want)
	}
	_, err := r.Alloc(device.DeviceMemory, math.MaxInt)
	wantError(t, err, device.ErrOutOfResources, "limit")

	check(t, m.Free())
	wantError(t, m.Free(), device.ErrClosed, "freed already")
	wantError(t, r.queue.Launch(r.kernel("where"), single, device.Pointer(m)), device.ErrClosed, "argument 0: the memory was freed")
}

func TestQueuedWorkOutlivesFreeAndTheCollector(t *testing.T) {
	r := newRig(t)
	release := r.linger()
	const size = 1 << 20
	staging, out := upload(r, device.DeviceMemory, slices.Repeat([]byte{7}, size)...), r.alloc(device.DeviceMemory, size)
	check(t, errors.Join(r.queue.Copy(out, staging), staging.Free()))
	for range 4 {
		runtime.GC()
		runtime.KeepAlive(slices.Repeat([]byte{1}, size)) // would reuse the source, had it been collected
	}
	release()
	expect[byte](r, out.Slice(size-2, 2), 7, 7)
}
