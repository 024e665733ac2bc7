package conformance

import (
	"os"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// target is a device to run the suite on.
type target struct {
	name    string
	backend spec.ZeoffloadBackend
	runtime string // of package clpeer, for the OpenCL back end
	strict  bool
	// hasExtensions says that it has checks, imports and aborts, and survives faults. If not, it must refuse the first three.
	hasExtensions bool
}

var targets = []target{
	{name: "CPU", backend: spec.ZeoffloadBackendCpu, hasExtensions: true},
	{name: "strict CPU", backend: spec.ZeoffloadBackendCpu, strict: true, hasExtensions: true},
	{name: "Intel's OpenCL", backend: spec.ZeoffloadBackendOpencl, runtime: clpeer.Intel},
	{name: "PoCL", backend: spec.ZeoffloadBackendOpencl, runtime: clpeer.PoCL},
}

// test is one case of the suite. Each gets a context of its own.
type test struct {
	name string
	run  func(*fixture)
}

func TestEveryBackEnd(t *testing.T) {
	for _, target := range targets {
		t.Run(target.name, target.runSuite)
	}
}

func (target target) runSuite(t *testing.T) {
	index := 0
	if target.runtime != "" {
		index = clpeer.Index(t, target.runtime)
	}
	spy := zetest.New(t, capi.Lookup)
	api := ze.NewTable(spy.Lookup)
	drivers, err := api.BackendDrivers(target.backend, target.strict)
	testenv.Check(t, err)
	tests := slices.Concat(deviceTests, memoryTests, listTests, eventTests, moduleTests, kernelTests, extensionTests)
	ran := 0
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			ran++
			test.run(newFixture(t, target, api, drivers[index]))
		})
	}
	if ran < len(tests) || t.Failed() { // -run chose some, or one ended early
		return
	}
	called := append(spy.Calls(), "zeDriverGetLastErrorDescription") // which a spy doesn't see, and which fixture.want calls
	for _, name := range zetest.ServedCalls(t) {
		if !slices.Contains(called, name) {
			t.Errorf("no test calls %s", name)
		}
	}
}
