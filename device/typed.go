package device

import "unsafe"

// Scalar is a type that the host and the device lay out alike.
type Scalar interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

func sizeOf[T Scalar]() int { return int(unsafe.Sizeof(T(0))) }

// Bytes returns the memory of values, without copying it, for Queue.Write and Queue.Read.
func Bytes[T Scalar](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}

// View returns host or shared memory as a slice. The slice is valid until the
// memory is freed, and must be left alone while queued work uses the memory.
func View[T Scalar](m Memory) ([]T, error) {
	if err := m.usable(m.device); err != nil {
		return nil, during("view memory", err)
	}
	a, size := m.allocation, sizeOf[T]()
	switch {
	case a == nil || a.host == nil:
		return nil, invalidf("view memory: the host can reach device memory only by copies")
	case m.size%size != 0 || m.address%uint64(size) != 0:
		return nil, invalidf("view memory: %d bytes at %#x are not whole, aligned values of %d bytes", m.size, m.address, size)
	}
	return unsafe.Slice((*T)(unsafe.Add(a.host, m.address-a.address)), m.size/size), nil
}
