package device_test

import (
	"cmp"
	"errors"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Each test here makes a mistake that would go wrong on a discrete GPU, and shows that strict mode exposes it.

func newStrictRunner(t *testing.T) (runner, *zetest.Spy) {
	usesOwnDriver(t)
	spy := zetest.New(t, zetest.Strict)
	return openRunner(t, adapterOf(t, spy.Lookup)), spy
}

func hostCanRead(m device.Memory) (ok bool) {
	previous := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(previous)
	defer func() { ok = recover() == nil }()
	sink = *(*byte)(ze.Pointer(m.Address()))
	return
}

var sink byte

func TestStrictModeKeepsTheHostOutOfDeviceMemory(t *testing.T) {
	r, _ := newStrictRunner(t)
	m := upload[byte](r, device.DeviceMemory, 1)
	r.bumpAndExpect(41)
	same(t, "reading device memory, a global, host memory and shared memory",
		[]bool{hostCanRead(m), hostCanRead(r.global("counter")), hostCanRead(r.alloc(device.HostMemory, 1)), hostCanRead(r.alloc(device.SharedMemory, 1))},
		[]bool{false, false, true, true})
}

func TestStrictModePoisonsFreshMemory(t *testing.T) {
	r, _ := newStrictRunner(t)
	expect[byte](r, r.alloc(device.DeviceMemory, 2), 0xA5, 0xA5)
}

func TestStrictModeShowsAMissingWait(t *testing.T) {
	r, _ := newStrictRunner(t)
	m := upload[byte](r, device.SharedMemory, 1)
	view, err := device.View[byte](m)
	check(t, err)
	time.Sleep(20 * time.Millisecond)
	same(t, "the value without a wait", view[0], 0xA5)
	check(t, r.queue.Wait(forever))
	same(t, "the value after one", view[0], 1)
}

func TestStrictModeShowsAMissingBarrier(t *testing.T) {
	r, spy := newStrictRunner(t)
	spy.On("zeCommandListAppendBarrier", func(c zetest.Call) spec.Result {
		if signal := c.Args[1]; signal == 0 {
			return spec.ResultSuccess
		}
		return c.Forward()
	})
	expect[byte](r, upload[byte](r, device.DeviceMemory, 1), 0xA5)
}

func TestStrictModeShowsAMissingIndirectAccessFlag(t *testing.T) {
	r, spy := newStrictRunner(t)
	spy.On("zeKernelSetIndirectAccess", func(zetest.Call) spec.Result { return spec.ResultSuccess })
	addresses := upload(r, device.DeviceMemory, upload[int32](r, device.DeviceMemory, 1).Address())
	check(t, r.queue.Launch(r.kernel("follow"), single, device.Pointer(r.alloc(device.DeviceMemory, 4)), device.Pointer(addresses), device.Value[int32](1)))
	wantError(t, r.queue.Wait(forever), device.Result(0x7ffffffe), "invalid memory access")
}

// asGiven makes the driver build the original code, in place of the version that package device adapts for GPUs.
func asGiven(spy *zetest.Spy, code []byte) {
	spy.On("zeModuleCreate", func(c zetest.Call) spec.Result { return c.ReplaceCode(code) })
}

func TestStrictModeRefusesANullPointerGivenAsBytes(t *testing.T) {
	r, spy := newStrictRunner(t)
	zeros := r.alloc(device.HostMemory, 8)
	check(t, zeros.Write(make([]byte, 8)))
	spy.On("zeKernelSetArgumentValue", func(c zetest.Call) spec.Result {
		c.Args[3] = uintptr(zeros.Address())
		return c.Forward()
	})
	wantError(t, r.queue.Launch(r.kernel("where"), single, device.Pointer(device.Memory{})), spec.ResultErrorInvalidArgument, "argument 0")
}

func TestStrictModeRefusesAnInitialValueInAnotherModule(t *testing.T) {
	r, spy := newStrictRunner(t)
	library := r.load(spvtest.Assemble(exporter), device.AsLibrary())
	code := spvtest.Assemble(importer)
	asGiven(spy, code)
	_, err := r.Load(parse(t, code), device.LinkedTo(library))
	if build := new(device.BuildError); !errors.As(err, &build) || !strings.Contains(build.Log, `"mixed" points into another module`) {
		t.Errorf("got %v; want a refusal of the initial value", err)
	}
}

// Package device skips its workarounds for a CPU that says it is integrated, so this disguise turns them off.
func TestStrictModeShowsAKernelThatWasCreatedAfterALink(t *testing.T) {
	usesOwnDriver(t)
	spy := zetest.New(t, zetest.Strict)
	spy.Intercept(zetest.Disguise{Integrated: true}.Apply)
	r := openRunner(t, adapterOf(t, spy.Lookup))
	early := r.kernel("empty")
	check(t, r.load(specialised, device.LinkedTo(r.module)).Close())
	check(t, r.queue.Launch(early, single))
	wantError(t, r.queue.Launch(r.kernel("bump"), single), spec.ResultErrorInvalidArgument, "linked with another, which has been destroyed")
}

func TestStrictModeGivesNoBufferToAPrintfBehindAPointer(t *testing.T) {
	usesOwnDriver(t)
	spy := zetest.New(t, zetest.Strict)
	_, d := openPluginOn(t, spy)
	code := testenv.Fixture(t, "images/hello.spv")
	asGiven(spy, code)
	_, err := d.Load(parse(t, code))
	wantError(t, err, device.Result(0x7ffffffe), "reaches printf only through a pointer")
}

func TestStrictModeHoldsOutputBackFromALaterEvent(t *testing.T) {
	r, spy := newStrictRunner(t)
	r.module = r.load(testenv.Fixture(t, "images/hello.spv"))
	spy.On("zeCommandListAppendLaunchKernel", func(c zetest.Call) spec.Result {
		list, signal := c.Args[0], c.Args[3]
		c.Args[3] = 0
		result := c.Forward()
		*c.Args = [len(c.Args)]uintptr{list, signal}
		c.Name = "zeCommandListAppendBarrier"
		barrierResult := c.Forward()
		return cmp.Or(result, barrierResult)
	})
	same(t, "the output at the wait", testenv.Stdout(t, func() {
		check(t, errors.Join(r.queue.Launch(r.kernel("entry"), single), r.queue.Wait(forever)))
	}), "")
	same(t, "the output at the unload", testenv.Stdout(t, func() { check(t, r.module.Close()) }), "2\n")
}

func TestStrictModeRunsEarlierWorkInsideTheAppendOfASmallCopy(t *testing.T) {
	r, _ := newStrictRunner(t)
	r.queue.Handle() // so that each append is made at once
	shared := upload[byte](r, device.SharedMemory, 1)
	small := make([]byte, 4)
	view, err := device.View[byte](shared)
	check(t, errors.Join(err, r.queue.Copy(r.alloc(device.DeviceMemory, 1), shared)))
	same(t, "the value before the append", view[0], 0xA5)
	check(t, r.queue.Read(small, r.global("counter")))
	same(t, "the value after it", view[0], 1)
	same(t, "the copy itself, without a wait", small[0], 0)
}
