package simulator

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"github.com/zeoffload/zeoffload/backend"
)

// memory implements spirv.Memory.
type memory struct {
	sync.Mutex // for kernels' atomic operations

	blocksLock sync.RWMutex
	blocks     []*block // in order of address
}

// block implements backend.Memory.
type block struct {
	memory  *memory
	mapping []byte // gives it an address that nothing else in the process has
	data    []byte // what it holds
}

// alloc keeps device memory apart from its address, as on a discrete card. So the host faults if it touches that.
func (m *memory) alloc(kind backend.MemoryKind, size int) (backend.Memory, error) {
	access := syscall.PROT_READ | syscall.PROT_WRITE
	if kind == backend.DeviceMemory {
		access = syscall.PROT_NONE
	}
	mapping, err := syscall.Mmap(-1, 0, size, access, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("map %d bytes: %w", size, err)
	}
	b := &block{memory: m, mapping: mapping, data: mapping}
	if kind == backend.DeviceMemory {
		b.data = make([]byte, size)
	}
	m.blocksLock.Lock()
	defer m.blocksLock.Unlock()
	m.blocks = slices.Insert(m.blocks, m.countUpTo(b.Address()), b)
	return b, nil
}

// countUpTo returns how many blocks start at or before an address. It needs blocksLock.
func (m *memory) countUpTo(address uintptr) int {
	i, found := slices.BinarySearchFunc(m.blocks, address, func(b *block, address uintptr) int { return cmp.Compare(b.Address(), address) })
	if found {
		return i + 1
	}
	return i
}

func (b *block) Address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b.mapping))) }

func (b *block) Free() error {
	m := b.memory
	m.blocksLock.Lock()
	defer m.blocksLock.Unlock()
	m.blocks = slices.DeleteFunc(m.blocks, func(other *block) bool { return other == b })
	return syscall.Munmap(b.mapping)
}

func (m *memory) Bytes(address, size uint64) []byte {
	m.blocksLock.RLock()
	defer m.blocksLock.RUnlock()
	count := m.countUpTo(uintptr(address))
	if count == 0 {
		return nil
	}
	b := m.blocks[count-1]
	offset, length := address-uint64(b.Address()), uint64(len(b.data))
	if offset > length || size > length-offset {
		return nil
	}
	return b.data[offset:][:size]
}

// forCopy returns one side of a copy. zeoffload has checked that it is within an allocation, or is the host's own memory.
func (m *memory) forCopy(address uintptr, size int) []byte {
	if data := m.Bytes(uint64(address), uint64(size)); data != nil {
		return data
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}
