package device

import (
	"fmt"
	"math"
	"unsafe"
)

// Buffer is Memory that holds values of one type. The methods that zeoffload gen writes take
// Buffers, so that memory of the wrong type doesn't compile. The zero Buffer is a null pointer.
type Buffer[T Plain] struct {
	_      [0]T // so that a Buffer of one type can't be converted to a Buffer of another
	memory Memory
}

// NewBuffer allocates n values. Their contents are undefined.
func NewBuffer[T Plain](d Allocator, kind MemoryKind, n int) (Buffer[T], error) {
	if err := checkPlain[T](); err != nil {
		return Buffer[T]{}, during("allocate", err)
	}
	if n <= 0 || n > math.MaxInt/sizeOf[T]() {
		return Buffer[T]{}, invalidf("allocate %d values of %d bytes: the count must be from 1 to %d", n, sizeOf[T](), math.MaxInt/sizeOf[T]())
	}
	m, err := d.Alloc(kind, n*sizeOf[T]())
	return Buffer[T]{memory: m}, err
}

// UploadBuffer is Upload for a Buffer.
func UploadBuffer[T Plain](d Allocator, kind MemoryKind, values []T) (Buffer[T], error) {
	m, err := Upload(d, kind, values)
	return Buffer[T]{memory: m}, err
}

// AsBuffer gives a type to memory that holds a whole number of values.
func AsBuffer[T Plain](m Memory) (Buffer[T], error) {
	if err := checkPlain[T](); err != nil {
		return Buffer[T]{}, err
	}
	if m.size%sizeOf[T]() != 0 {
		return Buffer[T]{}, invalidf("%d bytes are not whole values of %d bytes", m.size, sizeOf[T]())
	}
	return Buffer[T]{memory: m}, nil
}

// Memory returns the buffer's bytes, for the methods of Queue and for Pointer.
func (b Buffer[T]) Memory() Memory { return b.memory }

// Len returns the number of values.
func (b Buffer[T]) Len() int { return b.memory.size / max(sizeOf[T](), 1) }

// Slice returns the n values that start at index first. Like slicing, it panics if they are out of range.
func (b Buffer[T]) Slice(first, n int) Buffer[T] {
	if first < 0 || n < 0 || n > b.Len()-first {
		panic(fmt.Sprintf("device: %d values from index %d are outside a buffer of %d", n, first, b.Len()))
	}
	return Buffer[T]{memory: b.memory.Slice(first*sizeOf[T](), n*sizeOf[T]())}
}

// Write copies values to the start of the buffer; see Memory.Write.
func (b Buffer[T]) Write(values []T) error { return b.memory.Write(bytesOf(values)) }

// Read fills values from the start of the buffer; see Memory.Read.
func (b Buffer[T]) Read(values []T) error { return b.memory.Read(bytesOf(values)) }

// Download returns a copy of all the values. It waits for no queue.
func (b Buffer[T]) Download() ([]T, error) { return Download[T](b.memory) }

// View returns a buffer in host or shared memory as a slice; see the function View.
func (b Buffer[T]) View() ([]T, error) { return View[T](b.memory) }

// Free releases the buffer; see Memory.Free.
func (b Buffer[T]) Free() error { return b.memory.Free() }

// Get returns the one value that m holds, such as a global's. It waits for no queue.
func Get[T Plain](m Memory) (value T, err error) {
	if err := checkSingle[T](m); err != nil {
		return value, during("read", err)
	}
	err = m.Read(bytesOf(unsafe.Slice(&value, 1)))
	return value, err
}

// Set replaces the one value that m holds. It waits for no queue.
func Set[T Plain](m Memory, value T) error {
	if err := checkSingle[T](m); err != nil {
		return during("write", err)
	}
	return m.Write(bytesOf(unsafe.Slice(&value, 1)))
}

func checkSingle[T Plain](m Memory) error {
	if err := checkPlain[T](); err != nil {
		return err
	}
	if m.size != sizeOf[T]() {
		return invalidf("the memory has %d bytes, and the value %d", m.size, sizeOf[T]())
	}
	return nil
}
