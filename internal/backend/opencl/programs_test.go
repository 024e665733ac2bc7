package opencl_test

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// testdata/README.md and the programs' sources say where the expected values come from.

func TestConstructorsAndDestructorsRunInOrderOnVariablesThatTheHostReadsAndWrites(t *testing.T) {
	onEachRuntime(t, func(f fixture) {
		p := f.load("images/order.O0.spv")
		trace := f.global(p, "trace")
		f.expect(trace, 7, 14, 21, 28, 0, 0, 0, 0)

		check(f, trace.Slice(4, 4).Write(device.Bytes([]int32{-5})))
		out := f.upload(make([]int32, 8)...)
		check(f, f.run(p, "scale", row(2, 4), device.Pointer(out), device.Value[int32](10)))
		f.expect(out, 70, -50, 210, 280, 70, -50, 210, 280)

		f.expect(f.global(f.load("images/order.O0.spv"), "trace"), 7, 14, 21, 28) // a second copy has variables of its own
		check(f, p.Destruct())
		f.expect(trace, 7, -5, 21, 28, -4, -3, -2, -1)
	})
}

func TestObjectsPrintWhatTheyPrintOnTheHost(t *testing.T) {
	onEachRuntime(t, func(f fixture) {
		f.expectOutput(string(testenv.Fixture(f, "programs/objects.txt")), func() {
			p := f.load("programs/objects.O2.spv")
			check(f, f.run(p, "report", single))
			check(f, p.Unload())
		})
	})
}

func TestExitHandlersAndOutputComeInOrderWithTheHosts(t *testing.T) {
	onEachRuntime(t, func(f fixture) {
		f.expectOutput("+global\nloaded\n+local\nlaunched\nhandler\n-local\n-global\n", func() {
			p := f.load("exits.spv")
			fmt.Println("loaded")
			check(f, f.run(p, "entry", single))
			fmt.Println("launched")
			check(f, p.Unload())
		})
	})
}

func TestInitialValuesPointInsideOtherVariables(t *testing.T) {
	onEachRuntime(t, func(f fixture) {
		out := f.upload(0, 0, 0, 0)
		check(f, f.run(f.load("programs/inside.O2.spv"), "read_all", single, device.Pointer(out)))
		f.expect(out, 12, 19, 24, 35)
	})
}

func TestDependantsShareALibrarysState(t *testing.T) {
	libraries := plugin.WithLibraries(
		plugin.Library{Name: "scale", Image: read(t, "libraries/scale.spv")},
		plugin.Library{Name: "base", Image: read(t, "libraries/base.spv")})
	onEachRuntime(t, func(f fixture) {
		f.expectOutput("base up\nscale up\nuser up\nuser up\nuser down\nuser down\nscale down\nbase down\n", func() {
			first, second := f.load("libraries/user.spv"), f.load("libraries/user.spv")
			f.expect(f.global(second, "first"), 15)

			out := f.upload(0)
			check(f, f.run(first, "tally", single, device.Pointer(out)))
			f.expect(out, 30) // by way of an initial value that points into base
			check(f, first.Unload())
			check(f, f.run(second, "tally", single, device.Pointer(out)))
			f.expect(f.global(second, "journal"), 10, 20, 30, 30, 40, -30, 40, 0)
			check(f, second.Unload())
		})
	}, libraries)
}

func TestQueuesShareAKernelAndAModulesVariables(t *testing.T) {
	const queues, launches = 4, 50
	onEachRuntime(t, func(f fixture) {
		p := f.load("programs/basics.O2.spv")
		bump, err := p.Kernel("bump")
		check(f, err)
		var group sync.WaitGroup
		for range queues {
			q, err := f.device.NewQueue()
			check(f, err)
			group.Go(func() {
				for range launches {
					if err := errors.Join(q.Launch(bump, single), q.Wait(f.Context())); err != nil {
						f.Error(err)
					}
				}
			})
		}
		group.Wait()
		f.expect(f.global(p, "counter"), 40+queues*launches)
	})
}

// The ways in which the kernel "fail" of language.cpp misbehaves.
const (
	succeed = iota
	failAssertion
	abort
	exit
	callPureVirtual
	callWildPointer
	overflow
	freeTwice
	allocateTooMuch
	divideByZero
)

