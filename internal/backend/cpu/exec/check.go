package exec

/*
#include <stdlib.h>
#include "check.h"
*/
import "C"

import (
	"errors"
	"runtime/cgo"
	"sync/atomic"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
)

var errNoMemoryForChecks = errors.New("no memory for the checks")

// launchChecks is what the workers of a checked launch share.
type launchChecks struct {
	*check.Launch
	order     *C.zecpu_launch_order
	ownsQueue bool
}

// beginChecks gives each of the launch's shares a timeline of the race detector.
func (l *Launch) beginChecks(workers, groups uint64) error {
	order := C.zecpu_new_launch_order(C.uint32_t(workers), C.uint64_t(groups))
	if order == nil {
		return errNoMemoryForChecks
	}
	queue := l.Queue
	if queue == nil {
		queue = new(check.Queue)
	}
	settled := (*[check.Timelines]check.Stamp)(unsafe.Pointer(&order.settled))
	launch := queue.Begin(l.Kernel.library.checks, int(workers), settled)
	for worker, stamp := range launch.Starts {
		order.worker_of[stamp.Timeline()] = C.uint32_t(worker + 1)
	}
	if launch.Blind {
		order.blind = 1
	}
	l.checks = launchChecks{launch, order, l.Queue == nil}
	return nil
}

// endChecks returns any race between the launch and a copy on another queue.
func (l *Launch) endChecks() error {
	c := l.checks
	l.checks = launchChecks{}
	c.Blind = c.order.blind != 0
	C.free(unsafe.Pointer(c.order))
	err := c.End()
	if c.ownsQueue {
		c.Queue.Close()
	}
	return err
}

// checker is the Go side of a zecpu_checker.
type checker struct {
	*check.Worker
	launch *Launch
}

