package cl

// #include "calls.h"
import "C"

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"
)

// Device is a device of some platform. It lives as long as the process.
type Device struct {
	Platform string // its name
	table    *C.zocl_table
	handle   unsafe.Pointer
}

// Property is what clGetDeviceInfo can be asked for.
type Property uint32

// The properties, named as in the specification but for the prefix CL_DEVICE_.
const (
	Type                         Property = 0x1000
	VendorID                     Property = 0x1001
	MaxComputeUnits              Property = 0x1002
	MaxWorkGroupSize             Property = 0x1004
	MaxWorkItemSizes             Property = 0x1005
	MaxClockFrequency            Property = 0x100C
	AddressBits                  Property = 0x100D
	MaxMemAllocSize              Property = 0x1010
	MaxParameterSize             Property = 0x1017
	SingleFPConfig               Property = 0x101B
	GlobalMemCacheSize           Property = 0x101E
	GlobalMemSize                Property = 0x101F
	LocalMemSize                 Property = 0x1023
	EndianLittle                 Property = 0x1026
	Available                    Property = 0x1027
	CompilerAvailable            Property = 0x1028
	Name                         Property = 0x102B
	DriverVersion                Property = 0x102D
	Version                      Property = 0x102F
	Extensions                   Property = 0x1030
	DoubleFPConfig               Property = 0x1032
	HalfFPConfig                 Property = 0x1033
	HostUnifiedMemory            Property = 0x1035
	SVMCapabilities              Property = 0x1053
	ILVersion                    Property = 0x105B
	MaxNumSubGroups              Property = 0x105C
	WorkGroupCollectiveFunctions Property = 0x1068
	GenericAddressSpace          Property = 0x1069
	SubGroupSizesINTEL           Property = 0x4108
	HostMemCapabilitiesINTEL     Property = 0x4190
	DeviceMemCapabilitiesINTEL   Property = 0x4191
	SingleFPAtomicsEXT           Property = 0x4231
	DoubleFPAtomicsEXT           Property = 0x4232
	HalfFPAtomicsEXT             Property = 0x4233
	IDINTEL                      Property = 0x4251
)

func (d *Device) query(p Property) query {
	return func(n C.size_t, out unsafe.Pointer, size *C.size_t) C.int32_t {
		return C.zoclGetDeviceInfo(d.table, d.handle, C.uint32_t(p), n, out, size)
	}
}

// Text returns a property that is a string, or "" if the device doesn't know it.
func (d *Device) Text(p Property) string { return text(d.query(p)) }

// Number returns a property that is an integer, a Boolean or a set of bits, or zero if the device doesn't know it.
func (d *Device) Number(p Property) uint64 { return number(d.query(p)) }

// Sizes returns a property that is an array of size_t.
func (d *Device) Sizes(p Property) (sizes []uint64) {
	for word := range slices.Chunk(answer(d.query(p)), 8) {
		if len(word) == 8 {
			sizes = append(sizes, binary.NativeEndian.Uint64(word))
		}
	}
	return sizes
}

// HasExtension reports whether the device has an extension, such as "cl_khr_fp64".
func (d *Device) HasExtension(name string) bool {
	return slices.Contains(strings.Fields(d.Text(Extensions)), name)
}

// Context owns a device's memory, programs and queues.
type Context struct {
	device *Device
	table  *C.zocl_table
	handle unsafe.Pointer
}

// NewContext makes a context of this device alone.
func (d *Device) NewContext() (*Context, error) {
	c := &Context{device: d, table: d.table}
	id := d.handle
	var status C.int32_t
	starting(func() { c.handle = C.zoclCreateContext(d.table, nil, 1, &id, nil, nil, &status) })
	if status != 0 {
		return nil, check("clCreateContext", status)
	}
	return c, nil
}

// Release ends the context.
func (c *Context) Release() error {
	return check("clReleaseContext", C.zoclReleaseContext(c.table, c.handle))
}
