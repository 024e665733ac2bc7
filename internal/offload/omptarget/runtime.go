// Package omptarget is OpenMP's offload runtime over package plugin: the device
// data environment, and the launch of target regions. It reads the structures
// that clang passes to libomptarget; cmd/libzeoffload gives it the C names.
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
	"github.com/zeoffload/zeoffload/internal/support/queuepool"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/plugin"
)

// Host is what the runtime needs from the process.
type Host struct {
	Plugin *plugin.Plugin
	Stderr io.Writer
	// Fatal ends the program, if it is not to have the devices that it asked for.
	Fatal func(error)
	// Expand calls a user-defined mapper, and appends what it gives to items.
	Expand func(items []Item, mapper unsafe.Pointer, of Item) []Item
	// InExecutable reports whether an address is in the main program, and not in a shared library.
	InExecutable func(address unsafe.Pointer) bool
	// IsGlobal reports whether the dynamic loader gives every library the same symbol for a name.
	IsGlobal func(name string) bool
	// LoaderLock is held while the devices are found, and while one is opened.
	LoaderLock loaderlock.Lock
	// OnCPUDevice reports whether an address is in memory of the CPU device's, such as its kernels' heap.
	OnCPUDevice func(address uint64) bool
}

// Runtime is the state of offloading in one process.
type Runtime struct {
	host                   Host
	disabled, mandatory    bool
	freshMemory            bool   // the user wants no memory reused
	mostTeams, mostThreads uint64 // where a construct has no clause for them; or zero
	info                   atomic.Uint32
	targets                func() []*target

	requires    atomic.Uint64
	fromClang22 atomic.Bool   // the last library that has a region is
	hidden      atomic.Bool   // there are images, but none for these devices
	changes     atomic.Uint64 // counts registrations

	// mu is never held during a load, as an exit on another thread calls Unregister.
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
	for name, limit := range map[string]*uint64{"OMP_NUM_TEAMS": &r.mostTeams, "OMP_TEAMS_THREAD_LIMIT": &r.mostThreads} {
		// libomp reads these too, and is the one to complain of them.
		if n, err := strconv.ParseUint(setting(name), 10, 31); err == nil {
			*limit = n
		}
	}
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

// NumDevices is omp_get_num_devices. It is also the host's device number.
func (r *Runtime) NumDevices() int {
	if r.disabled || r.hidden.Load() {
		return 0
	}
	return len(r.targets())
}

// initialDevice is OpenMP 5.2's other number for the host.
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

// opened returns a device for a routine, or nil for the host.
func (r *Runtime) opened(number int) (*target, error) {
	switch count := r.NumDevices(); {
	case number == initialDevice || number == count:
		return nil, nil
	case number < 0 || number > count:
		return nil, &DeviceError{number, count}
	}
	t := r.targets()[number]
	return t, t.open()
}

// loaded is opened, with every image loaded and constructed.
func (r *Runtime) loaded(number int) (*target, error) {
	t, err := r.opened(number)
	if t == nil || err != nil {
		return nil, err
	}
	return t, t.catchUp()
}

// forConstruct returns nil if the construct is to run on the host.
func (r *Runtime) forConstruct(number int) (*target, error) {
	switch {
	case r.hidden.Load() && r.mandatory:
		return nil, fmt.Errorf("OMP_TARGET_OFFLOAD is mandatory, but %w", r.whyHidden())
	case r.NumDevices() == 0:
		return nil, nil
	}
	return r.loaded(number)
}

// target is one device and its data environment.
type target struct {
	runtime    *Runtime
	number     int
	properties device.Properties
	open       func() error
	device     *plugin.Device

	idle queuepool.Pool[construct] // each construct has a queue of its own

	building     chan struct{} // full while a thread builds, so that others needn't
	constructing sync.Mutex    // held from a module's constructors until it is in the tables
	wins         uint64        // how many attempts have held that
	changes      atomic.Uint64 // the runtime's count, when the images were last loaded

	mu          sync.Mutex
	table       table
	busy        int       // how many constructs are copying for mappings that they hold
	settled     sync.Cond // one of them has finished
	steps       uint64    // numbers each entry to a construct, and each exit
	programs    []*program
	regions     map[uint64]*region
	allocations map[uint64]device.Memory // from omp_target_alloc and its kin
}

func newTarget(r *Runtime, number int, choice plugin.Choice) *target {
	t := &target{runtime: r, number: number, properties: choice.Properties, regions: map[uint64]*region{}, allocations: map[uint64]device.Memory{}}
	t.settled.L = &t.mu
	t.building = make(chan struct{}, 1)
	t.open = loaderlock.OnceValue(r.host.LoaderLock, func() (err error) {
		if t.device, err = r.host.Plugin.Device(choice.Selector); err != nil {
			return t.blame(err)
		}
		return nil
	})
	return t
}

func (t *target) blame(err error) error {
	return fmt.Errorf("device %d (%s): %w", t.number, t.properties.Name, err)
}

func (t *target) sharesMemory() bool { return t.runtime.requires.Load()&requiresSharedMemory != 0 }

func (t *target) at(address, size uint64) device.Memory { return t.device.MemoryAt(address, int(size)) }
