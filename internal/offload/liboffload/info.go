package liboffload

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
)

// Query is a method of Session whose name ends in Info. It returns a property's value in its C layout.
type Query func(s *Session, subject Handle, property uint32) ([]byte, error)

// GetInfo implements olGetDeviceInfo and the other functions of that form.
func (s *Session) GetInfo(query Query, subject Handle, property uint32, size uint64, out *byte) error {
	value, err := query(s, subject, property)
	switch {
	case size == 0:
		return errorf(InvalidSize, "PropSize is zero")
	case err != nil:
		return err
	case out == nil:
		return notNull("PropValue", out)
	case size < uint64(len(value)):
		return errorf(InvalidSize, "PropSize is %d, but the value takes %d bytes", size, len(value))
	}
	copy(unsafe.Slice(out, len(value)), value)
	return nil
}

// GetInfoSize implements olGetDeviceInfoSize and the other functions of that form.
func (s *Session) GetInfoSize(query Query, subject Handle, property uint32, out *uint64) error {
	value, err := query(s, subject, property)
	if err == nil {
		err = notNull("PropSizeRet", out)
	}
	if err == nil {
		*out = uint64(len(value))
	}
	return err
}

// The functions below encode a value as C lays it out.

func text(s string) []byte { return append([]byte(s), 0) }

// u32 saturates a number that is too large.
func u32[T int | uint32](n T) []byte {
	return device.Bytes([]uint32{uint32(min(uint64(n), math.MaxUint32))})
}

func u64[T int | uint64 | Handle](n T) []byte { return device.Bytes([]uint64{uint64(n)}) }

func boolean(b bool) []byte {
	if b {
		return []byte{1}
	}
	return []byte{0}
}

func dimensions(d device.Dim) []byte { return slices.Concat(u32(d.X), u32(d.Y), u32(d.Z)) }

// choose returns the value of a property. The values must be in the order of the header's enumeration.
func choose(property uint32, values ...[]byte) ([]byte, error) {
	if property >= uint32(len(values)) {
		return nil, errorf(InvalidEnumeration, "there is no property %d", property)
	}
	return values[property], nil
}

// PlatformInfo is a Query.
func (s *Session) PlatformInfo(h Handle, property uint32) ([]byte, error) {
	p, err := lookUp[*platform](s, h)
	if err != nil {
		return nil, err
	}
	const apiVersion = "v0.0.1"
	return choose(property, text(p.name), text(p.vendor), text(apiVersion), u32(p.backend))
}

