package device_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// newLinkedRunner opens the CPU device as package plugin does. Strict mode runs nothing before a wait.
func newLinkedRunner(t *testing.T) runner {
	t.Helper()
	usesOwnDriver(t)
	adapters, err := deviceAPI.DiscoverBackend(capi.Linked, spec.ZeoffloadBackendCpu, true)
	check(t, err)
	return openRunner(t, adapters[0])
}

func TestALinkedDriverGetsLaunchesAndCopiesWithoutC(t *testing.T) {
	r := newLinkedRunner(t)
	k := r.kernel("axpy")
	x, y := upload[float32](r, device.DeviceMemory, 0), upload[float32](r, device.DeviceMemory, 0)
	const rounds = 20
	var crossings []int64 // which include other goroutines' calls, so the least counts
	for range rounds {
		before := runtime.NumCgoCall()
		for range 20 {
			check(t, r.queue.Write(x, device.Bytes([]float32{2})))
		}
		for n := range 20 {
			check(t, r.queue.Launch(k, single, device.Pointer(y), device.Pointer(x), device.Value(float32(n))))
		}
		crossings = append(crossings, runtime.NumCgoCall()-before)
		check(t, r.queue.Wait(forever))
	}
	if slices.Min(crossings) >= 20 {
		t.Errorf("20 copies and 20 launches crossed into C so many times: %v", crossings)
	}
	expect[float32](r, y, 380*rounds)
}

func TestALinkedDriverDescribesItsFaults(t *testing.T) {
	r := newLinkedRunner(t)
	const unknown = spec.ResultErrorUnknown
	k, y := r.kernel("axpy"), device.Pointer(upload[float32](r, device.DeviceMemory, 1))
	null, one := device.Pointer(device.Memory{}), device.Value[float32](1)
	for range 2 { // a null pointer replaces another argument, and is replaced in turn
		check(t, r.queue.Launch(k, single, y, null, one))
		wantError(t, r.queue.Wait(forever), unknown, `kernel "axpy": invalid memory access at address 0`)
		check(t, r.queue.Launch(k, single, y, y, one))
		check(t, r.queue.Wait(forever))
	}
}
