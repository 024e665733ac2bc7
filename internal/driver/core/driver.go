package core

import (
	"crypto/sha256"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Options say how a driver behaves.
type Options struct {
	// Strict turns on strict mode; see strict.go.
	Strict bool
	// System says that it is one of the system's drivers, which any program may get from a loader.
	// Such a program has no other way to choose, so the driver obeys ZEOFFLOAD_CHECK,
	// ZEOFFLOAD_CPU_AS_GPU and ZE_AFFINITY_MASK, and it prints the reason for each fault.
	System bool
	// Imports are C functions that the kernels of every context can call; see Context.SetImports.
	Imports map[string]unsafe.Pointer
	// Rewrite, unless it is nil, edits the SPIR-V of each module. It also returns build options to add.
	Rewrite func(code []byte) (_ []byte, options string, _ error)
}

// Driver is a ze_driver_handle_t. It has one device, and lives as long as the process.
type Driver struct {
	handle spec.DriverHandle
	device *Device
}

// NewDriver makes a driver for a back end's device.
func NewDriver(hardware full.Device, options Options) spec.DriverHandle {
	device := &Device{backend: hardware, info: hardware.Info(), options: options}
	device.handle = devices.add(device)
	d := &Driver{device: device}
	d.handle = drivers.add(d)
	return d.handle
}

func uuidOf(text string) [16]byte {
	sum := sha256.Sum256([]byte(text))
	return [16]byte(sum[:])
}

// setName fills a field that holds a C string, and cuts a name that is too long for it.
func setName(field *[256]byte, name string) { copy(field[:len(field)-1], name) }

// GetApiVersion is zeDriverGetApiVersion.
func (d *Driver) GetApiVersion(version *spec.ApiVersion) error { //nolint:revive // the generated exports call it by Level Zero's name
	*version = spec.ApiVersion(spec.Version(7))
	if d.device.options.Strict { // as on Debian 12's GPUs, so that callers do without in-order lists
		*version = spec.ApiVersion(spec.Version(4))
	}
	return nil
}

// GetProperties is zeDriverGetProperties.
func (d *Driver) GetProperties(p *spec.DriverProperties) error {
	p.DriverVersion = 1
	p.Uuid = uuidOf("zeoffload " + d.device.info.Compiler)
	return d.device.answerExtensions(p.PNext, nil)
}

// GetIpcProperties is zeDriverGetIpcProperties. The driver shares nothing between processes.
func (d *Driver) GetIpcProperties(p *spec.DriverIpcProperties) error {
	p.Flags = 0
	return nil
}

// GetExtensionProperties is zeDriverGetExtensionProperties.
func (d *Driver) GetExtensionProperties(count *uint32, out *spec.DriverExtensionProperties) error {
	names := []string{spec.GlobalOffsetExtension}
	if d.device.info.Images {
		names = append(names, imageExtensions...)
	}
	extensions := make([]spec.DriverExtensionProperties, len(names))
	for i, name := range names {
		extensions[i].Version = spec.Version(0)
		setName(&extensions[i].Name, name)
	}
	Enumerate(count, out, extensions)
	return nil
}

// DeviceGet is zeDeviceGet.
func (d *Driver) DeviceGet(count *uint32, out *spec.DeviceHandle) error {
	visible := []spec.DeviceHandle{d.device.handle}
	if d.device.options.System && isMasked() {
		visible = nil
	}
	Enumerate(count, out, visible)
	return nil
}

// isMasked reports whether ZE_AFFINITY_MASK hides device 0, which is its own only sub-device.
func isMasked() bool {
	mask := os.Getenv("ZE_AFFINITY_MASK")
	return mask != "" && !slices.ContainsFunc(strings.Split(mask, ","), func(entry string) bool {
		entry = strings.TrimSpace(entry)
		return entry == "0" || entry == "0.0"
	})
}