// DeviceInfo is a Query. A property that Level Zero doesn't report is zero.
func (s *Session) DeviceInfo(h Handle, property uint32) ([]byte, error) {
	t, err := lookUp[*target](s, h)
	if err != nil {
		return nil, err
	}
	const typeGPU, typeCPU, typeHost = 2, 3, 4 // of ol_device_type_t
	// The bits of ol_device_fp_capability_flags_t.
	const (
		exactDivision = 1 << iota
		toNearest
		toZero
		toInfinity
		infinities
		denormals
		fusedMultiplyAdd
		wholeStandard = toNearest | toZero | toInfinity | infinities | denormals | fusedMultiplyAdd
	)
	p := t.properties
	kind, name, uid := typeCPU, p.Name, "LEVEL_ZERO-"+hex.EncodeToString(p.UUID[:])
	floats := wholeStandard | exactDivision
	// Those for doubles and halves, and a GPU's for floats, are the least that OpenCL requires.
	doubles, halves := wholeStandard, toNearest|infinities
	switch {
	case t.isHost:
		kind, name, uid = typeHost, "Virtual Host Device", "HOST"
	case p.Type == device.GPU:
		kind = typeGPU
		floats = toNearest | infinities
	}
	onlyIf := func(supported bool, n int) []byte {
		if !supported {
			n = 0
		}
		return u32(n)
	}
	maxItems := device.Dim{
		X: p.MaxGroups.X * p.MaxGroupSize.X,
		Y: p.MaxGroups.Y * p.MaxGroupSize.Y,
		Z: p.MaxGroups.Z * p.MaxGroupSize.Z,
	}
	scalar := u32(1) // SIMD lanes hold work-items, so a kernel gains nothing from vector types
	return choose(property,
		u32(kind),                         // TYPE
		u64(t.platform.handle),            // PLATFORM
		text(name),                        // NAME
		text(name),                        // PRODUCT_NAME
		text(uid),                         // UID
		text(vendorName(p.VendorID)),      // VENDOR
		text(fmt.Sprint(p.DriverVersion)), // DRIVER_VERSION
		u32(p.MaxGroupItems),              // MAX_WORK_GROUP_SIZE
		dimensions(p.MaxGroupSize),        // MAX_WORK_GROUP_SIZE_PER_DIMENSION
		u32(maxItems.X),                   // MAX_WORK_SIZE
		dimensions(maxItems),              // MAX_WORK_SIZE_PER_DIMENSION
		u32(p.VendorID),                   // VENDOR_ID
		u32(p.ComputeUnits),               // NUM_COMPUTE_UNITS
		u32(p.ClockRate),                  // MAX_CLOCK_FREQUENCY
		u32(0),                            // MEMORY_CLOCK_RATE
		u32(64),                           // ADDRESS_BITS
		u64(p.MaxAllocSize),               // MAX_MEM_ALLOC_SIZE
		u64(p.MemorySize),                 // GLOBAL_MEM_SIZE
		u64(p.MaxLocalSize),               // WORK_GROUP_LOCAL_MEM_SIZE
		u32(floats),                       // SINGLE_FP_CONFIG
		onlyIf(p.Float64, doubles),        // DOUBLE_FP_CONFIG
		onlyIf(p.Float16, halves),         // HALF_FP_CONFIG
		scalar,                            // NATIVE_VECTOR_WIDTH_CHAR
		scalar,                            // NATIVE_VECTOR_WIDTH_SHORT
		scalar,                            // NATIVE_VECTOR_WIDTH_INT
		scalar,                            // NATIVE_VECTOR_WIDTH_LONG
		scalar,                            // NATIVE_VECTOR_WIDTH_FLOAT
		onlyIf(p.Float64, 1),              // NATIVE_VECTOR_WIDTH_DOUBLE
		onlyIf(p.Float16, 1),              // NATIVE_VECTOR_WIDTH_HALF
	)
}

// vendorName names a PCI vendor id.
func vendorName(id uint32) string {
	switch id {
	case 0x8086:
		return "Intel"
	case 0x1022, 0x1002:
		return "AMD"
	}
	return "unknown"
}

// MemInfo is a Query, whose subject is an address.
func (s *Session) MemInfo(address Handle, property uint32) ([]byte, error) {
	if address == 0 {
		return nil, errorf(InvalidNullPointer, "Ptr is null")
	}
	t, a, found := s.allocationAt(uint64(address))
	if !found {
		return nil, errorf(NotFound, "the address is not in memory from olMemAlloc")
	}
	return choose(property, u64(t.handle), u64(a.Address()), u64(a.Size()), u32(a.kind))
}

// QueueInfo is a Query.
func (s *Session) QueueInfo(h Handle, property uint32) ([]byte, error) {
	q, err := lookUp[*queue](s, h)
	if err != nil {
		return nil, err
	}
	const propertyEmpty = 1
	empty := false
	if property == propertyEmpty { // polling the queue can start its work, so it is done only on request
		empty = q.isEmpty()
	}
	return choose(property, u64(q.target.handle), boolean(empty))
}

// EventInfo is a Query.
func (s *Session) EventInfo(h Handle, property uint32) ([]byte, error) {
	e, err := lookUp[*event](s, h)
	if err != nil {
		return nil, err
	}
	done, _ := e.Done() // failed work counts as complete; olSyncEvent reports the failure
	return choose(property, u64(e.queue.handle), boolean(done || e.createdComplete))
}

// SymbolInfo is a Query.
func (s *Session) SymbolInfo(h Handle, property uint32) ([]byte, error) {
	const propertyAddress, propertySize = 1, 2
	sym, err := lookUp[*symbol](s, h)
	switch {
	case err != nil:
		return nil, err
	case sym.kernel == nil:
		return choose(property, u32(kindGlobal), u64(sym.global.Address()), u64(sym.global.Size()))
	case property == propertyAddress || property == propertySize:
		return nil, errorf(SymbolKind, "a kernel has no address or size")
	}
	return choose(property, u32(kindKernel))
}
