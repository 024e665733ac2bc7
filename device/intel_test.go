package device_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
	"github.com/zeoffload/zeoffload/plugin"
)

// Each test here covers a behaviour of Intel's driver that docs/devices.md lists.

// disguised opens the CPU device, which reports the properties of the disguise.
func disguised(t *testing.T, disguise zetest.Disguise, options ...device.Option) (runner, *zetest.Spy) {
	t.Helper()
	usesOwnDriver(t)
	spy := zetest.New(t, capi.Lookup)
	spy.Intercept(disguise.Apply)
	return openRunner(t, adapterOf(t, spy.Lookup), options...), spy
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

var nowhere *int

func TestGoroutinesCanTouchSharedMemoryAndRecoverFromFaults(t *testing.T) {
	r := newRunner(t)
	m := r.alloc(device.SharedMemory, 4096)
	if !zetest.FaultHandlerSuitsGo() {
		t.Fatal("the driver's handler would run on a goroutine's stack")
	}
	view, err := device.View[int32](m)
	check(t, err)
	for i := range int32(5) {
		check(t, r.queue.Launch(r.kernel("follow"), single, device.Pointer(m), device.Pointer(m), device.Value[int32](0)))
		check(t, r.queue.Wait(forever))
		var fresh sync.WaitGroup // a new goroutine has the smallest stack
		fresh.Go(func() { view[1] = i })
		fresh.Wait()
		same(t, "what the host wrote", view[1], i)
		same(t, "recovering from a nil dereference", panics(func() { *nowhere = 1 }), true)
	}
}

func TestAHandlerThatADriverInstallsIsMovedToTheSignalStack(t *testing.T) {
	for _, call := range []string{"zeInit", "zeMemAllocShared"} {
		t.Run(call, func(t *testing.T) {
			r := newCPURunner(t) // the CPU device's own handler comes first
			spy := newSpy(t)
			spy.On(call, func(c zetest.Call) spec.Result {
				zetest.InstallFaultHandler(t)
				return c.Forward()
			})
			openRunner(t, adapterOf(t, spy.Lookup)).alloc(device.SharedMemory, 1)
			same(t, "suiting Go", zetest.FaultHandlerSuitsGo(), true)

			check(t, r.queue.Launch(r.kernel("where"), single, device.Pointer(device.Memory{})))
			wantError(t, r.queue.Wait(forever), device.Result(0x7ffffffe), "invalid memory access")
			same(t, "the faults that jumped past the driver's handler", zetest.UnfinishedFaults(), 0)
		})
	}
}

func TestANullPointerIsAnArgument(t *testing.T) {
	r := newRunner(t)
	for _, null := range []device.Arg{device.Pointer(device.Memory{}), device.Pointer(r.MemoryAt(0, 0)), device.Raw(make([]byte, 8))} {
		sum := upload[int32](r, device.DeviceMemory, 9)
		check(t, r.queue.Wait(forever))
		for _, addresses := range []device.Arg{device.Pointer(sum), null} {
			check(t, r.queue.Launch(r.kernel("follow"), single, device.Pointer(sum), addresses, device.Value[int32](0)))
		}
		expect[int32](r, sum, 0)
	}
}

func withLibraries(t *testing.T) plugin.Option {
	var libraries []plugin.Library
	for _, name := range []string{"scale", "base"} {
		libraries = append(libraries, plugin.Library{Name: name, Image: parse(t, testenv.Fixture(t, "libraries/"+name+".spv"))})
	}
	return plugin.WithLibraries(libraries...)
}

func TestALibrarysDestructorsRunAfterItsFirstDependantIsGone(t *testing.T) {
	_, d := openPlugin(t, withLibraries(t))
	testenv.Stdout(t, func() {
		code := testenv.Fixture(t, "libraries/user.spv")
		first, second := loadProgram(t, d, code), loadProgram(t, d, code)
		check(t, errors.Join(first.Unload(), second.Destruct()))
		expectGlobal(t, second, "journal", 10, 20, 30, 30, -30, -30, -20, -10)
	})
}

func TestAGPULinksOneModuleAtATime(t *testing.T) {
	r, spy := disguised(t, zetest.Disguise{Discrete: true})
	library := r.load(testenv.Fixture(t, "libraries/reduce.spv"), device.AsLibrary())
	var linking sync.Mutex
	spy.On("zeModuleDynamicLink", func(c zetest.Call) spec.Result {
		if alone := linking.TryLock(); !alone {
			return spec.ResultErrorDeviceLost
		}
		defer linking.Unlock()
		time.Sleep(20 * time.Millisecond)
		return c.Forward()
	})
	img := parse(t, testenv.Fixture(t, "libraries/sums.spv"))
	errs := make([]error, 3)
	var loads sync.WaitGroup
	for i := range errs {
		loads.Go(func() { _, errs[i] = r.Load(img, device.LinkedTo(library)) })
	}
	loads.Wait()
	check(t, errors.Join(errs...))
}

func TestAGPUThatMayHaveLargeBuffersBuildsForThem(t *testing.T) {
	t.Setenv(settings.CacheSize, "0")
	spy := newSpy(t)
	for _, c := range []struct {
		disguise zetest.Disguise
		want     bool
	}{
		{zetest.Disguise{MaxAlloc: 4 << 30}, false},
		{zetest.Disguise{MaxAlloc: 5 << 30}, true},
		{zetest.Disguise{MaxAlloc: 1 << 30, Extension: "ZE_experimental_relaxed_allocation_limits"}, true},
	} {
		last := sources(spy, c.disguise)
		d, err := adapterOf(t, spy.Lookup).Open()
		check(t, err)
		_, err = d.Load(parse(t, specialised))
		check(t, errors.Join(err, d.Close()))
		if got := strings.Contains(last.Options, "-ze-opt-greater-than-4GB-buffer-required"); got != c.want {
			t.Errorf("the options for %+v are %q", c.disguise, last.Options)
		}
	}
}

// A kernel that lacks a flag faults: github.com/CHIP-SPV/chipStar/issues/1503.
func TestKernelsMayReachJustTheKindsOfMemoryThatAreInUse(t *testing.T) {
	const onHost, onDevice, shared = 1, 2, 4
	r, spy := newSpyRunner(t)
	var flags uint32
	spy.On("zeKernelSetIndirectAccess", func(c zetest.Call) spec.Result {
		flags = uint32(c.Args[1])
		return c.Forward()
	})
	launchWith := func(what string, want uint32) {
		t.Helper()
		check(t, errors.Join(r.queue.Launch(r.kernel("empty"), single), r.queue.Wait(forever)))
		same(t, "the flags "+what, flags, want)
	}
	launchWith("at first", onDevice)
	m := r.alloc(device.SharedMemory, 1)
	launchWith("with shared memory", onDevice|shared)
	check(t, m.Free())
	r.alloc(device.HostMemory, 1)
	launchWith("with host memory instead", onDevice|onHost)
	r.Handles()
	launchWith("once the user has the context", onDevice|onHost|shared)
}

func TestADiscreteCardsSharedAllocationsHaveABlockEach(t *testing.T) {
	const count = 200
	r, spy := disguised(t, zetest.Disguise{Discrete: true})
	for range count {
		r.alloc(device.SharedMemory, 64)
	}
	same(t, "the number of the driver's allocations", spy.Live()["zeMem"], count)
}

func TestOutputIsPrintedByAWaitForALaterEventWhileWorkRemains(t *testing.T) {
	r := newRunner(t)
	r.module = r.load(testenv.Fixture(t, "images/hello.spv"))
	var release func()
	printed := testenv.Stdout(t, func() {
		check(t, r.queue.Launch(r.kernel("entry"), single))
		e := r.record(r.queue)
		release = r.hold()
		check(t, e.Wait(forever))
	})
	release()
	if r.Properties().Type == device.CPU { // a GPU's driver writes to the file descriptor, and bypasses os.Stdout
		same(t, "the output", printed, "2\n")
	}
}

func TestACopyWhoseAppendBlocksHoldsUpNeitherADeadlineNorAFree(t *testing.T) {
	r, spy := disguised(t, zetest.Disguise{Discrete: true})
	entered, released := make(chan struct{}, 2), make(chan struct{})
	spy.On("zeCommandListAppendMemoryCopy", func(c zetest.Call) spec.Result {
		entered <- struct{}{}
		<-released
		return c.Forward()
	})
	m := upload[byte](r, device.DeviceMemory, 7)
	<-entered
	check(t, r.alloc(device.DeviceMemory, 1).Free())
	ctx, cancel := context.WithTimeout(forever, time.Millisecond)
	defer cancel()
	wantError(t, r.queue.Wait(ctx), context.DeadlineExceeded, "")
	close(released)
	expect[byte](r, m, 7)
}

func TestAGPUGetsAnInOrderListWithTheHintForCopyEngines(t *testing.T) {
	const inOrder, hint = 1 << 1, 0x0003001B
	r, spy := disguised(t, zetest.Disguise{Type: spec.DeviceTypeGpu, Extension: "ZEX_intel_experimental_queue_copy_operations_offload_hint"})
	var asked [][2]uint32
	spy.On("zeCommandListCreateImmediate", func(c zetest.Call) spec.Result {
		flags, extension := c.ListOptions()
		asked = append(asked, [2]uint32{flags, extension})
		if extension != 0 { // refuse it, as a validation layer may
			return spec.ResultErrorInvalidArgument
		}
		return c.Forward()
	})
	r.queue = r.newQueue()
	same(t, "the flags and extensions", asked, [][2]uint32{{inOrder, hint}, {inOrder, 0}})

	k := r.kernel("bump")
	spy.Calls()
	check(t, errors.Join(r.queue.Launch(k, single), r.queue.Launch(k, single)))
	same(t, "the number of barriers", countCalls(spy, "zeCommandListAppendBarrier"), 0)
	expect[int32](r, r.global("counter"), 42)
}

func TestACopyBetweenDevicesGoesThroughTheHostOnlyIfItMust(t *testing.T) {
	const direct = "zeCommandListAppendMemoryCopyFromContext"
	r, spy := newSpyRunner(t)
	other := openRunner(t, adapterOf(t, spy.Lookup))
	copyAndExpect := func(to runner, value byte, want ...string) {
		t.Helper()
		src, err := device.Upload(r, device.DeviceMemory, []byte{value})
		check(t, err)
		dst := to.alloc(device.DeviceMemory, 1)
		spy.Calls()
		check(t, dst.CopyFrom(src))
		same(t, "the copies", slices.DeleteFunc(spy.Calls(), func(name string) bool { return !strings.Contains(name, "Copy") }), want)
		expect(to, dst, value)
	}
	const viaHost = "zeCommandListAppendMemoryCopy"
	copyAndExpect(other, 1, direct)
	copyAndExpect(openRunner(t, adapterOf(t, zetest.Strict)), 2, viaHost) // another driver, whose half the spy doesn't see
	spy.On(direct, func(zetest.Call) spec.Result { return spec.ResultErrorUnsupportedFeature })
	copyAndExpect(other, 3, direct, viaHost, viaHost)
}

func TestSmallCopiesArriveEvenWhereNoKernelRuns(t *testing.T) {
	r := newRunner(t)
	m := upload[int32](r, device.DeviceMemory, 1, 2, 3)
	check(t, r.queue.Write(m.Slice(4, 4), device.Bytes([]int32{9})))
	check(t, r.queue.Wait(forever))
	got, err := device.Download[int32](m)
	check(t, err)
	copied(t, "the buffer", got, []int32{1, 9, 3})
	got, err = device.Download[int32](r.global("counter"))
	check(t, err)
	copied(t, "a global's initial value", got, []int32{40})
}