// The cases share one program, as building it takes most of the time.
func TestWhatOpenCLLacksOfCPlusPlus(t *testing.T) {
	cases := []struct {
		name string
		run  func(fixture, *plugin.Program)
	}{
		{"recursion", testRecursion}, {"the heap and a static local", testHeap}, {"failures", testFailures},
		{"failures around barriers", testFailuresAroundBarriers}, {"output", testOutput},
	}
	onEachRuntime(t, func(f fixture) {
		p := f.load("language.spv")
		for _, c := range cases {
			f.Run(c.name, func(t *testing.T) { c.run(fixture{t, f.plugin, f.device, f.queue}, p) })
		}
	})
}

func testRecursion(f fixture, p *plugin.Program) {
	const items = 1024
	fibonacci := []int32{0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610}
	var want []int32
	for i := range int32(items) {
		member := 2 * i
		if i%2 == 1 {
			member = i * i
		}
		want = append(want, fibonacci[i%16], 6024, 12345, i*i+i, member)
	}
	out := f.upload(make([]int32, len(want))...)
	check(f, f.run(p, "recurse", row(2, items/2), device.Pointer(out)))
	f.expect(out, want...)
}

func testHeap(f fixture, p *plugin.Program) {
	// If blocks were not reused, these work-items would need more than the whole heap.
	want := make([]int32, 1<<20)
	for i := range want {
		n := int32(i % 50)
		want[i] = 42 + n*(n+1)/2
	}
	out := f.upload(make([]int32, len(want))...)
	check(f, f.run(p, "allocate", row(len(want)/64, 64), device.Pointer(out)))
	got, err := device.Download[int32](out)
	check(f, err)
	for i := range want {
		if got[i] != want[i] {
			f.Fatalf("work-item %d gave %d; want %d", i, got[i], want[i])
		}
	}
	f.expect(f.global(p, "initialisations"), 1)
}

func testFailures(f fixture, p *plugin.Program) {
	line := testenv.MarkedLine(f, "testdata/language.cpp", "assert")
	for how, message := range map[int32]string{
		failAssertion:   fmt.Sprintf("language.cpp:%d: assertion failed: zero == 1", line),
		abort:           "called abort",
		exit:            "called exit(-3)",
		callPureVirtual: "called a pure virtual function",
		callWildPointer: "called a pointer that is not to a function",
		overflow:        "stack overflow",
		freeTwice:       "second free",
	} {
		out := f.upload(0, 0, 0, 0)
		expectError(f, f.run(p, "fail", row(1, 4), device.Pointer(out), device.Value(how)), message)
		f.expect(out.Slice(8, 4), 1) // the work-item that failed went no further
	}
	// OpenCL gives a division by zero some value. It must not end the process.
	for _, how := range []int32{divideByZero, allocateTooMuch, succeed} {
		out := f.upload(0, 0, 0, 0)
		check(f, f.run(p, "fail", row(1, 4), device.Pointer(out), device.Value(how)))
		f.expect(out, 2, 2, 2, 2)
	}
}

func testFailuresAroundBarriers(f fixture, p *plugin.Program) {
	out := f.upload(0, 0, 0, 0)
	expectError(f, f.run(p, "fail_around_barriers", row(1, 4), device.Pointer(out), device.Value[int32](failAssertion)), "assertion failed: how != ASSERT")
	out = f.upload(0, 0, 0, 0)
	check(f, f.run(p, "fail_around_barriers", row(1, 4), device.Pointer(out), device.Value[int32](succeed)))
	f.expect(out, 11, 11, 11, 11)
}

func testOutput(f fixture, p *plugin.Program) {
	saved := os.Stderr
	defer func() { os.Stderr = saved }()
	stderr := testenv.Stdout(f, func() {
		os.Stderr = os.Stdout
		f.expectOutput("abc|ab|(null)|1 2|text\n", func() { check(f, f.run(p, "print", single)) })
	})
	if stderr != "7 errors\n" {
		f.Errorf("standard error got %q", stderr)
	}
	expectError(f, f.run(p, "flood", single, device.Value[int32](1<<20)), "its output was cut short")
	check(f, f.run(p, "flood", single, device.Value[int32](1000)))
}
