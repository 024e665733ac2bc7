// Package omptarget is the host side of OpenMP offloading, on package plugin. It takes the place of
// LLVM's libomptarget, so that programs which clang compiled run on zeoffload's devices. It reads
// the structures that clang generates, and package libzeoffload exports it under the C names.
//
//	#pragma omp target map(tofrom: a[0:n])
//	a[0]++;
//
// For that region, clang calls __tgt_target_kernel, which is Runtime.Launch. It allocates a device
// counterpart of a, copies a to it, launches the region's kernel, copies a back and frees the counterpart.
//
// The files follow the life of a program:
//
//   - library.go, load.go, dependencies.go and program.go register and load its images;
//   - construct.go, enter.go, exit.go, update.go and table.go keep the device data environment;
//   - region.go, arguments.go, geometry.go and environment.go launch its regions;
//   - routines.go and interop.go have the routines of omp.h;
//   - observe.go and observe_operations.go report all that to profiles and tools.
//
// Everything here is safe for concurrent use.
package omptarget

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/offload/loaderlock"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget/profile"
	"github.com/zeoffload/zeoffload/internal/support/private"
	"github.com/zeoffload/zeoffload/internal/support/queuepool"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/plugin"
)

// Host is what the runtime needs from the process.
type Host struct {
	Plugin *plugin.Plugin
	Stderr io.Writer
	// Fatal ends the program. It is called if the devices that the user selected can't be found.
	Fatal func(error)
	// Expand calls a user-defined mapper on one item, and appends the items that it produces.
	Expand func(items []Item, mapper unsafe.Pointer, of Item) []Item
	// InExecutable reports whether an address is in the main program, and not in a shared library.
	InExecutable func(address unsafe.Pointer) bool
	// IsGlobal reports whether a name is in the dynamic loader's global scope, where every library sees the same symbol.
	IsGlobal func(name string) bool
	// LoaderLock is held while the devices are found, and while one is opened.
	LoaderLock loaderlock.Lock
	// OnCPUDevice reports whether an address is in the CPU device's memory, such as its kernels' heap.
	OnCPUDevice func(address uint64) bool
	// ShareMemory, if it is not nil, tells the CPU device's checks that kernels may use the host's memory.
	ShareMemory func()
}

// Runtime is the state of offloading in one process.
type Runtime struct {
	host                  Host
	disabled, mandatory   bool             // from OMP_TARGET_OFFLOAD
	freshMemory           bool             // the settings rule out reusing device memory between regions
	maxTeams, threadLimit uint64           // for a construct with no clause that sets them; zero if unset
	info                  atomic.Uint32    // the bits of LIBOMPTARGET_INFO
	targets               func() []*target // finds the devices at its first call

	requires    atomic.Uint64 // the clauses of all requires directives
	fromClang22 atomic.Bool   // clang 22 built the last registered library that has a region
	hidden      atomic.Bool   // the program has regions but no usable image, and so sees no device
	changes     atomic.Uint64 // counts the calls of Register and Unregister

	observers atomic.Pointer[[]profile.Observer] // nil if there are none
	sites     sync.Map                           // from siteKey to *profile.Site

	// mu is never held during a load, because another thread may exit meanwhile, which calls Unregister.
	mu        sync.Mutex
	libraries []*library // in the order of registration
}

// New reads the environment variables. It looks for devices only when one is needed.
func New(host Host) (*Runtime, error) {
	r := &Runtime{host: host}
	switch policy := setting("OMP_TARGET_OFFLOAD"); strings.ToLower(policy) {
	case "mandatory":
		r.mandatory = true
	case "disabled":
		r.disabled = true
	case "default", "":
	default:
		return nil, fmt.Errorf("OMP_TARGET_OFFLOAD is %q; expected mandatory, disabled or default", policy)
	}
	if text := setting("LIBOMPTARGET_INFO"); text != "" {
		bits, err := strconv.ParseInt(text, 0, 33)
		if err != nil {
			return nil, fmt.Errorf("LIBOMPTARGET_INFO is %q; expected a number, such as -1 for everything", text)
		}
		r.SetInfo(uint32(bits))
	}
	ours := settings.Current()
	r.freshMemory = ours.Strict || ours.Check || ours.PoolSize != settings.DefaultPoolSize
	r.maxTeams = limitSetting("OMP_NUM_TEAMS")
	r.threadLimit = limitSetting("OMP_TEAMS_THREAD_LIMIT")
	r.targets = loaderlock.OnceValue(r.host.LoaderLock, func() (targets []*target) {
		visible, err := host.Plugin.Visible()
		if err != nil {
			host.Fatal(err)
		}
		for number, choice := range visible {
			targets = append(targets, newTarget(r, number, choice))
		}
		return targets
	})
	return r, nil
}

