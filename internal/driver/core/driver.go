package core

import (
	"crypto/sha256"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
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

	defaultLock    sync.Mutex
	defaultContext spec.ContextHandle // zero until a client asks for it
}

const (
	// apiMinor is the last version of the API all of whose calls the driver has, other than those of extensions.
	apiMinor = 14
	// driverVersion is low, as clients take a high one to be Intel's, and infer features from it.
	driverVersion = 1
)

// NewDriver makes a driver for a back end's device.
func NewDriver(hardware full.Device, options Options) spec.DriverHandle {
	device := &Device{backend: hardware, info: hardware.Info(), options: options}
	device.handle = devices.add(device)
	device.memory = sysmanMems.add(&SysmanMem{device})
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
	*version = spec.ApiVersion(spec.Version(apiMinor))
	if d.device.options.Strict { // as on Debian 12's GPUs, so that callers do without in-order lists
		*version = spec.ApiVersion(spec.Version(4))
	}
	return nil
}

// GetProperties is zeDriverGetProperties.
func (d *Driver) GetProperties(p *spec.DriverProperties) error {
	p.DriverVersion = driverVersion
	p.Uuid = uuidOf("zeoffload " + d.device.info.Compiler)
	return d.device.answerExtensions(p.PNext, nil)
}

// GetIpcProperties is zeDriverGetIpcProperties.
func (d *Driver) GetIpcProperties(p *spec.DriverIpcProperties) error {
	p.Flags = spec.IpcPropertyFlagEventPool
	if d.device.info.MapsFiles {
		p.Flags |= spec.IpcPropertyFlagMemory
	}
	return nil
}

// commonExtensions are those that the driver has on every device.
var commonExtensions = []string{
	spec.GlobalOffsetExtension,
	"ZE_experimental_event_pool_counter_based",
	"ZE_experimental_event_query_timestamps",
	"ZE_experimental_immediate_command_list_append",
	"ZE_experimental_module_program",
	"ZE_experimental_scheduling_hints",
	"ZE_extension_eu_count",
	"ZE_extension_event_query_kernel_timestamps",
	"ZE_extension_kernel_max_group_size_properties",
	"ZE_extension_memory_free_policies",
}

// GetExtensionProperties is zeDriverGetExtensionProperties.
func (d *Driver) GetExtensionProperties(count *uint32, out *spec.DriverExtensionProperties) error {
	names := slices.Clone(commonExtensions)
	if d.device.info.FloatAtomics {
		names = append(names, "ZE_extension_float_atomics")
	}
	if d.device.info.MapsFiles {
		names = append(names, "ZE_extension_ipc_mem_handle_type", "ZE_extension_virtual_mem_readonly_properties")
	}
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
	Enumerate(count, out, d.Devices())
	return nil
}

// Devices returns the driver's device, unless that is hidden.
func (d *Driver) Devices() []spec.DeviceHandle {
	if d.device.options.System && isMasked() {
		return nil
	}
	return []spec.DeviceHandle{d.device.handle}
}

var errDefaultContext = Because(errArgument, errors.New("the default context is the driver's, and can't be destroyed"))

// GetDefaultContext is zeDriverGetDefaultContext.
func (d *Driver) GetDefaultContext() (spec.ContextHandle, error) {
	d.defaultLock.Lock()
	defer d.defaultLock.Unlock()
	if d.defaultContext != 0 {
		return d.defaultContext, nil
	}
	if err := d.ContextCreate(nil, &d.defaultContext); err != nil {
		return 0, err
	}
	contexts.find(d.defaultContext).isDefault = true
	return d.defaultContext, nil
}

// isMasked reports whether ZE_AFFINITY_MASK hides device 0, which is its own only sub-device.
func isMasked() bool {
	mask := os.Getenv("ZE_AFFINITY_MASK")
	return mask != "" && !slices.ContainsFunc(strings.Split(mask, ","), func(entry string) bool {
		entry = strings.TrimSpace(entry)
		return entry == "0" || entry == "0.0"
	})
}
