package omptarget

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/openmp"
)

const (
	environmentSuffix = "_kernel_environment" // after a kernel's name, the global that describes it
	environmentSize22 = 48                    // that global's size with clang 22; clang 23's is smaller
)

// configuration is what clang records about a kernel in its kernel environment.
type configuration struct {
	mode                   uint8
	minThreads, maxThreads int32
	recordSize             uint64 // bytes of one team's partial result of a reduction
	records                uint64 // how many of those there are, with clang 22; zero means one for each team
}

const (
	// LLVM's execution modes.
	modeBare    = 0
	modeGeneric = 1
	modeSPMD    = 2
	modeNoLoop  = 6
)

// storedConfiguration is the start of a kernel's environment.
type storedConfiguration struct {
	_                      [2]uint8
	Mode, _                uint8
	MinThreads, MaxThreads int32
	_                      [2]int32
	RecordSize, Records    uint32
}

func (c *configuration) read(environment device.Memory) error {
	var stored storedConfiguration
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

// pack appends values to data, without padding.
func pack[T uint32 | uint64](data []byte, values ...T) []byte {
	return append(data, device.Bytes(values)...)
}

// description is device memory that tells a program's kernels about the device,
// and about the functions and vtables of all the programs on it.
type description struct {
	memory       device.Memory
	counterparts []counterpart // sorted by host address
	earlier      *description  // the one that this replaced, kept because a launch may still be using it
}

// describeDevice gives a program's device runtime the answers to its queries, and the table for
// indirect calls. It does nothing if the program has an up-to-date description.
func (p *program) describeDevice(counterparts []counterpart) (err error) {
	t := p.target
	d := &description{counterparts: counterparts, earlier: p.description.Load()}
	if p.module == nil || d.earlier != nil && slices.Equal(d.earlier.counterparts, counterparts) {
		return nil
	}
	switch variable, err := p.module.Global(openmp.DeviceVariable); {
	case err == nil:
		return p.describeToOwnRuntime(d, variable)
	case !errors.Is(err, device.ErrNotFound):
		return err
	}
	// For LLVM's device runtime, the memory holds an empty launch environment and then the table for
	// indirect calls. LLVM passes an address of all ones for an empty environment, but Intel's driver refuses that.
	const emptyWords = 4
	words := make([]uint64, emptyWords)
	for _, counterpart := range counterparts {
		for at := uint64(0); at < counterpart.Size; at += wordSize {
			words = append(words, counterpart.Host+at, counterpart.Device+at)
		}
	}
	d.memory, err = device.Upload(t.device, device.DeviceMemory, words)
	if err != nil {
		return err
	}
	p.description.Store(d)
	global, err := p.module.Global("__omp_rtl_device_environment")
	if errors.Is(err, device.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// This is LLVM's DeviceEnvironmentTy.
	const debugKind, dynamicMemorySize, clockRate = 0, 0, 1e9
	table := d.memory.Address() + emptyWords*wordSize
	tableLength := uint64(len(words)-emptyWords) / 2
	data := pack[uint32](nil, debugKind, uint32(len(t.runtime.targets())), uint32(t.number), dynamicMemorySize)
	data = pack(data, clockRate, table, tableLength, uint64(t.properties.ComputeUnits))
	return global.Write(data[:min(len(data), global.Size())])
}

// describeToOwnRuntime writes the Device of internal/devicelib/openmp/runtime.h, and stores its address in the module's variable.
func (p *program) describeToOwnRuntime(d *description, variable device.Memory) (err error) {
	t := p.target
	maxTeams := t.ownTeams(request{maxTeams: t.runtime.maxTeams, tripCount: math.MaxUint64}, 1)
	data := pack[uint32](nil, uint32(t.number), uint32(len(t.runtime.targets())), uint32(t.properties.ComputeUnits), uint32(maxTeams))
	data = pack(data, uint64(len(d.counterparts)))
	for _, c := range d.counterparts {
		data = pack(data, c.Host, c.Size, c.Device)
	}
	d.memory, err = device.Upload(t.device, device.DeviceMemory, data)
	if err != nil {
		return err
	}
	p.description.Store(d)
	return variable.Write(pack(nil, d.memory.Address()))
}

// launchBuffer is the Launch of internal/devicelib/openmp/runtime.h, and the records that follow it. A construct keeps
// one for all its launches. The runtime leaves it as it found it, so most launches need not write to it.
type launchBuffer struct {
	memory  device.Memory
	header  [3]uint64 // the dynamic memory's address and size, then the count of finished teams and has_one_thread
	isValid bool      // the device's copy of the header is the same
}

// ownEnvironment is launchEnvironment for zeoffload's runtime.
func (c *construct) ownEnvironment(k *kernel, args *KernelArgs, grid device.Grid) (device.Memory, error) {
	b := &c.launchBuffer
	teams := max(grid.Groups.X, 1) * max(grid.Groups.Y, 1) * max(grid.Groups.Z, 1)
	if size := wordSize * (len(b.header) + teams*int(k.plan.RecordWords)); size > b.memory.Size() {
		larger, err := c.device.Alloc(device.DeviceMemory, size)
		if err != nil {
			return device.Memory{}, err
		}
		if b.memory.Size() > 0 {
			c.temporary = append(c.temporary, b.memory)
		}
		*b = launchBuffer{memory: larger}
	}
	var header [3]uint64
	if args.dynamicSize > 0 {
		const alignment = 128
		size := (int(args.dynamicSize) + alignment - 1) &^ (alignment - 1)
		dynamic, err := c.allocTemporary(teams * size)
		if err != nil {
			return device.Memory{}, fmt.Errorf("ompx_dyn_cgroup_mem: %w", err)
		}
		header = [3]uint64{dynamic.Address(), uint64(size)}
	}
	if c.hasOneThread(args) {
		header[2] = 1 << 32
	}
	if b.isValid && b.header == header {
		return b.memory, nil
	}
	b.header = header
	b.isValid = true
	return b.memory, c.queue.Write(b.memory, device.Bytes(b.header[:]))
}

// needsEnvironment reports whether the kernel reads its hidden parameter, which clang calls dyn_ptr.
func (k *kernel) needsEnvironment() bool {
	return k.runtimeKind == llvmRuntime || k.plan.Flags&openmp.NeedsLaunch != 0
}

// launchEnvironment returns the memory for that parameter.
func (c *construct) launchEnvironment(p *program, k *kernel, args *KernelArgs, grid device.Grid) (device.Memory, error) {
	var data []byte
	switch {
	case k.runtimeKind == ownRuntime:
		return c.ownEnvironment(k, args, grid)
	case args.dynamicSize > 0:
		return device.Memory{}, errors.New("ompx_dyn_cgroup_mem needs zeoffload's OpenMP runtime, and the image has another")
	case k.config.recordSize == 0:
		return p.description.Load().memory, nil
	default:
		buffer, err := c.allocTemporary(int(k.config.recordSize * cmp.Or(k.config.records, uint64(grid.Groups.X))))
		if err != nil {
			return device.Memory{}, err
		}
		// The environment is the reduction buffer's address and some counters, which start at zero.
		if args.version == versionEnvironmentFirst {
			data = pack(nil, 0, buffer.Address())
		} else {
			data = pack(nil, buffer.Address(), 0, 0, 0)
		}
	}
	memory, err := c.allocTemporary(len(data))
	if err != nil {
		return device.Memory{}, err
	}
	return memory, c.queue.Write(memory, data)
}

// allocTemporary allocates device memory that is freed when the construct ends.
func (c *construct) allocTemporary(size int) (device.Memory, error) {
	memory, err := c.device.Alloc(device.DeviceMemory, size)
	if err == nil {
		c.temporary = append(c.temporary, memory)
	}
	return memory, err
}
