// Package profile describes what the OpenMP runtime does as a tree of timed events, and turns
// those into a timeline and a table. cmd/libzeoffload passes the same events to an OMPT tool.
package profile

import "time"

// Kind says what an event is.
type Kind uint8

// The kinds of event that have no parent.
const (
	Region    Kind = iota // a target construct
	EnterData             // also the start of a target data region
	ExitData              // also its end
	Update
	Routine // a device memory routine, such as omp_target_memcpy
	Load    // the build of an image, and its constructors
	Unload  // its destructors
)

// The operations. The parent of each is a construct or a routine.
const (
	Kernel Kind = Unload + 1 + iota
	Alloc
	Free
	ToDevice
	FromDevice
	BetweenDevices
	Fill
	Associate
	Disassociate
)

// Site is a construct in the source, or a routine. Events of one site share one Site.
type Site struct {
	Name     string // of the directive or the routine
	Source   string // clang's ";file;function;line;column;;", or ""
	Position string // "file:line", or as much of that as is known
	Function string // demangled, or ""
}

// Address is a place in the memory of a device, or of the host.
type Address struct {
	Device  int
	Pointer uint64
}

// Host is the Device of an Address in the host's memory.
const Host = -1

// Image is a library's device code, where it lies in the host's memory.
type Image struct{ ID, Address, Size uint64 }

// Event is a piece of work on the thread that reports it. An operation is complete on the device when its event ends.
type Event struct {
	Kind   Kind
	Parent *Event // of an operation
	Site   *Site  // of an event with no parent
	Device int

	// Of an operation on data. An allocation is from the host's copy to the device's, whose
	// address is known only at the end. A release is to a null pointer on the host, and a fill from one.
	From, To Address
	Bytes    uint64
	Variable string // or ""

	// Of a construct.
	Items     int    // in its clauses
	Teams     uint32 // as requested: 1 with no teams construct, and 0 with no num_teams clause
	TripCount uint64

	Groups, GroupSize int // of a kernel, as launched

	Images []Image // of Load or Unload. Those of Load are known only at its end, and there are none if it failed.

	// These are known at the end. They leave out the observers' calls for this event.
	Start    time.Time
	Duration time.Duration
}

// Observer is told of events. Several threads may call it at once.
type Observer interface {
	Begin(*Event)
	End(*Event)
}
