// Package zetest puts a test between the device layer and a driver, to watch
// the calls, to fail them, or to make the driver look like another.
package zetest

/*
#cgo CFLAGS: -Wall -Werror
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
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Call is a call on its way to the driver.
type Call struct {
	Name string
	Args *[C.ZT_ARGS]uintptr
	spy  *Spy
}

// Forward makes the call, and counts the objects that it makes or ends.
func (c Call) Forward() spec.Result {
	result := spec.Result(C.zt_forward(c.spy.driver(c.Name), (*C.uintptr_t)(unsafe.Pointer(c.Args))))
	c.spy.mu.Lock()
	defer c.spy.mu.Unlock()
	if kind, change := c.effect(); result == spec.ResultSuccess && change != 0 {
		c.spy.live[kind] += change
	}
	// These two make a log even when they fail.
	if c.Name == "zeModuleCreate" && c.stored(4) || c.Name == "zeModuleDynamicLink" && c.stored(2) {
		c.spy.live["zeModuleBuildLog"]++
	}
	return result
}

// stored reports whether argument i points to a handle that is not null.
func (c Call) stored(i int) bool { return c.Args[i] != 0 && *Out[uintptr](c, i) != 0 }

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
func Out[T comparable](c Call, i int) *T { return (*T)(C.zt_pointer(C.uintptr_t(c.Args[i]))) }

// Spy is a driver that passes calls to another. There is one at a time.
type Spy struct {
	driver ze.Lookup

	mu    sync.Mutex
	hook  func(Call) spec.Result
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
	installed := current.CompareAndSwap(nil, s)
	if !installed {
		t.Fatal("another test is spying")
	}
	t.Cleanup(func() { current.Store(nil) })
	return s
}

// Unseen are the calls that a spy doesn't see: one that only explains another call, and those that return no result.
var Unseen = []string{
	"zeDriverGetLastErrorDescription",
	"zeDriverGetDefaultContext", "zerGetDefaultContext", "zerTranslateDeviceHandleToIdentifier", "zerTranslateIdentifierToDeviceHandle",
}

// Lookup gives the spy's entry points.
func (s *Spy) Lookup(name string) unsafe.Pointer {
	function := s.driver(name)
	if function == nil || slices.Contains(Unseen, name) {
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
func (s *Spy) Intercept(hook func(Call) spec.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// On has hook answer one call, and forwards the others.
func (s *Spy) On(name string, hook func(Call) spec.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	others := s.hook
	s.hook = func(c Call) spec.Result {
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

// Exit ends the process as C does, so that the loader's leak checker reports.
func Exit(code int) { C.exit(C.int(code)) }
