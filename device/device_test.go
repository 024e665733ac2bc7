package device_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/support/private"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
	"github.com/zeoffload/zeoffload/plugin"
)

// deviceAPI is the part of package device that only package plugin uses.
var deviceAPI = private.API(new(device.Device))

func TestMain(m *testing.M) {
	if chosen != "" && os.Getenv(settings.CacheDir) != "" { // the run that started this one shares its cache
		zetest.Exit(m.Run())
	}
	os.Exit(testenv.Run(m))
}

var (
	check   = testenv.Check
	forever = context.Background()
	single  = device.Grid{Groups: device.Dim{X: 1}}
)

// The tests that use newRunner form a suite that runs on any device. These variables choose
// one other than the embedded CPU device; drivers_test.go and make test-gpu set them.
const (
	deviceVariable = "ZEOFFLOAD_TEST_DEVICE" // a plugin.Selector
	inertVariable  = "ZEOFFLOAD_TEST_INERT"  // the device executes nothing, so results are not checked
	copiesVariable = "ZEOFFLOAD_TEST_COPIES" // an inert device still performs small copies to and from Go's memory
)

var (
	chosen = plugin.Selector(os.Getenv(deviceVariable))
	inert  = os.Getenv(inertVariable) != ""
	copies = !inert || os.Getenv(copiesVariable) != ""
)

// runner is an open device with a queue and testdata/programs/portable.cl loaded.
type runner struct {
	*testing.T
	*device.Device
	queue  *device.Queue
	module *device.Module
}

func chosenAdapter(t *testing.T) *device.Adapter {
	t.Helper()
	if chosen == "" || chosen == plugin.CPU {
		return adapterOf(t, capi.Lookup)
	}
	if index, isOpenCL := settings.OpenCLIndex(string(chosen)); isOpenCL {
		adapters, err := deviceAPI.DiscoverBackend(capi.Linked, spec.ZeoffloadBackendOpencl, false)
		check(t, err)
		if index >= len(adapters) {
			t.Fatalf("%s is %q, but there are only %d OpenCL devices", deviceVariable, chosen, len(adapters))
		}
		return adapters[index]
	}
	adapters, err := device.DiscoverSystem()
	check(t, err)
	for i, a := range adapters {
		if chosen == plugin.Index(i) || chosen == plugin.GPU && a.Properties().Type == device.GPU {
			return a
		}
	}
	t.Fatalf("%s is %q, but the system's drivers have no such device", deviceVariable, chosen)
	return nil
}

func adapterOf(t *testing.T, lookup ze.Lookup) *device.Adapter {
	t.Helper()
	adapters, err := device.Discover(lookup)
	check(t, err)
	return adapters[0]
}

func newRunner(t *testing.T, options ...device.Option) runner {
	t.Helper()
	return openRunner(t, chosenAdapter(t), options...)
}

// usesOwnDriver starts a test that picks its own driver. It skips the test when the suite is run again on another device.
func usesOwnDriver(t *testing.T) {
	if chosen != "" {
		t.SkipNow()
	}
}

func newCPURunner(t *testing.T, options ...device.Option) runner {
	t.Helper()
	usesOwnDriver(t)
	return newRunner(t, options...)
}

func newSpy(t *testing.T) *zetest.Spy {
	usesOwnDriver(t)
	return zetest.New(t, zetest.WithoutListWaits(capi.Lookup))
}

func newSpyRunner(t *testing.T, options ...device.Option) (runner, *zetest.Spy) {
	t.Helper()
	spy := newSpy(t)
	return openRunner(t, adapterOf(t, spy.Lookup), options...), spy
}

func openRunner(t *testing.T, adapter *device.Adapter, options ...device.Option) runner {
	t.Helper()
	opened, err := adapter.Open(options...)
	check(t, err)
	t.Cleanup(func() { check(t, opened.Close()) })
	r := runner{T: t, Device: opened}
	r.queue = r.newQueue()
	r.module = r.load(testenv.Fixture(t, portable))
	return r
}

const portable = "programs/portable.O2.spv"

func (r runner) newQueue() *device.Queue {
	r.Helper()
	q, err := r.NewQueue()
	check(r, err)
	return q
}

func (r runner) global(name string) device.Memory {
	r.Helper()
	m, err := r.module.Global(name)
	check(r, err)
	return m
}

// hold keeps the queue's later work from starting until release is called.
func (r runner) hold() (release func()) {
	r.Helper()
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	r.Cleanup(release)
	check(r, r.queue.Call(func(error) { <-released }))
	return release
}

// same fails the test if two values differ.
func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s differs (-want +got):\n%s", what, diff)
	}
}

// computed is same for a value that the device computes. An inert device is not checked.
func computed[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !inert {
		same(t, what, got, want)
	}
}

// copied is same for a value that needs only copies: an initial value, or one that the host wrote.
func copied[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if copies {
		same(t, what, got, want)
	}
}

func parse(t *testing.T, data []byte) *image.Image {
	t.Helper()
	images, err := image.Parse(data)
	check(t, err)
	return images[0]
}

func (r runner) load(data []byte, options ...device.LoadOption) *device.Module {
	r.Helper()
	m, err := r.Load(parse(r.T, data), options...)
	check(r, err)
	return m
}

func (r runner) kernel(name string) *device.Kernel {
	r.Helper()
	k, err := r.module.Kernel(name)
	check(r, err)
	return k
}

func (r runner) alloc(kind device.MemoryKind, size int) device.Memory {
	r.Helper()
	m, err := r.Alloc(kind, size)
	check(r, err)
	return m
}

func upload[T device.Scalar](r runner, kind device.MemoryKind, values ...T) device.Memory {
	r.Helper()
	m := r.alloc(kind, len(device.Bytes(values)))
	check(r, r.queue.Write(m, device.Bytes(values)))
	return m
}

// expect reads the start of m through the runner's queue, and compares it with want.
func expect[T device.Scalar](r runner, m device.Memory, want ...T) {
	r.Helper()
	got := make([]T, len(want))
	check(r, r.queue.Read(device.Bytes(got), m))
	check(r, r.queue.Wait(forever))
	computed(r, "memory", got, want)
}

// linger starts a kernel that runs until release is called.
func (r runner) linger() (release func()) {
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
	r := newRunner(t)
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
	r, other := newRunner(t), newRunner(t)
	wantError(t, r.queue.Launch(other.kernel("empty"), single), device.ErrInvalidArgument, "another device")
	wantError(t, r.queue.Write(other.alloc(device.DeviceMemory, 1), []byte{1}), device.ErrInvalidArgument, "another device")
}
