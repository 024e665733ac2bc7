package device

import (
	"cmp"
	"time"
)

// ActivityKind is a kind of work.
type ActivityKind string

// The kinds of activity. Constructing and Destructing come only from package plugin.
const (
	Building     ActivityKind = "build" // compiling and linking an image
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

	// Queued work is timed by the device's clock. Start is converted to the host's clock.
	Start    time.Time
	Duration time.Duration
	Err      error
}

// timing is an observed command that is not yet known to have ended.
type timing struct {
	Activity
	start *marker // placed just before the command
}

// observed is a command that has ended, with its start and end in ticks of the device's clock.
type observed struct {
	Activity
	from, to uint64
}

// timed enqueues a command. If there is an observer, it puts a marker with a
// timestamp on either side. The caller holds q.mu.
func (q *Queue) timed(a *Activity, enqueue func() error) error {
	if q.device.observer == nil {
		return enqueue()
	}
	start, err := q.placeMarker(true)
	if err == nil {
		err = enqueue()
	}
	if err != nil {
		return err
	}
	end, err := q.placeMarker(true)
	if err == nil {
		end.ends = &timing{*a, start.hold()}
	}
	return err
}

// observe records the end of the command that comes just before a marker. The caller holds q.mu.
func (q *Queue) observe(end *marker, failure error) {
	t := end.ends
	end.ends = nil
	t.Queue = q.number
	t.Err = failure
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
	q.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	// The two clocks drift apart, so they are matched again for each batch.
	ticks, clockErr := d.adapter.handle.Clock()
	now := time.Now()
	if clockErr != nil {
		ticks = batch[len(batch)-1].to
	}
	limits := &d.adapter.limits
	for _, o := range batch {
		o.Start = now.Add(elapsed(ticks, o.from, limits.TickBits, limits.Tick))
		o.Duration = max(elapsed(o.from, o.to, limits.TickBits, limits.Tick), 0)
		observerErr := d.observer(o.Activity)
		err = cmp.Or(err, observerErr)
	}
	return err
}
