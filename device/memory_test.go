package device_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
)

func TestCopiesRunInOrder(t *testing.T) {
	r := newRunner(t)
	a, b := upload[byte](r, device.DeviceMemory, 1, 2, 3, 4), upload[byte](r, device.SharedMemory, 9, 9, 9, 9)
	check(t, r.queue.Copy(b.Slice(1, 3), a.Slice(2, 2)))
	check(t, r.queue.Write(a, []byte{5, 6, 7}))
	expect[byte](r, a, 5, 6, 7, 4)
	view, err := device.View[byte](b)
	check(t, err)
	computed(t, "shared memory", view, []byte{9, 3, 4, 9})
}

func TestMisusedMemoryIsAnError(t *testing.T) {
	r := newRunner(t)
	m := r.alloc(device.DeviceMemory, 8)
	_, zeroErr := r.Alloc(device.DeviceMemory, 0)
	_, kindErr := r.Alloc("pinned", 1)
	_, viewErr := device.View[byte](m)
	_, partErr := device.View[int32](r.alloc(device.HostMemory, 6))
	for want, err := range map[string]error{
		"must be positive":       zeroErr,
		"no such kind":           kindErr,
		"only by copies":         viewErr,
		"not whole":              partErr,
		"9 bytes don't fit":      r.queue.Write(m, make([]byte, 9)),
		"9 bytes from memory":    r.queue.Read(make([]byte, 9), m),
		"overlap":                r.queue.Copy(m.Slice(2, 4), m.Slice(0, 4)),
		"never allocated":        r.queue.Write(device.Memory{}, []byte{1}),
		"not a whole allocation": m.Slice(0, 4).Free(),
	} {
		wantError(t, err, device.ErrInvalidArgument, want)
	}
	_, err := r.Alloc(device.DeviceMemory, math.MaxInt)
	wantError(t, err, device.ErrOutOfResources, "limit")

	check(t, m.Free())
	wantError(t, m.Free(), device.ErrClosed, "freed already")
	wantError(t, r.queue.Launch(r.kernel("where"), single, device.Pointer(m)), device.ErrClosed, "argument 0: the memory was freed")
}

// Other runtimes freed a copy's source, or a kernel's memory, while it was still in use:
// github.com/llvm/llvm-project/pull/215270, github.com/JuliaGPU/oneAPI.jl/issues/439.
func TestQueuedWorkOutlivesFreeAndTheCollector(t *testing.T) {
	r := newRunner(t)
	release := r.hold()
	const size = 1 << 20
	staging := upload(r, device.DeviceMemory, slices.Repeat([]byte{7}, size)...)
	out := r.alloc(device.DeviceMemory, size)
	check(t, errors.Join(r.queue.Copy(out, staging), staging.Free()))
	if next := r.alloc(device.DeviceMemory, size); next.Address() == staging.Address() {
		t.Error("memory was given out again while queued work still used it")
	}
	for range 4 {
		runtime.GC()
		runtime.KeepAlive(slices.Repeat([]byte{1}, size)) // would reuse the source, had it been collected
	}
	release()
	expect[byte](r, out.Slice(size-2, 2), 7, 7)
}

// Level Zero takes only short patterns whose length is a power of two: github.com/llvm/llvm-project/pull/209724.
func TestFillTakesAPatternOfAnyLength(t *testing.T) {
	r := newRunner(t)
	for _, c := range []struct{ length, count, offset int }{
		{1, 77, 1}, {2, 9, 1}, {3, 1, 0}, {3, 20001, 1}, {4, 100, 4}, {8, 3, 8}, {12, 5000, 4}, {16, 4, 16}, {2048, 3, 0}, {20001, 3, 5},
	} {
		pattern := make([]byte, c.length)
		for i := range pattern {
			pattern[i] = byte(i%251 + 1)
		}
		want := slices.Concat(make([]byte, c.offset), slices.Repeat(pattern, c.count), []byte{0})
		m := upload(r, device.DeviceMemory, make([]byte, len(want))...)
		check(t, r.queue.Fill(m.Slice(c.offset, c.length*c.count), pattern))
		clear(pattern) // the queue has its own copy
		got := make([]byte, len(want))
		check(t, errors.Join(r.queue.Read(got, m), r.queue.Wait(forever), m.Free()))
		computed(t, fmt.Sprint("the fill ", c), string(got), string(want))
	}
	wantError(t, r.queue.Fill(r.alloc(device.DeviceMemory, 4), []byte{1, 2, 3}), device.ErrInvalidArgument, "whole number of patterns")
}

func TestAllocationsAreAlignedAndCanBeLookedUp(t *testing.T) {
	r := newRunner(t)
	for _, kind := range []device.MemoryKind{device.DeviceMemory, device.HostMemory, device.SharedMemory} {
		for _, align := range []int{1, 256, 4096, 1 << 20} {
			m, err := r.AllocAligned(kind, 100, align)
			check(t, err)
			if m.Address()%uint64(align) != 0 {
				t.Errorf("%s memory at %#x is not aligned to %d", kind, m.Address(), align)
			}
			if found, ok := r.Lookup(m.Address() + 99); !ok || found != m || found.Kind() != kind {
				t.Errorf("its last byte is in %v, %v; want %v", found, ok, m)
			}
			_, past := r.Lookup(m.Address() + 100)
			check(t, errors.Join(r.queue.Prefetch(m), r.queue.Wait(forever), m.Free()))
			if _, freed := r.Lookup(m.Address()); past || freed {
				t.Errorf("found the byte past its end: %v; found it when freed: %v", past, freed)
			}
		}
	}
}

func TestMemoryIsCopiedBetweenDevices(t *testing.T) {
	r, other := newRunner(t), newRunner(t)
	want := make([]uint32, 1<<20+3) // more than the host's staging buffer holds
	for i := range want {
		want[i] = uint32(i)
	}
	from, err := device.Upload(r, device.DeviceMemory, want)
	check(t, err)
	to := other.alloc(device.DeviceMemory, from.Size())
	check(t, to.CopyFrom(from))
	got, err := device.Download[uint32](to)
	check(t, err)
	computed(t, "being equal", slices.Equal(got, want), true)
}
