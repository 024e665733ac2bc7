package cpu

/*
#include <stdlib.h>
#include <level_zero/ze_api.h>
*/
import "C"

import (
	"sync"
	"unsafe"
)

// object is what a handle can stand for.
type object interface {
	context | module | buildLog | kernel | commandList | engine | fence | eventPool | event
}

// registry maps handles to objects. C may not hold Go's pointers, and this way
// a stale or mistyped handle is an error, not a crash.
type registry[T object] struct {
	mu   sync.RWMutex
	live map[unsafe.Pointer]*T
}

var (
	contexts     registry[context]
	modules      registry[module]
	buildLogs    registry[buildLog]
	kernels      registry[kernel]
	commandLists registry[commandList]
	queues       registry[engine]
	fences       registry[fence]
	eventPools   registry[eventPool]
	events       registry[event]
)

func (r *registry[T]) add(v *T) unsafe.Pointer {
	handle := C.malloc(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live == nil {
		r.live = map[unsafe.Pointer]*T{}
	}
	r.live[handle] = v
	return handle
}

// get returns nil for a handle that is not live.
func (r *registry[T]) get(handle unsafe.Pointer) *T {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.live[handle]
}

// remove ends a handle and returns its object, or nil.
func (r *registry[T]) remove(handle unsafe.Pointer) *T {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.live[handle]
	if v != nil {
		delete(r.live, handle)
		C.free(handle)
	}
	return v
}

// destroy is a zeXxxDestroy for objects that hold nothing.
func (r *registry[T]) destroy(handle unsafe.Pointer) result {
	if r.remove(handle) == nil {
		return nullHandle
	}
	return success
}

// valid is a call that has nothing to do but check its handle.
func (r *registry[T]) valid(handle unsafe.Pointer) result {
	if r.get(handle) == nil {
		return nullHandle
	}
	return success
}
