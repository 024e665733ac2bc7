package device_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// The tests here check the calls that reach a driver, or make it answer as real drivers have.

func TestThePoolServesWithoutTheDriverAndKeepsToItsCap(t *testing.T) {
	const limit, size = 1 << 20, 64 << 10
	r, spy := newSpyRunner(t, device.WithPoolSize(limit))
	kinds := []device.MemoryKind{device.DeviceMemory, device.HostMemory, device.SharedMemory}
	for round := range 3 {
		spy.Calls()
		for _, kind := range kinds {
			check(t, r.alloc(kind, size-round).Free())
		}
		same(t, "the number of calls", len(spy.Calls()), []int{len(kinds), 0, 0}[round])
	}
	var many []device.Memory
	for range 4 * limit / size {
		many = append(many, r.alloc(device.DeviceMemory, size))
	}
	for _, m := range many {
		check(t, m.Free())
	}
	if kept := spy.Live()["zeMem"]; kept < 1 || kept > limit/size {
		t.Errorf("the pool keeps %d blocks of %d bytes or more, with a cap of %d", kept, size, limit)
	}
}

func TestThePoolIsEmptiedWhenTheDeviceIsFull(t *testing.T) {
	r, spy := newSpyRunner(t)
	check(t, r.alloc(device.DeviceMemory, 1000).Free())
	spy.On("zeMemAllocDevice", func(c zetest.Call) spec.Result {
		if spy.Live()["zeMem"] > 0 {
			return spec.ResultErrorOutOfHostMemory
		}
		return c.Forward()
	})
	r.alloc(device.DeviceMemory, 5000)
	_, err := r.Alloc(device.DeviceMemory, 5000)
	wantError(t, err, device.ErrOutOfResources, "allocate 5000 bytes of device memory: zeMemAllocDevice")
}

func TestCloseCanListWhatWasNeverFreed(t *testing.T) {
	r := newRunner(t, deviceAPI.WithLeakCheck())
	r.alloc(device.SharedMemory, 100)
	check(t, r.alloc(device.DeviceMemory, 7).Free())
	if err := r.Close(); err == nil || !strings.Contains(err.Error(), "100 bytes in all:\n\t100 bytes of shared memory at 0x") {
		t.Errorf("got %v; want the one allocation", err)
	}
}

func TestALaunchSendsOnlyWhatHasChanged(t *testing.T) {
	r, spy := newSpyRunner(t)
	k, y := r.kernel("axpy"), device.Pointer(r.alloc(device.DeviceMemory, 4))
	check(t, errors.Join(r.queue.Launch(k, single, y, y, device.Value[float32](1)), r.queue.Wait(forever)))
	spy.Calls()
	check(t, r.queue.Launch(k, single, y, y, device.Value[float32](2)))
	same(t, "the calls", spy.Calls(), []string{"zeKernelSetArgumentValue", "zeCommandListAppendLaunchKernel"})

	follow := func() error { // of no addresses
		return r.queue.Launch(r.kernel("follow"), single, y, device.Pointer(device.Memory{}), device.Value[int32](0))
	}
	check(t, errors.Join(follow(), r.queue.Wait(forever)))
	spy.Calls()
	check(t, follow())
	same(t, "the calls with a null pointer", spy.Calls(), []string{"zeCommandListAppendLaunchKernel"})
}

func TestALaunchCrossesIntoCOnce(t *testing.T) {
	usesOwnDriver(t)
	r := openRunner(t, adapterOf(t, zetest.Strict)) // strict mode runs nothing before a wait, so all the calls are ours
	k, y := r.kernel("axpy"), device.Pointer(r.alloc(device.DeviceMemory, 4))
	before := runtime.NumCgoCall()
	for n := range 10 {
		check(t, r.queue.Launch(k, single, y, y, device.Value(float32(n))))
	}
	same(t, "the number of crossings", runtime.NumCgoCall()-before, 10)
}

