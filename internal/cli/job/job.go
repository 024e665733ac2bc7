// Package job runs a list of launches from start to end: it loads images, launches
// kernels, reads the results back and unloads the images. It reports each step as an event.
//
// It is what `zeoffload run` and `zeoffload test` share. The first is one job, and so is each
// run of a test case. Jobs and events are plain data, so that they can be sent to and from a child process.
//
//	j := Job{Images: []Image{{Path: "a.spv", Index: Any}}, Launches: []Launch{{Kernel: Symbol{Name: "entry"}}}}
//	err := j.Run(ctx, func(e Event) { ... })
package job

import (
	"os"
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/cli/coverage"
	"github.com/zeoffload/zeoffload/internal/cli/values"
)

// Job describes what to load, launch and read back.
type Job struct {
	Device    string // a plugin.Selector
	Check     bool
	Strict    bool
	Cover     bool // report which source lines run
	Libraries []string
	Images    []Image // loaded in this order, and unloaded in reverse
	Buffers   []Buffer
	Launches  []Launch
	Watches   []Watch
	// SubgroupSize is for the kernels that require none. Zero stands for the device's own.
	SubgroupSize int
	// Compiled has the image of each of CodeFiles that is a source file.
	Compiled map[string][]byte
}

// CodeFiles lists the paths of the job's libraries and images.
func (j *Job) CodeFiles() []string {
	paths := slices.Clone(j.Libraries)
	for _, img := range j.Images {
		paths = append(paths, img.Path)
	}
	return paths
}

// Inputs lists the paths of all the files that the job reads.
func (j *Job) Inputs() []string {
	paths := j.CodeFiles()
	for _, b := range j.Buffers {
		if b.File.Path != "" {
			paths = append(paths, b.File.Path)
		}
	}
	return paths
}

// Reads reports whether a file is one of the job's inputs, by any name.
func (j *Job) Reads(path string) bool {
	file, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(j.Inputs(), func(input string) bool {
		other, err := os.Stat(input)
		return err == nil && os.SameFile(file, other)
	})
}

// Image is one of a file's device images.
type Image struct {
	Path  string
	Index int // or Any
}

// Any is an Index that lets the job choose among a file's images. It prefers one that has a kernel
// which the job launches, and then SPIR-V to a native binary.
const Any = -1

// Buffer is device memory that lasts through the launches.
type Buffer struct {
	Name string
	values.Spec
	Read bool // read it back after the last launch
}

// Symbol is a kernel or a global, by its name in the image or in the source.
type Symbol struct {
	Name  string
	Image string // the path of the image to look in, or "" for all
	Where string // "file:line" in the test case that names it, or ""
}

// Launch is a run of a kernel.
type Launch struct {
	Kernel            Symbol
	Groups, GroupSize [3]int // zeros for the defaults
	Args              []Arg
}

// Arg is an argument of a launch. If its kind is values.Buffer, Buffer is an index into the job's Buffers.
type Arg struct {
	values.Spec
	Buffer int
}

// Pass returns the argument that passes b.Spec. If that is a buffer, Pass also adds b to the job's Buffers.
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
	After  Stage // or "" for after every stage
}

// Stage is a part of the life cycle.
type Stage string

// The stages, in order.
const (
	Init   Stage = "init"
	Kernel Stage = "kernel"
	Fini   Stage = "fini"
)

// Event reports the progress of a running job. Time and one other field are set.
type Event struct {
	Time     time.Time
	Device   string            // the name of the device that was opened
	Stage    Stage             // a stage that begins
	Step     Step              // a step that begins, which ends the one before
	Activity *device.Activity  // work that has ended, without its Err
	Value    *Value            // memory that was read back
	Coverage *coverage.Profile // to be added to those before
	Notice   string            // a message for the user
}

// Value is memory that was read back.
type Value struct {
	After  Stage
	Buffer bool // it is a buffer, and not a watched global
	Index  int  // in the job's Buffers or Watches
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
