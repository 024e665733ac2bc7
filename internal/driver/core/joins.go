package core

// DPC++ 2025.3's newer adapter spreads an out-of-order queue over four in-order lists. For a barrier it has each list
// signal an event, and means each to wait for all four. But it appends all four waits to the first list:
//
//	list 0:  A, signal e0, wait e0-e3, wait e0-e3, wait e0-e3, wait e0-e3
//	list 1:  B, signal e1
//	list 2:     signal e2, C        C starts without waiting for A or B
//
// Our lists run side by side, so a correct SYCL program would get wrong values. A list that waits a second time for the
// same appends, one of them its own, gains nothing by it. So the driver takes that wait to be meant for the other lists.

import "slices"

// joinLists takes the counter-based events that a barrier of an immediate list waits for.
func (l *CommandList) joinLists(awaited []*milestone) {
	isRepeat := slices.Equal(awaited, l.lastAwaited)
	l.lastAwaited = append(l.lastAwaited[:0], awaited...)
	if !isRepeat || !slices.ContainsFunc(awaited, func(m *milestone) bool { return m.engine == l.engine }) {
		return
	}
	for _, m := range awaited {
		e := m.engine
		if e == nil || e == l.engine || !m.first.endsItsStream() || !l.context.device.engines.has(e) {
			continue
		}
		c := e.newCommand()
		c.resolveMilestones(awaited)
		e.submit(c)
	}
}

// endsItsStream reports whether nothing has been submitted after the command that sets the signal.
func (s *signal) endsItsStream() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.source != nil && s.source.Submitted() == s.number
}
