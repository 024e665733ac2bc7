package profile

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// timeline writes events in the JSON Trace Event Format, with the names and the details that LLVM's
// runtime gives them. It writes each as it ends, so a long run takes no more memory than a short one.
type timeline struct {
	file        io.Closer
	out         *bufio.Writer // keeps its first error, for close
	encoder     *json.Encoder
	origin      time.Time
	granularity time.Duration // shorter events count only in the totals
	process     int
	lastThread  int // the highest id so far
	totals      map[string]total
}

type total struct {
	count    int
	duration time.Duration
}

// entry is an element of the file's list. Phase "X" is a slice of time, and "M" names a process or a thread.
type entry struct {
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Start    float64   `json:"ts"` // in microseconds
	Phase    string    `json:"ph"`
	Duration float64   `json:"dur"`
	Name     string    `json:"name"`
	Args     arguments `json:"args"`
}

type arguments struct {
	// LLVM's.
	Detail  string   `json:"detail,omitempty"`
	Name    string   `json:"name,omitempty"`
	Count   int      `json:"count,omitempty"`
	Average *float64 `json:"avg ms,omitempty"`

	Construct string `json:"construct,omitempty"`
	Function  string `json:"function,omitempty"`
	Position  string `json:"position,omitempty"`
	Device    *int   `json:"device,omitempty"`
	Variable  string `json:"variable,omitempty"`
	Bytes     uint64 `json:"bytes,omitempty"`
	Groups    int    `json:"groups,omitempty"`
	GroupSize int    `json:"group_size,omitempty"`
}

func newTimeline(file io.WriteCloser, granularity time.Duration) *timeline {
	t := &timeline{
		file:        file,
		out:         bufio.NewWriterSize(file, 64<<10),
		origin:      time.Now(),
		granularity: granularity,
		process:     os.Getpid(),
		lastThread:  os.Getpid(),
		totals:      map[string]total{},
	}
	t.encoder = json.NewEncoder(t.out)
	_, _ = fmt.Fprintf(t.out, `{"beginningOfTime":%d,"traceEvents":[`+"\n", t.origin.UnixMicro())
	_ = t.encoder.Encode(entry{Process: t.process, Thread: t.process, Phase: "M", Name: "process_name", Args: arguments{Name: "libomptarget"}})
	return t
}

// write adds an entry after the first. Only t.out can fail, and close reports that.
func (t *timeline) write(e entry) {
	e.Process = t.process
	_ = t.out.WriteByte(',')
	_ = t.encoder.Encode(e)
}

// titles are the names of slices. Any other event goes by the name of its site.
var titles = map[Kind]string{
	Region:         "Runtime: target exe",
	EnterData:      "Runtime: Data Copy",
	ExitData:       "Runtime: Data Copy",
	Update:         "Runtime: Data Copy",
	Kernel:         "Kernel Target",
	ToDevice:       "HostToDev",
	FromDevice:     "DevToHost",
	BetweenDevices: "DevToDev",
	Alloc:          "Alloc",
	Free:           "Free",
	Fill:           "Fill",
	Associate:      "Associate",
	Disassociate:   "Disassociate",
}

// add is called on the event's own thread.
func (t *timeline) add(e *Event) {
	title, args := describe(e)
	sum := t.totals[title]
	t.totals[title] = total{sum.count + 1, sum.duration + e.Duration}
	if e.Duration < t.granularity {
		return
	}
	thread := unix.Gettid()
	t.lastThread = max(t.lastThread, thread)
	t.write(entry{
		Thread: thread, Phase: "X", Name: title, Start: microseconds(e.Start.Sub(t.origin)), Duration: microseconds(e.Duration),
		Args: args,
	})
}

// describe returns the name and the arguments of an event's slice.
func describe(e *Event) (title string, _ arguments) {
	site := cmp.Or(e.Parent, e).Site
	return cmp.Or(titles[e.Kind], site.Name), arguments{
		Detail: site.Source + detail(e), Construct: site.Name, Function: site.Function, Position: site.Position,
		Device: &e.Device, Variable: e.Variable, Bytes: e.Bytes, Groups: e.Groups, GroupSize: e.GroupSize,
	}
}

// detail returns what LLVM puts after the source location.
func detail(e *Event) string {
	switch e.Kind {
	case Region:
		return fmt.Sprintf("NumTeams=%d;NumArgs=%d", e.Teams, e.Items)
	case EnterData, ExitData, Update:
		return fmt.Sprintf("NumArgs=%d", e.Items)
	case Kernel:
		return fmt.Sprintf("NumArguments=%d;NumTeams=%d;TripCount=%d", e.Parent.Items, e.Parent.Teams, e.Parent.TripCount)
	}
	if e.Bytes == 0 {
		return ""
	}
	return fmt.Sprintf("Size=%dB", e.Bytes)
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// close ends the file with the total of each name, the longest first. As in LLVM's file, each is on a thread of its own.
func (t *timeline) close() error {
	longestFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(t.totals[b].duration, t.totals[a].duration), cmp.Compare(a, b))
	}
	for i, title := range slices.SortedFunc(maps.Keys(t.totals), longestFirst) {
		sum := t.totals[title]
		average := milliseconds(sum.duration / time.Duration(sum.count))
		t.write(entry{
			Thread: t.lastThread + 1 + i, Phase: "X", Name: "Total " + title, Duration: microseconds(sum.duration),
			Args: arguments{Count: sum.count, Average: &average},
		})
	}
	_, _ = t.out.WriteString("]}\n")
	return errors.Join(t.out.Flush(), t.file.Close())
}