// setting reads one of OpenMP's variables.
func setting(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// limitSetting reads a number from one of OpenMP's variables, or returns zero.
// libomp reads the same variable, so it is left to warn about a bad value.
func limitSetting(name string) uint64 {
	n, err := strconv.ParseUint(setting(name), 10, 31)
	if err != nil {
		return 0
	}
	return n
}

// NumDevices is omp_get_num_devices. It is also the host's device number.
func (r *Runtime) NumDevices() int { return len(r.visible()) }

// visible returns the devices that the program sees.
func (r *Runtime) visible() []*target {
	if r.disabled || r.hidden.Load() {
		return nil
	}
	return r.targets()
}

// initialDevice is omp_initial_device, which OpenMP 5.2 added as a second number for the host.
const initialDevice = -1

// IsHost reports whether a device number is the host's.
func (r *Runtime) IsHost(number int) bool { return number == initialDevice || number == r.NumDevices() }

// Mandatory reports whether a routine that is given a bad device must end the program.
func (r *Runtime) Mandatory() bool { return r.mandatory }

// DeviceError is a device number that names no device.
type DeviceError struct{ number, count int }

func (e *DeviceError) Error() string {
	return fmt.Sprintf("there is no device %d: the host is number %d, after the devices", e.number, e.count)
}

// opened returns the device with a number, and opens it if need be. It returns nil for the host.
func (r *Runtime) opened(number int) (*target, error) {
	targets := r.visible()
	switch count := len(targets); {
	case number == initialDevice || number == count:
		return nil, nil
	case number < 0 || number > count:
		return nil, &DeviceError{number, count}
	}
	t := targets[number]
	return t, t.open()
}

// loaded is like opened, but also loads every registered image and runs its constructors.
func (r *Runtime) loaded(number int) (*target, error) {
	t, err := r.opened(number)
	if t == nil || err != nil {
		return nil, err
	}
	return t, t.loadNewLibraries()
}

// forConstruct returns the device for a construct, or nil if the construct is to run on the host.
func (r *Runtime) forConstruct(number int) (*target, error) {
	if r.hidden.Load() && r.mandatory {
		return nil, fmt.Errorf("OMP_TARGET_OFFLOAD is mandatory, but %w", r.whyHidden())
	}
	t, err := r.loaded(number)
	if t == nil && r.NumDevices() == 0 { // with no devices, any number means the host
		return nil, nil
	}
	return t, err
}

// target is one device and its data environment.
type target struct {
	runtime    *Runtime
	number     int
	properties device.Properties
	open       func() error
	device     *plugin.Device

	idle queuepool.Pool[construct] // each construct has a queue of its own

	// Loading; see loadNewLibraries.
	building     chan struct{} // a semaphore, held by the thread that is building
	constructing sync.Mutex    // held from the start of a module's constructors until it is in the tables
	wins         uint64        // how many attempts have won constructing
	changes      atomic.Uint64 // Runtime.changes when the images were last loaded

	mu          sync.Mutex
	table       table
	busy        int       // how many steps are copying without the lock
	copiesDone  sync.Cond // signalled when one of those finishes
	steps       uint64    // counts the steps; see construct
	programs    []*program
	regions     map[uint64]*region
	allocations map[uint64]device.Memory // from omp_target_alloc and LLVM's allocators, by address
}

func newTarget(r *Runtime, number int, choice plugin.Choice) *target {
	t := &target{
		runtime:     r,
		number:      number,
		properties:  choice.Properties,
		building:    make(chan struct{}, 1),
		regions:     map[uint64]*region{},
		allocations: map[uint64]device.Memory{},
	}
	t.copiesDone.L = &t.mu
	t.open = loaderlock.OnceValue(r.host.LoaderLock, func() (err error) {
		t.device, err = r.host.Plugin.Device(choice.Selector)
		if err != nil {
			return t.wrapError(err)
		}
		return nil
	})
	return t
}

// wrapError adds the device's number and name to an error.
func (t *target) wrapError(err error) error {
	return fmt.Errorf("device %d (%s): %w", t.number, t.properties.Name, err)
}

// sharesMemory reports whether the program requires unified_shared_memory.
func (t *target) sharesMemory() bool { return t.runtime.requires.Load()&requiresSharedMemory != 0 }

func (t *target) at(address, size uint64) device.Memory { return t.device.MemoryAt(address, int(size)) }

// deviceAPI is the part of package device that is not exported.
var (
	deviceAPI = private.API(new(device.Device))
	pluginAPI = private.API(new(plugin.Plugin))
)

// OpenPlugin opens the plugin for a Host.
func OpenPlugin(options ...plugin.Option) (*plugin.Plugin, error) {
	return plugin.Open(append(options, pluginAPI.WithTargetRegions())...)
}
