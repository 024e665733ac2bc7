// Package job loads images, launches kernels and reads the results back, and
// tells of each step as it goes. `zeoffload run` is one job, and so is each run
// of a test case. Jobs and their events are plain data, to cross a pipe.
package job

import (
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/cli/values"
)

// Job is what to do.
type Job struct {
	Device    string // a plugin.Selector
	Check     bool
	Libraries []string
	Images    []Image // loaded in this order, and unloaded in reverse
	Buffers   []Buffer
	Launches  []Launch
	Watches   []Watch
}

// Image is one of a file's device images.
type Image struct {
	Path  string
	Index int // or Any
}

// Any chooses the first image that has a kernel to be launched, SPIR-V before native.
const Any = -1

// Buffer is device memory that lasts through the launches.
type Buffer struct {
	Name string
	values.Spec
	Read bool // after the last launch
}

// Symbol is a kernel or a global, by its name in the image or in the source.
type Symbol struct {
	Name  string
	Image string // the path of the one to look in, or "" for all
	Where string // the file and the line that ask for it, if any
}

// Launch is a run of a kernel.
type Launch struct {
	Kernel            Symbol
	Groups, GroupSize [3]int // zeros for the defaults
	Args              []Arg
}

// Arg is an argument. One of the kind values.Buffer is that number of the job's Buffers.
type Arg struct {
	values.Spec
	Buffer int
}

// Pass returns the argument for b's Spec, and adds b to the job if that is a buffer.
func (j *Job) Pass(b Buffer) Arg {
	if b.Kind != values.Buffer {
		return Arg{Spec: b.Spec}
	}
	j.Buffers = append(j.Buffers, b)
	return Arg{values.Spec{Kind: values.Buffer}, len(j.Buffers) - 1}
}

// Watch is a global to read back.
type Watch struct {
	Global Symbol
	Type   values.Type
	After  Stage // or "" for each
}

// Stage is a part of the life cycle.
type Stage string

// The stages, in order.
const (
	Init   Stage = "init"
	Kernel Stage = "kernel"
	Fini   Stage = "fini"
)

// Event is news of a running job. One of its fields is set, besides Time.
type Event struct {
	Time     time.Time
	Device   string           // the name of the one that was opened
	Stage    Stage            // that begins
	Step     Step             // that begins, and so ends the one before
	Activity *device.Activity // that has ended; its Err is left out
	Value    *Value
	Notice   string
}

// Value is memory that was read back.
type Value struct {
	After  Stage
	Buffer bool
	Index  int // in the job's Buffers or Watches
	values.Array
}

// Step is what a job is busy with.
type Step struct {
	What     string // such as `kernel "scale"`
	OnDevice bool
}

// NameOf returns the name by which the job asked for a value.
func (j *Job) NameOf(v *Value) string {
	if v.Buffer {
		return j.Buffers[v.Index].Name
	}
	return j.Watches[v.Index].Global.Name
}
