package check

import (
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestShadowMemoryIsAMultipleOfItsObject(t *testing.T) {
	// Four bytes have one cell together and one each, of 16 bytes. Each also has a byte of definedness.
	const perByte = 5*16/4 + 1
	for _, size := range []uint64{1 << 12, 1 << 20, 1 << 26} {
		s := newShadow(size, true)
		if got := uint64(len(s.mapping)); got != perByte*size {
			t.Errorf("%d bytes have a shadow of %d; want %d", size, got, perByte*size)
		}
		testenv.Check(t, s.free())
	}
}

func TestKernelsMayUseTheHostsMemoryOnlyOnceItIsShared(t *testing.T) {
	memory, err := unix.Mmap(-1, 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	testenv.Check(t, err)
	defer func() { testenv.Check(t, unix.Munmap(memory)) }()
	address := uint64(uintptr(unsafe.Pointer(&memory[0])))

	var queue Queue
	defer queue.Close()
	module := &Module{Checks: abi.Checks{Sites: []abi.Site{{Function: "k", Writes: true}}}}
	worker := queue.Begin(module, 1, new([Timelines]Stamp)).NewWorker(0, nil, 0, 0)
	write := func(address uint64) (Grant, error) {
		return worker.Access(Event{Address: address, Size: 4}, abi.Writes)
	}
	expectRefused := func(address uint64, want string) {
		t.Helper()
		_, err := write(address)
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("a write at %#x gave %v; want %q", address, err, want)
		}
	}
	expectRefused(address, "not device memory")

	ShareHostMemory()
	defer host.shared.Store(false)
	grant, err := write(address)
	testenv.Check(t, err)
	if !grant.Writable || grant.WordCells == 0 || grant.Defined != 0 {
		t.Errorf("want memory that is writable, watched for races and taken as initialised; got %+v", grant)
	}
	expectRefused(8, "null pointer")
}
