package device_test

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func TestKernelsReachEveryKindOfMemory(t *testing.T) {
	r := newRunner(t)
	for _, kind := range []device.MemoryKind{device.DeviceMemory, device.HostMemory, device.SharedMemory} {
		y, x := upload[float32](r, kind, 1, 2, 3, 4), upload[float32](r, kind, 10, 20, 30, 40)
		grid := device.Grid{Groups: device.Dim{X: 2}, GroupSize: device.Dim{X: 2}}
		check(t, r.queue.Launch(r.kernel("axpy"), grid, device.Pointer(y), device.Pointer(x), device.Value[float32](0.5)))
		expect[float32](r, y, 6, 12, 18, 24)
	}
}

func TestEveryWorkItemRunsOnceInThreeDimensions(t *testing.T) {
	r := newRunner(t)
	var want []uint32
	for z := range uint32(3 * 2) {
		for y := range uint32(5 * 3) {
			for x := range uint32(7 * 11) {
				want = append(want, 10000*z+100*y+x)
			}
		}
	}
	out := upload(r, device.DeviceMemory, make([]uint32, len(want))...)
	grid := device.Grid{Groups: device.Dim{X: 7, Y: 5, Z: 3}, GroupSize: device.Dim{X: 11, Y: 3, Z: 2}}
	check(t, r.queue.Launch(r.kernel("where"), grid, device.Pointer(out)))
	expect(r, out, want...)

	counter, err := r.module.Global("counter")
	check(t, err)
	check(t, r.queue.Launch(r.kernel("bump"), grid))
	expect(r, counter, int32(40+len(want)))
}

// The arguments need padding between them. Another runtime packed them without it: github.com/llvm/llvm-project/pull/192487.
func TestArgumentsOfEveryShapeArrive(t *testing.T) {
	r := newRunner(t)
	out := r.alloc(device.DeviceMemory, 6*8)
	check(t, r.queue.Launch(r.kernel("scalars"), single, device.Pointer(out), device.Value[int8](-3), device.Value[int16](-300),
		device.Value[int32](-70000), device.Value[int64](-1<<40), device.Value[float32](1.5)))
	expect[int64](r, out, -3, -300, -70000, -1<<40, 3)

	tagged := binary.LittleEndian.AppendUint64([]byte{7, 0, 0, 0, 0, 0, 0, 0}, 1<<50)
	check(t, r.queue.Launch(r.kernel("composites"), single, device.Pointer(out), device.Raw(tagged), device.Raw(device.Bytes([]int32{1, 2, 3, -4}))))
	clear(tagged) // the launch has its own copy
	expect[int64](r, out, 7, 1<<50, 1, -4)

	values := upload[int32](r, device.DeviceMemory, 1, 2, 3, 4, 5, 6)
	grid := device.Grid{Groups: device.Dim{X: 2}, GroupSize: device.Dim{X: 3}}
	check(t, r.queue.Launch(r.kernel("reverse"), grid, device.Pointer(values), device.Local(12)))
	expect[int32](r, values, 3, 2, 1, 6, 5, 4)

	check(t, r.queue.Launch(r.kernel("fixed"), single, device.Pointer(out)))
	expect[uint32](r, out, 4, 2)
}

func TestASuggestedGridCoversTheItemsExactly(t *testing.T) {
	r := newRunner(t)
	k := r.kernel("bump")
	total := 40
	for _, items := range []device.Dim{{X: 1}, {X: 997}, {X: 4096}, {X: 30, Y: 14}, {X: 6, Y: 10, Z: 15}} {
		grid, err := k.SuggestGrid(items)
		check(t, errors.Join(err, r.queue.Launch(k, grid)))
		total += items.X * max(items.Y, 1) * max(items.Z, 1)
		expect(r, r.global("counter"), int32(total))
	}
	grid, err := r.kernel("fixed").SuggestGrid(device.Dim{X: 8, Y: 6})
	check(t, err)
	same(t, "the grid", grid, device.Grid{Groups: device.Dim{X: 2, Y: 3, Z: 1}, GroupSize: device.Dim{X: 4, Y: 2, Z: 1}})
	_, err = r.kernel("fixed").SuggestGrid(device.Dim{X: 5, Y: 2})
	wantError(t, err, device.ErrInvalidArgument, "don't divide")
}

