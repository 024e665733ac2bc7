package device_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/zeoffload/zeoffload/device"
)

// tagged has the layout of the structure that the kernel "composites" takes.
type tagged struct {
	Tag   int8
	_     [7]byte
	Value int64
}

func TestStructuresAndArraysArePassedByValue(t *testing.T) {
	r := newRunner(t)
	out := r.alloc(device.DeviceMemory, 4*8)
	for _, tag := range []int8{7, 8} { // the second launch must not be taken for a repeat of the first
		check(t, r.queue.Launch(r.kernel("composites"), single, device.Pointer(out),
			device.Value(tagged{Tag: tag, Value: 1 << 50}), device.Value([4]int32{1, 2, 3, -4})))
		expect(r, out, int64(tag), 1<<50, 1, -4)
	}
	err := r.queue.Launch(r.kernel("composites"), single, device.Pointer(out), device.Value(tagged{}), device.Value([3]int32{}))
	wantError(t, err, device.ErrInvalidArgument, "but got an array or a structure of 12 bytes")
	err = r.queue.Launch(r.kernel("fixed"), single, device.Value([2]int32{}))
	wantError(t, err, device.ErrInvalidArgument, "but got an array or a structure of 8 bytes")
}

func TestBuffersHoldStructures(t *testing.T) {
	r := newRunner(t)
	values := []tagged{{Tag: 1, Value: 10}, {Tag: 2, Value: 20}, {Tag: 3, Value: 30}}
	b, err := device.UploadBuffer(r.Device, device.HostMemory, values)
	check(t, err)
	same(t, "length", b.Len(), 3)
	check(t, b.Slice(1, 2).Write(values[:1]))
	check(t, device.Set(b.Slice(2, 1).Memory(), [2]int64{4, 40}))
	expect[int64](r, b.Memory(), 1, 10, 1, 10, 4, 40)

	last, err := device.Get[tagged](b.Slice(2, 1).Memory())
	check(t, err)
	computed(t, "Get", fmt.Sprint(last.Tag, last.Value), "4 40")
	view, err := b.View()
	check(t, err)
	computed(t, "View", view[1].Value, 10)
	_, err = device.View[tagged](b.Memory().Slice(8, 16)) // aligned for its fields, though not to its size
	check(t, err)

	_, err = device.View[tagged](b.Memory().Slice(4, 16))
	wantError(t, err, device.ErrInvalidArgument, "not whole, aligned values")
	_, err = device.Get[tagged](b.Memory())
	wantError(t, err, device.ErrInvalidArgument, "the memory has 48 bytes, and the value 16")
	_, err = device.AsBuffer[[5]int32](b.Memory())
	wantError(t, err, device.ErrInvalidArgument, "not whole values of 20 bytes")
	_, err = device.NewBuffer[tagged](r.Device, device.DeviceMemory, 1<<60+1) // whose size wraps around to 16
	wantError(t, err, device.ErrInvalidArgument, "the count must be from 1")
	same(t, "a slice past the end panics", panics(func() { b.Slice(2, 2) }), true)
	check(t, b.Free())
}

func TestTypesWithPointersAreRefused(t *testing.T) {
	type named struct {
		ID    int32
		Parts [2]struct{ Name string }
	}
	const reason = "its .Parts[0].Name, of type string, points into Go's memory"
	r := newRunner(t)
	m := r.alloc(device.HostMemory, 40)
	_, uploadErr := device.Upload(r.Device, device.DeviceMemory, []named{{}})
	_, downloadErr := device.Download[named](m)
	_, viewErr := device.View[named](m)
	_, newErr := device.NewBuffer[named](r.Device, device.DeviceMemory, 1)
	_, asErr := device.AsBuffer[named](m)
	_, getErr := device.Get[named](m)
	launchErr := r.queue.Launch(r.kernel("fixed"), single, device.Value(named{}))
	for _, err := range []error{uploadErr, downloadErr, viewErr, newErr, asErr, getErr, device.Set(m, named{}), launchErr} {
		wantError(t, err, device.ErrInvalidArgument, reason)
	}
	same(t, "Bytes panics", panics(func() { device.Bytes([]named{{}}) }), true)
	_, err := device.Download[*int32](m)
	wantError(t, err, device.ErrInvalidArgument, "the type *int32 can't be copied")
	_, err = device.Download[struct{}](m)
	wantError(t, err, device.ErrInvalidArgument, "has no bytes")
}

func TestCoverRoundsUp(t *testing.T) {
	for n, groups := range map[int]int{1: 1, 63: 1, 64: 1, 65: 2, math.MaxInt: 1 << 57} {
		same(t, fmt.Sprint("groups for ", n), device.Cover(n, 64).Groups.String(), fmt.Sprint(groups, ",1,1"))
	}
	grid := device.CoverDim(device.Dim{X: 17, Y: 9, Z: 3}, device.Dim{X: 8, Y: 8})
	same(t, "grid", grid, device.Grid{Groups: device.Dim{X: 3, Y: 2, Z: 3}, GroupSize: device.Dim{X: 8, Y: 8}})

	r := newRunner(t)
	for _, grid := range []device.Grid{device.Cover(0, 64), device.Cover(-1, 64), device.Cover(5, 0), device.CoverDim(device.Dim{X: 1, Y: -1}, device.Dim{X: 1})} {
		wantError(t, r.queue.Launch(r.kernel("bump"), grid), device.ErrInvalidArgument, "each count must be from 1")
	}
}

func TestSmallValuesAllocateNothing(t *testing.T) {
	var args [3]device.Arg
	allocations := testing.AllocsPerRun(10, func() {
		args = [...]device.Arg{device.Value[float32](1), device.Value([2]int32{1, 2}), device.Value(true)}
	})
	same(t, fmt.Sprint("allocations for ", len(args), " values"), allocations, 0)
}
