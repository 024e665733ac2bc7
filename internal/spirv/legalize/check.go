package legalize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// A runtime's reader of SPIR-V trusts its input. It ends the process on an id that is not defined,
// or on a capability that it doesn't know. The checks here refuse such a module first.

// checkDefinitions refuses a unit in which an id is used but not defined, or a constant contains itself.
func checkDefinitions(e *spirv.Editor) {
	global := map[spirv.ID]bool{}
	for _, in := range e.Globals {
		global[in.Result] = true
	}
	isVisible := func(id spirv.ID) bool {
		return global[id] || e.Function(id) != nil || e.Defined(id).Op == spirv.OpExtInstImport
	}
	check := func(in *spirv.Inst, local map[spirv.ID]bool) {
		if in.Type != 0 {
			e.Layout(in.Type)
		}
		for operand := range e.Operands(in) {
			if id := spirv.ID(*operand); !local[id] && !isVisible(id) {
				spirv.Refuse("%v at byte %d uses %%%d, which is defined in another function", in.Op, in.Offset, id)
			}
		}
	}
	for _, in := range e.Globals {
		check(in, nil)
	}
	for _, f := range e.Functions {
		local := map[spirv.ID]bool{}
		for in := range f.All {
			local[in.Result] = true
		}
		for _, block := range f.Blocks {
			local[block.Label] = true
			checkEnd(f, block)
		}
		for in := range f.All {
			check(in, local)
		}
	}
	checkNesting(e)
}

func endsBlock(op spirv.Op) bool {
	return slices.Contains([]spirv.Op{spirv.OpBranch, spirv.OpBranchConditional, spirv.OpSwitch, spirv.OpReturn, spirv.OpReturnValue, spirv.OpUnreachable}, op)
}

func checkEnd(f *spirv.Function, block spirv.Block) {
	end := slices.IndexFunc(block.Insts, func(in spirv.Inst) bool { return endsBlock(in.Op) })
	if end < 0 || end != len(block.Insts)-1 {
		spirv.Refuse("a block of the function at byte %d doesn't end with one branch or return", f.Def.Offset)
	}
}

// checkNesting bounds the depth of constants, so that the passes can walk them by recursion.
func checkNesting(e *spirv.Editor) {
	const deepest = 256
	heights := map[spirv.ID]int{}
	var height func(in *spirv.Inst, depth int) int
	height = func(in *spirv.Inst, depth int) int {
		isCompound := in.Op == spirv.OpConstantComposite || in.Op == spirv.OpSpecConstantComposite || in.Op == spirv.OpSpecConstantOp
		if !isCompound {
			return 0
		}
		if depth+heights[in.Result] > deepest {
			spirv.Refuse("the constant at byte %d contains itself, or nests deeper than %d", in.Offset, deepest)
		}
		if heights[in.Result] == 0 {
			highest := 0
			for operand := range e.Operands(in) {
				highest = max(highest, height(e.Defined(spirv.ID(*operand)), depth+1))
			}
			heights[in.Result] = highest + 1
		}
		return heights[in.Result]
	}
	for _, in := range e.Globals {
		height(in, 0)
	}
}

// checkFunctions refuses the extended instruction sets other than OpenCL's.
func (p *program) checkFunctions() {
	for in := range p.All {
		if in.Op != spirv.OpExtInst {
			continue
		}
		if set, _ := p.Defined(in.ID(0)).Text(0); set != openCLSet {
			spirv.Refuse("it uses the instruction set %q, which an OpenCL device lacks", set)
		}
	}
}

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