// A loader has every symbol, whatever the driver can do: github.com/llvm/llvm-project/pull/214215.
func TestACallThatReturnsUnsupportedHasAFallback(t *testing.T) {
	usesOwnDriver(t)
	spy := zetest.New(t, capi.Lookup)
	for _, name := range []string{
		"zeCommandListHostSynchronize",
		"zeCommandListAppendMemoryFill", "zeCommandListAppendMemoryPrefetch", "zeModuleGetProperties", "zeDeviceGetSubDevices",
		"zeDeviceGetMemoryProperties", "zeDeviceGetModuleProperties", "zeDriverGetExtensionProperties", "zeDeviceGetGlobalTimestamps",
	} {
		spy.On(name, func(zetest.Call) spec.Result { return spec.ResultErrorUnsupportedFeature })
	}
	r := openRunner(t, adapterOf(t, spy.Lookup), deviceAPI.WithObserver(func(device.Activity) error { return nil }))
	m := r.alloc(device.SharedMemory, 4)
	check(t, errors.Join(r.queue.Prefetch(m), r.queue.Fill(m, []byte{1, 2})))
	expect[byte](r, m, 1, 2, 1, 2)
}

// github.com/intel/compute-runtime/issues/425
func TestAGlobalsSizeComesFromTheImage(t *testing.T) {
	r, spy := newSpyRunner(t)
	spy.On("zeModuleGetGlobalPointer", func(c zetest.Call) spec.Result {
		defer func() { *zetest.Out[uint64](c, 2) = 0 }()
		return c.Forward()
	})
	same(t, "the size", r.global("counter").Size(), 4)
}

// Another runtime used a queue after destroying its context: github.com/CHIP-SPV/chipStar/issues/497.
func TestCloseDrainsAndThenDestroysChildrenBeforeParents(t *testing.T) {
	r, spy := newSpyRunner(t)
	check(t, r.queue.Launch(r.kernel("where"), single, device.Pointer(r.alloc(device.DeviceMemory, 4))))
	spy.Calls()
	check(t, r.Close())
	calls := spy.Calls()
	calls = slices.Compact(calls[max(slices.Index(calls, "zeEventHostSynchronize"), 0):])
	same(t, "the calls", calls, []string{
		"zeEventHostSynchronize", "zeCommandListDestroy", "zeKernelDestroy", "zeModuleDestroy", "zeMemFree",
		"zeEventDestroy", "zeEventPoolDestroy", "zeMemFree", "zeContextDestroy",
	})
	same(t, "what is left", spy.Live(), map[string]int{})
}

// In other runtimes, finalisers and unload hooks have called a driver that had shut down:
// github.com/llvm/llvm-project/pull/86830, github.com/oneapi-src/unified-runtime/pull/2024.
func TestNothingButCloseReleasesAnything(t *testing.T) {
	r, spy := newSpyRunner(t)
	r.alloc(device.DeviceMemory, 1)
	r.newQueue()
	r.record(r.queue)
	r.load(testenv.Fixture(t, portable))
	collect := func() {
		spy.Calls()
		for range 3 {
			runtime.GC()
		}
	}
	collect()
	same(t, "the collector's calls", spy.Calls(), nil)

	k := r.kernel("empty")
	check(t, r.Close())
	collect()
	check(t, errors.Join(r.Close(), r.queue.Close(), r.module.Close()))
	wantError(t, r.queue.Launch(k, single), device.ErrClosed, "")
	same(t, "the calls after Close", spy.Calls(), nil)
}

// asSeveral makes the driver's one device appear as several, one for each disguise. The parts
// are sub-devices of the last root. A fake device's handle is its position in that list, from 1.
func asSeveral(spy *zetest.Spy, roots, parts []zetest.Disguise) {
	all := slices.Concat(roots, parts)
	var realDevice uintptr
	list := func(count *uint32, out *uintptr, first, n int) spec.Result {
		for i := range min(int(*count), n) {
			unsafe.Slice(out, n)[i] = uintptr(1 + first + i)
		}
		*count = uint32(n)
		return spec.ResultSuccess
	}
	spy.Intercept(func(c zetest.Call) spec.Result {
		if !strings.HasPrefix(c.Name, "zeDeviceGet") {
			return c.Forward()
		}
		if c.Name != "zeDeviceGet" && c.Name != "zeDeviceGetSubDevices" {
			disguise := all[c.Args[0]-1]
			c.Args[0] = realDevice
			return disguise.Apply(c)
		}
		count, out := zetest.Out[uint32](c, 1), zetest.Out[uintptr](c, 2)
		switch {
		case c.Name == "zeDeviceGet":
			if *count > 0 {
				if result := c.Forward(); result == spec.ResultSuccess {
					realDevice = *out
					*count = uint32(len(roots))
				}
			}
			return list(count, out, 0, len(roots))
		case int(c.Args[0]) == len(roots):
			return list(count, out, len(roots), len(parts))
		}
		return list(count, out, 0, 0)
	})
}

