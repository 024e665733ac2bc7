// Package simulator is a zeoffload back end for Acme's accelerator, which exists only as a simulator.
//
// This file and memory.go are all that a vendor writes for zeoffload. Package spirv stands in for
// what a vendor has already: a compiler from SPIR-V, and hardware that runs the result.
package simulator

import (
	"context"
	"encoding/binary"
	"fmt"

	"example.com/acme/simulator/spirv"
	"github.com/zeoffload/zeoffload/backend"
)

// Device implements backend.Device. The zero value is ready to use.
type Device struct{ memory memory }

// Info implements backend.Device.
func (*Device) Info() backend.Info {
	const int64Atomics, genericPointer = 12, 38
	const ieee = backend.Denormals | backend.InfinityAndNaN | backend.RoundToNearest | backend.FusedMultiplyAdd
	return backend.Info{
		Name:         "Acme simulator",
		ComputeUnits: 1,
		Compiler:     "Acme simulator 1",

		MemorySize:   1 << 30,
		MaxAllocSize: 1 << 28,
		MaxLocalSize: 1 << 20,
		MaxArgsSize:  4096,

		MaxGroupItems:     64,
		MaxGroupSize:      [3]uint32{64, 64, 64},
		CooperativeGroups: 1,

		SPIRVMinor:   4,
		Capabilities: []uint32{int64Atomics, genericPointer},
		Float32:      ieee,
		Float64:      ieee,
		CanAbort:     true,
	}
}

// Alloc implements backend.Device.
func (d *Device) Alloc(kind backend.MemoryKind, size int) (backend.Memory, error) {
	return d.memory.alloc(kind, size)
}

// Build implements backend.Device. The simulator has no options.
func (*Device) Build(code []byte, _ string) (backend.Program, error) {
	module, err := spirv.Load(code)
	if err != nil {
		return nil, err
	}
	return program{module}, nil
}

type program struct{ module *spirv.Module }

func (program) Log() string  { return "" }
func (program) Close() error { return nil }

func (p program) Kernel(name string) (backend.Kernel, error) {
	entry := p.module.Kernels[name]
	if entry == nil {
		return nil, fmt.Errorf("no kernel %q", name)
	}
	return kernel{entry, backend.KernelInfo{LocalSize: p.module.LocalSize, PrivateSize: p.module.PrivateSize}}, nil
}

type kernel struct {
	entry *spirv.Kernel
	info  backend.KernelInfo
}

func (k kernel) Info() backend.KernelInfo { return k.info }

// NewQueue implements backend.Device.
func (d *Device) NewQueue() (backend.Queue, error) { return queue{&d.memory}, nil }

// queue runs each command on the caller's goroutine.
type queue struct{ memory *memory }

func (queue) Close() error { return nil }

func (q queue) Copy(dst, src uintptr, size int) error {
	copy(q.memory.forCopy(dst, size), q.memory.forCopy(src, size))
	return nil
}

func (q queue) Launch(ctx context.Context, l *backend.Launch) error {
	grid := spirv.Grid{Groups: widen(l.Groups), GroupSize: widen(l.GroupSize), Offset: widen(l.GlobalOffset)}
	args := make([]spirv.Arg, len(l.Args))
	for i, arg := range l.Args {
		switch arg.Kind {
		case backend.ValueArg:
			args[i].Value = arg.Value
		case backend.PointerArg:
			args[i].Value = binary.LittleEndian.AppendUint64(nil, uint64(arg.Address))
		case backend.LocalArg:
			args[i].LocalSize = arg.Size
		}
	}
	return l.Kernel.(kernel).entry.Run(ctx, q.memory, grid, args)
}

func widen(size [3]uint32) [3]uint64 {
	return [3]uint64{uint64(size[0]), uint64(size[1]), uint64(size[2])}
}
