package core

// As much of Sysman as tools need to list a device: its properties and its memory. Sysman's
// handles for drivers and devices are the core API's, so a program may also cast one to the other.

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// SysmanMem is a zes_mem_handle_t. Each device has one.
type SysmanMem struct{ device *Device }

// SysmanDriverGetExtensionProperties is zesDriverGetExtensionProperties.
func (d *Driver) SysmanDriverGetExtensionProperties(count *uint32, out *spec.SysmanDriverExtensionProperties) error {
	mapping := spec.SysmanDriverExtensionProperties{Version: spec.Version(0)}
	setName(&mapping.Name, "ZES_experimental_sysman_device_mapping")
	Enumerate(count, out, []spec.SysmanDriverExtensionProperties{mapping})
	return nil
}

// SysmanDeviceGet is zesDeviceGet.
func (d *Driver) SysmanDeviceGet(count *uint32, out *spec.DeviceHandle) error {
	return d.DeviceGet(count, out)
}

// SysmanDriverGetDeviceByUuidExp is zesDriverGetDeviceByUuidExp.
func (d *Driver) SysmanDriverGetDeviceByUuidExp(uuid spec.SysmanUuid, out *spec.DeviceHandle, onSubdevice *uint8, subdevice *uint32) error { //nolint:revive // Level Zero's name
	var p spec.DeviceProperties
	if err := d.device.GetProperties(&p); err != nil {
		return err
	}
	if p.Uuid != uuid.Id {
		return errArgument
	}
	*out = d.device.handle
	*onSubdevice = 0
	*subdevice = 0
	return nil
}

// SysmanDeviceGetProperties is zesDeviceGetProperties.
func (d *Device) SysmanDeviceGetProperties(p *spec.SysmanDeviceProperties) error {
	*p = spec.SysmanDeviceProperties{Stype: p.Stype, PNext: p.PNext}
	p.Core.Stype = spec.StructureTypeDeviceProperties
	if err := d.GetProperties(&p.Core); err != nil {
		return err
	}
	for _, field := range []*[64]byte{&p.SerialNumber, &p.BoardNumber, &p.BrandName, &p.VendorName} {
		copy(field[:], "unknown") // as the specification says
	}
	copy(p.ModelName[:len(p.ModelName)-1], p.Core.Name[:])
	copy(p.DriverVersion[:], fmt.Sprint(driverVersion))
	if more := findExtension[spec.SysmanDeviceExtProperties](p.PNext, spec.SysmanStructureTypeDeviceExtProperties); more != nil {
		more.Uuid.Id = p.Core.Uuid
		more.Type = p.Core.Type
		more.Flags = p.Core.Flags
	}
	return nil
}

// SysmanDeviceGetState is zesDeviceGetState. The device never needs a reset or a repair.
func (d *Device) SysmanDeviceGetState(state *spec.SysmanDeviceState) error {
	*state = spec.SysmanDeviceState{Stype: state.Stype, PNext: state.PNext}
	return nil
}

// SysmanDeviceGetSubDevicePropertiesExp is zesDeviceGetSubDevicePropertiesExp. There are none.
func (d *Device) SysmanDeviceGetSubDevicePropertiesExp(count *uint32, _ uintptr) error {
	return none(count)
}

// SysmanDeviceEnumFabricPorts is zesDeviceEnumFabricPorts. There are none.
func (d *Device) SysmanDeviceEnumFabricPorts(count *uint32, _ uintptr) error { return none(count) }

// SysmanDeviceEnumFans is zesDeviceEnumFans. The driver controls none.
func (d *Device) SysmanDeviceEnumFans(count *uint32, _ uintptr) error { return none(count) }

// SysmanDeviceEnumFrequencyDomains is zesDeviceEnumFrequencyDomains. The driver controls none.
func (d *Device) SysmanDeviceEnumFrequencyDomains(count *uint32, _ uintptr) error { return none(count) }

// SysmanDeviceEnumPowerDomains is zesDeviceEnumPowerDomains. The driver controls none.
func (d *Device) SysmanDeviceEnumPowerDomains(count *uint32, _ uintptr) error { return none(count) }

func none(count *uint32) error {
	*count = 0
	return nil
}

// SysmanDeviceEnumMemoryModules is zesDeviceEnumMemoryModules.
func (d *Device) SysmanDeviceEnumMemoryModules(count *uint32, out *spec.SysmanMemHandle) error {
	Enumerate(count, out, []spec.SysmanMemHandle{d.memory})
	return nil
}

// SysmanMemoryGetProperties is zesMemoryGetProperties.
func (m *SysmanMem) SysmanMemoryGetProperties(p *spec.SysmanMemProperties) error {
	const unknown = ^uint32(0) // -1
	d := m.device
	*p = spec.SysmanMemProperties{Stype: p.Stype, PNext: p.PNext, PhysicalSize: d.info.MemorySize, BusWidth: unknown, NumChannels: unknown}
	p.Type = spec.SysmanMemTypeDdr // there is no value for unknown
	p.Location = spec.SysmanMemLocDevice
	if d.info.Integrated && !d.options.Strict {
		p.Location = spec.SysmanMemLocSystem
	}
	return nil
}

// SysmanMemoryGetState is zesMemoryGetState. What is free is what this process has not
// allocated or, if the memory is the host's and Linux has less than that available, what Linux has.
func (m *SysmanMem) SysmanMemoryGetState(state *spec.SysmanMemState) error {
	d := m.device
	size := d.info.MemorySize
	*state = spec.SysmanMemState{Stype: state.Stype, PNext: state.PNext, Size: size, Free: size - min(size, d.allocatedBytes())}
	if !d.info.Integrated {
		return nil
	}
	available, err := availableMemory()
	state.Free = min(state.Free, available)
	return err
}

func (d *Device) allocatedBytes() (total uint64) {
	regions.RLock()
	defer regions.RUnlock()
	for r := range regions.byAddress.Values() {
		if r.context.device.backend == d.backend && r.origin == allocated && (r.kind != backend.HostMemory || d.info.Integrated) {
			total += uint64(r.size)
		}
	}
	return total
}

func availableMemory() (uint64, error) {
	text, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "MemAvailable:")
	var kibibytes uint64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, errors.New("/proc/meminfo has no MemAvailable")
	}
	return kibibytes << 10, nil
}
