package backendtest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/plugin"
)

// program is testdata/objects.cpp, loaded with its library.
type program struct {
	*testing.T
	device *plugin.Device
	queue  *device.Queue
	loaded *plugin.Program
}

// programTests share one load, and run in order.
var programTests = []struct {
	name string
	run  func(program)
}{
	{"constructors ran in order of priority, after the library's", func(p program) {
		ledger, err := p.loaded.Global("ledger")
		check(p, err)
		got, err := device.Download[int32](ledger)
		p.expect(got, err, 1, 2, 3, 0, 0, 0, 0, 0)
	}},
	{"virtual calls reach each object's own function", func(p program) {
		got, err := p.launch("areas", 3, 4, 5, 6)
		p.expect(got, err, 3*3, 4*4/2, 5*5, 6*6/2)
	}},
	{"a function calls itself", func(p program) {
		got, err := p.launch("recurse", 0, 1, 7, 10)
		p.expect(got, err, 0, 1, 13, 55)
	}},
	{"printf prints", func(p program) {
		p.expectOutput("value 255 0xff\n", func() error {
			_, err := p.launch("print", 255)
			return err
		})
	}},
	{"work-items allocate blocks that are apart", func(p program) {
		got, err := p.launch("allocate", 1, 10, 100, 4)
		p.expect(got, err, 1, 55, 5050, 10)
	}},
	{"abort fails its launch, and no later one", func(p program) {
		if _, err := p.launch("refuse_zero", 5, 0); err == nil || !strings.Contains(err.Error(), "abort") {
			p.Errorf("got the error %v; want one that tells of abort", err)
		}
		got, err := p.launch("refuse_zero", 5, 6)
		p.expect(got, err, 1, 1)
	}},
}

func (target target) testPrograms(t *testing.T) {
	t.Run("programs", func(t *testing.T) {
		for _, needed := range []spirv.Capability{spirv.CapabilityGenericPointer, spirv.CapabilityInt64Atomics} {
			if target.lacks(uint32(needed)) {
				t.Skipf("the device lacks the capability %v", needed)
			}
		}
		p := target.load(t)
		for _, test := range programTests {
			t.Run(test.name, func(t *testing.T) { test.run(program{t, p.device, p.queue, p.loaded}) })
		}
		t.Run("destructors run before the library's", func(t *testing.T) {
			program{T: t}.expectOutput("destructed\n4 events\n", p.loaded.Unload)
		})
	})
}

func (target target) load(t *testing.T) program {
	parse := func(name string) *image.Image {
		images, err := image.Parse(spirvOf(t, name))
		check(t, err)
		return images[0]
	}
	library := plugin.WithLibraries(plugin.Library{Name: "ledger", Image: parse("ledger")})
	opened, err := plugin.Open(append(slices.Clip(target.options), library)...)
	check(t, err)
	t.Cleanup(func() { check(t, opened.Close()) })
	p := program{T: t}
	p.device, err = opened.Device(target.selector)
	check(t, err)
	p.queue, err = p.device.NewQueue()
	check(t, err)
	p.loaded, err = p.device.Load(parse("objects"))
	check(t, err)
	return p
}

// launch runs a work-item for each value, and returns the values afterwards. They are all in one
// group, unless the kernel's limit is lower, as it may be for a recursion's stack.
func (p program) launch(name string, values ...int32) ([]int32, error) {
	p.Helper()
	kernel, err := p.loaded.Kernel(name)
	check(p, err)
	data, err := device.Upload(p.device, device.DeviceMemory, values)
	check(p, err)
	defer func() { check(p, data.Free()) }()
	grid := device.Grid{Groups: device.Dim{X: 1}, GroupSize: device.Dim{X: len(values)}}
	if kernel.Properties().MaxGroupItems < len(values) {
		grid = device.Cover(len(values), 1)
	}
	launchErr := p.queue.Launch(kernel, grid, device.Pointer(data))
	if err := errors.Join(launchErr, p.queue.Wait(p.Context())); err != nil {
		return nil, err
	}
	return device.Download[int32](data)
}

func (p program) expect(got []int32, err error, want ...int32) {
	p.Helper()
	if err != nil || !slices.Equal(got, want) {
		p.Errorf("got %v, %v; want %v", got, err, want)
	}
}

// expectOutput checks what work writes to os.Stdout.
func (p program) expectOutput(want string, work func() error) {
	p.Helper()
	path := filepath.Join(p.TempDir(), "stdout")
	file, err := os.Create(path)
	check(p, err)
	defer file.Close()
	saved := os.Stdout
	os.Stdout = file
	defer func() { os.Stdout = saved }()
	check(p, work())
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		p.Errorf("the device printed %q, %v; want %q", got, err, want)
	}
}
