package device_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/cpu"
	"github.com/zeoffload/zeoffload/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

var (
	check   = testenv.Check
	forever = context.Background()
	single  = device.Grid{Groups: device.Dim{X: 1}}
)

// rig is an open device with a queue and testdata/programs/basics.cl loaded.
type rig struct {
	*testing.T
	*device.Device
	queue  *device.Queue
	module *device.Module
}

func newRig(t *testing.T) rig {
	t.Helper()
	adapters, err := device.Discover(cpu.Lookup)
	check(t, err)
	r := rig{T: t}
	r.Device, err = adapters[0].Open()
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	r.queue, err = r.NewQueue()
	check(t, err)
	r.module = r.load(testenv.Fixture(t, "programs/basics.O2.spv"))
	return r
}

func parse(t *testing.T, data []byte) *image.Image {
	t.Helper()
	images, err := image.Parse(data)
	check(t, err)
	return images[0]
}

func (r rig) load(data []byte) *device.Module {
	r.Helper()
	m, err := r.Load(parse(r.T, data))
	check(r, err)
	return m
}

func (r rig) kernel(name string) *device.Kernel {
	r.Helper()
	k, err := r.module.Kernel(name)
	check(r, err)
	return k
}

func (r rig) alloc(kind device.MemoryKind, size int) device.Memory {
	r.Helper()
	m, err := r.Alloc(kind, size)
	check(r, err)
	return m
}

func upload[T device.Scalar](r rig, kind device.MemoryKind, values ...T) device.Memory {
	r.Helper()
	m := r.alloc(kind, len(device.Bytes(values)))
	check(r, r.queue.Write(m, device.Bytes(values)))
	return m
}

// expect reads the start of m through the rig's queue.
func expect[T device.Scalar](r rig, m device.Memory, want ...T) {
	r.Helper()
	got := make([]T, len(want))
	check(r, r.queue.Read(device.Bytes(got), m))
	check(r, r.queue.Wait(forever))
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("memory differs (-want +got):\n%s", diff)
	}
}

// linger starts a kernel that runs until release is called.
func (r rig) linger() (release func()) {
	r.Helper()
	m := r.alloc(device.HostMemory, 8)
	flags, err := device.View[int32](m)
	check(r, err)
	clear(flags)
	check(r, r.queue.Launch(r.kernel("linger"), single, device.Pointer(m)))
	for atomic.LoadInt32(&flags[0]) == 0 { // nobody waits, so this shows that work starts by itself
		runtime.Gosched()
	}
	return func() { atomic.StoreInt32(&flags[1], 1) }
}

func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v; want %q, of kind %q", err, words, kind)
	}
}

func TestUseAfterCloseIsAnError(t *testing.T) {
	r := newRig(t)
	k, m := r.kernel("empty"), r.alloc(device.SharedMemory, 4)
	check(t, r.Close())
	check(t, r.Close())
	_, allocErr := r.Alloc(device.HostMemory, 1)
	_, queueErr := r.NewQueue()
	_, loadErr := r.Load(parse(t, testenv.Fixture(t, "images/hello.spv")))
	_, kernelErr := r.module.Kernel("empty")
	_, globalErr := r.module.Global("counter")
	_, binaryErr := r.module.NativeBinary()
	_, viewErr := device.View[byte](m)
	for i, err := range []error{
		allocErr, queueErr, loadErr, kernelErr, globalErr, binaryErr, viewErr,
		r.queue.Launch(k, single), r.queue.Write(m, []byte{1}), r.queue.Wait(forever), m.Free(),
	} {
		if !errors.Is(err, device.ErrClosed) {
			t.Errorf("call %d: got %v; want ErrClosed", i, err)
		}
	}
}

func TestObjectsOfAnotherDeviceAreRefused(t *testing.T) {
	r, other := newRig(t), newRig(t)
	wantError(t, r.queue.Launch(other.kernel("empty"), single), device.ErrInvalidArgument, "another device")
	wantError(t, r.queue.Write(other.alloc(device.DeviceMemory, 1), []byte{1}), device.ErrInvalidArgument, "another device")
}
