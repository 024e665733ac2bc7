package opencl

import (
	"errors"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// program implements backend.Program.
type program struct {
	device *device
	handle *cl.Program

	kernelsLock sync.Mutex
	kernels     []*cl.Kernel
}

func (d *device) Build(code []byte, options string) (backend.Program, error) {
	context, err := d.liveContext()
	if err != nil {
		return nil, err
	}
	handle, err := context.Build(code, d.buildOptions(options))
	if err != nil {
		return nil, err
	}
	return &program{device: d, handle: handle}, nil
}

// buildOptions passes on the options that OpenCL has too. A runtime fails the build on one that it doesn't know.
func (d *device) buildOptions(options string) string {
	// Without a version, Intel's runtime turns atomics into those of OpenCL 1.2, which it lacks for generic pointers.
	var known []string
	switch major := majorVersion(d.handle); {
	case major == 2:
		known = append(known, "-cl-std=CL2.0")
	case major > 2:
		known = append(known, "-cl-std=CL3.0")
	}
	for _, option := range strings.Fields(options) {
		if rest, isLevelZeros := strings.CutPrefix(option, "-ze-"); isLevelZeros {
			option = "-cl-" + rest
		}
		switch option {
		case "-cl-opt-disable", "-cl-mad-enable", "-cl-no-signed-zeros", "-cl-denorms-are-zero",
			"-cl-finite-math-only", "-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math":
			known = append(known, option)
		case "-cl-fp32-correctly-rounded-divide-sqrt": // a device that can't do this fails the build
			known = append(known, option)
		}
	}
	return strings.Join(known, " ")
}

func (p *program) Log() string { return p.handle.Log }

// kernel implements backend.Kernel.
type kernel struct {
	info backend.KernelInfo

	argsLock sync.Mutex // held from setting the arguments until the launch is enqueued
	handle   *cl.Kernel

	firstLaunch sync.Once // in which a runtime may compile it, and start its threads
}

func (k *kernel) Info() backend.KernelInfo { return k.info }

func (p *program) Kernel(name string) (backend.Kernel, error) {
	if err := cl.CheckAlive(); err != nil {
		return nil, err
	}
	handle, err := p.handle.NewKernel(name)
	if err != nil {
		return nil, err
	}
	info := backend.KernelInfo{
		LocalSize:         handle.Number(cl.KernelLocalMemSize),
		PrivateSize:       handle.Number(cl.KernelPrivateMemSize),
		MaxGroupItems:     uint32(handle.Number(cl.KernelWorkGroupSize)),
		PreferredMultiple: uint32(max(handle.Number(cl.KernelPreferredMultiple), 1)),
	}
	if hasCapability(p.device.handle, spirv.CapabilitySubgroupDispatch) {
		info.SubgroupSize = uint32(handle.SubgroupSize(uint64(info.PreferredMultiple)))
	}
	cl.WatchExit()
	p.kernelsLock.Lock()
	defer p.kernelsLock.Unlock()
	p.kernels = append(p.kernels, handle)
	return &kernel{info: info, handle: handle}, nil
}

func (p *program) Close() (err error) {
	if cl.CheckAlive() != nil { // the runtime has let go of it already
		return nil
	}
	for _, k := range p.kernels {
		err = errors.Join(err, k.Release())
	}
	return errors.Join(err, p.handle.Release())
}