// Another runtime mixed up the limits of an NPU and a GPU: github.com/pocl/pocl/issues/2005.
func TestDiscoveryOrdersDevicesAndKeepsTheirLimitsApart(t *testing.T) {
	spy := newSpy(t)
	asSeveral(spy, []zetest.Disguise{
		{DeviceID: 1, Type: spec.DeviceTypeVpu, MaxAlloc: 10}, {DeviceID: 2, MaxAlloc: 20}, {DeviceID: 3, Type: spec.DeviceTypeGpu, MaxAlloc: 30},
		{DeviceID: 4, Type: spec.DeviceTypeGpu, Discrete: true, MaxAlloc: 40},
	}, []zetest.Disguise{{DeviceID: 5, Type: spec.DeviceTypeGpu, MaxAlloc: 50}, {DeviceID: 6, Type: spec.DeviceTypeGpu, MaxAlloc: 60}})
	adapters, err := device.Discover(spy.Lookup)
	check(t, err)
	var got [][3]int
	for _, a := range append(adapters, adapters[0].SubDevices()...) {
		p := a.Properties()
		got = append(got, [3]int{int(p.DeviceID), p.MaxAllocSize, p.SubDevices})
	}
	same(t, "the ids, limits and sub-devices", got, [][3]int{{4, 40, 2}, {3, 30, 0}, {2, 20, 0}, {5, 50, 0}, {6, 60, 0}})

	p, _ := openPluginOn(t, spy)
	part, err := p.Device("0.1")
	check(t, err)
	same(t, "the id of device 0.1", part.Properties().DeviceID, 6)
	_, err = p.Device("0.2")
	wantError(t, err, device.ErrNotFound, "its parent has 2 sub-devices")
}

// sources disguises the device as a GPU. The result always holds the last source that its driver was asked to build.
func sources(spy *zetest.Spy, disguise zetest.Disguise) (last *ze.Source) {
	last = &ze.Source{}
	disguise.Type = spec.DeviceTypeGpu
	spy.Intercept(func(c zetest.Call) spec.Result {
		if c.Name == "zeModuleCreate" {
			*last = c.Source()
		}
		return disguise.Apply(c)
	})
	return last
}

func TestAGPUsBuildsAreCachedOnAllThatAffectsThem(t *testing.T) {
	spy, dir := newSpy(t), t.TempDir()
	t.Setenv(settings.CacheDir, dir)
	last := sources(spy, zetest.Disguise{DeviceID: 1})
	r := openRunner(t, adapterOf(t, spy.Lookup))
	cached := func(what string, want bool, options ...device.LoadOption) {
		t.Helper()
		check(t, r.load(specialised, options...).Close())
		same(t, "being cached "+what, last.Native, want)
	}
	cached("at first", false)
	cached("the second time", true)
	cached("with other options", false, device.WithBuildOptions("-ze-opt-disable"))
	cached("with another constant", false, device.WithSpecConstant[int32](1, 6))
	t.Setenv("IGC_Anything", "1")
	cached("with a setting of the compiler's", false)
	cached("with that again", true)

	entries, err := filepath.Glob(dir + "/*")
	check(t, err)
	for _, entry := range entries {
		check(t, os.Truncate(entry, 100))
	}
	cached("once damaged", false)
	cached("once rebuilt", true)
	spy.On("zeModuleCreate", func(c zetest.Call) spec.Result {
		*last = c.Source()
		if last.Native {
			return spec.ResultErrorOutOfHostMemory
		}
		return c.Forward()
	})
	cached("if the driver refuses the entry", false)

	last = sources(spy, zetest.Disguise{DeviceID: 2})
	r = openRunner(t, adapterOf(t, spy.Lookup))
	cached("for another model", false)
}

