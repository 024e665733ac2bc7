package job

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/cli/coverage"
	"github.com/zeoffload/zeoffload/internal/cli/values"
	"github.com/zeoffload/zeoffload/plugin"
)

// Run does the job, and calls tell with each event, one at a time. Whatever was
// constructed is destructed, even after a failure. When ctx ends, Run stops the
// device if it can, and otherwise goes on waiting for it.
func (j *Job) Run(ctx context.Context, tell func(Event), options ...plugin.Option) (err error) {
	r := &runner{Job: j, ctx: ctx, listener: tell}
	r.plan, err = j.resolve(func(text string) { r.emit(Event{Notice: text}) })
	if err == nil && j.Cover {
		err = r.instrument()
	}
	if err != nil {
		return err
	}
	options = append(slices.Clip(options),
		plugin.WithLibraries(r.libraries...),
		plugin.WithExtensions(plugin.Extension{Name: "harness", Observe: r.observe}))
	if j.Check {
		options = append(options, plugin.WithCheck())
	}
	if j.Strict {
		options = append(options, plugin.WithStrictCPU())
	}
	p, err := plugin.Open(options...)
	if err != nil {
		return err
	}
	err = r.run(p)
	r.begin(false, "closing the device")
	return r.nameBuffers(errors.Join(err, p.Close()))
}

// runner is the state of one Run.
type runner struct {
	*Job
	plan
	ctx context.Context

	mu       sync.Mutex // held while the listener runs
	listener func(Event)

	device   *plugin.Device
	queue    *device.Queue
	programs []*plugin.Program
	memory   []device.Memory // of each buffer
	tracker  coverage.Tracker
}

func (r *runner) emit(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.Time = time.Now()
	r.listener(e)
}

// begin reports that a step begins. onDevice says whether its time counts towards the timeout.
func (r *runner) begin(onDevice bool, format string, args ...any) {
	r.emit(Event{Step: Step{fmt.Sprintf(format, args...), onDevice}})
}

// observe reports each activity. It also reports the steps inside a load, where builds and
// constructors alternate as each library and then the program is loaded.
func (r *runner) observe(_ device.Properties, a device.Activity) error {
	switch {
	case a.Kind == device.Building && a.Err == nil:
		r.begin(true, "the global constructors of %s (kernel %q)", a.Module, ctordtor.InitKernel)
	case a.Kind == device.Constructing:
		r.begin(false, "a build")
	}
	a.Err = nil // Run returns it
	r.emit(Event{Activity: &a})
	return nil
}

// openDevice opens the job's device. If the job asks for what only the CPU device has, that is the default.
func (r *runner) openDevice(p *plugin.Plugin) (*plugin.Device, error) {
	var feature string
	switch {
	case r.Strict:
		feature = "strict mode"
	case r.SubgroupSize != 0:
		feature = "a choice of sub-group size"
	default:
		return p.Device(plugin.Selector(r.Device))
	}
	cpu, err := p.Device(plugin.CPU)
	if err != nil || r.Device == "" {
		return cpu, err
	}
	chosen, err := p.Device(plugin.Selector(r.Device))
	if err == nil && chosen != cpu {
		return nil, fmt.Errorf("%s needs the CPU device, not %s", feature, chosen.Properties().Name)
	}
	return chosen, err
}

func (r *runner) run(p *plugin.Plugin) (err error) {
	r.device, err = r.openDevice(p)
	if err != nil {
		return err
	}
	r.emit(Event{Device: r.device.Properties().Name})
	r.queue, err = r.device.NewQueue()
	if err != nil {
		return err
	}
	err = r.stage(Init, r.load, true)
	if err == nil && len(r.Launches) > 0 {
		err = r.stage(Kernel, r.launchAll, true)
	}
	if len(r.programs) == 0 {
		return err
	}
	watch := err == nil // after a failure, the globals' values would mean little
	return errors.Join(err, r.stage(Fini, r.destruct, watch))
}

// stage does the work of a stage. If watch is set, it then reads the globals that are watched after that stage.
func (r *runner) stage(stage Stage, work func() error, watch bool) error {
	r.emit(Event{Stage: stage})
	if err := work(); err != nil || !watch {
		return err
	}
	for i, w := range r.Watches {
		if w.After != "" && w.After != stage {
			continue
		}
		m, err := r.global(r.globals[i])
		if err != nil {
			return w.Global.locate(err)
		}
		if err := w.checkSize(m.Size()); err != nil {
			return err
		}
		if err := r.read(w.Global.Name, m, Value{After: stage, Index: i, Array: values.Array{Type: w.Type}}); err != nil {
			return err
		}
	}
	return nil
}

// global finds a global in its program, or if that is unknown, in the first program that has it.
func (r *runner) global(at place) (m device.Memory, err error) {
	for i, p := range r.programs {
		if at.image != i && at.image != Any {
			continue
		}
		m, err = p.Global(at.name)
		if !errors.Is(err, plugin.ErrNotFound) {
			break
		}
	}
	return m, err
}

