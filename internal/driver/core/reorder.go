package core

import (
	"slices"
	"sync"
)

// reorderer is how strict mode treats a list that is not in order. Commands with no barrier or event
// between them may run in any order, so it runs them in reverse: "A, B, barrier, C" becomes "B, A, barrier, C".
type reorderer struct {
	place func(*command) // takes each command when its position is settled

	mu   sync.Mutex
	held []*command
}

func (r *reorderer) add(c *command) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.ordersOthers() {
		r.held = append(r.held, c)
		return
	}
	r.placeHeld()
	r.place(c)
}

// flush acts as a barrier.
func (r *reorderer) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.placeHeld()
}

func (r *reorderer) placeHeld() {
	for _, c := range slices.Backward(r.held) {
		r.place(c)
	}
	r.held = nil
}

// ordersOthers reports whether the command is a barrier, or signals or waits for an event.
func (c *command) ordersOthers() bool {
	isBarrier := c.kernel == nil && c.dst == 0
	return isBarrier || c.signal != nil || c.milestone != nil || len(c.waits)+len(c.milestones) > 0
}
