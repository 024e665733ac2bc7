package plain

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/legalize"
)

// module implements full.Module.
type module struct {
	context *context
	face    *spirv.Interface
	legal   *legalize.Program
	program backend.Program // nil if it has no kernels

	segment  *allocation // holds its variables
	segments []uintptr   // of each unit, once it is bound

	kernelsLock sync.Mutex
	kernels     map[int]*kernel // those that were asked for
}

func (c *context) Build(source *full.Source) (*full.Built, error) {
	built, err := describeSource(source)
	if err != nil {
		return nil, err
	}
	if source.NativeOnly {
		built.Native = packNative(built.SPIRV, built.Interface)
		return built, nil
	}
	units := []legalize.Unit{{Code: built.SPIRV, Exporters: source.Exporters}}
	for _, other := range source.Others {
		units = append(units, legalize.Unit{Code: other.Code, Exporters: other.Exporters})
	}
	legal, err := legalize.Rewrite(units, legalize.Target{
		Minor:         c.info.SPIRVMinor,
		Has:           c.has,
		MaxBufferSize: c.info.MaxAllocSize,
	})
	if err != nil {
		return nil, err
	}
	if len(legal.Unresolved) > 0 {
		built.Unresolved = legal.Unresolved
		return built, nil
	}
	m, err := c.load(built.Interface, legal, source.Options)
	if err != nil {
		return nil, err
	}
	built.Module = m
	built.Native = packNative(built.SPIRV, built.Interface)
	if m.program != nil {
		built.Log = m.program.Log()
	}
	return built, nil
}

// describeSource returns a Built with only its SPIR-V and its interface.
func describeSource(source *full.Source) (built *full.Built, err error) {
	built = &full.Built{SPIRV: source.Code}
	if source.Native {
		built.SPIRV, err = unpackNative(source.Code)
	}
	if err != nil {
		return nil, err
	}
	parsed, err := spirv.Parse(built.SPIRV)
	if err != nil {
		return nil, err
	}
	built.Interface, err = parsed.Interface()
	return built, err
}

func (c *context) load(face *spirv.Interface, legal *legalize.Program, options string) (m *module, err error) {
	m = &module{context: c, face: face, legal: legal, kernels: map[int]*kernel{}}
	if err := c.checkSubgroups(face); err != nil {
		return nil, err
	}
	if legal.Code != nil {
		m.program, err = c.hardware.Build(legal.Code, options)
	}
	if err != nil {
		return nil, err
	}
	m.segment, err = c.allocate(backend.DeviceMemory, int(legal.Segment.Size), int(legal.Segment.Align))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: its variables: %w", full.ErrLoad, err), m.Close())
	}
	return m, nil
}

// checkSubgroups refuses a size that a compiler might replace with another in silence.
func (c *context) checkSubgroups(face *spirv.Interface) error {
	for _, k := range face.Kernels {
		if k.SubgroupSize != 0 && !slices.Contains(c.given.SubgroupSizes, k.SubgroupSize) {
			return fmt.Errorf("the kernel %q requires sub-groups of %d work-items, which this device doesn't offer", k.Name, k.SubgroupSize)
		}
	}
	return nil
}

// Bind gives the variables their initial values, which may hold the addresses of other modules' variables and functions.
func (m *module) Bind(units []full.Module) error {
	for _, unit := range units {
		m.segments = append(m.segments, unit.(*module).segment.address)
	}
	segment := &m.legal.Segment
	for _, r := range segment.Relocations {
		binary.LittleEndian.PutUint64(segment.Data[r.Offset:], uint64(m.segments[r.Unit])+r.Addend)
	}
	c := m.context
	c.setupLock.Lock()
	defer c.setupLock.Unlock()
	err := c.initialise(m.segment.address, int(segment.Size), segment.Data)
	segment.Data = nil
	return err
}

func (m *module) Variable(index int) uintptr {
	return m.segment.address + uintptr(m.legal.Segment.Variables[index])
}

func (m *module) Kernel(index int) (backend.Kernel, error) {
	m.kernelsLock.Lock()
	defer m.kernelsLock.Unlock()
	if k := m.kernels[index]; k != nil {
		return k, nil
	}
	hardware, err := m.program.Kernel(m.legal.Kernels[index].Name)
	if err != nil {
		return nil, err
	}
	declared := m.face.Kernels[index]
	k := &kernel{
		module:   m,
		info:     m.context.describeKernel(hardware.Info(), declared),
		params:   declared.Params,
		offsets:  full.ArgOffsets(declared.Params),
		buffers:  m.legal.Kernels[index].Buffers,
		hardware: hardware,
	}
	m.kernels[index] = k
	return k, nil
}

// describeKernel fills in the defaults.
func (c *context) describeKernel(info backend.KernelInfo, declared spirv.Kernel) backend.KernelInfo {
	info.MaxGroupItems = cmp.Or(info.MaxGroupItems, c.info.MaxGroupItems)
	info.SubgroupSize = cmp.Or(declared.SubgroupSize, info.SubgroupSize, 1)
	info.PreferredMultiple = cmp.Or(info.PreferredMultiple, 1)
	return info
}

func (m *module) Close() (err error) {
	if m.program != nil {
		err = m.program.Close()
	}
	if m.segment != nil {
		err = errors.Join(err, m.segment.Free())
	}
	return err
}
