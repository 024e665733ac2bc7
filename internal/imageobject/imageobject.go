// Package imageobject is the form in which the driver passes image objects and samplers to compiled kernels.
//
// An image is the address of a Descriptor in device memory, and a sampler is an integer.
// So a kernel handles only ordinary values.
package imageobject

import "unsafe"

// MaxBytes bounds the size of an image's texels, so that a kernel can address them with 32 bits.
const MaxBytes = 1 << 32

// Descriptor describes an image to a kernel.
type Descriptor struct {
	// Texels is their address. It is a multiple of 4, and there is no padding between rows or slices.
	Texels uint64
	// Size is in texels. An array's layers are the dimension after its last, and an unused dimension is 1.
	Size [3]uint32
	Format
}

// Bytes returns the descriptor as it lies in memory.
func (d *Descriptor) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(d)), unsafe.Sizeof(*d))
}

// Sampler is an Addressing, with any of the flags below.
type Sampler uint64

// The ways to treat a coordinate that is out of range. The numbers are SPIR-V's.
const (
	AddressNone Sampler = iota
	ClampToEdge
	ClampToBorder
	Repeat
	MirroredRepeat
)

// The parts of a Sampler.
const (
	Addressing Sampler = 7 // a mask
	Normalized Sampler = 8
	Linear     Sampler = 16
)
