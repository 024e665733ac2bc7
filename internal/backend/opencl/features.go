package opencl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// properties is what a device tells of itself. *cl.Device implements it.
type properties interface {
	Text(cl.Property) string
	Number(cl.Property) uint64
	HasExtension(name string) bool
	HasUSM() bool
}

// checkDevice says what a device lacks, other than shared pointers.
func checkDevice(d properties) error {
	switch {
	case d.Number(cl.Available) == 0 || d.Number(cl.CompilerAvailable) == 0:
		return errors.New("the device or its compiler is not available")
	case spirvMinor(d) < 0:
		return errors.New("it takes no SPIR-V")
	case d.Number(cl.AddressBits) != 64 || d.Number(cl.EndianLittle) == 0:
		return errors.New("its pointers are not like the host's, which have 64 bits and are little-endian")
	}
	return nil
}

// spirvMinor returns n if the device takes SPIR-V up to version 1.n, or -1 if it takes none.
func spirvMinor(d properties) int {
	newest := -1
	for _, version := range strings.Fields(d.Text(cl.ILVersion)) {
		var minor int
		if _, err := fmt.Sscanf(version, "SPIR-V_1.%d", &minor); err == nil {
			newest = max(newest, minor)
		}
	}
	return newest
}

// sharing is how a device shares pointers with the host.
type sharing struct {
	pointers cl.Pointers
	system   bool // kernels can use any of the host's memory
	atomics  bool // the host may use memory, with atomics too, while a kernel does
}

// chooseSharing prefers a way in which a launch needn't list every allocation.
func chooseSharing(d properties) (sharing, error) {
	const coarseGrained, fineGrained, fineGrainedSystem, svmAtomics = 1, 2, 4, 8
	const usmAccess, usmConcurrentAtomics = 1, 8
	svm := d.Number(cl.SVMCapabilities)
	host := d.Number(cl.HostMemCapabilitiesINTEL)
	hasUSM := d.HasUSM() && host&d.Number(cl.DeviceMemCapabilitiesINTEL)&usmAccess != 0
	system := svm&fineGrainedSystem != 0
	switch {
	case svm&fineGrained != 0 && (system || !hasUSM):
		atomics := svm&svmAtomics != 0
		return sharing{pointers: cl.SVM{Atomics: atomics, System: system}, system: system, atomics: atomics}, nil
	case hasUSM:
		return sharing{pointers: cl.USM{}, atomics: host&usmConcurrentAtomics != 0}, nil
	case svm&coarseGrained != 0:
		// Such memory must be mapped while the host uses it, and unmapped while a kernel might. Level Zero
		// lets the host use one allocation while a kernel uses another, and doesn't say which a kernel will reach.
		return sharing{}, errors.New("its shared virtual memory is only coarse-grained, so the host can't use it freely; " +
			"it needs fine-grained buffers, or cl_intel_unified_shared_memory")
	}
	return sharing{}, errors.New("it shares no pointers with the host; it needs fine-grained shared virtual memory, or cl_intel_unified_shared_memory")
}

// majorVersion returns that of the device's OpenCL, or zero if it doesn't tell.
func majorVersion(d properties) (major int) {
	_, _ = fmt.Sscanf(d.Text(cl.Version), "OpenCL %d", &major)
	return major
}

// isOpenCL2 reports whether the device has OpenCL 2.x, which requires what is optional from 3.0 on.
func isOpenCL2(d properties) bool { return majorVersion(d) == 2 }

// capabilityExtensions gives the extension of OpenCL that lets a module declare a capability.
var capabilityExtensions = map[spirv.Capability]string{
	spirv.CapabilityFloat16:                        "cl_khr_fp16",
	spirv.CapabilityFloat64:                        "cl_khr_fp64",
	spirv.CapabilityInt64Atomics:                   "cl_khr_int64_base_atomics",
	spirv.CapabilityGroupNonUniformVote:            "cl_khr_subgroup_non_uniform_vote",
	spirv.CapabilityGroupNonUniformBallot:          "cl_khr_subgroup_ballot",
	spirv.CapabilityGroupNonUniformArithmetic:      "cl_khr_subgroup_non_uniform_arithmetic",
	spirv.CapabilityGroupNonUniformShuffle:         "cl_khr_subgroup_shuffle",
	spirv.CapabilityGroupNonUniformShuffleRelative: "cl_khr_subgroup_shuffle_relative",
	spirv.CapabilityGroupNonUniformClustered:       "cl_khr_subgroup_clustered_reduce",
	spirv.CapabilityGroupNonUniformRotateKHR:       "cl_khr_subgroup_rotate",
	spirv.CapabilitySubgroupShuffleINTEL:           "cl_intel_subgroups",
	spirv.CapabilitySubgroupBufferBlockIOINTEL:     "cl_intel_subgroups",
	spirv.CapabilityBitInstructions:                "cl_khr_extended_bit_ops",
	spirv.CapabilityDotProduct:                     "cl_khr_integer_dot_product",
	spirv.CapabilityDotProductInput4x8Bit:          "cl_khr_integer_dot_product",
	spirv.CapabilityDotProductInput4x8BitPacked:    "cl_khr_integer_dot_product",
}

