package core_test

import (
	"errors"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/driver/core"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// The buffer is only address space, as strict mode would write poison to all of a real one.
func TestStrictModeRefusesALargeBufferWithoutItsBuildOption(t *testing.T) {
	space, err := unix.Mmap(-1, 0, 4<<30+1, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	testenv.Check(t, err)
	defer func() { testenv.Check(t, unix.Munmap(space)) }()
	forget, err := core.PretendAllocated(space)
	testenv.Check(t, err)
	defer func() { testenv.Check(t, forget()) }()
	images, err := image.Parse(testenv.Fixture(t, "programs/portable.O2.spv"))
	testenv.Check(t, err)

	spy := zetest.New(t, zetest.Strict)
	// Package device passes the option only if an allocation can be that large.
	for maxAlloc, want := range map[uint64]error{4 << 30: spec.ResultErrorInvalidArgument, 8 << 30: nil} {
		spy.Intercept(zetest.Disguise{MaxAlloc: maxAlloc}.Apply)
		adapters, err := device.Discover(spy.Lookup)
		testenv.Check(t, err)
		d, err := adapters[0].Open()
		testenv.Check(t, err)
		m, err := d.Load(images[0])
		testenv.Check(t, err)
		k, err := m.Kernel("follow")
		q, queueErr := d.NewQueue()
		sum, allocErr := d.Alloc(device.DeviceMemory, 4)
		testenv.Check(t, errors.Join(err, queueErr, allocErr))
		unread := device.Pointer(d.MemoryAt(uint64(uintptr(unsafe.Pointer(&space[0]))), len(space)))
		err = q.Launch(k, device.Grid{Groups: device.Dim{X: 1}}, device.Pointer(sum), unread, device.Value[int32](0))
		if !errors.Is(err, want) {
			t.Errorf("with allocations of up to %d bytes, the launch gave %v; want %v", maxAlloc, err, want)
		}
		testenv.Check(t, d.Close())
	}
}
