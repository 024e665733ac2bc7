package check

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
)

// Worker checks the work-groups that one thread runs in one launch.
type Worker struct {
	*Module
	own  []*Object // work-group memory and the arguments
	uses map[uint64]*use
}

// LocalArg is the work-group memory of a kernel's argument.
type LocalArg struct {
	Index        int
	Offset, Size uint64
}

// NewWorker takes the address of work-group memory, and the block of arguments.
func (m *Module) NewWorker(local uint64, localArgs []LocalArg, args, argsSize uint64) *Worker {
	w := &Worker{Module: m, own: []*Object{{Start: args, Size: argsSize, Kind: "kernel's arguments", Constant: true}}, uses: map[uint64]*use{}}
	for _, v := range m.Locals {
		w.own = append(w.own, &Object{Start: local + v.Offset, Size: v.Size, Kind: "local variable", Name: v.Name, local: true})
	}
	for _, a := range localArgs {
		w.own = append(w.own, &Object{Start: local + a.Offset, Size: a.Size, Kind: "local memory of argument " + strconv.Itoa(a.Index), local: true})
	}
	return w
}

// Event is an access, or whatever else a check is about.
type Event struct {
	Site                  uint32
	Address, Size, Detail uint64
	// The work-item, by its ids as abi.h has them.
	Local, Group, GroupSize, Offset [3]uint64
	Constructor                     string // the one that is running, if any
}

// Grant is memory that may be used again without asking.
type Grant struct {
	Start, Size     uint64
	Writable, Local bool
	Heap            bool // it may be freed during the launch
}

// Access approves a load or a store outside private memory, or explains what is wrong with it.
func (w *Worker) Access(e Event, how uint32) (Grant, error) {
	o, found := nearest(e.Address, w.own)
	if how&abi.FromArgument != 0 {
		if from, _ := nearest(e.Detail, w.own); from.distance(e.Detail) == 0 {
			o = from
		}
	}
	switch {
	case !found || !o.holds(e.Address, e.Size):
		return Grant{}, w.outside(e, &o)
	case o.freed:
		return Grant{}, w.report(e, "use after free: "+w.access(e), where(e.Address, &o))
	case o.Constant && how&abi.Writes != 0:
		return Grant{}, w.report(e, "write to a constant: "+w.access(e), where(e.Address, &o))
	case o.variable && e.Constructor != "":
		w.noteOrder(e, &o)
		return Grant{}, nil
	}
	return Grant{o.Start, o.Size, !o.Constant, o.local, o.heap || o.array}, nil
}

func (w *Worker) access(e Event) string {
	verb := "read"
	if w.Sites[e.Site].Writes {
		verb = "write"
	}
	return fmt.Sprintf("%s of %s at %#x", verb, bytes(e.Size), e.Address)
}

func where(address uint64, o *Object) string {
	text := bytes(address-o.Start) + " into "
	switch {
	case address < o.Start:
		text = bytes(o.Start-address) + " before "
	case address-o.Start >= o.Size:
		text = bytes(address-o.Start-o.Size) + " past the end of "
	}
	text = "the address is " + text + o.String()
	if o.freed {
		text += ", which has been freed"
	}
	return text
}

func (w *Worker) outside(e Event, o *Object) error {
	const page = 4096
	switch from, _ := nearest(e.Detail, w.own); {
	case e.Address < page:
		return w.report(e, "null pointer: "+w.access(e))
	case o.distance(e.Address) > page && (e.Detail == 0 || from.distance(e.Detail) > 0) && o.Kind != privateKind:
		return w.report(e, "not device memory: "+w.access(e), "it may be a host pointer that was never mapped", where(e.Address, o))
	}
	return w.report(e, "out of bounds: "+w.access(e), where(e.Address, o))
}

const privateKind = "private variable"

// Slot is a private variable of a function that is running.
type Slot struct{ Start, Number uint64 }

// Explain describes a fault that the generated code or exec/check.c has found.
func (w *Worker) Explain(fault abi.Fault, e Event, slots []Slot) error {
	others := w.own
	for _, s := range slots {
		v := w.Slots[s.Number]
		others = append(others, &Object{Start: s.Start, Size: v.Size, Kind: privateKind, Name: v.Name})
	}
	o, _ := nearest(e.Address, others)
	switch fault {
	case abi.Outside, abi.OutsideSlot:
		if e.Detail != 0 {
			o, _ = nearest(e.Detail, others)
		}
		if fault == abi.OutsideSlot && e.Detail == 0 && (o.Kind != privateKind || o.distance(e.Address) > 128) {
			return w.report(e, "not device memory: "+w.access(e), "it is on a stack, but in no private variable of a function that is running")
		}
		return w.outside(e, &o)
	case abi.Misaligned:
		return w.report(e, fmt.Sprintf("misaligned access: %s, which is not a multiple of %d", w.access(e), e.Detail), where(e.Address, &o))
	case abi.Race:
		other := fmt.Sprintf("work-item %s %s it, with no barrier between them", e.item(e.Detail/2), []string{"read", "wrote"}[e.Detail%2])
		return w.report(e, "race on local memory: "+w.access(e), other, where(e.Address, &o))
	case abi.OtherBarrier:
		return w.report(e, "divergent barrier: the work-items of a group wait at different ones",
			fmt.Sprintf("work-item %s waits %s", e.item(e.Detail), w.place(uint32(e.Size))))
	case abi.NoBarrier:
		e.Local = e.localID(e.Detail)
		return w.report(e, fmt.Sprintf("divergent barrier: only %d of the group's %d work-items reached it", e.Size, e.GroupSize[0]*e.GroupSize[1]*e.GroupSize[2]))
	}
	return w.report(e, "integer division by zero")
}

func (e Event) localID(linear uint64) [3]uint64 {
	return [3]uint64{linear % e.GroupSize[0], linear / e.GroupSize[0] % e.GroupSize[1], linear / e.GroupSize[0] / e.GroupSize[1]}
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

func (w *Worker) place(site uint32) string {
	s := w.Sites[site]
	if s.Line == "" {
		return "in " + s.Function
	}
	return fmt.Sprintf("in %s at %s", s.Function, s.Line)
}

func (w *Worker) report(e Event, fault string, details ...string) error {
	who := fmt.Sprintf("work-item %s, local id %s in group %s, %s", e.global(e.Local), triple(e.Local), triple(e.Group), w.place(e.Site))
	return errors.New(strings.Join(append([]string{fault, who}, details...), "\n  "))
}

// AddArray makes a variable-length array known.
func AddArray(start, size uint64) {
	Add(&Object{Start: start, Size: size, Kind: "variable-length array", array: true})
}

// AddBlock makes a block of the device's heap known.
func AddBlock(start, size uint64) {
	Add(&Object{Start: start, Size: size, Kind: "heap block", heap: true})
}

// BlockSize returns the size of a block that a kernel is about to free or resize.
func BlockSize(start uint64) (uint64, error) {
	o, _ := nearest(start, nil)
	switch {
	case !o.heap || o.Start != start:
		return 0, fmt.Errorf("free of %#x, which malloc did not return", start)
	case o.freed:
		return 0, fmt.Errorf("second free of %v", &o)
	}
	return o.Size, nil
}

// FreeBlock is Free for what a kernel passes to free.
func FreeBlock(start uint64, release func() error) error {
	if _, err := BlockSize(start); err != nil {
		return err
	}
	return Free(start, release)
}
