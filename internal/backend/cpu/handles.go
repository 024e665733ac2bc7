package cpu

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// object is what a handle can stand for.
type object interface {
	context | module | buildLog | kernel | commandList | engine | fence | eventPool | event
}

// registry maps handles to objects. C may not hold Go's pointers, and this way
// a stale or mistyped handle is an error, not a crash. A handle is no address:
// it is a slot's index under a serial number, so that a look-up takes no lock.
type registry[T object] struct {
	slots atomic.Pointer[[]atomic.Pointer[entryOf[T]]]

	mu   sync.Mutex
	free []uint32
}

type entryOf[T object] struct {
	handle uintptr
	value  *T
}

const (
	indexBits  = 28
	handleMark = 1 << 62 // far from any memory, so that Go's collector takes no interest
)

var lastSerial atomic.Uintptr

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
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.free) == 0 {
		r.grow()
	}
	last := len(r.free) - 1
	index := r.free[last]
	r.free = r.free[:last]
	handle := handleMark | lastSerial.Add(1)<<indexBits&(handleMark-1) | uintptr(index)
	(*r.slots.Load())[index].Store(&entryOf[T]{handle, v})
	return asHandle(handle)
}

func asHandle(number uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&number)) }

func (r *registry[T]) grow() {
	var old []atomic.Pointer[entryOf[T]]
	if p := r.slots.Load(); p != nil {
		old = *p
	}
	slots := make([]atomic.Pointer[entryOf[T]], max(2*len(old), 16))
	for i := range slots {
		if i < len(old) {
			slots[i].Store(old[i].Load())
		} else {
			r.free = append(r.free, uint32(i))
		}
	}
	r.slots.Store(&slots)
}

func indexOf(handle unsafe.Pointer) uint32 { return uint32(uintptr(handle) & (1<<indexBits - 1)) }

// get returns nil for a handle that is not live.
func (r *registry[T]) get(handle unsafe.Pointer) *T {
	if slots := r.slots.Load(); slots != nil && int(indexOf(handle)) < len(*slots) {
		if e := (*slots)[indexOf(handle)].Load(); e != nil && e.handle == uintptr(handle) {
			return e.value
		}
	}
	return nil
}

// remove ends a handle and returns its object, or nil.
func (r *registry[T]) remove(handle unsafe.Pointer) *T {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.get(handle)
	if v != nil {
		(*r.slots.Load())[indexOf(handle)].Store(nil)
		r.free = append(r.free, indexOf(handle))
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
