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
}

// The values of abi.h's enumerations for checks.
const (
	Writes = 1 << iota
	Atomic
	FromArgument // the detail is the kernel's argument that the address was computed from
	KnownValue   // the detail is the value that is stored
	AnySize      // the site's size is not always the same
)

// Fault is what a check has found.
type Fault uint32

// The faults.
const (
	Outside     Fault = iota // of the object at the detail, or if that is zero, of any
	OutsideSlot              // of the private variable at the detail
	Misaligned               // the detail is the alignment
	Division
	Race         // the detail is twice the other work-item, plus one if it wrote
	OtherBarrier // the size is that barrier's site, and the detail a work-item there
	NoBarrier    // the size is how many reached this one, and the detail one of them
)
