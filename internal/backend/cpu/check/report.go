package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
)

const (
	page        = 4096
	privateKind = "private variable"
)

// Slot is a private variable of a function that is running.
type Slot struct{ Start, Number uint64 }

// withSlots returns the worker's own objects, and a work-item's private variables.
func (w *Worker) withSlots(slots []Slot) []*Object {
	objects := slices.Clone(w.own)
	for _, s := range slots {
		v := w.Slots[s.Number]
		objects = append(objects, &Object{Start: s.Start, Size: v.Size, Kind: privateKind, Name: v.Name})
	}
	return objects
}

// Explain describes a fault that the generated code or exec/check.c has found.
func (w *Worker) Explain(fault abi.Fault, e Event, slots []Slot) error {
	others := w.withSlots(slots)
	switch fault {
	case abi.Outside, abi.OutsideSlot:
		if e.Detail != 0 {
			return w.outside(e, nearest(e.Detail, others))
		}
		o := nearest(e.Address, others)
		if fault == abi.OutsideSlot && (o.Kind != privateKind || o.distance(e.Address) > 128) {
			return w.report(e, "not device memory: "+w.access(e), "it is on a stack, but in no private variable of a function that is running")
		}
		return w.outside(e, o)
	case abi.OutsideMember:
		array := &Object{Start: e.Detail, Size: e.Size, Kind: "array"}
		return w.report(e, fmt.Sprintf("out of bounds: %s at %#x, outside an array that is part of a larger object", w.verb(e), e.Address),
			where(e.Address, array), "the array is "+position(array.Start, objectAt(array.Start, others)))
	case abi.Misaligned:
		return w.report(e, fmt.Sprintf("misaligned access: %s, which is not a multiple of %d", w.access(e), e.Detail),
			where(e.Address, objectAt(e.Address, others)))
	case abi.OtherBarrier:
		return w.report(e, "divergent barrier: the work-items of a group wait at different ones",
			fmt.Sprintf("work-item %s waits %s", e.item(e.Detail), w.place(uint32(e.Size))))
	case abi.NoBarrier:
		e.Local = e.localID(e.Detail)
		items := e.GroupSize[0] * e.GroupSize[1] * e.GroupSize[2]
		return w.report(e, fmt.Sprintf("divergent barrier: only %d of the group's %d work-items reached it", e.Size, items))
	case abi.DivergentCollective:
		return w.report(e, fmt.Sprintf("bad collective: only %d of the sub-group's %d lanes reached it", e.Size, e.Detail))
	case abi.DivergentCopy:
		e.Local = e.localID(e.Detail)
		return w.report(e, "bad collective: the work-items of a group differ in their asynchronous copies",
			fmt.Sprintf("it has started other copies than work-item %s, or given them other arguments", e.item(0)))
	case abi.CopyNotAwaited:
		e.Local = e.localID(0)
		return w.report(e, "bad collective: a group has ended without waiting for an asynchronous copy")
	case abi.NoLane:
		return w.report(e, fmt.Sprintf("bad collective: a broadcast from lane %d of a sub-group of %d", int64(e.Detail), e.Size))
	case abi.NoItem:
		return w.report(e, fmt.Sprintf("bad collective: a broadcast from work-item %d of a group of %d", int64(e.Detail), e.Size))
	}
	return w.report(e, "integer division by zero")
}

func (w *Worker) outside(e Event, o *Object) error {
	isFromAnObject := e.Detail != 0 && nearest(e.Detail, w.own).distance(e.Detail) == 0
	switch {
	case e.Address < page:
		return w.report(e, "null pointer: "+w.access(e))
	case o.distance(e.Address) > page && !isFromAnObject && o.Kind != privateKind:
		return w.report(e, "not device memory: "+w.access(e), "it may be a host pointer that was never mapped", where(e.Address, o))
	}
	return w.report(e, "out of bounds: "+w.access(e), where(e.Address, o))
}

func (w *Worker) verb(e Event) string {
	if w.Sites[e.Site].Writes {
		return "write"
	}
	return "read"
}

func (w *Worker) access(e Event) string {
	return fmt.Sprintf("%s of %s at %#x", w.verb(e), bytes(e.Size), e.Address)
}

func where(address uint64, o *Object) string { return "the address is " + position(address, o) }

// position says where an address is in relation to an object.
func position(address uint64, o *Object) string {
	if o.host {
		return fmt.Sprintf("the host's memory at %#x", address)
	}
	text := bytes(address-o.Start) + " into "
	switch {
	case address < o.Start:
		text = bytes(o.Start-address) + " before "
	case address-o.Start >= o.Size:
		text = bytes(address-o.Start-o.Size) + " past the end of "
	}
	text += o.String()
	if o.freed.Load() {
		text += ", which has been freed"
	}
	return text
}

func (e Event) localID(linear uint64) [3]uint64 {
	return [3]uint64{linear % e.GroupSize[0], linear / e.GroupSize[0] % e.GroupSize[1], linear / e.GroupSize[0] / e.GroupSize[1]}
}

func (e Event) linearID() uint64 {
	return (e.Local[2]*e.GroupSize[1]+e.Local[1])*e.GroupSize[0] + e.Local[0]
}

func triple(n [3]uint64) string { return fmt.Sprintf("(%d,%d,%d)", n[0], n[1], n[2]) }

func (e Event) global(local [3]uint64) string {
	for d := range local {
		local[d] += e.Group[d]*e.GroupSize[d] + e.Offset[d]
	}
	return triple(local)
}

// item returns the global id of a work-item of the same group.
func (e Event) item(linear uint64) string { return e.global(e.localID(linear)) }

func (w *Worker) report(e Event, fault string, details ...string) error {
	who := fmt.Sprintf("work-item %s, local id %s in group %s, %s", e.global(e.Local), triple(e.Local), triple(e.Group), w.place(e.Site))
	return errors.New(strings.Join(append([]string{fault, who}, details...), "\n  "))
}
