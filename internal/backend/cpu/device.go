// Package cpu is the back end whose device is the host's processor, so that zeoffload works with no GPU.
//
// It builds a module with the compiler in package compiler, which prints C and runs the system's C
// compiler. Package exec loads the shared object that results, and spreads work-groups over the cores.
// Device memory is the host's own, placed by package hostmem so that an overrun faults.
package cpu

import (
	"cmp"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/backend/full"
)

// Device is the host's processor.
type Device struct{}

// NewContext implements full.Device.
func (Device) NewContext() (full.Context, error) { return &context{}, nil }

// Info implements full.Device.
func (Device) Info() *full.Info { return info() }

var info = sync.OnceValue(func() *full.Info {
	const ieee = backend.Denormals | backend.InfinityAndNaN | backend.RoundToNearest | backend.FusedMultiplyAdd | backend.RoundedDivideAndSqrt
	processor := compiler.Processor()
	cacheKiB, _ := strconv.ParseUint(strings.TrimSuffix(processor["cache size"], " KB"), 10, 32) // zero stands for unknown
	memory := memorySize()
	var subgroupSizes []uint32
	for size := uint32(1); size <= abi.MaxSubgroupSize; size *= 2 {
		subgroupSizes = append(subgroupSizes, size)
	}
	common := backend.Info{
		Name:         "CPU (" + cmp.Or(processor["model name"], runtime.GOARCH) + ")",
		CPU:          true,
		Integrated:   true,
		ComputeUnits: exec.Workers(),
		Compiler:     "CPU", // with no version, as a binary of another release is simply built again

		MemorySize:   memory,
		MaxAllocSize: memory,
		CacheSize:    cacheKiB << 10,
		MaxLocalSize: abi.MaxLocalSize,
		MaxArgsSize:  1 << 20,

		MaxGroupItems:     abi.MaxGroupSize,
		MaxGroupSize:      [3]uint32{abi.MaxGroupSize, abi.MaxGroupSize, abi.MaxGroupSize},
		SubgroupSizes:     subgroupSizes,
		CooperativeGroups: exec.Workers(),

		SPIRVMinor: 6,
		Float16:    ieee,
		Float32:    ieee,
		Float64:    ieee,

		ConcurrentAccess: true,
		SystemMemory:     true,
		CanAbort:         true,
	}
	const unbuffered = math.MaxUint32
	return &full.Info{Info: common, PrintfBufferSize: unbuffered, Atomic64: true, FloatAtomics: true, DotProduct: true, MapsFiles: true, Images: true}
})

func memorySize() uint64 {
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) != nil {
		return math.MaxInt32
	}
	return system.Totalram * uint64(system.Unit)
}

// context implements full.Context. All contexts share the process's memory, so it holds only the settings.
type context struct{ settings full.Settings }

func (c *context) Configure(s full.Settings) error {
	c.settings = s
	return nil
}

func (c *context) Close() error { return nil }
