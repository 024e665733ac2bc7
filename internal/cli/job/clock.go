package job

import (
	"fmt"
	"time"
)

// Clock holds a job to a time limit, by following its events. The limit is on
// the device's work, so that it means the same with a cold cache as with a warm
// one. All the rest, builds above all, gets a limit of its own.
type Clock struct {
	limit time.Duration
	left  [2]time.Duration // for the rest, and for the device
	since time.Time
	step  Step
	timer *time.Timer
}

const leastBuildTime = 10 * time.Minute

// NewClock starts a clock. With a limit of zero it never expires.
func NewClock(limit time.Duration) *Clock {
	c := &Clock{limit: limit, left: [2]time.Duration{max(limit, leastBuildTime), limit}, since: time.Now(), step: Step{What: "start-up"}}
	c.timer = time.NewTimer(c.left[0])
	return c
}

func (c *Clock) account() int {
	if c.step.OnDevice {
		return 1
	}
	return 0
}

// Follow takes note of an event.
func (c *Clock) Follow(e Event) {
	if e.Step.What == "" {
		return
	}
	c.left[c.account()] -= e.Time.Sub(c.since)
	c.since, c.step = e.Time, e.Step
	c.timer.Reset(c.left[c.account()])
}

// Expired delivers when the time is up.
func (c *Clock) Expired() <-chan time.Time {
	if c.limit == 0 {
		return nil
	}
	return c.timer.C
}

// Timeout returns the error for time that is up.
func (c *Clock) Timeout() error {
	return c.Stopped(fmt.Sprint("timed out after ", [...]time.Duration{max(c.limit, leastBuildTime), c.limit}[c.account()]))
}

// Stopped returns an error that says how the job ended, and in which step.
func (c *Clock) Stopped(how string) error { return fmt.Errorf("%s in %s", how, c.step.What) }
