package plugin

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/elfscan"
)

// run runs the constructors or the destructors, and reports that to the log and the observer.
// The observer's error is returned separately, because it doesn't mean that they failed.
func (p *Program) run(ctx context.Context, kind elfscan.Kind) (err, observerErr error) {
	s := &stage{Program: p, ctx: ctx}
	start := time.Now()
	symbols, err := ctordtor.Run(s, kind)
	if s.queue != nil {
		if closeErr := s.queue.Close(); closeErr != nil {
			err = errors.Join(err, &ctordtor.Error{Kind: kind, Step: "clean up", Err: closeErr})
		}
	}
	d := p.device
	entry := d.plugin.log.Check(zap.DebugLevel, "ran global "+kind.String()+"s")
	if entry == nil && d.observe == nil {
		return err, nil
	}
	a := device.Activity{Kind: device.Constructing, Module: deviceAPI.ModuleName(p.module), Start: start, Duration: time.Since(start), Err: err}
	if kind == elfscan.Destructor {
		a.Kind = device.Destructing
	}
	for _, symbol := range symbols {
		a.Functions = append(a.Functions, symbol.Readable())
	}
	if err == nil {
		entry.Write(zap.Strings("order", a.Functions), zap.Duration("took", a.Duration))
	}
	if d.observe != nil {
		observerErr = errors.Join(s.observerErr, d.observe(a))
	}
	return err, observerErr
}

// stage implements ctordtor.Module for one run of constructors or destructors. It has a queue
// of its own, so that it neither waits for other programs' work nor receives their faults.
type stage struct {
	*Program
	ctx   context.Context
	queue *device.Queue
	table device.Memory // of function pointers, which the init or fini kernel walks

	observerErr error
}

func (s *stage) HasKernel(name string) bool { return slices.Contains(s.module.KernelNames(), name) }

func (s *stage) Exports() ([]string, bool) { return s.image.GlobalNames(), !s.image.Stripped }

func (s *stage) Global(name string) (address, size uint64, err error) {
	global, err := s.module.Global(name)
	return global.Address(), uint64(global.Size()), err
}

// Alloc also creates the queue. A program without constructors or destructors thus needs none.
func (s *stage) Alloc(size uint64) (address uint64, err error) {
	s.queue, err = s.device.NewQueue()
	if err != nil {
		return 0, err
	}
	s.table, err = s.device.Alloc(device.DeviceMemory, int(size))
	return s.table.Address(), err
}

func (s *stage) Free(uint64) error { return s.table.Free() }

func (s *stage) Copy(dst, src, size uint64) error {
	return s.queue.Copy(s.device.MemoryAt(dst, int(size)), s.device.MemoryAt(src, int(size)))
}

func (s *stage) Write(dst uint64, data []byte) error {
	return s.queue.Write(s.device.MemoryAt(dst, len(data)), data)
}

func (s *stage) Launch(name string) error {
	k, err := s.module.Kernel(name)
	if err != nil {
		return err
	}
	return s.queue.Launch(k, device.Grid{Groups: device.Dim{X: 1}, GroupSize: device.Dim{X: 1}})
}

func (s *stage) Wait() error {
	err := s.queue.WaitOrAbort(s.ctx)
	// If an observer's error is all that went wrong, the kernel has run.
	if failure, ok := errors.AsType[*extensionError](err); ok && err.Error() == failure.Error() {
		s.observerErr = err
		return nil
	}
	return err
}
