// Package journal tells zeoffload exec what happened on the device in the processes that it started.
//
// The command makes a folder, and names it in the environment. Each process that uses the driver appends records
// to the files there, a line of JSON at a time. Nothing is buffered, so a record survives a crash of its process.
// Outside zeoffload exec, the functions of this file do nothing.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// Variable names the folder.
const Variable = "ZEOFFLOAD_JOURNAL"

// The files of the folder. The second exists only if a timeline is wanted.
const (
	eventsFile = "events"
	slicesFile = "slices"
)

// Kind is a kind of Event.
type Kind string

// The kinds of event.
const (
	Launch  Kind = "launch"   // the first one of a process
	Fault   Kind = "fault"    // or the report of a check
	Refusal Kind = "refusal"  // of a call, by the driver
	NoStart Kind = "no start" // the driver has refused to start
	// NoCompiler is a build that failed for want of a C compiler, and Unbuilt one that failed for what is in the module.
	NoCompiler Kind = "no compiler"
	Unbuilt    Kind = "unbuilt"
)

// Origin is the process that wrote a record.
type Origin struct {
	Process int
	Program string
}

func (o Origin) String() string { return fmt.Sprintf("%s (process %d)", o.Program, o.Process) }

// Event is something that decides how the run has gone, or explains it.
type Event struct {
	Origin
	Kind Kind
	Text string
}

// Slice is a piece of work on the timeline.
type Slice struct {
	Origin
	Thread   int     // of the host; or zero, and then
	Queue    uintptr // tells the queues of a process apart
	Category string
	Name     string
	Start    time.Time
	Duration time.Duration
	Details  json.RawMessage `json:",omitempty"` // an object, for the viewer to show
}

var folder = sync.OnceValue(func() string { return os.Getenv(Variable) })

var origin = sync.OnceValue(func() Origin {
	path, _ := os.Executable() // without /proc, the number has to do
	return Origin{os.Getpid(), filepath.Base(path)}
})

// IsOn reports whether this process runs under zeoffload exec.
func IsOn() bool { return folder() != "" }

func open(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(folder(), name), os.O_WRONLY|os.O_APPEND, 0)
}

var warnOnce sync.Once

// warn ignores a missing file, which means that the command doesn't want it or has ended.
func warn(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		warnOnce.Do(func() { fmt.Fprintf(os.Stderr, "zeoffload: warning: exec will miss what this process does: %v\n", err) })
	}
}

// Note records an event of this process.
func Note(kind Kind, text string) {
	if IsOn() {
		add(Event{origin(), kind, text})
	}
}

func add(e Event) {
	file, err := open(eventsFile)
	if err == nil {
		err = json.NewEncoder(file).Encode(e) // in one write, so processes can share the file
		err = errors.Join(err, file.Close())
	}
	warn(err)
}

var launchOnce sync.Once

// NoteLaunch records that this process runs kernels.
func NoteLaunch() { launchOnce.Do(func() { Note(Launch, "") }) }

var refusals atomic.Int32

// NoteRefusal records why the driver refused a call. A client may retry in a loop, so there is a limit.
func NoteRefusal(reason string) {
	const limit = 1000
	if IsOn() && refusals.Load() < limit {
		refusals.Add(1)
		Note(Refusal, reason)
	}
}

// timeline is the file of slices, or nil. It stays open until the process ends.
var timeline = sync.OnceValue(func() *os.File {
	if !IsOn() {
		return nil
	}
	file, err := open(slicesFile)
	warn(err)
	return file
})

// IsTracing reports whether a timeline is wanted.
func IsTracing() bool { return timeline() != nil }

// Trace adds a slice of this process to the timeline. Call it only if IsTracing.
func Trace[D any](s Slice, details D) {
	s.Origin = origin()
	text, err := json.Marshal(details)
	s.Details = text
	warn(errors.Join(err, json.NewEncoder(timeline()).Encode(s)))
}