// A driver makes memory resident only for the kinds that a kernel says it reaches
// indirectly: github.com/intel/compute-runtime/issues/631, github.com/CHIP-SPV/chipStar/issues/1503.
func TestKernelsFollowPointersToEveryKindOfMemory(t *testing.T) {
	r := newRunner(t)
	sum := r.alloc(device.DeviceMemory, 4)
	addresses := upload(r, device.DeviceMemory, upload[int32](r, device.DeviceMemory, 1).Address(),
		upload[int32](r, device.HostMemory, 20).Address(), upload[int32](r, device.SharedMemory, 300).Address(), r.global("counter").Address())
	check(t, r.queue.Launch(r.kernel("follow"), single, device.Pointer(sum), device.Pointer(addresses), device.Value[int32](4)))
	expect[int32](r, sum, 361)
}

func TestAWrongLaunchIsRefusedBeforeItRuns(t *testing.T) {
	r := newRunner(t)
	y := upload[float32](r, device.DeviceMemory, 1)
	p, a := device.Pointer(y), device.Value[float32](1)
	for _, c := range []struct {
		kernel string
		grid   device.Grid
		args   []device.Arg
		want   string
	}{
		{"axpy", single, []device.Arg{p, p}, `launch "axpy": the kernel takes 3 arguments, but got 2`},
		{"axpy", single, []device.Arg{p, p, device.Value(1.0)}, "argument 2: the kernel takes f32 (4 bytes), but got f64"},
		{"axpy", single, []device.Arg{p, p, device.Value[int32](1)}, "but got i32"},
		{"axpy", single, []device.Arg{p, p, device.Raw([]byte{1})}, "but got 1 raw bytes"},
		{"axpy", single, []device.Arg{p, device.Value[int64](8), a}, "argument 1"},
		{"axpy", single, []device.Arg{p, device.Local(8), a}, "but got work-group memory"},
		{"axpy", single, []device.Arg{p, {}, a}, "argument 1 is the zero Arg"},
		{"reverse", single, []device.Arg{p, p}, "but got a pointer"},
		{"reverse", single, []device.Arg{p, device.Local(1 << 40)}, "work-group memory"},
		{"axpy", device.Grid{}, []device.Arg{p, p, a}, "0,1,1 groups"},
		{"axpy", device.Grid{Groups: single.Groups, GroupSize: device.Dim{X: 1024, Y: 1024}}, []device.Arg{p, p, a}, "group size 1024,1024,1"},
		{"fixed", device.Grid{Groups: single.Groups, GroupSize: device.Dim{X: 8}}, []device.Arg{p}, "requires 4,2,1"},
	} {
		wantError(t, r.queue.Launch(r.kernel(c.kernel), c.grid, c.args...), device.ErrInvalidArgument, c.want)
	}
	expect[float32](r, y, 1)
}

func TestLaunchAndWaitAllocateNothing(t *testing.T) {
	r := newCPURunner(t)
	k, y := r.kernel("axpy"), upload[float32](r, device.DeviceMemory, 0)
	allocations := testing.AllocsPerRun(2000, func() {
		check(t, r.queue.Launch(k, single, device.Pointer(y), device.Pointer(y), device.Value[float32](1)))
		check(t, r.queue.Wait(forever))
	})
	if allocations != 0 {
		t.Errorf("%v allocations a launch; want none", allocations)
	}
}

