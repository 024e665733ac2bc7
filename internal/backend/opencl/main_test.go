package opencl_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/harness"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// commandVariable makes the test binary act as the zeoffload command.
const commandVariable = "ZEOFFLOAD_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(commandVariable) != "" {
		os.Exit(harness.Main(os.Args[1:]))
	}
	os.Exit(testenv.Run(m))
}

var (
	check  = testenv.Check
	single = device.Grid{Groups: device.Dim{X: 1}, GroupSize: device.Dim{X: 1}}
)

// fixture is a device that is open through package plugin, with a queue.
type fixture struct {
	*testing.T
	plugin *plugin.Plugin
	device *plugin.Device
	queue  *device.Queue
}

func open(t *testing.T, selector plugin.Selector, options ...plugin.Option) fixture {
	t.Helper()
	p, err := plugin.Open(options...)
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	d, err := p.Device(selector)
	check(t, err)
	q, err := d.NewQueue()
	check(t, err)
	return fixture{t, p, d, q}
}

// onEachRuntime runs a test on Intel's CPU runtime and on PoCL.
func onEachRuntime(t *testing.T, test func(f fixture), options ...plugin.Option) {
	for _, runtime := range clpeer.Runtimes {
		t.Run(runtime, func(t *testing.T) { test(open(t, clpeer.Selector(t, runtime), options...)) })
	}
}

// read returns an image of the repository's testdata or, if the name has no folder, of this package's.
func read(t *testing.T, name string) *image.Image {
	t.Helper()
	path := "testdata/" + name
	if strings.Contains(name, "/") {
		path = testenv.Path(path)
	}
	images, err := image.ReadFile(path)
	check(t, err)
	return images[0]
}

func (f fixture) load(name string) *plugin.Program {
	f.Helper()
	p, err := f.device.Load(read(f.T, name))
	check(f, err)
	return p
}

// run launches a kernel and waits for it.
func (f fixture) run(p *plugin.Program, kernel string, grid device.Grid, args ...device.Arg) error {
	f.Helper()
	k, err := p.Kernel(kernel)
	check(f, err)
	return errors.Join(f.queue.Launch(k, grid, args...), f.queue.Wait(f.Context()))
}

func (f fixture) upload(values ...int32) device.Memory {
	f.Helper()
	m, err := device.Upload(f.device, device.DeviceMemory, values)
	check(f, err)
	return m
}

func (f fixture) global(p *plugin.Program, name string) device.Memory {
	f.Helper()
	m, err := p.Global(name)
	check(f, err)
	return m
}

// expect checks the values at the start of some memory.
func (f fixture) expect(m device.Memory, want ...int32) {
	f.Helper()
	got, err := device.Download[int32](m.Slice(0, 4*len(want)))
	check(f, err)
	if !slices.Equal(got, want) {
		f.Errorf("got %v; want %v", got, want)
	}
}

func (f fixture) expectOutput(want string, work func()) {
	f.Helper()
	if got := testenv.Stdout(f, work); got != want {
		f.Errorf("the device printed:\n%s\nwant:\n%s", got, want)
	}
}

func expectError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v; want one that says %q", err, text)
	}
}

func row(groups, size int) device.Grid {
	return device.Grid{Groups: device.Dim{X: groups}, GroupSize: device.Dim{X: size}}
}
