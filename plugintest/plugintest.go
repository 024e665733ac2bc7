// Package plugintest gives a Go test a device and a loaded program, and cleans up
// after it, so that a test of a kernel is only its inputs, its launch and its checks:
//
//	p := plugintest.Load(t, "kernels.spv")
//	out := plugintest.Upload(p, make([]int32, 4))
//	err := p.Run("scale", device.Grid{Groups: device.Dim{X: 4}}, device.Pointer(out))
//	got := plugintest.Download[int32](p, out)
//
// A failure to set up or to clean up fails the test. The device is the one that the
// environment variable ZEOFFLOAD_TEST_DEVICE names (cpu, gpu or a number), or else the default.
package plugintest

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/plugin"
)

// Device opens a device in a plugin of its own. The plugin is closed when the test
// ends, which runs the destructors of whatever is still loaded.
func Device(t testing.TB, options ...plugin.Option) *plugin.Device {
	t.Helper()
	p, err := plugin.Open(options...)
	must(t, err)
	cleanUp(t, p.Close)
	d, err := p.Device(plugin.Selector(os.Getenv("ZEOFFLOAD_TEST_DEVICE")))
	must(t, err)
	return d
}

// Program is a program that is loaded for one test.
type Program struct {
	*plugin.Program
	Device *plugin.Device
	Queue  *device.Queue

	t testing.TB
}

// Load loads the first image in a file, on a Device of its own.
func Load(t testing.TB, path string, options ...plugin.Option) *Program {
	t.Helper()
	images, err := image.ReadFile(path)
	must(t, err)
	p := &Program{Device: Device(t, options...), t: t}
	ctx, cancel := untilDeadline(t)
	defer cancel()
	p.Program, err = p.Device.LoadContext(ctx, images[0], device.WithName(path))
	must(t, err)
	p.Queue, err = p.Device.NewQueue()
	must(t, err)
	return p
}

// Run launches a kernel and waits for it. On the CPU device, a kernel that is still running
// shortly before the deadline of go test is stopped, with an error that names it.
func (p *Program) Run(kernel string, grid device.Grid, args ...device.Arg) error {
	k, err := p.Kernel(kernel)
	if err != nil {
		return err
	}
	if err := p.Queue.Launch(k, grid, args...); err != nil {
		return err
	}
	ctx, cancel := untilDeadline(p.t)
	defer cancel()
	return p.Queue.WaitOrAbort(ctx)
}

// Upload returns device memory that holds values, and is freed when the test ends.
func Upload[T device.Plain](p *Program, values []T) device.Memory {
	p.t.Helper()
	m, err := device.Upload(p.Device, device.DeviceMemory, values)
	must(p.t, err)
	cleanUp(p.t, m.Free)
	return m
}

// Buffer returns a buffer on d that holds values, for the methods that zeoffload gen writes.
// It is freed when the test ends.
func Buffer[T device.Plain](t testing.TB, d *plugin.Device, values []T) device.Buffer[T] {
	t.Helper()
	b, err := device.UploadBuffer(d, device.DeviceMemory, values)
	must(t, err)
	cleanUp(t, b.Free)
	return b
}

// Download returns what memory holds.
func Download[T device.Plain](p *Program, m device.Memory) []T {
	p.t.Helper()
	values, err := device.Download[T](m)
	must(p.t, err)
	return values
}

// Global returns what an exported variable holds.
func Global[T device.Plain](p *Program, name string) []T {
	p.t.Helper()
	m, err := p.Global(name)
	must(p.t, err)
	return Download[T](p, m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func cleanUp(t testing.TB, release func() error) {
	t.Helper()
	t.Cleanup(func() {
		t.Helper()
		if err := release(); err != nil {
			t.Error(err)
		}
	})
}

// untilDeadline returns a context that ends shortly before go test's deadline, which leaves the test time to report.
func untilDeadline(t testing.TB) (context.Context, context.CancelFunc) {
	if timed, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		if deadline, ok := timed.Deadline(); ok {
			margin := min(time.Until(deadline)/4, 5*time.Second)
			return context.WithDeadline(context.Background(), deadline.Add(-margin))
		}
	}
	return context.Background(), func() {}
}
