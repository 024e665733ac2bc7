package device

import (
	"cmp"
	"time"
)

// ActivityKind is a kind of work.
type ActivityKind string

// The kinds of activity. Package plugin reports the last two.
const (
	Building     ActivityKind = "build" // an image into a module, with its linking
	Copying      ActivityKind = "copy"
	Launching    ActivityKind = "launch"
	Constructing ActivityKind = "construct" // all of a program's constructors
	Destructing  ActivityKind = "destruct"  // all of its destructors
)

// Activity is a piece of work that has ended.
type Activity struct {
	Kind   ActivityKind
	Module string // the name from WithName; "" for a copy
	// Name is a launch's kernel. For a copy it is "write", "read", "copy" or "fill".
	Name      string
	Functions []string // the constructors or destructors, demangled, in the order in which they ran
	Bytes     int      // of a copy, or of the image that was built
	Grid      Grid     // of a launch, as it was given
	Queue     int      // of a copy or a launch: a device numbers its queues from 1

	// The times of queued work come from the device's clock, and are put on the host's.
	Start    time.Time
	Duration time.Duration
	Err      error
}

// timing is a command whose end has not been reached.
type timing struct {
	Activity
	start *mark
}

// observed is a command that has ended, with the device's times.
type observed struct {
	Activity
	from, to uint64
}

// timed enqueues a command, between two marks if there is an observer. It needs q.mu.
func (q *Queue) timed(a *Activity, enqueue func() error) error {
	if q.device.observer == nil {
		return enqueue()
	}
	start, err := q.placeMark(true)
	if err == nil {
		err = enqueue()
	}
	if err != nil {
		return err
	}
	end, err := q.placeMark(true)
	if err == nil {
		end.ends = &timing{*a, start.hold()}
	}
	return err
}

// observe notes that the command before a mark has ended. It needs q.mu.
func (q *Queue) observe(end *mark, failure error) {
	t := end.ends
	t.Queue, t.Err, end.ends = q.number, failure, nil
	q.observed = append(q.observed, observed{t.Activity, t.start.ticks, end.ticks})
	t.start.drop()
}

// report hands the commands that have ended to the observer.
func (q *Queue) report() (err error) {
	d := q.device
	if d.observer == nil {
		return nil
	}
	q.mu.Lock()
	batch := q.observed
	q.observed = nil
	if q.mu.Unlock(); len(batch) == 0 {
		return nil
	}
	// Reading both clocks for each batch keeps them from drifting apart.
	ticks, clockErr := d.adapter.handle.Clock()
	now := time.Now()
	if clockErr != nil {
		ticks = batch[len(batch)-1].to
	}
	limits := &d.adapter.limits
	for _, o := range batch {
		o.Start = now.Add(elapsed(ticks, o.from, limits.TickBits, limits.Tick))
		o.Duration = max(elapsed(o.from, o.to, limits.TickBits, limits.Tick), 0)
		err = cmp.Or(err, d.observer(o.Activity))
	}
	return err
}
