package device_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
	"github.com/zeoffload/zeoffload/plugin"
)

// asGPU opens the CPU device disguised as a GPU, so that it executes the code that a GPU is given.
func asGPU(t *testing.T) *plugin.Device {
	spy := newSpy(t)
	spy.Intercept(zetest.Disguise{Type: spec.DeviceTypeGpu}.Apply)
	_, d := openPluginOn(t, spy)
	return d
}

func launchAndWait(t *testing.T, q *device.Queue, p *plugin.Program, name string, grid device.Grid, args ...device.Arg) error {
	t.Helper()
	kernel, err := p.Kernel(name)
	check(t, err)
	check(t, q.Launch(kernel, grid, args...))
	return q.Wait(forever)
}

func wantText(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, want := range words {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one with %q", err, want)
		}
	}
}

func TestAGPUsKernelsAllocateFromTheArena(t *testing.T) {
	const items = 8
	d := asGPU(t)
	program := loadProgram(t, d, testenv.Fixture(t, "checks/runtime.spv"))
	q, err := d.NewQueue()
	check(t, err)
	out, err := d.Alloc(device.DeviceMemory, 4*items)
	check(t, err)
	run := func(name string) error {
		grid := device.Grid{Groups: device.Dim{X: 1}, GroupSize: device.Dim{X: items}}
		return launchAndWait(t, q, program, name, grid, device.Pointer(out), device.Pointer(out), device.Value[int32](items), device.Local(4*items))
	}

	check(t, run("containers"))
	squares, err := device.Download[int32](out)
	check(t, err)
	same(t, "the squares", squares, []int32{0, 1, 4, 9, 16, 25, 36, 49})

	// The CPU device's own heap words this differently.
	wantText(t, run("heap_freed_twice"), `kernel "heap_freed_twice": second free of a heap block`)
	check(t, program.Unload())
}

func TestAFailedAssertOnAGPUFailsLaunchesUntilTheModuleIsLoadedAgain(t *testing.T) {
	const assertion = 3
	d := asGPU(t)
	q, err := d.NewQueue()
	check(t, err)
	traps := testenv.Fixture(t, "programs/traps.O2.spv")
	program := loadProgram(t, d, traps)
	check(t, launchAndWait(t, q, program, "fail", single, device.Value[int32](0)))
	wantText(t, launchAndWait(t, q, program, "fail", single, device.Value[int32](assertion)), `kernel "fail": `, "traps.cpp:27: assertion failed: zero == 1")
	wantText(t, launchAndWait(t, q, program, "fail", single, device.Value[int32](0)), "an earlier kernel has failed", "zero == 1")
	wantText(t, program.Unload(), "an earlier kernel has failed")

	program = loadProgram(t, d, traps)
	check(t, errors.Join(launchAndWait(t, q, program, "fail", single, device.Value[int32](0)), program.Unload()))
}
