// Package runner runs one kernel on this project's CPU device and on the OpenCL
// peers alike, for the tests and benchmarks that compare them.
package runner

import "errors"

// Job is a launch with its arguments.
type Job struct {
	Kernel            string
	Groups, GroupSize [3]int // all at least one
	Args              []Arg
}

// Arg has one of its fields set.
type Arg struct {
	Buffer []byte // what it holds at the start
	Value  []byte
	Local  int // bytes of work-group memory
}

// Runtime builds SPIR-V.
type Runtime interface {
	Name() string
	Build(spirv []byte) (Program, error)
	Close() error
}

// Program is a built module.
type Program interface {
	Log() string // of the build
	Prepare(Job) (Launch, error)
	Close() error
}

// Launch is a job with its buffers on a device.
type Launch interface {
	Run() error // and wait
	Read(arg int) ([]byte, error)
	Close() error
}

// Once runs a job and returns what its first argument then holds.
func Once(p Program, job Job) (out []byte, err error) {
	l, err := p.Prepare(job)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := l.Run(); err != nil {
		return nil, err
	}
	return l.Read(0)
}
