package legalize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file fits the module's header and its names to the device.

// basicCapabilities are those of every device with OpenCL's full profile.
var basicCapabilities = []spirv.Capability{
	spirv.CapabilityAddresses, spirv.CapabilityLinkage, spirv.CapabilityKernel, spirv.CapabilityVector16,
	spirv.CapabilityFloat16Buffer, spirv.CapabilityInt8, spirv.CapabilityInt16, spirv.CapabilityInt64,
}

// spentCapabilities are those of which the passes leave no use.
var spentCapabilities = []spirv.Capability{
	spirv.CapabilityFunctionPointersINTEL, spirv.CapabilityIndirectReferencesINTEL, spirv.CapabilityExpectAssumeKHR,
	spirv.CapabilityOptNoneEXT, spirv.CapabilityMemoryAccessAliasingINTEL, spirv.CapabilityUnstructuredLoopControlsINTEL,
	spirv.CapabilityFPFastMathModeINTEL, spirv.CapabilityDebugInfoModuleINTEL, spirv.CapabilityGlobalVariableHostAccessINTEL,
	spirv.CapabilityGlobalVariableFPGADecorationsALTERA, spirv.CapabilityCacheControlsINTEL, spirv.CapabilityKernelAttributesINTEL,
}

// extensionOf gives the extension that brings a capability.
var extensionOf = map[spirv.Capability]string{
	spirv.CapabilitySubgroupShuffleINTEL:        "SPV_INTEL_subgroups",
	spirv.CapabilitySubgroupBufferBlockIOINTEL:  "SPV_INTEL_subgroups",
	spirv.CapabilityAtomicFloat16AddEXT:         "SPV_EXT_shader_atomic_float16_add",
	spirv.CapabilityAtomicFloat32AddEXT:         "SPV_EXT_shader_atomic_float_add",
	spirv.CapabilityAtomicFloat64AddEXT:         "SPV_EXT_shader_atomic_float_add",
	spirv.CapabilityAtomicFloat16MinMaxEXT:      "SPV_EXT_shader_atomic_float_min_max",
	spirv.CapabilityAtomicFloat32MinMaxEXT:      "SPV_EXT_shader_atomic_float_min_max",
	spirv.CapabilityAtomicFloat64MinMaxEXT:      "SPV_EXT_shader_atomic_float_min_max",
	spirv.CapabilityBitInstructions:             "SPV_KHR_bit_instructions",
	spirv.CapabilityDotProduct:                  "SPV_KHR_integer_dot_product",
	spirv.CapabilityDotProductInput4x8Bit:       "SPV_KHR_integer_dot_product",
	spirv.CapabilityDotProductInput4x8BitPacked: "SPV_KHR_integer_dot_product",
	spirv.CapabilityGroupNonUniformRotateKHR:    "SPV_KHR_subgroup_rotate",
}

// declareFeatures makes the module's header say what is left in it, and refuses what the device lacks.
func (p *program) declareFeatures() {
	p.Compact()
	p.ForgoExtension(p.Extensions()...)
	for _, c := range spentCapabilities {
		p.Forgo(c)
	}
	p.declareUsedTypes()
	var lacking []string
	for _, c := range p.Capabilities() {
		if !slices.Contains(basicCapabilities, c) && !p.target.Has(c) {
			lacking = append(lacking, c.String())
		}
		if name, found := extensionOf[c]; found {
			p.RequireExtension(name)
		}
	}
	if len(lacking) > 0 {
		spirv.Refuse("it needs SPIR-V capabilities that this OpenCL device lacks: %s", strings.Join(lacking, ", "))
	}
	p.Minor = min(p.Minor, p.target.Minor)
	for in := range p.All {
		if p.Minor < 4 { // before which these were an extension
			p.Undecorate(in.Result, spirv.DecorationNoSignedWrap)
			p.Undecorate(in.Result, spirv.DecorationNoUnsignedWrap)
		}
	}
	p.hideNames()
}

// declareUsedTypes withdraws the capabilities that only code which has been removed had a use for.
func (p *program) declareUsedTypes() {
	used := map[spirv.Capability]bool{}
	for in := range p.All {
		switch {
		case in.Op == spirv.OpTypeFloat && in.Args[0] == 64:
			used[spirv.CapabilityFloat64] = true
		case in.Op == spirv.OpTypePointer && spirv.StorageClass(in.Args[0]) == spirv.StorageClassGeneric:
			used[spirv.CapabilityGenericPointer] = true
		case in.Op == spirv.OpTypeFloat && in.Args[0] == 16:
			p.Require(spirv.CapabilityFloat16Buffer)
		case in.Op == spirv.OpTypeInt && p.Layout(in.Result).OddWidth():
			spirv.Refuse("it has integers of %d bits, which an OpenCL device takes only once zeoffload has repaired the image", in.Args[0])
		case isAtomic(in.Op) || in.Op == spirv.OpAtomicStore:
			if t := pointee(p.Editor, p.TypeOf(in.ID(0))); t.Kind == spirv.Int && t.Bits == 64 {
				used[spirv.CapabilityInt64Atomics] = true
			}
		}
		if in.Type != 0 && isHalf(p.Layout(in.Type)) { // a value, and not just a pointee
			used[spirv.CapabilityFloat16] = true
		}
	}
	for _, c := range []spirv.Capability{spirv.CapabilityFloat16, spirv.CapabilityFloat64, spirv.CapabilityGenericPointer, spirv.CapabilityInt64Atomics} {
		if used[c] {
			p.Require(c)
		} else {
			p.Forgo(c)
		}
	}
}

func isHalf(t *spirv.Type) bool {
	if t.Kind == spirv.Vector {
		t = t.Elem
	}
	return t.Kind == spirv.Float && t.Bits == 16
}

// hideNames exports nothing, and gives definitions names that no runtime takes for one of its own built-ins.
func (p *program) hideNames() {
	for i, f := range p.Functions {
		if id := f.Def.Result; len(f.Blocks) > 0 {
			p.SetLinkage(id, fmt.Sprint("function_", i), spirv.Internal)
		}
	}
	for i, id := range p.kernels {
		p.SetName(id, kernelName(i))
	}
	for i, v := range p.Variables {
		if p.Decoration(v.Result, spirv.DecorationBuiltIn) == nil {
			p.SetLinkage(v.Result, fmt.Sprint("variable_", i), spirv.Internal)
		}
	}
}
