package runner

import (
	"context"
	"errors"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/plugin"
)

type ours struct {
	*plugin.Plugin
	device *plugin.Device
}

// Ours opens the CPU device through the public API.
func Ours(options ...plugin.Option) (Runtime, error) {
	p, err := plugin.Open(options...)
	if err != nil {
		return nil, err
	}
	d, err := p.Device(plugin.CPU)
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return ours{p, d}, nil
}

func (ours) Name() string { return "zeoffload" }

func (o ours) Build(spirv []byte) (Program, error) {
	images, err := image.Parse(spirv)
	if err != nil {
		return nil, err
	}
	program, err := o.device.Load(images[0])
	return Loaded(o.device, program), err
}

// Loaded takes a program that is on a device already.
func Loaded(d *plugin.Device, p *plugin.Program) Program { return ourProgram{d, p} }

type ourProgram struct {
	device  *plugin.Device
	program *plugin.Program
}

func (p ourProgram) Log() string { return p.program.BuildLog() }

func (p ourProgram) Close() error { return p.program.Unload() }

type ourLaunch struct {
	queue   *device.Queue
	kernel  *device.Kernel
	grid    device.Grid
	args    []device.Arg
	buffers map[int]device.Memory
}

func (p ourProgram) Prepare(job Job) (_ Launch, err error) {
	dim := func(n [3]int) device.Dim { return device.Dim{X: n[0], Y: n[1], Z: n[2]} }
	l := &ourLaunch{grid: device.Grid{Groups: dim(job.Groups), GroupSize: dim(job.GroupSize)}, buffers: map[int]device.Memory{}}
	l.kernel, err = p.program.Kernel(job.Kernel)
	if err != nil {
		return nil, err
	}
	l.queue, err = p.device.NewQueue()
	if err != nil {
		return nil, err
	}
	for i, a := range job.Args {
		arg := device.Raw(a.Value)
		if a.Local > 0 {
			arg = device.Local(a.Local)
		} else if a.Buffer != nil {
			m, err := device.Upload(p.device, device.DeviceMemory, a.Buffer)
			if err != nil {
				return nil, errors.Join(err, l.Close())
			}
			l.buffers[i] = m
			arg = device.Pointer(m)
		}
		l.args = append(l.args, arg)
	}
	return l, nil
}

func (l *ourLaunch) Run() error {
	if err := l.queue.Launch(l.kernel, l.grid, l.args...); err != nil {
		return err
	}
	return l.queue.Wait(context.Background())
}

func (l *ourLaunch) Read(arg int) ([]byte, error) { return device.Download[byte](l.buffers[arg]) }

func (l *ourLaunch) Close() error {
	err := l.queue.Close()
	for _, m := range l.buffers {
		err = errors.Join(err, m.Free())
	}
	return err
}
