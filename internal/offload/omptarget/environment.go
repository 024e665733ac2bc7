package omptarget

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/device"
)

const (
	environmentSuffix = "_kernel_environment"
	environmentSize22 = 48 // clang 23's is smaller
)

// configuration is what clang records of a kernel in its environment.
type configuration struct {
	mode                   uint8
	minThreads, maxThreads int32
	recordSize             uint64 // of one team's part of a reduction
	records                uint64 // clang 22's count; later there is one for each team
}

const (
	modeBare    = 0
	modeGeneric = 1
	modeSPMD    = 2
	modeNoLoop  = 6
)

func (c *configuration) read(environment device.Memory) error {
	var stored struct {
		_                      [2]uint8
		Mode, _                uint8
		MinThreads, MaxThreads int32
		_                      [2]int32
		RecordSize, Records    uint32
	}
	data := make([]byte, binary.Size(stored))
	err := environment.Read(data)
	if err == nil {
		_, err = binary.Decode(data, binary.LittleEndian, &stored)
	}
	if err != nil {
		return fmt.Errorf("read the kernel's environment: %w", err)
	}
	*c = configuration{mode: stored.Mode, minThreads: stored.MinThreads, maxThreads: stored.MaxThreads, recordSize: uint64(stored.RecordSize)}
	if environment.Size() == environmentSize22 {
		c.records = uint64(stored.Records)
	}
	return nil
}

// pack lays values out one after another.
func pack[T uint32 | uint64](data []byte, values ...T) []byte {
	return append(data, device.Bytes(values)...)
}

// description is what a program's kernels are told of the device and of all its programs.
type description struct {
	memory  device.Memory
	twins   []twin       // by host address
	earlier *description // which a launch may still be using
}

// describeDevice gives the image's device runtime what its queries answer, unless it has that already.
func (p *program) describeDevice(twins []twin) (err error) {
	t := p.target
	d := &description{twins: twins, earlier: p.description.Load()}
	if p.module == nil || d.earlier != nil && slices.Equal(d.earlier.twins, twins) {
		return nil
	}
	if t.properties.Type == device.CPU && p.library.needsRuntime() {
		if d.memory, err = device.Upload(t.device, device.DeviceMemory, p.ourEnvironment(twins, 0)); err == nil {
			p.description.Store(d)
		}
		return err
	}
	// The table of calls follows an empty launch environment. LLVM passes an address
	// of all ones for that, which Intel's driver refuses as an argument.
	const emptyWords = 4
	words := make([]uint64, emptyWords)
	for _, twin := range twins {
		for at := uint64(0); at < twin.Size; at += wordSize {
			words = append(words, twin.Host+at, twin.Device+at)
		}
	}
	if d.memory, err = device.Upload(t.device, device.DeviceMemory, words); err != nil {
		return err
	}
	p.description.Store(d)
	global, err := p.module.Global("__omp_rtl_device_environment")
	if errors.Is(err, device.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	const clockRate = 1e9
	data := pack[uint32](nil, 0, uint32(len(t.runtime.targets())), uint32(t.number), 0)
	data = pack(data, clockRate, d.memory.Address()+emptyWords*wordSize, uint64(len(words)-emptyWords)/2, uint64(t.properties.ComputeUnits))
	return global.Write(data[:min(len(data), global.Size())])
}

// ourEnvironment is zx_omp_launch, in the CPU compiler's openmp.h.
func (p *program) ourEnvironment(twins []twin, dynamicSize uint32) []byte {
	const version = 0x7a6f0001
	t := p.target
	cores := uint64(t.properties.ComputeUnits)
	mostTeams := request{mostTeams: t.runtime.mostTeams, trips: math.MaxUint64}.teamsOnCPU(cores)
	data := pack[uint32](nil, version, uint32(t.number), uint32(len(t.runtime.targets())), uint32(cores), uint32(mostTeams), dynamicSize)
	data = pack(data, uint64(len(twins)))
	for _, twin := range twins {
		data = pack(data, twin.Host, twin.Size, twin.Device)
	}
	return data
}

// launchEnvironment returns what clang calls dyn_ptr.
func (c *construct) launchEnvironment(p *program, k *kernel, args *KernelArgs, grid device.Grid) (device.Memory, error) {
	var data []byte
	switch {
	case k.style == ourRuntime && args.dynamicSize == 0:
		return p.description.Load().memory, nil
	case k.style == ourRuntime:
		data = p.ourEnvironment(p.description.Load().twins, args.dynamicSize)
	case args.dynamicSize > 0:
		return device.Memory{}, errors.New("ompx_dyn_cgroup_mem needs the CPU device's own OpenMP runtime")
	case k.config.recordSize == 0:
		return p.description.Load().memory, nil
	default:
		buffer, err := c.borrow(int(k.config.recordSize * cmp.Or(k.config.records, uint64(grid.Groups.X))))
		if err != nil {
			return device.Memory{}, err
		}
		// The rest is the counters, which start at zero.
		if data = pack(nil, buffer.Address(), 0, 0, 0); args.version == versionEnvironmentFirst {
			data = pack(nil, 0, buffer.Address())
		}
	}
	memory, err := c.borrow(len(data))
	if err != nil {
		return device.Memory{}, err
	}
	return memory, c.queue.Write(memory, data)
}

// borrow allocates memory until the construct ends.
func (c *construct) borrow(size int) (device.Memory, error) {
	memory, err := c.device.Alloc(device.DeviceMemory, size)
	if err == nil {
		c.temporary = append(c.temporary, memory)
	}
	return memory, err
}
