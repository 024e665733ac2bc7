package check

import (
	"fmt"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
)

// Origin is where a work-item last got an undefined value from: a load, or a lane that took no part in a shuffle.
type Origin struct {
	Site          uint32
	Address, Size uint64 // or the lane, and the size of the sub-group
	IsLane        bool
}

var uses = map[abi.Undefined]string{
	abi.UseInBranch:       "a branch depends on it",
	abi.UseInAddress:      "an address or a size depends on it",
	abi.UseInCall:         "it is passed to printf or to another function of the device",
	abi.UseInAtomic:       "an atomic operation computes with it",
	abi.UseAsResult:       "it is stored as a result",
	abi.UseAsCopiedResult: "it is stored as a result",
	abi.UseAsMember:       "it is stored as a result",
}

// ExplainUndefined describes a use of an undefined value. origin is nil if the work-item has loaded none.
func (w *Worker) ExplainUndefined(use abi.Undefined, e Event, origin *Origin, slots []Slot) error {
	objects := w.withSlots(slots)
	var details []string
	if use == abi.UseAsResult || use == abi.UseAsCopiedResult || use == abi.UseAsMember {
		o := objectAt(e.Address, objects)
		details = append(details, "the result goes "+position(e.Address, o))
	}
	fault := "use of an uninitialised value: " + uses[use]
	switch {
	case origin == nil:
		details = append(details, "the value comes from a private variable that was never written")
	case origin.IsLane && origin.Address < origin.Size:
		fault = fmt.Sprintf("bad collective: a value from lane %d, which did not reach the shuffle, is used: %s", origin.Address, uses[use])
		details = append(details, "the shuffle is "+w.place(origin.Site))
	case origin.IsLane:
		fault = fmt.Sprintf("bad collective: a value from lane %d of a sub-group of %d is used: %s", int64(origin.Address), origin.Size, uses[use])
		details = append(details, "the shuffle is "+w.place(origin.Site))
	default:
		from := "a private variable of a function that has returned"
		if o := objectAt(origin.Address, objects); o.distance(origin.Address) == 0 {
			from = position(origin.Address, o)
		}
		details = append(details, fmt.Sprintf("its last read of uninitialised memory was %s, from %s", w.place(origin.Site), from))
	}
	return w.report(e, fault, details...)
}
