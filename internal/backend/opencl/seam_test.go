package opencl_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/backend/opencl"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
	"github.com/zeoffload/zeoffload/internal/backend/plain"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// These tests call the back end through package plain, as the driver's core does.

// seam is a context with a queue.
type seam struct {
	*testing.T
	device  backend.Device
	context full.Context
	queue   full.Queue
}

// openSeam also checks, when the test ends, that nothing is left allocated.
func openSeam(t *testing.T, runtime string, pointers cl.Pointers) seam {
	t.Helper()
	d := opencl.Another(clpeer.Backend(t, runtime), pointers)
	complete, err := plain.Complete(d)
	check(t, err)
	context, err := complete.NewContext()
	check(t, err)
	queue, err := context.NewQueue()
	check(t, err)
	t.Cleanup(func() {
		check(t, errors.Join(queue.Close(), context.Close()))
		if n := opencl.Allocations(d); n != 0 {
			t.Errorf("%d allocations are left", n)
		}
	})
	return seam{t, d, context, queue}
}

// inEachWay runs a test with each way of sharing pointers, on each runtime. Both have them all, and would choose the first.
func inEachWay(t *testing.T, test func(s seam)) {
	ways := map[string]cl.Pointers{"system SVM": cl.SVM{System: true}, "SVM buffers": cl.SVM{}, "USM": cl.USM{}}
	for _, runtime := range clpeer.Runtimes {
		for name, pointers := range ways {
			t.Run(runtime+"/"+name, func(t *testing.T) { test(openSeam(t, runtime, pointers)) })
		}
	}
}

func (s seam) alloc(kind backend.MemoryKind, size, align int) uintptr {
	s.Helper()
	m, err := s.context.Alloc(kind, size, align)
	check(s, err)
	s.Cleanup(func() { check(s, m.Free()) })
	return m.Address()
}

// hostMemory returns memory that no runtime knows of.
func (s seam) hostMemory(size int) ([]byte, uintptr) {
	s.Helper()
	data, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	check(s, err)
	s.Cleanup(func() { check(s, unix.Munmap(data)) })
	return data, uintptr(unsafe.Pointer(&data[0]))
}

func (s seam) read(address uintptr, size int) []byte {
	s.Helper()
	data, at := s.hostMemory(size)
	check(s, s.queue.Copy(at, address, size))
	return data
}

func (s seam) readInt(address uintptr) int32 {
	return int32(binary.NativeEndian.Uint32(s.read(address, 4)))
}

func (s seam) build(source full.Source) *full.Built {
	s.Helper()
	built, err := s.context.Build(&source)
	check(s, err)
	return built
}

// launch runs one work-item. Each argument takes eight bytes.
func (s seam) launch(built *full.Built, name string, args ...uint64) error {
	s.Helper()
	kernel, err := built.Module.Kernel(slices.IndexFunc(built.Interface.Kernels, func(k spirv.Kernel) bool { return k.Name == name }))
	check(s, err)
	one := [3]uint32{1, 1, 1}
	return s.queue.Launch(&full.Launch{Kernel: kernel, Groups: one, GroupSize: one, Args: device.Bytes(args)})
}

func sourceOf(code []byte) full.Source { return full.Source{Unit: full.Unit{Code: code}} }

func TestAKernelFollowsPointersToEveryKindOfMemory(t *testing.T) {
	inEachWay(t, func(s seam) {
		built := s.build(sourceOf(testenv.Fixture(s, "programs/portable.O2.spv")))
		defer func() { check(s, built.Module.Close()) }()
		check(s, built.Module.Bind([]full.Module{built.Module}))

		addresses := []uint64{uint64(built.Module.Variable(0))} // "counter", which holds 40
		for kind, value := range map[backend.MemoryKind]byte{backend.DeviceMemory: 1, backend.HostMemory: 2, backend.SharedMemory: 4} {
			address := s.alloc(kind, 4, 4096)
			if address%4096 != 0 {
				s.Errorf("%v memory is at %#x; want a multiple of 4096", kind, address)
			}
			check(s, s.queue.Fill(address, 4, []byte{value, 0, 0, 0}))
			addresses = append(addresses, uint64(address))
		}
		table := s.alloc(backend.SharedMemory, 64, 0)
		copy(full.Bytes(table, 32), device.Bytes(addresses))
		sum := table + 60
		check(s, s.launch(built, "follow", uint64(sum), uint64(table), 4))
		if got := binary.NativeEndian.Uint32(full.Bytes(sum, 4)); got != 47 {
			s.Errorf("the sum is %d; want 47", got)
		}
		check(s, s.launch(built, "follow", uint64(sum), 0, 0)) // a null pointer is an argument too
	})
}

func TestFillsAndCopiesTakeAnyRange(t *testing.T) {
	inEachWay(t, func(s seam) {
		const size = 300_001
		address := s.alloc(backend.DeviceMemory, size+2, 0)
		pattern := make([]byte, 256)
		for i := range pattern {
			pattern[i] = byte(i)
		}
		check(s, s.queue.Fill(address, size+2, []byte{0xee}))
		check(s, s.queue.Fill(address+1, size, pattern))
		want := slices.Concat([]byte{0xee}, bytes.Repeat(pattern, size/256+1)[:size], []byte{0xee})
		if !bytes.Equal(s.read(address, size+2), want) {
			s.Error("the fill is wrong")
		}
		check(s, s.queue.Copy(address+7, address, 1000))
		copy(want[7:], want[:1000])
		if !bytes.Equal(s.read(address, size+2), want) {
			s.Error("the overlapping copy is wrong")
		}
	})
}

