package device

import (
	"errors"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// Bytes returns the memory of values, without copying it, for Queue.Write and Queue.Read.
// It panics if T is not Plain.
func Bytes[T Plain](values []T) []byte {
	if err := checkPlain[T](); err != nil {
		panic(during("device.Bytes", err))
	}
	return bytesOf(values)
}

// bytesOf is Bytes for a type that has been checked.
func bytesOf[T Plain](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}

// View returns host or shared memory as a slice. The slice is valid until the
// memory is freed, and must be left alone while queued work uses the memory.
func View[T Plain](m Memory) ([]T, error) {
	if err := checkPlain[T](); err != nil {
		return nil, during("view memory", err)
	}
	if err := m.checkUsable(m.device); err != nil {
		return nil, during("view memory", err)
	}
	size := sizeOf[T]()
	switch {
	case m.Kind() == DeviceMemory:
		return nil, invalidf("view memory: the host can reach device memory only by copies")
	case m.size%size != 0 || m.address%uint64(unsafe.Alignof(*new(T))) != 0:
		return nil, invalidf("view memory: %d bytes at %#x are not whole, aligned values of %d bytes", m.size, m.address, size)
	}
	return unsafe.Slice((*T)(ze.Pointer(m.address)), m.size/size), nil
}

// Allocator is a *Device or a *plugin.Device.
type Allocator interface {
	Alloc(kind MemoryKind, size int) (Memory, error)
}

// Upload allocates memory that holds a copy of values.
func Upload[T Plain](d Allocator, kind MemoryKind, values []T) (Memory, error) {
	if err := checkPlain[T](); err != nil {
		return Memory{}, during("upload", err)
	}
	m, err := d.Alloc(kind, len(values)*sizeOf[T]())
	if err != nil {
		return Memory{}, err
	}
	if err := m.Write(bytesOf(values)); err != nil {
		return Memory{}, errors.Join(err, m.Free())
	}
	return m, nil
}

// Download returns a copy of all of m. Like Memory.Read, it waits for no queue.
func Download[T Plain](m Memory) ([]T, error) {
	if err := checkPlain[T](); err != nil {
		return nil, during("read", err)
	}
	if m.size%sizeOf[T]() != 0 {
		return nil, invalidf("read: %d bytes are not whole values of %d bytes", m.size, sizeOf[T]())
	}
	values := make([]T, m.size/sizeOf[T]())
	if err := m.Read(bytesOf(values)); err != nil {
		return nil, err
	}
	return values, nil
}
