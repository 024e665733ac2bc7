package runner

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/backend/plain"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// Oracle opens one of clpeer.Runtimes through the OpenCL back end, for a test. It calls the back
// end itself, and not package plugin. So none of the repairs of package prepare touch an image, and
// the result owes nothing to them or to the CPU compiler. The caller closes it.
func Oracle(t testing.TB, tool string) Runtime {
	t.Helper()
	r, err := OnBackend(clpeer.Backend(t, tool))
	testenv.Check(t, err)
	return r
}

// OnBackend opens a back end's device, with no driver above it.
func OnBackend(hardware backend.Device) (Runtime, error) {
	d, err := plain.Complete(hardware)
	if err != nil {
		return nil, err
	}
	context, err := d.NewContext()
	if err != nil {
		return nil, err
	}
	queue, err := context.NewQueue()
	if err != nil {
		return nil, errors.Join(err, context.Close())
	}
	return &bare{name: d.Info().Name, context: context, queue: queue}, nil
}

type bare struct {
	name     string
	context  full.Context
	queue    full.Queue
	programs []*bareProgram // that are open
}

func (r *bare) Name() string { return r.name }

func (r *bare) Close() (err error) {
	for _, p := range slices.Clone(r.programs) {
		err = errors.Join(err, p.Close())
	}
	return errors.Join(err, r.queue.Close(), r.context.Close())
}

func (r *bare) Build(code []byte) (Program, error) {
	built, err := r.context.Build(&full.Source{Unit: full.Unit{Code: code}})
	if err != nil {
		return nil, err
	}
	if len(built.Unresolved) > 0 {
		return nil, fmt.Errorf("unresolved imports: %q", built.Unresolved)
	}
	p := &bareProgram{r, built}
	r.programs = append(r.programs, p)
	return p, built.Module.Bind([]full.Module{built.Module})
}

type bareProgram struct {
	runtime *bare
	built   *full.Built
}

func (p *bareProgram) Log() string { return p.built.Log }

func (p *bareProgram) Close() error {
	p.runtime.programs = slices.DeleteFunc(p.runtime.programs, func(other *bareProgram) bool { return other == p })
	return p.built.Module.Close()
}

// bareLaunch keeps its buffers in shared memory, which needs no copies.
type bareLaunch struct {
	queue   full.Queue
	launch  full.Launch
	memory  []backend.Memory
	buffers map[int][]byte
}

func (p *bareProgram) Prepare(job Job) (Launch, error) {
	index := slices.IndexFunc(p.built.Interface.Kernels, func(k spirv.Kernel) bool { return k.Name == job.Kernel })
	if index < 0 || len(job.Args) != len(p.built.Interface.Kernels[index].Params) {
		return nil, fmt.Errorf("no kernel %q that takes %d arguments", job.Kernel, len(job.Args))
	}
	kernel, err := p.built.Module.Kernel(index)
	if err != nil {
		return nil, err
	}
	offsets := full.ArgOffsets(p.built.Interface.Kernels[index].Params)
	l := &bareLaunch{queue: p.runtime.queue, buffers: map[int][]byte{}}
	l.launch = full.Launch{Kernel: kernel, Args: make([]byte, offsets[len(job.Args)])}
	for d := range 3 {
		l.launch.Groups[d] = uint32(job.Groups[d])
		l.launch.GroupSize[d] = uint32(job.GroupSize[d])
	}
	for i, a := range job.Args {
		value := l.launch.Args[offsets[i]:offsets[i+1]]
		switch {
		case a.Local > 0:
			binary.NativeEndian.PutUint64(value, uint64(a.Local))
		case a.Buffer != nil:
			memory, err := p.runtime.context.Alloc(backend.SharedMemory, len(a.Buffer), 0)
			if err != nil {
				return nil, errors.Join(err, l.Close())
			}
			l.memory = append(l.memory, memory)
			l.buffers[i] = full.Bytes(memory.Address(), len(a.Buffer))
			copy(l.buffers[i], a.Buffer)
			binary.NativeEndian.PutUint64(value, uint64(memory.Address()))
		default:
			copy(value, a.Value)
		}
	}
	return l, nil
}

func (l *bareLaunch) Run() error { return l.queue.Launch(&l.launch) }

func (l *bareLaunch) Read(arg int) ([]byte, error) { return slices.Clone(l.buffers[arg]), nil }

func (l *bareLaunch) Close() (err error) {
	for _, memory := range l.memory {
		err = errors.Join(err, memory.Free())
	}
	return err
}
