package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/plugin"
)

type runReport struct {
	File   string        `json:"file"`
	Device string        `json:"device,omitempty"`
	Stages []*stageEntry `json:"stages"`
	outcome
}

// text is empty: each line is printed as it comes, in order with the device's own output.
func (*runReport) text() string { return "" }

type stageEntry struct {
	Stage   string       `json:"stage"`
	Output  string       `json:"output"` // what the device printed
	Buffers []valueEntry `json:"buffers"`
	Globals []valueEntry `json:"globals"`
}

type valueEntry struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Values values `json:"values"`
}

// runner carries a plan through its stages.
type runner struct {
	*plan
	json    bool
	report  *runReport
	device  *plugin.Device
	queue   *device.Queue
	program *plugin.Program
}

func (a *app) run(req *request) error {
	report := &runReport{File: req.path, Stages: []*stageEntry{}}
	p, err := req.resolve()
	if err == nil {
		err = a.withPlugin((&runner{plan: p, json: a.json, report: report}).run)
	}
	return a.finish(report, err)
}

func (r *runner) run(p *plugin.Plugin) (err error) {
	if r.device, err = p.Device(r.request.device); err != nil {
		return err
	}
	r.report.Device = r.device.Properties().Name
	if r.queue, err = r.device.NewQueue(); err != nil {
		return err
	}
	err = r.stage("init", r.load)
	if r.program == nil {
		return err
	}
	if err == nil && r.symbol != "" {
		err = r.stage("kernel", r.launch)
	}
	if err != nil {
		r.watches = nil // what was constructed is still destructed, but its values mean little
	}
	return errors.Join(err, r.stage("fini", r.destruct))
}

func (r *runner) stage(name string, work func(*stageEntry) error) (err error) {
	s := &stageEntry{Stage: name, Buffers: []valueEntry{}, Globals: []valueEntry{}}
	r.report.Stages = append(r.report.Stages, s)
	if r.json {
		s.Output, err = captureStdout(func() error { return work(s) })
	} else {
		err = work(s)
	}
	if err != nil {
		return err
	}
	for i, w := range r.watches {
		global, err := r.program.Global(r.globals[i])
		if err == nil {
			err = r.show(name, &s.Globals, w.name, w.t, global)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) load(*stageEntry) (err error) {
	if r.program, err = r.device.Load(r.image); err != nil {
		return fmt.Errorf("load %s: %w", r.path, err)
	}
	return nil
}

func (r *runner) destruct(*stageEntry) error {
	if err := r.program.Destruct(); err != nil {
		return fmt.Errorf("unload %s: %w", r.path, err)
	}
	return nil
}

func (r *runner) launch(s *stageEntry) error {
	kernel, err := r.program.Kernel(r.symbol)
	if err != nil {
		return err
	}
	args, buffers := make([]device.Arg, len(r.args)), make([]device.Memory, len(r.args))
	for i, spec := range r.args {
		if args[i] = spec.value; spec.buffer {
			if buffers[i], err = r.upload(spec); err != nil {
				return fmt.Errorf("argument %d: %w", i, err)
			}
			args[i] = device.Pointer(buffers[i])
		}
	}
	if err := r.queue.Launch(kernel, r.grid, args...); err != nil {
		return err
	}
	if err := r.queue.Wait(context.Background()); err != nil {
		return err
	}
	for i, spec := range r.args {
		if spec.buffer {
			if err := r.show(s.Stage, &s.Buffers, fmt.Sprintf("arg%d", i), spec.t, buffers[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) upload(spec argSpec) (device.Memory, error) {
	buffer, err := r.device.Alloc(device.DeviceMemory, spec.size)
	if err != nil {
		return buffer, err
	}
	if spec.data == nil {
		spec.data = make([]byte, spec.size)
	}
	return buffer, r.queue.Write(buffer, spec.data)
}

// show reads memory back, and prints it or adds it to a list of the report.
func (r *runner) show(stage string, list *[]valueEntry, name string, t scalar, m device.Memory) error {
	if m.Size()%t.size != 0 {
		return fmt.Errorf("global %q has %d bytes, which are not whole %v values", name, m.Size(), t)
	}
	v := values{t, make([]byte, m.Size())}
	if err := errors.Join(r.queue.Read(v.data, m), r.queue.Wait(context.Background())); err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	if r.json {
		*list = append(*list, valueEntry{name, t.String(), v})
		return nil
	}
	_, err := fmt.Printf("%s %s = %v\n", stage, printable(name), v)
	return err
}
