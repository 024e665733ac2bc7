package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
)

// mistypedKernel loads a value of each type, such as %f32.x, from an address of its work-item's own.
// The last two lines are an instruction and a store of its result.
const mistypedKernel = spvtest.Preamble + `
OpEntryPoint Kernel %k "k"
OpDecorate %index BuiltIn GlobalInvocationId
%i16 = OpTypeInt 16 0
%f16 = OpTypeFloat 16
%f64 = OpTypeFloat 64
%bools = OpTypeVector %bool 8
%ints = OpTypeVector %i32 2
%floats = OpTypeVector %f32 4
%mixed = OpTypeStruct %i32 %f32
%input = OpTypePointer Input %i64
%index = OpVariable %input Input
%signature = OpTypeFunction %void %ptr
%k = OpFunction %void None %signature
%p = OpFunctionParameter %ptr
%entry = OpLabel
%id = OpLoad %i64 %index
%own = OpPtrAccessChain %ptr %p %id
`

var mistypedTypes = strings.Fields("%bool %i8 %i16 %i32 %i64 %f16 %f32 %f64 %ptr %bools %ints %floats %mixed")

// opsWithResults are the instructions that compute a value, and OpenCL.std's by their numbers.
func opsWithResults() (ops []string) {
	for _, span := range [][2]spirv.Op{
		{spirv.OpLoad, spirv.OpCopyObject}, {spirv.OpConvertFToU, spirv.OpBitCount}, {spirv.OpAtomicLoad, spirv.OpAtomicXor},
		{spirv.OpGroupAll, spirv.OpGroupSMax}, {spirv.OpGroupNonUniformElect, spirv.OpGroupNonUniformLogicalXor}, {spirv.OpSDot, spirv.OpSUDotAccSat},
	} {
		for op := span[0]; op <= span[1]; op++ {
			ops = append(ops, fmt.Sprint(uint32(op), " TYPE"))
		}
	}
	for n := range 205 {
		ops = append(ops, fmt.Sprintf("OpExtInst TYPE %%std %d", n))
	}
	return ops
}

func mistyped(ops []string, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	types := [2]string{mistypedTypes[random.IntN(len(mistypedTypes))], mistypedTypes[random.IntN(len(mistypedTypes))]}
	operands := []string{"%a", "%a", "%a", "%b", "%b", "%own", "%one", "0"}
	text := mistypedKernel + "%a = OpLoad " + types[0] + " %own\n%b = OpLoad " + types[1] + " %own\n"
	text += "%r = " + strings.Replace(ops[random.IntN(len(ops))], "TYPE", types[random.IntN(2)], 1)
	for range 1 + random.IntN(4) {
		text += " " + operands[random.IntN(len(operands))]
	}
	return text + "\nOpStore %own %r\nOpReturn\nOpFunctionEnd"
}

// Lowering is lenient about types. Whatever it lets through must be valid IR, after every pass.
func TestMistypedInstructionsAreRefusedOrGiveValidIR(t *testing.T) {
	const tries = 5000
	ops, translated := opsWithResults(), 0
	for seed := range uint64(tries) {
		text := mistyped(ops, seed)
		func() {
			defer func() {
				if r := recover(); r != nil {
					t.Errorf("%s\n%v", strings.TrimPrefix(text, mistypedKernel), r)
				}
			}()
			if printed(t, spvtest.Assemble(text), seed%8 == 0) != nil {
				translated++
			}
		}()
	}
	if translated < tries/20 {
		t.Errorf("only %d were translated", translated)
	}
}
