package exec

/*
#include <stdlib.h>
#include "check.h"
*/
import "C"

import (
	"errors"
	"runtime/cgo"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
)

// checker is the Go side of a zecpu_checker.
type checker struct {
	*check.Worker
	launch *Launch
}

func address[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

func (l *Launch) newChecker(local *C.char) (*C.zecpu_checker, error) {
	m := l.Kernel.library.checks
	c := C.zecpu_new_checker(C.uint64_t(len(m.Sites)), C.uint64_t(l.LocalSize))
	if c == nil {
		return nil, errors.New("no memory for the checks")
	}
	worker := m.NewWorker(address(local), l.localArgs, address(unsafe.SliceData(l.Args)), uint64(len(l.Args)))
	c.worker = C.uintptr_t(cgo.NewHandle(checker{worker, l}))
	return c, nil
}

func closeChecker(c *C.zecpu_checker) {
	cgo.Handle(c.worker).Delete()
	C.free(unsafe.Pointer(c))
}

// eventOf returns a work-item's checker, and a description of the access that the work-item is making.
func eventOf(it *C.zecpu_item, site C.zecpu_u32, p C.uintptr_t, size, detail C.zecpu_u64) (checker, check.Event) {
	c := cgo.Handle(C.zecpu_checker_of(it).worker).Value().(checker)
	fact := func(i int) [3]uint64 { return *(*[3]uint64)(unsafe.Pointer(&it.facts[i])) }
	e := check.Event{
		Site: uint32(site), Address: uint64(p), Size: uint64(size), Detail: uint64(detail),
		Local: fact(C.ZX_LOCAL_ID), Group: fact(C.ZX_GROUP_ID), GroupSize: fact(C.ZX_GROUP_SIZE), Offset: fact(C.ZX_GLOBAL_OFFSET),
	}
	return c, e
}

// message returns an error's text as a C string, which the caller must free, or nil.
func message(err error) *C.char {
	if err == nil {
		return nil
	}
	return C.CString(err.Error())
}

func cBool(b bool) C.uint8_t {
	if b {
		return 1
	}
	return 0
}

//export zecpuAccess
func zecpuAccess(it *C.zecpu_item, site, how C.zecpu_u32, p C.uintptr_t, size, detail C.zecpu_u64, out *C.zecpu_grant) *C.char {
	c, e := eventOf(it, site, p, size, detail)
	if c.launch.Kernel.code.constructs != 0 {
		e.Constructor = c.launch.structor()
	}
	g, err := c.Access(e, uint32(how))
	*out = C.zecpu_grant{
		start: C.uint64_t(g.Start), size: C.uint64_t(g.Size),
		writable: cBool(g.Writable), local: cBool(g.Local), heap: cBool(g.Heap),
	}
	return message(err)
}

//export zecpuExplain
func zecpuExplain(it *C.zecpu_item, site, fault C.zecpu_u32, p C.uintptr_t, size, detail C.zecpu_u64) *C.char {
	type slotList struct { // as package instrument lays it out
		outer *slotList
		count uint64
	}
	var slots []check.Slot
	for list := (*slotList)(unsafe.Pointer(it.checks.slots)); list != nil; list = list.outer {
		for _, s := range unsafe.Slice((*[3]uint64)(unsafe.Add(unsafe.Pointer(list), unsafe.Sizeof(*list))), list.count) {
			slots = append(slots, check.Slot{Start: s[0], Number: s[2]})
		}
	}
	c, e := eventOf(it, site, p, size, detail)
	return message(c.Explain(abi.Fault(fault), e, slots))
}

//export zecpuAllocated
func zecpuAllocated(block C.uintptr_t, size C.uint64_t) { check.AddBlock(uint64(block), uint64(size)) }

//export zecpuBlockSize
func zecpuBlockSize(block C.uintptr_t, out *C.uint64_t) *C.char {
	size, err := check.BlockSize(uint64(block))
	*out = C.uint64_t(size)
	return message(err)
}

//export zecpuFreed
func zecpuFreed(block C.uintptr_t) *C.char {
	return message(check.FreeBlock(uint64(block), func() error {
		C.zecpu_check_release(block)
		return nil
	}))
}