func TestOptionsComeFromTheImageTheEnvironmentAndTheCaller(t *testing.T) {
	spy := newSpy(t)
	last := sources(spy, zetest.Disguise{MaxAlloc: 1 << 30})
	r := openRunner(t, adapterOf(t, spy.Lookup))
	t.Setenv("ZEOFFLOAD_BUILD_OPTIONS", "-environment")
	img := parse(t, specialised)
	img.CompileOptions, img.LinkOptions = "-compile -foffload-fp32-prec-div", "-link"
	_, err := r.Load(img, device.WithBuildOptions("-caller"))
	check(t, err)
	same(t, "the options", last.Options, "-cl-std=CL2.0 -cl-take-global-address -compile -ze-fp32-correctly-rounded-divide-sqrt -link -environment -caller")
}

// The rewritten image runs on the CPU device, as Intel's driver executes nothing here.
func TestAnOlderDriverGetsNoPointerComparisons(t *testing.T) {
	spy := newSpy(t)
	last := sources(spy, zetest.Disguise{OlderSPIRV: true})
	_, d := openPluginOn(t, spy)
	program := loadProgram(t, d, testenv.Fixture(t, "images/order.O0.spv"))
	check(t, program.Destruct())
	expectGlobal(t, program, "trace", 7, 14, 21, 28, -4, -3, -2, -1)
	m, err := spirv.Parse(last.Code)
	check(t, err)
	if slices.ContainsFunc(m.Insts, func(in spirv.Inst) bool { return in.Op == spirv.OpPtrEqual || in.Op == spirv.OpPtrNotEqual }) {
		t.Error("the driver was given a comparison of pointers")
	}
}

// In other runtimes, destructors ran after images that they needed were unloaded, and their output was
// lost for lack of a wait: github.com/llvm/llvm-project/pull/205594, github.com/CHIP-SPV/chipStar/issues/64.
func TestEveryDestructorIsWaitedForBeforeAnyModuleGoes(t *testing.T) {
	spy := newSpy(t)
	p, d := openPluginOn(t, spy)
	for range 2 {
		loadProgram(t, d, testenv.Fixture(t, "images/order.O2.spv"))
	}
	spy.Calls()
	check(t, p.Close())
	const launch, wait, unload = "zeCommandListAppendLaunchKernel", "zeEventHostSynchronize", "zeModuleDestroy"
	calls := slices.DeleteFunc(spy.Calls(), func(name string) bool { return name != launch && name != wait && name != unload })
	same(t, "the calls", calls, []string{launch, wait, launch, wait, unload, unload})
}

// Intel's older drivers finish each command of an immediate list before the append returns.
func TestHostFunctionsDontHangADriverWhoseAppendsBlock(t *testing.T) {
	spy := newSpy(t)
	spy.On("zeCommandListCreateImmediate", func(c zetest.Call) spec.Result {
		c.MakeSynchronous()
		return c.Forward()
	})
	r := openRunner(t, adapterOf(t, spy.Lookup))
	waitForAnotherQueue(r)
}

// Intel's newer drivers print kernels' output at a wait for the list: github.com/CHIP-SPV/chipStar/issues/64.
func TestAWaitOnAGPUEndsWithOneForTheList(t *testing.T) {
	usesOwnDriver(t)
	spy := zetest.New(t, capi.Lookup)
	sources(spy, zetest.Disguise{})
	r := openRunner(t, adapterOf(t, spy.Lookup))
	check(t, errors.Join(r.queue.Launch(r.kernel("empty"), single), r.queue.Wait(forever)))
	calls := spy.Calls()
	same(t, "the last calls", calls[len(calls)-2:], []string{"zeEventHostSynchronize", "zeCommandListHostSynchronize"})
}

// See TestInitialValuesPointInsideOtherVariables.
func TestAGPUGetsLLVM23sInitialValuesRepaired(t *testing.T) {
	spy := newSpy(t)
	t.Setenv(settings.CacheSize, "0")
	last := sources(spy, zetest.Disguise{})
	readInside(openRunner(t, adapterOf(t, spy.Lookup)))
	m, err := spirv.Parse(last.Code)
	check(t, err)
	if slices.ContainsFunc(m.Insts, func(in spirv.Inst) bool { return m.CountsBytes(&in) }) {
		t.Error("the driver was given an index that counts bytes")
	}
}