// The bits of a device's float atomics, for global and for work-group memory.
const (
	atomicAdd    = 1<<1 | 1<<17
	atomicMinMax = 1<<2 | 1<<18
)

func hasFloatAtomics(d properties, p cl.Property, operations uint64) bool {
	return d.Number(p)&operations == operations
}

// hasCapability follows the OpenCL environment specification for SPIR-V.
func hasCapability(d properties, c spirv.Capability) bool {
	switch c {
	case spirv.CapabilityGenericPointer:
		return isOpenCL2(d) || d.Number(cl.GenericAddressSpace) != 0
	case spirv.CapabilityGroups:
		return isOpenCL2(d) || d.Number(cl.WorkGroupCollectiveFunctions) != 0 || d.Number(cl.MaxNumSubGroups) != 0
	case spirv.CapabilitySubgroupDispatch, spirv.CapabilityGroupNonUniform:
		return d.Number(cl.MaxNumSubGroups) != 0
	case spirv.CapabilityAtomicFloat16AddEXT:
		return hasFloatAtomics(d, cl.HalfFPAtomicsEXT, atomicAdd)
	case spirv.CapabilityAtomicFloat32AddEXT:
		return hasFloatAtomics(d, cl.SingleFPAtomicsEXT, atomicAdd)
	case spirv.CapabilityAtomicFloat64AddEXT:
		return hasFloatAtomics(d, cl.DoubleFPAtomicsEXT, atomicAdd)
	case spirv.CapabilityAtomicFloat16MinMaxEXT:
		return hasFloatAtomics(d, cl.HalfFPAtomicsEXT, atomicMinMax)
	case spirv.CapabilityAtomicFloat32MinMaxEXT:
		return hasFloatAtomics(d, cl.SingleFPAtomicsEXT, atomicMinMax)
	case spirv.CapabilityAtomicFloat64MinMaxEXT:
		return hasFloatAtomics(d, cl.DoubleFPAtomicsEXT, atomicMinMax)
	}
	extension, known := capabilityExtensions[c]
	return known && d.HasExtension(extension)
}

// capabilitiesOf asks hasCapability about each capability that it knows.
func capabilitiesOf(d properties) (numbers []uint32) {
	known := slices.AppendSeq([]spirv.Capability{
		spirv.CapabilityGenericPointer, spirv.CapabilityGroups, spirv.CapabilitySubgroupDispatch, spirv.CapabilityGroupNonUniform,
		spirv.CapabilityAtomicFloat16AddEXT, spirv.CapabilityAtomicFloat32AddEXT, spirv.CapabilityAtomicFloat64AddEXT,
		spirv.CapabilityAtomicFloat16MinMaxEXT, spirv.CapabilityAtomicFloat32MinMaxEXT, spirv.CapabilityAtomicFloat64MinMaxEXT,
	}, maps.Keys(capabilityExtensions))
	for _, c := range known {
		if hasCapability(d, c) {
			numbers = append(numbers, uint32(c))
		}
	}
	return numbers
}

func describe(d *cl.Device, how sharing) backend.Info {
	const typeCPU = 1 << 1
	info := backend.Info{
		Name:         nameOf(d),
		CPU:          d.Number(cl.Type)&typeCPU != 0,
		Integrated:   d.Number(cl.Type)&typeCPU != 0 || d.Number(cl.HostUnifiedMemory) != 0,
		VendorID:     uint32(d.Number(cl.VendorID)),
		DeviceID:     uint32(d.Number(cl.IDINTEL)),
		ComputeUnits: int(d.Number(cl.MaxComputeUnits)),
		ClockRate:    int(d.Number(cl.MaxClockFrequency)),
		Compiler:     d.Platform + " " + d.Text(cl.DriverVersion),

		MemorySize:   d.Number(cl.GlobalMemSize),
		MaxAllocSize: d.Number(cl.MaxMemAllocSize),
		CacheSize:    d.Number(cl.GlobalMemCacheSize),
		MaxLocalSize: d.Number(cl.LocalMemSize),
		MaxArgsSize:  d.Number(cl.MaxParameterSize),

		MaxGroupItems:     uint32(d.Number(cl.MaxWorkGroupSize)),
		CooperativeGroups: 1, // OpenCL promises no more

		SPIRVMinor:   spirvMinor(d),
		Float32:      backend.FloatFeatures(d.Number(cl.SingleFPConfig)),
		Capabilities: capabilitiesOf(d),

		ConcurrentAccess: how.atomics,
		SystemMemory:     how.system,
	}
	for axis, size := range d.Sizes(cl.MaxWorkItemSizes) {
		if axis < len(info.MaxGroupSize) {
			info.MaxGroupSize[axis] = uint32(size)
		}
	}
	for _, size := range slices.Sorted(slices.Values(d.Sizes(cl.SubGroupSizesINTEL))) {
		info.SubgroupSizes = append(info.SubgroupSizes, uint32(size))
	}
	if hasCapability(d, spirv.CapabilityFloat16) {
		info.Float16 = backend.FloatFeatures(d.Number(cl.HalfFPConfig))
	}
	if hasCapability(d, spirv.CapabilityFloat64) {
		info.Float64 = backend.FloatFeatures(d.Number(cl.DoubleFPConfig))
	}
	return info
}
