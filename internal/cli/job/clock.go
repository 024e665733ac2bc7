package job

import (
	"fmt"
	"time"
)

// Clock enforces a job's timeout, by following its events. Only time on the device counts
// towards the timeout, so that it means the same with a cold build cache as with a warm one.
// Builds and other work on the host have a timeout of their own: ten minutes, or the job's if that is longer.
type Clock struct {
	device, host budget
	step         Step      // the current one
	since        time.Time // when it began
	timer        *time.Timer
}

// budget is a time limit, and how much of it is left.
type budget struct{ limit, left time.Duration }

const minHostTime = 10 * time.Minute

// NewClock starts a clock. With a limit of zero it never expires.
func NewClock(limit time.Duration) *Clock {
	hostLimit := max(limit, minHostTime)
	return &Clock{
		device: budget{limit, limit},
		host:   budget{hostLimit, hostLimit},
		step:   Step{What: "start-up"},
		since:  time.Now(),
		timer:  time.NewTimer(hostLimit),
	}
}

// current returns the budget that the current step draws on.
func (c *Clock) current() *budget {
	if c.step.OnDevice {
		return &c.device
	}
	return &c.host
}

// Follow takes note of an event. If that begins a step, the last step's time is charged to its budget.
func (c *Clock) Follow(e Event) {
	if e.Step.What == "" {
		return
	}
	c.current().left -= e.Time.Sub(c.since)
	c.step = e.Step
	c.since = e.Time
	c.timer.Reset(c.current().left)
}

// Expired returns a channel that delivers when the time is up.
func (c *Clock) Expired() <-chan time.Time {
	if c.device.limit == 0 {
		return nil
	}
	return c.timer.C
}

// Timeout returns the error to report once Expired has delivered.
func (c *Clock) Timeout() error {
	return c.Stopped(fmt.Sprint("timed out after ", c.current().limit))
}

// Stopped returns an error that says how the job ended, and in which step.
func (c *Clock) Stopped(how string) error { return fmt.Errorf("%s in %s", how, c.step.What) }
