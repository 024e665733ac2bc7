// Package plain makes a full device of one that runs only plain kernels, which is any device of package backend.
//
//	device, err := plain.Complete(hardware)
//
// Package legalize rewrites all else that a program needs, such as variables, function pointers and printf,
// into kernels that take a few more buffers. This package owns those buffers:
//
//   - a segment for each module, with its variables (module.go)
//   - a heap for each context, for malloc (context.go)
//   - a report for each queue, with a launch's output and its failure (report.go)
//
// It also supplies aligned allocations (memory.go), fills and copies between any ranges (queue.go),
// and native binaries (native.go).
package plain

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/interval"
)

// device implements full.Device.
type device struct {
	hardware backend.Device
	given    backend.Info // by the hardware
	info     full.Info

	// allocations are those of all its contexts, as a copy may come from another context.
	memoryLock  sync.RWMutex
	allocations interval.Map[*allocation]
}

// Complete returns an error if the device's Info is not complete.
func Complete(hardware backend.Device) (full.Device, error) {
	d := &device{hardware: hardware, given: hardware.Info()}
	if err := checkInfo(&d.given); err != nil {
		return nil, fmt.Errorf("the device %q: %w", d.given.Name, err)
	}
	d.info = d.describe()
	return d, nil
}

func (d *device) Info() *full.Info { return &d.info }

func checkInfo(info *backend.Info) error {
	var wrong []string
	for problem, has := range map[string]bool{
		"no Name":                    info.Name == "",
		"no Compiler":                info.Compiler == "",
		"no ComputeUnits":            info.ComputeUnits <= 0,
		"no MemorySize":              info.MemorySize == 0,
		"no MaxAllocSize":            info.MaxAllocSize == 0,
		"no MaxLocalSize":            info.MaxLocalSize == 0,
		"a MaxArgsSize under 256":    info.MaxArgsSize < 256,
		"no MaxGroupItems":           info.MaxGroupItems == 0,
		"a zero in its MaxGroupSize": slices.Contains(info.MaxGroupSize[:], 0),
		"no Float32":                 info.Float32 == 0,
	} {
		if has {
			wrong = append(wrong, problem)
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	return errors.New("its Info has " + strings.Join(wrong, ", "))
}

func (d *device) has(c spirv.Capability) bool {
	switch c {
	case spirv.CapabilityFloat16:
		return d.given.Float16 != 0
	case spirv.CapabilityFloat64:
		return d.given.Float64 != 0
	}
	return slices.Contains(d.given.Capabilities, uint32(c))
}

func (d *device) describe() full.Info {
	// A kernel takes a pointer for the report, for the heap, and for each module whose variables it uses.
	const reservedArgsSize = 8 * 8
	const mostSubgroupSizes = 8 // that Level Zero has room for
	info := full.Info{
		Info:             d.given,
		PrintfBufferSize: reportCapacity,
		Atomic64:         d.has(spirv.CapabilityInt64Atomics),
		DotProduct:       d.has(spirv.CapabilityDotProduct),
		FloatAtomics: d.has(spirv.CapabilityAtomicFloat32AddEXT) && d.has(spirv.CapabilityAtomicFloat32MinMaxEXT) &&
			(d.given.Float16 == 0 || d.has(spirv.CapabilityAtomicFloat16AddEXT) && d.has(spirv.CapabilityAtomicFloat16MinMaxEXT)) &&
			(d.given.Float64 == 0 || d.has(spirv.CapabilityAtomicFloat64AddEXT) && d.has(spirv.CapabilityAtomicFloat64MinMaxEXT)),
	}
	info.MaxArgsSize -= reservedArgsSize
	sizes := slices.DeleteFunc(slices.Clone(info.SubgroupSizes), func(size uint32) bool { return bits.OnesCount32(size) != 1 })
	info.SubgroupSizes = sizes[:min(len(sizes), mostSubgroupSizes)]
	if len(sizes) == 0 {
		info.SubgroupSizes = []uint32{1}
	}
	return info
}