func (r *runner) load() error {
	for i, img := range r.images {
		path := r.Images[i].Path
		r.begin(false, "the build of %s", path)
		options := []device.LoadOption{device.WithName(path)}
		if r.SubgroupSize != 0 {
			options = append(options, device.WithBuildOptions(fmt.Sprint(cpubinary.SubgroupSizeOption, r.SubgroupSize)))
		}
		program, err := r.device.LoadContext(r.ctx, img, options...)
		if err != nil {
			return r.countStructors(fmt.Errorf("load %s: %w", path, err), coverage.Constructors)
		}
		r.programs = append(r.programs, program)
	}
	return r.countStructors(nil, coverage.Constructors)
}

func (r *runner) destruct() (err error) {
	ctx := r.ctx
	if ctx.Err() != nil { // its end has stopped earlier work, but the destructors should still run
		ctx = context.WithoutCancel(ctx)
	}
	for i, program := range slices.Backward(r.programs) {
		path := r.Images[i].Path
		r.begin(true, "the global destructors of %s (kernel %q)", path, ctordtor.FiniKernel)
		if failure := program.DestructContext(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("unload %s: %w", path, failure))
		}
	}
	return r.countStructors(err, coverage.Destructors)
}

// launchAll uploads the buffers, runs the launches in order, and reads the buffers back.
func (r *runner) launchAll() (err error) {
	defer func() {
		for _, m := range r.memory {
			err = errors.Join(err, m.Free())
		}
	}()
	for i, b := range r.buffers {
		if err := r.upload(r.Buffers[i].Name, b); err != nil {
			return fmt.Errorf("buffer %s: %w", r.Buffers[i].Name, err)
		}
	}
	for i, l := range r.Launches {
		at := r.kernels[i]
		part := func(*coverage.Unit) coverage.Part { return r.tracker.Kernel(at.image, at.name) }
		if err := r.count(r.launch(l, at), part); err != nil {
			return l.Kernel.locate(err)
		}
	}
	for i, b := range r.Buffers {
		if b.Read {
			if err := r.read(b.Name, r.memory[i], Value{After: Kernel, Buffer: true, Index: i, Array: r.buffers[i].Array}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) upload(name string, b values.Spec) error {
	r.begin(true, "the copy to %s", name)
	m, err := r.device.Alloc(device.DeviceMemory, b.Size)
	if err != nil {
		return err
	}
	r.memory = append(r.memory, m)
	if b.Uninitialised {
		return nil
	}
	if b.Data == nil {
		return r.await(r.queue.Fill(m, []byte{0}))
	}
	return r.await(r.queue.Write(m, b.Data))
}

// await waits for a command, given the result of enqueueing it.
func (r *runner) await(err error) error {
	if err != nil {
		return err
	}
	return r.queue.WaitOrAbort(r.ctx)
}

func (r *runner) launch(l Launch, at place) error {
	kernel, err := r.programs[at.image].Kernel(at.name)
	if err != nil {
		return err
	}
	args := make([]device.Arg, len(l.Args))
	for i, a := range l.Args {
		args[i] = r.arg(a)
	}
	grid := device.Grid{
		Groups:    device.Dim{X: max(l.Groups[0], 1), Y: l.Groups[1], Z: l.Groups[2]},
		GroupSize: device.Dim{X: l.GroupSize[0], Y: l.GroupSize[1], Z: l.GroupSize[2]},
	}
	r.begin(true, "kernel %q", l.Kernel.Name)
	return r.await(r.queue.Launch(kernel, grid, args...))
}

func (r *runner) arg(a Arg) device.Arg {
	switch a.Kind {
	case values.Buffer:
		return device.Pointer(r.memory[a.Buffer])
	case values.Null:
		return device.Pointer(device.Memory{})
	case values.Local:
		return device.Local(a.Size)
	case values.Composite:
		return device.Raw(a.Data)
	}
	switch bits, size := a.Bits(0), a.Type.Size; {
	case a.Type.Float() && size == 2:
		return device.Raw(a.Data)
	case a.Type.Float() && size == 4:
		return device.Value(math.Float32frombits(uint32(bits)))
	case a.Type.Float():
		return device.Value(math.Float64frombits(bits))
	case size == 1:
		return device.Value(uint8(bits))
	case size == 2:
		return device.Value(uint16(bits))
	case size == 4:
		return device.Value(uint32(bits))
	default:
		return device.Value(bits)
	}
}

// read reports memory as the Data of v.
func (r *runner) read(name string, m device.Memory, v Value) error {
	r.begin(true, "the copy from %s", name)
	v.Data = make([]byte, m.Size())
	if err := r.await(r.queue.Read(v.Data, m)); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.begin(false, "reporting %s", name)
	r.emit(Event{Value: &v})
	return nil
}
