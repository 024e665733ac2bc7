package runner

import (
	"errors"

	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
)

type peer struct {
	*clpeer.Device
	name string
}

var peerNames = map[string]string{clpeer.Intel: "Intel CPU OpenCL", clpeer.PoCL: "PoCL", clpeer.Oclgrind: "Oclgrind"}

// Peer opens one of package clpeer's runtimes directly, for a benchmark to time. Oclgrind builds OpenCL C in place of SPIR-V.
func Peer(tool string) (Runtime, error) {
	d, err := clpeer.Open(tool)
	return peer{d, peerNames[tool]}, err
}

func (p peer) Name() string { return p.name }

func (p peer) Build(spirv []byte) (Program, error) {
	if p.name == "Oclgrind" {
		program, err := p.BuildSource(string(spirv), "")
		return peerProgram{p.Device, program}, err
	}
	program, err := p.Device.Build(spirv, "")
	return peerProgram{p.Device, program}, err
}

type peerProgram struct {
	device  *clpeer.Device
	program *clpeer.Program
}

func (p peerProgram) Log() string { return p.program.Log }

func (p peerProgram) Close() error { return p.program.Release() }

type peerLaunch struct {
	job     Job
	device  *clpeer.Device
	kernel  *clpeer.Kernel
	global  [3]int
	buffers map[int]*clpeer.Buffer
}

func (p peerProgram) Prepare(job Job) (_ Launch, err error) {
	l := &peerLaunch{job: job, device: p.device, buffers: map[int]*clpeer.Buffer{}}
	for d := range l.global {
		l.global[d] = job.Groups[d] * job.GroupSize[d]
	}
	l.kernel, err = p.program.Kernel(job.Kernel)
	if err != nil {
		return nil, err
	}
	args := make([]clpeer.Arg, len(job.Args))
	for i, a := range job.Args {
		switch {
		case a.Local > 0:
			args[i] = clpeer.Local(a.Local)
		case a.Buffer != nil:
			l.buffers[i], err = p.device.Upload(a.Buffer)
			if err != nil {
				return nil, err // the device releases the rest when it closes
			}
			args[i] = clpeer.Pointer(l.buffers[i])
		default:
			args[i] = clpeer.Raw(a.Value)
		}
	}
	return l, l.kernel.SetArgs(args...)
}

func (l *peerLaunch) Run() error {
	dims := 3
	for dims > 1 && l.global[dims-1] == 1 {
		dims--
	}
	return errors.Join(l.kernel.Launch(l.global[:dims], l.job.GroupSize[:dims]), l.device.Finish())
}

func (l *peerLaunch) Read(arg int) ([]byte, error) {
	data := make([]byte, len(l.job.Args[arg].Buffer))
	return data, l.buffers[arg].Read(data)
}

func (l *peerLaunch) Close() error {
	err := l.kernel.Release()
	for _, b := range l.buffers {
		err = errors.Join(err, b.Release())
	}
	return err
}
