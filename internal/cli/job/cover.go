package job

import (
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/cli/coverage"
	"github.com/zeoffload/zeoffload/plugin"
)

// instrument makes the plan's images and libraries count their lines.
func (r *runner) instrument() (err error) {
	for i, l := range r.libraries {
		r.libraries[i].Image, err = r.tracker.Instrument(l.Name, l.Image, coverage.Library)
		if err != nil {
			return err
		}
	}
	for i, img := range r.images {
		r.images[i], err = r.tracker.Instrument(r.Images[i].Path, img, i)
		if err != nil {
			return err
		}
	}
	for _, text := range r.tracker.Notices {
		r.emit(Event{Notice: text})
	}
	r.emit(Event{Coverage: r.tracker.Start()})
	return nil
}

// count reads the counters after some work, and reports their increase as the coverage of the part that partOf gives.
// It returns workErr if that is set. The lines that ran before a failure count too, if the device can still be read.
func (r *runner) count(workErr error, partOf func(*coverage.Unit) coverage.Part) error {
	for _, u := range r.tracker.Units {
		counters, err := r.readCounters(u)
		switch {
		case errors.Is(err, plugin.ErrNotFound): // it was not loaded
		case err != nil && workErr == nil:
			return fmt.Errorf("read the coverage: %w", err)
		case err == nil:
			r.emit(Event{Coverage: u.Read(counters, partOf(u))})
		}
	}
	return workErr
}

// countStructors is count for coverage.Constructors or coverage.Destructors.
func (r *runner) countStructors(workErr error, name string) error {
	return r.count(workErr, func(u *coverage.Unit) coverage.Part { return u.Part(name) })
}

func (r *runner) readCounters(u *coverage.Unit) ([]byte, error) {
	at := place{u.Program, u.Variable}
	if u.Program == coverage.Library {
		at.image = Any
	}
	if max(at.image, 0) >= len(r.programs) {
		return nil, plugin.ErrNotFound
	}
	m, err := r.global(at)
	if err != nil {
		return nil, err
	}
	r.begin(false, "reading the coverage")
	counters := make([]byte, m.Size())
	return counters, r.await(r.queue.Read(counters, m))
}
