package check

import (
	"strconv"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
)

// Worker checks the work-groups that one thread runs in one launch.
type Worker struct {
	*Module
	launch *Launch
	own    []*Object // work-group memory and the arguments
	uses   map[uint64]*use
}

// LocalArg is the work-group memory of a kernel's argument.
type LocalArg struct {
	Index        int
	Offset, Size uint64
}

// NewWorker takes the address of work-group memory, and the block of arguments.
func (l *Launch) NewWorker(local uint64, localArgs []LocalArg, args, argsSize uint64) *Worker {
	w := &Worker{Module: l.Module, launch: l, uses: map[uint64]*use{}}
	w.own = append(w.own, &Object{Start: args, Size: argsSize, Kind: "kernel's arguments", Constant: true})
	for _, v := range l.Locals {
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

// Grant is memory that a kernel may use.
type Grant struct {
	Start, Size uint64
	Writable    bool
	Local       bool // it is work-group memory, whose shadow the worker has
	Buffer      bool // the host can read it
	Heap        bool // it may be freed during the launch
	Transient   bool // the next access must ask again
	// Its shadow memory, as the fields of zecpu_shadow in exec/check.h.
	WordCells, ByteCells, Defined uint64
}

func grantOf(o *Object) Grant {
	return Grant{
		Start: o.Start, Size: o.Size, Writable: !o.Constant, Local: o.local, Buffer: o.buffer || o.host, Heap: o.heap || o.array,
		WordCells: biased(o.shadow.words, o.Start/4), ByteCells: biased(o.shadow.bytes, o.Start), Defined: biased(o.definedness(), o.Start),
	}
}

// objectAt is nearest, but also knows of the memory that the host shares.
func objectAt(address uint64, others []*Object) *Object {
	o := nearest(address, others)
	if o.distance(address) == 0 {
		return o
	}
	if chunk := hostChunk(address, o); chunk != nil {
		return chunk
	}
	return o
}

// Access approves a load or a store outside private memory, or explains what is wrong with it.
// The event's detail is the kernel's argument that the address was computed from, or zero.
func (w *Worker) Access(e Event, how uint32) (Grant, error) {
	o := objectAt(e.Address, w.own)
	if e.Detail != 0 {
		if from := nearest(e.Detail, w.own); from.distance(e.Detail) == 0 {
			o = from
		}
	}
	switch {
	case o.host && !o.holds(e.Address, e.Size): // it spans two chunks, and so has no one shadow
		return Grant{Transient: true}, nil
	case !o.holds(e.Address, e.Size):
		return Grant{}, w.outside(e, o)
	case o.freed.Load():
		return Grant{}, w.report(e, "use after free: "+w.access(e), where(e.Address, o))
	case o.Constant && how&abi.Writes != 0:
		return Grant{}, w.report(e, "write to a constant: "+w.access(e), where(e.Address, o))
	}
	grant := grantOf(o)
	if o.buffer || o.variable {
		w.launch.use(o)
	}
	if o.variable && e.Constructor != "" {
		w.noteOrder(e, o)
		grant.Transient = true
	}
	return grant, nil
}
