// Package backendtest is the conformance suite for a back end. A vendor's own test calls it:
//
//	func TestConformance(t *testing.T) { backendtest.Run(t, device) }
//
// zeoffload's own back ends pass the same suite.
package backendtest

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
	"github.com/zeoffload/zeoffload/plugin"
)

// Run tests a device, with a subtest for each case. It must not run in parallel with a test that writes to os.Stdout.
//
// The cases under "driver" make every call of zeoffload's Level Zero driver, and expect what the specification says.
// Those under "programs" run C++ through package plugin: constructors, a library, virtual calls, recursion, printf
// and malloc. Those are skipped if the device's Info lacks the capabilities that they need.
//
// The device must have 16 MiB for an allocation, and work-groups of 8 work-items. The suite tests the
// contract of package backend. It doesn't try each instruction of SPIR-V, or the precision of maths.
func Run(t *testing.T, device backend.Device) {
	t.Helper()
	number, err := capi.Add(device)
	check(t, err)
	find := func() ([]backend.Device, error) { return []backend.Device{device}, nil }
	target := target{
		backend:  number,
		canAbort: device.Info().CanAbort,
		lacks:    func(capability uint32) bool { return !slices.Contains(device.Info().Capabilities, capability) },
		selector: plugin.Index(0),
		options:  []plugin.Option{plugin.WithExtensions(plugin.Extension{Name: "backendtest", Drivers: []plugin.Driver{{Backend: find}}})},
	}
	target.testDriver(t, capi.Lookup)
	target.testPrograms(t)
}

// target is a device to run the suite on.
type target struct {
	// These choose it in the driver.
	backend spec.ZeoffloadBackend
	index   int // among the back end's devices
	strict  bool

	// These choose it in package plugin.
	selector plugin.Selector
	options  []plugin.Option

	lacks    func(capability uint32) bool
	canAbort bool
	// isCPUDevice says that it has checks, imports and images, and survives faults. Any other must refuse the first three.
	isCPUDevice bool
	weigh       unsafe.Pointer // for the CPU device, the C function that testdata/weigh.cl imports
}

// test is one case for the driver. Each gets a context of its own.
type test struct {
	name string
	run  func(*fixture)
}

// testDriver reports whether every case has run and passed.
func (target target) testDriver(t *testing.T, lookup ze.Lookup) bool {
	tests := slices.Concat(deviceTests, memoryTests, listTests, eventTests, moduleTests, kernelTests, imageTests, imageKernelTests, extensionTests,
		counterTests, launchTests, queryTests, linkingTests, freeTests, ipcEventTests)
	if target.isCPUDevice {
		tests = slices.Concat(tests, virtualTests, ipcMemoryTests)
	} else {
		tests = append(tests, withoutMapping)
	}
	ran := 0
	passed := t.Run("driver", func(t *testing.T) {
		api := ze.NewTable(lookup)
		drivers, err := api.BackendDrivers(target.backend, target.strict)
		check(t, err)
		for _, test := range tests {
			t.Run(test.name, func(t *testing.T) {
				ran++
				test.run(newFixture(t, target, api, drivers[target.index]))
			})
		}
	})
	return passed && ran == len(tests)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
