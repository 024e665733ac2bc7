package core

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/internal/support/spin"
)

// engineSet has a device's live engines, each with the reorderer that holds some of its commands back, or nil.
type engineSet struct {
	mu  sync.Mutex
	all map[*engine]*reorderer
}

func (s *engineSet) add(e *engine, r *reorderer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = map[*engine]*reorderer{}
	}
	s.all[e] = r
}

func (s *engineSet) remove(e *engine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.all, e)
}

func (s *engineSet) has(e *engine) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, found := s.all[e]
	return found
}

// flushedEngines returns the device's engines, once each has been given every command that was appended for it.
func (d *Device) flushedEngines() []*engine {
	d.engines.mu.Lock()
	all := maps.Clone(d.engines.all)
	d.engines.mu.Unlock()
	for _, r := range all {
		if r != nil {
			r.flush()
		}
	}
	return slices.Collect(maps.Keys(all))
}

// Synchronize is zeDeviceSynchronize. It is a wait for each queue and immediate list, and reports one of their faults.
func (d *Device) Synchronize() (err error) {
	engines := d.flushedEngines()
	for _, e := range engines { // one may be waiting for what another writes to memory
		e.stream.Hurry(e.stream.Submitted())
	}
	for _, e := range engines {
		err = cmp.Or(err, e.synchronize(spin.Forever))
	}
	return err
}