func TestABadAddressIsTheCopysError(t *testing.T) {
	inEachWay(t, func(s seam) {
		page := os.Getpagesize()
		onDevice := s.alloc(backend.DeviceMemory, 2*page, 0)
		data, onHost := s.hostMemory(2 * page)
		check(s, unix.Mprotect(data[page:], unix.PROT_NONE))
		expectError(s, s.queue.Copy(onDevice, onHost, page+1), "invalid memory access")
		expectError(s, s.queue.Copy(onHost, onDevice, page+1), "invalid memory access")
		expectError(s, s.queue.Copy(onDevice, 8, 4), "invalid memory access")
		expectError(s, s.queue.Fill(onHost, page+1, []byte{1}), "invalid memory access")
		expectError(s, s.queue.Fill(onDevice+1, 2*page, []byte{1}), "not within one allocation")
		check(s, s.queue.Copy(onDevice, onHost, page))
	})
}

func TestModulesImportFromEachOther(t *testing.T) {
	codeOf := func(name string) []byte {
		code, err := os.ReadFile(testenv.Path("backendtest/testdata", name))
		check(t, err)
		return code
	}
	ping := full.Unit{Code: codeOf("ping.spv"), Exporters: map[string]int{"pong": 1, "twice": 1}}
	pong := full.Unit{Code: codeOf("pong.spv"), Exporters: map[string]int{"ping": 1}}
	for _, runtime := range clpeer.Runtimes {
		t.Run(runtime, func(t *testing.T) {
			s := openSeam(t, runtime, nil)
			if alone := s.build(sourceOf(ping.Code)); !slices.Equal(alone.Unresolved, []string{"pong", "twice"}) || alone.Module != nil {
				t.Errorf("by itself it lacks %q, and has the module %v", alone.Unresolved, alone.Module)
			}
			a := s.build(full.Source{Unit: ping, Others: []full.Unit{{Code: pong.Code, Exporters: map[string]int{"ping": 0}}}})
			b := s.build(full.Source{Unit: pong, Others: []full.Unit{{Code: ping.Code, Exporters: map[string]int{"pong": 0, "twice": 0}}}})
			defer func() { check(t, errors.Join(a.Module.Close(), b.Module.Close())) }()
			check(t, a.Module.Bind([]full.Module{a.Module, b.Module}))
			check(t, b.Module.Bind([]full.Module{b.Module, a.Module}))
			check(t, errors.Join(s.launch(a, "advance"), s.launch(b, "advance"), s.launch(a, "advance")))
			// ping = 1 + 2*10, pong = 10 + 21, ping = 21 + 2*31
			if ping, pong := s.readInt(a.Module.Variable(0)), s.readInt(b.Module.Variable(0)); ping != 83 || pong != 31 {
				t.Errorf("ping is %d and pong is %d; want 83 and 31", ping, pong)
			}
		})
	}
}

// openSeam does the checking. The kernel needs a segment and a report.
func TestLoadingAndUnloadingLeavesNothing(t *testing.T) {
	for _, runtime := range clpeer.Runtimes {
		t.Run(runtime, func(t *testing.T) {
			s := openSeam(t, runtime, nil)
			for range 3 {
				built := s.build(sourceOf(testenv.Fixture(s, "images/hello.spv")))
				check(t, built.Module.Bind([]full.Module{built.Module}))
				if got := testenv.Stdout(t, func() { check(t, s.launch(built, "entry")) }); got != "2\n" {
					t.Errorf("it printed %q", got)
				}
				check(t, built.Module.Close())
				if n := opencl.Allocations(s.device); n != 1 {
					t.Errorf("%d allocations are left; want only the queue's report", n)
				}
			}
		})
	}
}

func TestANativeBinaryIsCheckedBeforeItIsUsed(t *testing.T) {
	s := openSeam(t, clpeer.Intel, nil)
	code := testenv.Fixture(t, "libraries/user.spv")
	native := s.build(full.Source{Unit: full.Unit{Code: code}, NativeOnly: true}).Native
	load := func(data []byte) (*full.Built, error) {
		return s.context.Build(&full.Source{Unit: full.Unit{Code: data}, Native: true})
	}
	built, err := load(native)
	check(t, err)
	if !bytes.Equal(built.SPIRV, code) || !slices.Contains(built.Unresolved, "journal") {
		t.Errorf("it gave back other SPIR-V, or lacks %q", built.Unresolved)
	}

	flipped := bytes.Clone(native)
	flipped[bytes.Index(flipped, code)+len(code)/2] ^= 1
	later := bytes.Clone(native)
	later[(bytes.Index(later, code)+len(code)+7)&^7] = 2 // the stamp follows the code, and starts with the version
	for reason, data := range map[string][]byte{
		"checksum":         flipped,
		"format version 2": later,
		"another driver":   testenv.Fixture(t, "images/order.cpu.v1.elf"),
		"ELF":              native[:len(native)/2],
	} {
		_, err := load(data)
		expectError(t, err, reason)
	}
}
