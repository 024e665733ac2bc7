package device_test

import (
	"runtime/debug"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/cpu"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/zetest"
)

// Each test here makes a mistake that a discrete GPU would punish, and shows that strict mode does.

func newStrictRig(t *testing.T) (rig, *zetest.Spy) {
	ownDriver(t)
	spy := zetest.New(t, cpu.LookupStrict)
	return openRig(t, adapterOf(t, spy.Lookup)), spy
}

func hostCanRead(m device.Memory) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	sink = *(*byte)(ze.Pointer(m.Address()))
	return
}

var sink byte

func TestStrictModeKeepsTheHostOutOfDeviceMemory(t *testing.T) {
	r, _ := newStrictRig(t)
	m := upload[byte](r, device.DeviceMemory, 1)
	r.bumpAndExpect(41)
	same(t, "reading device memory, a global, host memory and shared memory",
		[]bool{hostCanRead(m), hostCanRead(r.global("counter")), hostCanRead(r.alloc(device.HostMemory, 1)), hostCanRead(r.alloc(device.SharedMemory, 1))},
		[]bool{false, false, true, true})
}

func TestStrictModePoisonsFreshMemory(t *testing.T) {
	r, _ := newStrictRig(t)
	expect[byte](r, r.alloc(device.DeviceMemory, 2), 0xA5, 0xA5)
}

func TestStrictModeShowsAMissingWait(t *testing.T) {
	r, _ := newStrictRig(t)
	m := upload[byte](r, device.SharedMemory, 1)
	view, err := device.View[byte](m)
	check(t, err)
	time.Sleep(20 * time.Millisecond)
	same(t, "the value without a wait", view[0], 0xA5)
	check(t, r.queue.Wait(forever))
	same(t, "the value after one", view[0], 1)
}

func TestStrictModeShowsAMissingBarrier(t *testing.T) {
	r, spy := newStrictRig(t)
	spy.On("zeCommandListAppendBarrier", func(c zetest.Call) ze.Result {
		if signal := c.Args[1]; signal == 0 {
			return zetest.Success
		}
		return c.Forward()
	})
	expect[byte](r, upload[byte](r, device.DeviceMemory, 1), 0xA5)
}

func TestStrictModeShowsAMissingIndirectAccessFlag(t *testing.T) {
	r, spy := newStrictRig(t)
	spy.On("zeKernelSetIndirectAccess", func(zetest.Call) ze.Result { return zetest.Success })
	addresses := upload(r, device.DeviceMemory, upload[int32](r, device.DeviceMemory, 1).Address())
	check(t, r.queue.Launch(r.kernel("follow"), single, device.Pointer(r.alloc(device.DeviceMemory, 4)), device.Pointer(addresses), device.Value[int32](1)))
	wantError(t, r.queue.Wait(forever), device.Result(0x7ffffffe), "invalid memory access")
}
