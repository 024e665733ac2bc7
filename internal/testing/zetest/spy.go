// Package zetest puts a test between the device layer and a driver, to watch
// the calls, to fail them, or to make the driver look like another.
package zetest

/*
#cgo CFLAGS: -Wall -Werror
#include <level_zero/ze_api.h>
#include <stdlib.h>
#include "spy.h"
*/
import "C"

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// The results that tests give.
const (
	Success         ze.Result = C.ZE_RESULT_SUCCESS
	DeviceLost      ze.Result = C.ZE_RESULT_ERROR_DEVICE_LOST
	InvalidArgument ze.Result = C.ZE_RESULT_ERROR_INVALID_ARGUMENT
	OutOfMemory     ze.Result = C.ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
)

// Call is a call on its way to the driver.
type Call struct {
	Name string
	Args *[C.ZT_ARGS]uintptr
	spy  *Spy
}

// Forward makes the call.
func (c Call) Forward() ze.Result {
	result := ze.Result(C.zt_forward(c.spy.driver(c.Name), (*C.uintptr_t)(unsafe.Pointer(c.Args))))
	if kind, change := c.effect(); result == Success && change != 0 || c.Name == "zeModuleCreate" || c.Name == "zeModuleDynamicLink" {
		c.spy.mu.Lock()
		defer c.spy.mu.Unlock()
		if result == Success && change != 0 {
			c.spy.live[kind] += change
		}
		if c.Name == "zeModuleCreate" && *Out[uintptr](c, 4) != 0 || c.Name == "zeModuleDynamicLink" && *Out[uintptr](c, 2) != 0 {
			c.spy.live["zeModuleBuildLog"]++
		}
	}
	return result
}

// effect tells which kind of object the call makes or ends.
func (c Call) effect() (kind string, change int) {
	for verb, change := range map[string]int{"Create": 1, "Alloc": 1, "Destroy": -1, "Free": -1} {
		if kind, _, found := strings.Cut(c.Name, verb); found {
			return kind, change
		}
	}
	return "", 0
}

// Releases reports whether the call ends an object.
func (c Call) Releases() bool {
	_, change := c.effect()
	return change < 0
}

// Out returns argument i as a pointer.
func Out[T any](c Call, i int) *T { return (*T)(C.zt_pointer(C.uintptr_t(c.Args[i]))) }

// Spy is a driver that passes calls to another. There is one at a time.
type Spy struct {
	driver ze.Lookup

	mu    sync.Mutex
	hook  func(Call) ze.Result
	calls []string
	live  map[string]int
}

var (
	current atomic.Pointer[Spy]
	slots   struct {
		sync.Mutex
		names []string
	}
)

// New spies on a driver until the test ends.
func New(t testing.TB, driver ze.Lookup) *Spy {
	s := &Spy{driver: driver, hook: Call.Forward, live: map[string]int{}}
	if !current.CompareAndSwap(nil, s) {
		t.Fatal("another test is spying")
	}
	t.Cleanup(func() { current.Store(nil) })
	return s
}

// Lookup gives the spy's entry points.
func (s *Spy) Lookup(name string) unsafe.Pointer {
	function := s.driver(name)
	if function == nil || name == "zeDriverGetLastErrorDescription" { // it only explains another call
		return function
	}
	slots.Lock()
	defer slots.Unlock()
	if !slices.Contains(slots.names, name) {
		slots.names = append(slots.names, name)
	}
	return C.zt_trampoline(C.int(slices.Index(slots.names, name)))
}

//export zetestCalled
func zetestCalled(slot C.int, args *C.uintptr_t) C.uint32_t {
	slots.Lock()
	c := Call{slots.names[slot], (*[C.ZT_ARGS]uintptr)(unsafe.Pointer(args)), current.Load()}
	slots.Unlock()
	c.spy.mu.Lock()
	hook := c.spy.hook
	c.spy.calls = append(c.spy.calls, c.Name)
	c.spy.mu.Unlock()
	return C.uint32_t(hook(c))
}

