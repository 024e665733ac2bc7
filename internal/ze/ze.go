// Package ze is the binding to Level Zero. It calls through a Table of function pointers, so
// that the system's loader and a driver that is linked into the program look the same.
//
// Table has a method for each call, generated from the folder "table". The other types wrap
// the calls that package device makes, with Go's errors and memory. They have no policy:
//
//	api := ze.Bind(lookup)
//	err := api.Init()
//	devices, err := api.Devices()
//	context, err := devices[0].NewContext()
package ze

//go:generate go run ./gen

/*
#cgo CFLAGS: -Wall -Werror
#cgo LDFLAGS: -ldl
#include <stdint.h>
*/
import "C"

import (
	"errors"
	"runtime"
	"strings"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// Lookup returns the C function for a name such as "zeInit", or nil.
type Lookup func(name string) unsafe.Pointer

// NewTable looks up every call. One that is missing answers "unsupported".
func NewTable(lookup Lookup) *Table {
	t := new(Table)
	fields := (*[len(callNames)]uintptr)(unsafe.Pointer(t))
	for i, name := range callNames {
		fields[i] = uintptr(lookup(name))
	}
	return onHeap(t)
}

// onHeap makes a table escape, so that it never moves and C can take its address as a number.
func onHeap(t *Table) *Table {
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(t)
	return t
}

// address is how C gets the table. Passing a number spares cgo's check of the pointer on every call.
func (t *Table) address() C.uintptr_t { return C.uintptr_t(uintptr(unsafe.Pointer(t))) }

// cString returns s in Go's memory, with the NUL that C expects.
func cString(s string) *byte { return unsafe.SliceData(append([]byte(s), 0)) }

// chain pins an extension structure, and returns it as the value of a pNext.
func chain[T comparable](extension *T, pins *runtime.Pinner) uintptr {
	pins.Pin(extension)
	return uintptr(unsafe.Pointer(extension))
}

// API is a loader or a driver.
type API struct {
	t      *Table
	linked Linked // or nil
}

// Bind looks up every call.
func Bind(lookup Lookup) API { return API{t: NewTable(lookup)} }

// MissingCalls is the error for a driver that lacks required calls. It has all their names.
type MissingCalls []string

func (m MissingCalls) Error() string { return "the driver lacks " + strings.Join(m, ", ") }

// Is makes it match errors.ErrUnsupported.
func (MissingCalls) Is(target error) bool { return target == errors.ErrUnsupported }

// CheckCalls returns MissingCalls if a driver lacks any call that is marked "required" in table/calls.txt.
func CheckCalls(lookup Lookup) error {
	var missing MissingCalls
	for _, name := range requiredCalls {
		if lookup(name) == nil {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return missing
}

// Init starts the drivers. After a failure no other call is safe: the loaders crash.
func (a API) Init() error {
	handler := watchFaultHandler()
	defer handler.adapt()
	return check("zeInit", a.t.Init(spec.InitFlagGpuOnly))
}

// enumerate makes a query that is asked twice: once for the count, and
// again for the items. Each item starts as blank, which holds its stype.
func enumerate[T comparable, N uint32 | uintptr](name string, blank T, query func(count *N, items *T) spec.Result) ([]T, error) {
	var count N
	if err := check(name, query(&count, nil)); err != nil || count == 0 {
		return nil, err
	}
	items := make([]T, count)
	var zero T
	if blank != zero {
		for i := range items {
			items[i] = blank
		}
	}
	err := check(name, query(&count, &items[0]))
	return items[:min(int(count), len(items))], err
}
