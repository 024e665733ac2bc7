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

// run runs the constructors or the destructors.
func (p *Program) run(kind elfscan.Kind) error {
	s, start := &stage{Program: p}, time.Now()
	symbols, err := ctordtor.Run(s, kind)
	if s.queue != nil {
		if closeErr := s.queue.Close(); closeErr != nil {
			err = errors.Join(err, &ctordtor.Error{Kind: kind, Step: "clean up", Err: closeErr})
		}
	}
	if entry := p.device.plugin.log.Check(zap.DebugLevel, "ran global "+kind.String()+"s"); entry != nil && err == nil {
		names := make([]string, len(symbols))
		for i, symbol := range symbols {
			names[i] = symbol.Readable()
		}
		entry.Write(zap.Strings("order", names), zap.Duration("took", time.Since(start)))
	}
	return err
}

// stage is the ctordtor.Module of one run. It has a queue of its own, so that
// it neither waits for other programs' work nor hears of their faults.
type stage struct {
	*Program
	queue *device.Queue
	table device.Memory
}

func (s *stage) HasKernel(name string) bool { return slices.Contains(s.module.KernelNames(), name) }

func (s *stage) Exports() ([]string, bool) { return s.image.GlobalNames(), !s.image.Stripped }

func (s *stage) Global(name string) (address, size uint64, err error) {
	global, err := s.module.Global(name)
	return global.Address(), uint64(global.Size()), err
}

func (s *stage) Alloc(size uint64) (address uint64, err error) {
	if s.queue, err = s.device.NewQueue(); err == nil {
		s.table, err = s.device.Alloc(device.DeviceMemory, int(size))
	}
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

func (s *stage) Wait() error { return s.queue.Wait(context.Background()) }
