package abi

// Checks is what the driver needs in order to explain the faults of a module
// that was built with checks. Names are ready to print.
type Checks struct {
	Sites []Site
	// Globals follow the binary's table, and Locals are at offsets in work-group memory.
	Globals, Locals []Variable
	Slots           []Variable // private ones, by the number that their function lists
}

// Site is the place of a check.
type Site struct {
	Function, Line string `json:",omitempty"`
	Writes         bool   `json:",omitempty"`
}

// Variable is a variable of the image.
type Variable struct {
	Name         string `json:",omitempty"`
	Size, Offset uint64 `json:",omitempty"`
	Constant     bool   `json:",omitempty"`
	// PerThread is set for an array with an element for each thread, such as errno's. Its elements can't race.
	PerThread bool `json:",omitempty"`
}

// The rest of this file has the values of abi.h's enumerations for checks.

// How an access is made.
const (
	Writes = 1 << iota
	Atomic
	AnySize     // the site's size is not always the same
	Accumulates // it is an atomic that computes with the old value
	Speculated  // it is a load that the image's compiler may have moved out of a branch, so it is no race
)

const (
	// WidestAccess is the most bytes that one check of a load covers.
	WidestAccess = 128
	// SlotRedZone is the unused space between a private variable and its definedness, which follows it.
	SlotRedZone = 64
)

// Fault is what a check has found.
type Fault uint32

// The faults.
const (
	Outside       Fault = iota // of the object at the detail, or if that is zero, of any
	OutsideSlot                // of the private variable at the detail
	OutsideMember              // of the array at the detail; the size is the array's
	Misaligned                 // the detail is the alignment
	Division
	OtherBarrier        // the size is that barrier's site, and the detail a work-item there
	NoBarrier           // the size is how many reached this one, and the detail one of them
	DivergentCollective // the size is how many lanes reached it, and the detail how many there are
	NoLane              // the detail is the source of a broadcast, and the size how many there are
	NoItem              // the same, for a work-group
	DivergentCopy       // the detail is a work-item whose asynchronous copies differ from the first's
	CopyNotAwaited
)

// The events that order accesses.
const (
	Release       = iota // before an atomic write
	AcquireOwn           // before an atomic read, and before its release
	AcquireOthers        // after it
	Fence
	GroupBarrier
	SubgroupBarrier
)

// Undefined is an event in the life of an undefined value.
type Undefined uint32

// Its two origins, and its uses.
const (
	FromMemory Undefined = iota
	FromLane             // that the sub-group lacks; the address is the lane, and the size that of the sub-group
	UseInBranch
	UseInAddress
	UseInCall
	UseInAtomic
	UseAsResult       // it was computed with, and is stored
	UseAsCopiedResult // it is stored as it was loaded
	UseAsMember       // the same, in a structure; it follows a FromMemory with the load's address
)
