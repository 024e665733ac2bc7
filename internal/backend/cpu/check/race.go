package check

import "fmt"

// Race describes the earlier of two accesses that exec/race.c has found to be unordered.
type Race struct {
	Other      Stamp
	OtherWrote bool
	OtherGroup [3]uint64
	KnowsGroup bool
	Local      bool // both are to work-group memory

	SubgroupSize, EpochLength uint64
	// LastBarrier is the stamp just after the last barrier that the worker has seen.
	LastBarrier     Stamp
	LastBarrierSite uint32
}

// ExplainRace returns the report of a race. It returns nil if the earlier access is from another queue, and is trusted.
func (w *Worker) ExplainRace(e Event, r Race) error {
	o := objectAt(e.Address, w.own)
	timelines.Lock()
	defer timelines.Unlock()
	if !w.launch.owns(r.Other) {
		if w.launch.Queue.isOrderedAfter(r.Other) {
			return nil
		}
		other := fmt.Sprintf("a kernel %s it%s, %s", verb(r.OtherWrote), placeOf(r.Other), noEvent)
		return w.report(e, "race between queues: "+w.access(e), other, where(e.Address, o))
	}

	space, flag := "global", "CLK_GLOBAL_MEM_FENCE"
	if r.Local {
		space, flag = "local", "CLK_LOCAL_MEM_FENCE"
	}
	linear := uint64(r.Other) % r.EpochLength >> momentShift
	other := e
	other.Group = r.OtherGroup
	who := "work-item " + other.item(linear)
	why := "with no barrier between them"
	switch {
	case !r.KnowsGroup:
		who = fmt.Sprintf("local id %s of another group", triple(e.localID(linear)))
		why = "and nothing orders the two groups"
	case r.OtherGroup != e.Group:
		who += " in group " + triple(r.OtherGroup)
		why = "and nothing orders the two groups"
	case r.Other < r.LastBarrier:
		why = fmt.Sprintf("and the barrier %s lacks %s", w.place(r.LastBarrierSite), flag)
	case linear/r.SubgroupSize == e.linearID()/r.SubgroupSize:
		why = "in the same sub-group, with no barrier for " + space + " memory between them"
	}
	did := verb(r.OtherWrote) + " it"
	if r.OtherWrote && r.Other.isAtomic() {
		did += " atomically"
	}
	fault := fmt.Sprintf("race on %s memory: %s", space, w.access(e))
	return w.report(e, fault, fmt.Sprintf("%s %s%s, %s", who, did, placeOf(r.Other), why), where(e.Address, o))
}
