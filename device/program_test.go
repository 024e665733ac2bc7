package device_test

import (
	"cmp"
	"errors"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/plugin"
)

// These tests of package plugin are here so that they run on every device of the suite.

func openPlugin(t *testing.T, options ...plugin.Option) (*plugin.Plugin, *plugin.Device) {
	t.Helper()
	return openSelected(t, cmp.Or(chosen, plugin.CPU), options...)
}

func openPluginOn(t *testing.T, spy *zetest.Spy) (*plugin.Plugin, *plugin.Device) {
	t.Helper()
	return openSelected(t, plugin.Index(0), plugin.WithExtensions(plugin.Extension{Name: "spy", Drivers: []plugin.Driver{{Lookup: spy.Lookup}}}))
}

func openSelected(t *testing.T, selector plugin.Selector, options ...plugin.Option) (*plugin.Plugin, *plugin.Device) {
	t.Helper()
	p, err := plugin.Open(options...)
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	d, err := p.Device(selector)
	check(t, err)
	return p, d
}

func loadProgram(t *testing.T, d *plugin.Device, code []byte) *plugin.Program {
	t.Helper()
	program, err := d.Load(parse(t, code))
	check(t, err)
	return program
}

func expectGlobal(t *testing.T, program *plugin.Program, name string, want ...int32) {
	t.Helper()
	global, err := program.Global(name)
	check(t, err)
	got, err := device.Download[int32](global)
	check(t, err)
	computed(t, name, got[:len(want)], want)
}

// The values are those of testdata/README.md. One runtime ran the destructors
// forwards: github.com/llvm/llvm-project/pull/71815.
func TestConstructorsAndDestructorsRunInOrder(t *testing.T) {
	_, d := openPlugin(t)
	binary, err := d.Build(parse(t, testenv.Fixture(t, "images/order.O2.spv")))
	check(t, err)
	for _, code := range [][]byte{testenv.Fixture(t, "images/order.O0.spv"), testenv.Fixture(t, "images/order.O2.spv"), binary} {
		program := loadProgram(t, d, code)
		expectGlobal(t, program, "trace", 7, 14, 21, 28, 0, 0, 0, 0)
		check(t, program.Destruct())
		expectGlobal(t, program, "trace", 7, 14, 21, 28, -4, -3, -2, -1)
		check(t, program.Unload())
	}
}

func TestAnImageThatPrintsFromItsConstructorRuns(t *testing.T) {
	_, d := openPlugin(t)
	printed := testenv.Stdout(t, func() { check(t, loadProgram(t, d, testenv.Fixture(t, "images/hello.spv")).Unload()) })
	if d.Properties().Type == device.CPU { // a GPU's driver writes to the file descriptor, and bypasses os.Stdout
		same(t, "the output", printed, "1\n3\n")
	}
}

func TestLibrariesAreConstructedFirstAndDestructedLast(t *testing.T) {
	_, d := openPlugin(t, withLibraries(t))
	testenv.Stdout(t, func() {
		program := loadProgram(t, d, testenv.Fixture(t, "libraries/user.spv"))
		expectGlobal(t, program, "first", 15)
		values, err := device.Upload(d, device.DeviceMemory, []int32{1, 2, 3, 4})
		check(t, err)
		queue, err := d.NewQueue()
		check(t, err)
		kernel, err := program.Kernel("apply")
		check(t, err)
		check(t, errors.Join(queue.Launch(kernel, device.Grid{Groups: device.Dim{X: 4}}, device.Pointer(values)), program.Destruct()))
		got, err := device.Download[int32](values)
		check(t, err)
		computed(t, "the values", got, []int32{6, 9, 12, 15})
		expectGlobal(t, program, "journal", 10, 20, 30, -30, -20, -10, 0)
	})
}
