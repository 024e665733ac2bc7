package legalize_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// These tests run what no C++ program of package opencl's tests is sure to have. The values are worked out by hand.

// expectValues runs a kernel in one group on each runtime, on a buffer that starts as in.
func expectValues(t *testing.T, code []byte, items int, in, want []int32) {
	t.Helper()
	validate(t, rewrite(t, code).Code)
	for _, tool := range clpeer.Runtimes {
		t.Run(tool, func(t *testing.T) {
			r := runner.Oracle(t, tool)
			defer func() { testenv.Check(t, r.Close()) }()
			p, err := r.Build(code)
			testenv.Check(t, err)
			buffer := make([]byte, 4*len(want))
			_, err = binary.Encode(buffer, binary.LittleEndian, in)
			testenv.Check(t, err)
			job := runner.Job{Kernel: "k", Groups: [3]int{1, 1, 1}, GroupSize: [3]int{items, 1, 1}, Args: []runner.Arg{{Buffer: buffer}}}
			for range 2 { // the second launch may find what the first left in work-group memory
				out, err := runner.Once(p, job)
				testenv.Check(t, err)
				got := make([]int32, len(want))
				_, err = binary.Decode(out, binary.LittleEndian, got)
				testenv.Check(t, err)
				if !slices.Equal(got, want) {
					t.Errorf("got %v; want %v", got, want)
				}
			}
		})
	}
}

func TestArithmeticThatRuntimesLackOrGetWrong(t *testing.T) {
	const least, most = -1 << 31, 1<<31 - 1
	inputs := []int32{-1, 3, least, 0, most}
	cases := []struct {
		instruction string // of %0 to %4, which are the inputs
		want        []int32
	}{
		{"OpIAddCarry %pair %0 %1", []int32{2, 1}},
		{"OpIAddCarry %pair %1 %1", []int32{6, 0}},
		{"OpISubBorrow %pair %1 %0", []int32{4, 1}},
		{"OpUMulExtended %pair %0 %1", []int32{-3, 2}},
		{"OpSMulExtended %pair %0 %1", []int32{-3, -1}},
		{"OpExtInst %i32 %std s_mad_sat %0 %1 %1", []int32{0}},
		{"OpExtInst %i32 %std s_mad_sat %2 %0 %0", []int32{most}}, // 2³¹ - 1, from a product that doesn't fit
		{"OpExtInst %i32 %std s_mad_sat %2 %1 %4", []int32{least}},
		{"OpExtInst %i32 %std s_mad_sat %4 %1 %2", []int32{most}},
		{"OpExtInst %i32 %std u_mad_sat %1 %1 %1", []int32{12}},
		{"OpExtInst %i32 %std u_mad_sat %1 %1 %0", []int32{-1}},
		{"OpSDiv %i32 %2 %0", []int32{least}}, // which would trap
		{"OpSDiv %i32 %1 %0", []int32{-3}},
		{"OpUDiv %i32 %0 %1", []int32{0x55555555}},
		{"OpUMod %i32 %3 %3", []int32{0}}, // likewise
	}
	var globals, body strings.Builder
	globals.WriteString("%pair = OpTypeStruct %i32 %i32\n")
	pointerTo := func(i int) string {
		fmt.Fprintf(&globals, "%%n%d = OpConstant %%i32 %[1]d\n", i)
		fmt.Fprintf(&body, "%%p%d = OpPtrAccessChain %%ptr %%out %%n%[1]d\n", i)
		return fmt.Sprintf("%%p%d", i)
	}
	for i := range inputs {
		fmt.Fprintf(&body, "%%%d = OpLoad %%i32 %s\n", i, pointerTo(i))
	}
	want := slices.Clone(inputs)
	for i, c := range cases {
		fmt.Fprintf(&body, "%%r%d = %s\n", i, c.instruction)
		for part, value := range c.want {
			result := fmt.Sprintf("%%r%d", i)
			if len(c.want) > 1 {
				fmt.Fprintf(&body, "%s_%d = OpCompositeExtract %%i32 %[1]s %[2]d\n", result, part)
				result += fmt.Sprint("_", part)
			}
			fmt.Fprintf(&body, "OpStore %s %s\n", pointerTo(len(want)), result)
			want = append(want, value)
		}
	}
	expectValues(t, module("", globals.String(), body.String(), ""), 1, inputs, want)
}

func TestAWorkGroupVariableStartsAtZero(t *testing.T) {
	code := module("", `
%two = OpConstant %i32 2
%fence = OpConstant %i32 0x110
%local = OpTypePointer Workgroup %i32
%null = OpConstantNull %i32
%count = OpVariable %local Workgroup %null`, `
%old = OpAtomicIIncrement %i32 %count %two %zero
OpControlBarrier %two %two %fence
%total = OpLoad %i32 %count
OpStore %out %total`, "")
	expectValues(t, code, 8, nil, []int32{8})
}

// Each pair of instructions is typed as LLVM's back end might, and invalidly.
func TestMistypedPointersGetCasts(t *testing.T) {
	code := module("", `
%two = OpConstant %i32 2
%null = OpConstantNull %i32
%pair = OpTypeStruct %i32 %i32
%pairptr = OpTypePointer CrossWorkgroup %pair
%byteptr = OpTypePointer CrossWorkgroup %i8
%generic = OpTypePointer Generic %f32`, `
%bytes = OpBitcast %byteptr %out
%x = OpLoad %i32 %bytes
%both = OpBitcast %pairptr %bytes
%second = OpInBoundsPtrAccessChain %generic %both %null %one
OpStore %second %x
%first = OpInBoundsPtrAccessChain %ptr %both %null %null %null
%old = OpAtomicIAdd %i32 %bytes %one %zero %two
%same = OpPtrEqual %bool %first %second
%third = OpPtrAccessChain %ptr %out %two
%chosen = OpSelect %generic %same %second %third
OpStore %chosen %old`, "")
	expectValues(t, code, 1, []int32{5}, []int32{7, 5, 5})
}