// Intercept has hook answer every call from now on.
func (s *Spy) Intercept(hook func(Call) ze.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// On has hook answer one call, and forwards the others.
func (s *Spy) On(name string, hook func(Call) ze.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	others := s.hook
	s.hook = func(c Call) ze.Result {
		if c.Name == name {
			return hook(c)
		}
		return others(c)
	}
}

// Calls returns the names of the calls since it was last asked.
func (s *Spy) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

// Live counts the driver's objects that have not been destroyed, by kind.
func (s *Spy) Live() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.live, func(_ string, n int) bool { return n == 0 })
	return maps.Clone(s.live)
}

// Disguise is what a device is to say of itself. A zero leaves the truth.
type Disguise struct {
	Type       ze.DeviceType
	Discrete   bool
	Integrated bool
	MaxAlloc   uint64
	DeviceID   uint32
	OlderSPIRV bool   // it takes 1.2
	Extension  string // the only one that its driver has
}

// NPU is the type of a device that runs no SPIR-V.
const NPU ze.DeviceType = C.ZE_DEVICE_TYPE_VPU

// Apply forwards a call, and changes its answer if that describes a device.
func (d Disguise) Apply(c Call) ze.Result {
	result := c.Forward()
	switch c.Name {
	case "zeDeviceGetProperties":
		p := Out[C.ze_device_properties_t](c, 1)
		if p.deviceId = C.uint32_t(d.DeviceID); d.Type != 0 {
			p._type = C.ze_device_type_t(d.Type)
		}
		if d.Discrete {
			p.flags &^= C.ZE_DEVICE_PROPERTY_FLAG_INTEGRATED
		}
		if d.Integrated {
			p.flags |= C.ZE_DEVICE_PROPERTY_FLAG_INTEGRATED
		}
		if d.MaxAlloc != 0 {
			p.maxMemAllocSize = C.uint64_t(d.MaxAlloc)
		}
	case "zeDriverGetExtensionProperties":
		if d.Extension != "" {
			*Out[C.uint32_t](c, 1) = 1
			if p := Out[C.ze_driver_extension_properties_t](c, 2); p != nil {
				copy(unsafe.Slice((*byte)(unsafe.Pointer(&p.name)), len(p.name)), d.Extension+"\x00")
			}
		}
	case "zeDeviceGetModuleProperties":
		if d.OlderSPIRV {
			Out[C.ze_device_module_properties_t](c, 1).spirvVersionSupported = 1<<16 | 2
		}
	}
	return result
}

// Source returns what a zeModuleCreate is to build.
func (c Call) Source() ze.Source {
	desc := Out[C.ze_module_desc_t](c, 2)
	return ze.Source{
		Code:   C.GoBytes(unsafe.Pointer(desc.pInputModule), C.int(desc.inputSize)),
		Native: desc.format == C.ZE_MODULE_FORMAT_NATIVE, Options: C.GoString(desc.pBuildFlags),
	}
}

// Exit ends the process as C does, so that the loader's leak checker reports.
func Exit(code int) { C.exit(C.int(code)) }

// WithoutListWaits hides a driver's way to wait for a list, so that it gets the calls that a GPU's does.
func WithoutListWaits(driver ze.Lookup) ze.Lookup {
	return func(name string) unsafe.Pointer {
		if name == "zeCommandListHostSynchronize" {
			return nil
		}
		return driver(name)
	}
}

// MakeSynchronous changes the mode that a zeCommandListCreateImmediate asks for.
func (c Call) MakeSynchronous() {
	Out[C.ze_command_queue_desc_t](c, 2).mode = C.ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS
}

// ListOptions returns the flags of a zeCommandListCreateImmediate, and the type of its first extension structure or zero.
func (c Call) ListOptions() (flags, extension uint32) {
	desc := Out[C.ze_command_queue_desc_t](c, 2)
	if desc.pNext != nil {
		extension = uint32((*C.ze_base_desc_t)(desc.pNext).stype)
	}
	return uint32(desc.flags), extension
}

// ReplaceCode has a zeModuleCreate build other SPIR-V, and forwards it.
func (c Call) ReplaceCode(code []byte) ze.Result {
	desc, own := Out[C.ze_module_desc_t](c, 2), C.CBytes(code)
	defer C.free(own)
	original := *desc
	defer func() { *desc = original }()
	desc.pInputModule, desc.inputSize = (*C.uint8_t)(own), C.size_t(len(code))
	return c.Forward()
}