func address[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

func (l *Launch) newChecker(share int, local *C.char) (*C.zecpu_checker, error) {
	items := l.GroupSize[0] * l.GroupSize[1] * l.GroupSize[2]
	c := C.zecpu_new_checker(l.checks.order, C.uint32_t(share), C.uint64_t(l.checks.Starts[share]), C.uint32_t(items),
		C.uint64_t(len(l.checks.Sites)), local, C.uint64_t(l.LocalSize))
	if c == nil {
		return nil, errNoMemoryForChecks
	}
	worker := l.checks.NewWorker(address(local), l.localArgs, address(unsafe.SliceData(l.Args)), uint64(len(l.Args)))
	c.worker = C.uintptr_t(cgo.NewHandle(checker{worker, l}))
	return c, nil
}

func (l *Launch) closeChecker(c *C.zecpu_checker) {
	l.checks.Ends[c.order.worker] = check.Stamp(c.order.epoch + c.order.epoch_length)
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

// slotsOf returns the work-item's live private variables.
func slotsOf(it *C.zecpu_item) (slots []check.Slot) {
	type slotList struct { // as package instrument lays it out
		outer *slotList
		count uint64
	}
	for list := (*slotList)(unsafe.Pointer(it.checks.slots)); list != nil; list = list.outer {
		for _, s := range unsafe.Slice((*[3]uint64)(unsafe.Add(unsafe.Pointer(list), unsafe.Sizeof(*list))), list.count) {
			slots = append(slots, check.Slot{Start: s[0], Number: s[2]})
		}
	}
	return slots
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
func zecpuAccess(it *C.zecpu_item, site, how C.zecpu_u32, p C.uintptr_t, size, argument C.zecpu_u64, out *C.zecpu_grant) *C.char {
	c, e := eventOf(it, site, p, size, argument)
	if c.launch.Kernel.code.constructs {
		e.Constructor = c.launch.structor()
	}
	g, err := c.Access(e, uint32(how))
	*out = C.zecpu_grant{
		start: C.uint64_t(g.Start), size: C.uint64_t(g.Size),
		writable: cBool(g.Writable), heap: cBool(g.Heap), transient: cBool(g.Transient),
		shadow: C.zecpu_shadow{
			cells:     C.zecpu_cells{words: C.uintptr_t(g.WordCells), bytes: C.uintptr_t(g.ByteCells), space: C.ZECPU_GLOBAL},
			defined:   C.uintptr_t(g.Defined),
			is_buffer: C.uint32_t(cBool(g.Buffer)),
		},
	}
	if g.Local {
		out.shadow = C.zecpu_checker_of(it).local_shadow
	}
	return message(err)
}

//export zecpuExplain
func zecpuExplain(it *C.zecpu_item, site, fault C.zecpu_u32, p C.uintptr_t, size, detail C.zecpu_u64) *C.char {
	c, e := eventOf(it, site, p, size, detail)
	return message(c.Explain(abi.Fault(fault), e, slotsOf(it)))
}

//export zecpuUndefined
func zecpuUndefined(it *C.zecpu_item, site, use C.zecpu_u32, p C.uintptr_t, size C.zecpu_u64, from *C.zecpu_origin) *C.char {
	c, e := eventOf(it, site, p, size, 0)
	var origin *check.Origin
	if from != nil {
		origin = &check.Origin{Site: uint32(from.site), Address: uint64(from.address), Size: uint64(from.size), IsLane: from.is_lane != 0}
	}
	return message(c.ExplainUndefined(abi.Undefined(use), e, origin, slotsOf(it)))
}

//export zecpuRace
func zecpuRace(it *C.zecpu_item, site C.zecpu_u32, p C.uintptr_t, size, record C.zecpu_u64, wrote C.int, space C.uint32_t) *C.char {
	c, e := eventOf(it, site, p, size, 0)
	order := &C.zecpu_checker_of(it).order
	race := check.Race{
		Other: check.Stamp(record), OtherWrote: wrote != 0, Local: space == C.ZECPU_LOCAL,
		SubgroupSize: uint64(it.facts[C.ZX_SUBGROUP_SIZE][C.ZX_IN_TURNS]),
		EpochLength:  uint64(order.epoch_length),
		LastBarrier:  check.Stamp(order.last_barrier), LastBarrierSite: uint32(order.last_barrier_site),
	}
	race.OtherGroup, race.KnowsGroup = c.launch.groupAt(race.Other)
	if race.Other.Timeline() == check.Stamp(order.group_start).Timeline() && record >= order.group_start {
		race.OtherGroup, race.KnowsGroup = e.Group, true
	}
	return message(c.ExplainRace(e, race))
}

// groupAt returns the id of the launch's group that was running at a stamp.
func (l *Launch) groupAt(stamp check.Stamp) (id [3]uint64, found bool) {
	if l.checks.order.group_starts == nil {
		return id, false
	}
	width, height := uint64(l.Groups[0]), uint64(l.Groups[1])
	starts := unsafe.Slice((*uint64)(unsafe.Pointer(l.checks.order.group_starts)), width*height*uint64(l.Groups[2]))
	var latest check.Stamp
	for i := range uint64(len(starts)) {
		start := check.Stamp(atomic.LoadUint64(&starts[i]))
		if start.Timeline() == stamp.Timeline() && latest < start && start <= stamp {
			latest = start
			id = [3]uint64{i % width, i / width % height, i / width / height}
		}
	}
	return id, latest != 0
}

//export zecpuReleased
func zecpuReleased(it *C.zecpu_item) {
	c, _ := eventOf(it, 0, 0, 0, 0)
	c.launch.checks.Released()
}

//export zecpuAllocated
func zecpuAllocated(block C.uintptr_t, size C.uint64_t) { check.AddBlock(uint64(block), uint64(size)) }

//export zecpuBlockSize
func zecpuBlockSize(block C.uintptr_t, out *C.uint64_t) *C.char {
	size, err := check.BlockSize(uint64(block))
	*out = C.uint64_t(size)
	return message(err)
}

//export zecpuMoved
func zecpuMoved(to, from C.uintptr_t, size C.uint64_t) {
	check.CopyDefinedness(uint64(to), uint64(from), uint64(size))
}

//export zecpuFreed
func zecpuFreed(block C.uintptr_t) *C.char {
	return message(check.FreeBlock(uint64(block), func() error {
		C.zecpu_check_release(C.zecpu_check_start_of(block))
		return nil
	}))
}
