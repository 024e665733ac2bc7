package liboffload

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
)

// Query is one of Session's methods that end in Info. It gives a property as C lays it out.
type Query func(s *Session, subject Handle, property uint32) ([]byte, error)

// GetInfo is the functions such as olGetDeviceInfo.
func (s *Session) GetInfo(query Query, subject Handle, property uint32, size uint64, out *byte) error {
	value, err := query(s, subject, property)
	switch {
	case size == 0:
		return errorf(InvalidSize, "PropSize is zero")
	case err != nil:
		return err
	case out == nil:
		return need("PropValue", out)
	case size < uint64(len(value)):
		return errorf(InvalidSize, "PropSize is %d, but the value takes %d bytes", size, len(value))
	}
	copy(unsafe.Slice(out, len(value)), value)
	return nil
}

// GetInfoSize is the functions such as olGetDeviceInfoSize.
func (s *Session) GetInfoSize(query Query, subject Handle, property uint32, out *uint64) error {
	value, err := query(s, subject, property)
	if err == nil {
		err = need("PropSizeRet", out)
	}
	if err == nil {
		*out = uint64(len(value))
	}
	return err
}

func text(s string) []byte { return append([]byte(s), 0) }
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

// choose takes the values in the order of their enumeration.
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

// DeviceInfo is a Query. What Level Zero doesn't tell is zero.
func (s *Session) DeviceInfo(h Handle, property uint32) ([]byte, error) {
	t, err := lookUp[*target](s, h)
	if err != nil {
		return nil, err
	}
	const typeGPU, typeCPU, typeHost = 2, 3, 4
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
	// For a GPU, these are what OpenCL requires of any.
	floats, doubles, halves := wholeStandard|exactDivision, wholeStandard, toNearest|infinities
	switch {
	case t.isHost:
		kind, name, uid = typeHost, "Virtual Host Device", "HOST"
	case p.Type == device.GPU:
		kind, floats = typeGPU, toNearest|infinities
	}
	vendor := map[uint32]string{0x8086: "Intel", 0x1022: "AMD", 0x1002: "AMD"}[p.VendorID]
	if vendor == "" {
		vendor = "unknown"
	}
	onlyIf := func(supported bool, n int) []byte {
		if !supported {
			n = 0
		}
		return u32(n)
	}
	most := device.Dim{X: p.MaxGroups.X * p.MaxGroupSize.X, Y: p.MaxGroups.Y * p.MaxGroupSize.Y, Z: p.MaxGroups.Z * p.MaxGroupSize.Z}
	scalar := u32(1) // work-items fill the lanes, so a kernel needs no vectors of its own
	return choose(property,
		u32(kind), u64(t.platform.handle), text(name), text(name), text(uid), text(vendor), text(fmt.Sprint(p.DriverVersion)),
		u32(p.MaxGroupItems), dimensions(p.MaxGroupSize), u32(most.X), dimensions(most),
		u32(p.VendorID), u32(p.ComputeUnits), u32(p.ClockRate), u32(0), u32(64),
		u64(p.MaxAllocSize), u64(p.MemorySize), u64(p.MaxLocalSize),
		u32(floats), onlyIf(p.Float64, doubles), onlyIf(p.Float16, halves),
		scalar, scalar, scalar, scalar, scalar, onlyIf(p.Float64, 1), onlyIf(p.Float16, 1))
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
	return choose(property, u64(q.target.handle), boolean(property == 1 && q.isEmpty()))
}

// EventInfo is a Query.
func (s *Session) EventInfo(h Handle, property uint32) ([]byte, error) {
	e, err := lookUp[*event](s, h)
	if err != nil {
		return nil, err
	}
	done, _ := e.Done() // failed work is complete too, and olSyncEvent tells of it
	return choose(property, u64(e.queue.handle), boolean(done || e.bornComplete))
}

// SymbolInfo is a Query.
func (s *Session) SymbolInfo(h Handle, property uint32) ([]byte, error) {
	sym, err := lookUp[*symbol](s, h)
	switch {
	case err != nil:
		return nil, err
	case sym.kernel == nil:
		return choose(property, u32(kindGlobal), u64(sym.global.Address()), u64(sym.global.Size()))
	case property == 1 || property == 2:
		return nil, errorf(SymbolKind, "a kernel has no address or size")
	}
	return choose(property, u32(kindKernel))
}
