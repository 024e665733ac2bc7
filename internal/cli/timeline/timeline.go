// Package timeline turns jobs' events into a file in the JSON Trace Event Format, so that
// a user can see in Perfetto or chrome://tracing where the time went:
//
//	track := &Track{Name: "a.spv"}
//	err := j.Run(ctx, track.Follow)
//	data, err := Encode(track)
package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/cli/job"
)

// Track is one job's part of a timeline. A viewer shows it as a process, with a
// thread for the host and one for each queue.
type Track struct {
	Name       string
	activities []device.Activity
	last       job.Event // the event that began the current step
}

const unfinished device.ActivityKind = "unfinished"

// Follow takes note of an event.
func (t *Track) Follow(e job.Event) {
	switch {
	case e.Activity != nil:
		t.activities = append(t.activities, *e.Activity)
	case e.Step.What != "":
		t.last = e
	}
}

// Cut records that the job was stopped. Its current step appears as an unfinished slice.
func (t *Track) Cut() {
	if t.last.Step.What != "" {
		a := device.Activity{Kind: unfinished, Name: t.last.Step.What, Start: t.last.Time, Duration: time.Since(t.last.Time)}
		t.activities = append(t.activities, a)
	}
}

// event is an entry of the file. Phase "X" is a slice of time, and "M" names a process or a thread.
type event struct {
	Name     string  `json:"name"`
	Category string  `json:"cat,omitempty"`
	Phase    string  `json:"ph"`
	Start    float64 `json:"ts"` // in microseconds
	Duration float64 `json:"dur"`
	Process  int     `json:"pid"`
	Thread   int     `json:"tid"`
	Args     details `json:"args"`
}

type details struct {
	Name      string   `json:"name,omitempty"`
	Image     string   `json:"image,omitempty"`
	Bytes     int      `json:"bytes,omitempty"`
	Groups    string   `json:"groups,omitempty"`
	GroupSize string   `json:"group_size,omitempty"`
	Functions []string `json:"functions,omitempty"`
}

// Encode returns the file for some tracks. Its time zero is the start of the earliest activity.
func Encode(tracks ...*Track) ([]byte, error) {
	origin := time.Now()
	for _, t := range tracks {
		slices.SortStableFunc(t.activities, func(a, b device.Activity) int { return a.Start.Compare(b.Start) })
		if len(t.activities) > 0 && t.activities[0].Start.Before(origin) {
			origin = t.activities[0].Start
		}
	}
	events := []event{}
	threads := 0
	for i, t := range tracks {
		events = append(events, event{Name: "process_name", Phase: "M", Process: i + 1, Args: details{Name: t.Name}})
		thread := map[int]int{}         // the thread id of each queue; queue 0 is the host
		free := map[int]time.Duration{} // when each queue's last slice ends
		for _, a := range t.activities {
			if thread[a.Queue] == 0 {
				threads++
				thread[a.Queue] = len(tracks) + threads // a viewer needs process and thread ids to be all distinct
				name := "host"
				if a.Queue != 0 {
					name = fmt.Sprint("queue ", a.Queue)
				}
				events = append(events, event{Name: "thread_name", Phase: "M", Process: i + 1, Thread: thread[a.Queue], Args: details{Name: name}})
			}
			// A viewer drops slices that overlap. A queue's may seem to, by the error in converting the device's clock.
			start := max(a.Start.Sub(origin), free[a.Queue])
			free[a.Queue] = start + a.Duration + time.Nanosecond
			e := describe(a)
			e.Start = microseconds(start)
			e.Duration = microseconds(a.Duration)
			e.Process = i + 1
			e.Thread = thread[a.Queue]
			events = append(events, e)
		}
	}
	return json.Marshal(struct {
		Events []event `json:"traceEvents"`
	}{events})
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// titles names the slices of the activities that have no name of their own.
var titles = map[device.ActivityKind]string{
	device.Building:     "build",
	device.Constructing: "constructors",
	device.Destructing:  "destructors",
}

// describe returns an activity's slice, without its times and its thread.
func describe(a device.Activity) event {
	e := event{
		Name:     cmp.Or(titles[a.Kind], cxxname.Kernel(a.Name)),
		Category: string(a.Kind),
		Phase:    "X",
		Args:     details{Image: a.Module, Bytes: a.Bytes, Functions: a.Functions},
	}
	if a.Kind == device.Launching {
		e.Args.Groups = a.Grid.Groups.String()
	}
	if a.Grid.GroupSize.X != 0 {
		e.Args.GroupSize = a.Grid.GroupSize.String()
	}
	return e
}