func TestGoroutinesShareOneKernel(t *testing.T) {
	if os.Getenv("ZE_ENABLE_HANDLE_LIFETIME") != "" {
		t.SkipNow() // that check of the validation layer is not thread-safe
	}
	r := newRunner(t)
	k := r.kernel("axpy")
	var group sync.WaitGroup
	for n := range 8 {
		own := r
		if n%2 == 1 {
			var err error
			own.queue, err = r.NewQueue()
			check(t, err)
		}
		y, x := upload[float32](own, device.DeviceMemory, 0, 0), upload[float32](own, device.DeviceMemory, 1, 2)
		group.Go(func() {
			for range 200 {
				err := own.queue.Launch(k, device.Grid{Groups: device.Dim{X: 2}}, device.Pointer(y), device.Pointer(x), device.Value(float32(n)))
				err = errors.Join(err, own.queue.Wait(t.Context()))
				if err != nil {
					t.Error(err)
				}
			}
			expect(own, y, float32(200*n), float32(400*n))
		})
	}
	group.Wait()
}

func TestACancelledWaitLeavesTheWorkRunning(t *testing.T) {
	r := newCPURunner(t)
	release := r.linger()
	wantError(t, r.queue.Wait(cancelled()), context.Canceled, "")
	release()
	counter, err := r.module.Global("counter")
	check(t, err)
	expect[int32](r, counter, 41)
}

func TestAnEndedWaitCanStopAKernelThatNeverReturns(t *testing.T) {
	r := newRunner(t)
	if !strings.HasPrefix(r.Properties().Name, "zeoffload CPU") {
		t.SkipNow() // nothing could stop it
	}
	flags := upload[int32](r, device.SharedMemory, 0, 0)
	other := r.newQueue()
	check(t, r.queue.Launch(r.kernel("linger"), device.Grid{Groups: device.Dim{X: 64}}, device.Pointer(flags)))
	check(t, r.queue.Launch(r.kernel("bump"), single))
	after, err := r.queue.Record()
	check(t, errors.Join(err, other.WaitFor(after), other.Launch(r.kernel("bump"), single)))

	ctx, cancel := context.WithTimeout(forever, 20*time.Millisecond)
	defer cancel()
	wantError(t, other.WaitOrAbort(ctx), context.DeadlineExceeded, `kernel "bump": stopped`)
	wantError(t, r.queue.WaitOrAbort(ctx), context.DeadlineExceeded, `kernel "linger": stopped`)
	r.bumpAndExpect(41)
}

func TestAbortingOnAnotherDriverLeavesTheWorkRunning(t *testing.T) {
	spy := newSpy(t)
	spy.On("zeDriverGetExtensionFunctionAddress", func(zetest.Call) spec.Result { return spec.ResultErrorUnsupportedFeature })
	r := openRunner(t, adapterOf(t, spy.Lookup))
	release := r.linger()
	err := r.queue.WaitOrAbort(cancelled())
	wantError(t, err, context.Canceled, "the work goes on")
	wantError(t, err, errors.ErrUnsupported, "")
	release()
	expect[int32](r, r.global("counter"), 41)
}

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(forever)
	cancel()
	return ctx
}

func TestAFaultEndsOnlyItsLaunch(t *testing.T) {
	r := newCPURunner(t)
	for _, level := range []string{"O0", "O2"} {
		r.module = r.load(testenv.Fixture(t, "programs/faulty."+level+".spv"))
		mode, err := r.module.Global("mode")
		check(t, err)
		for i, want := range []string{
			"invalid memory access at address 0", "integer division by zero", "faulty.cpp:21: assertion failed: zero == 1",
			"stack overflow", "invalid memory access: printf was given a bad string",
		} {
			check(t, r.queue.Write(mode, device.Bytes([]int32{int32(i + 1)})))
			check(t, r.queue.Launch(r.kernel("act"), device.Grid{Groups: device.Dim{X: 64}}))
			const unknown = device.Result(0x7ffffffe)
			wantError(t, r.queue.Wait(forever), unknown, `kernel "act": `+want)
		}
		check(t, r.queue.Write(mode, make([]byte, 4)))
		check(t, r.queue.Launch(r.kernel("act"), single))
		check(t, r.queue.Wait(forever))
	}
}

func TestGoStillRecoversFromItsOwnFaults(t *testing.T) {
	newCPURunner(t) // this installs the driver's fault handler
	defer func() {
		if recover() == nil {
			t.Error("a nil dereference didn't panic")
		}
	}()
	var grids [1]*device.Grid
	t.Log(grids[0].Groups)
}
