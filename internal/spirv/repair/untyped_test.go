package repair_test

import (
	"encoding/binary"
	"errors"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestTheTranslatorsUntypedPointersRun(t *testing.T) {
	// These values are worked out from the kernel's source. There is one row for each work-item.
	want := []int32{
		10, 20, 30, 40, 122, 5, 109, 2, 0, 0, 1, 0,
		11, 21, 31, 41, 132, 12, 109, 3, 5, 3, 0, 0x3400,
		12, 22, 32, 42, 142, 4, 109, 4, 10, 4, 0, 0x3800,
		13, 23, 33, 43, 152, 10, 109, 2, 15, 4, 0, 0x3a00,
	}
	for _, level := range []string{"O0", "O2"} {
		code, err := os.ReadFile("testdata/untyped." + level + ".spv")
		testenv.Check(t, err)
		onEachRuntime(t, code, func(t *testing.T, p runner.Program) {
			args := []runner.Arg{{Buffer: make([]byte, 4*len(want))}, {Local: 16}}
			out, err := runner.Once(p, runner.Job{Kernel: "k", Groups: [3]int{1, 1, 1}, GroupSize: [3]int{4, 1, 1}, Args: args})
			got := make([]int32, len(want))
			_, decodeErr := binary.Decode(out, binary.LittleEndian, got)
			testenv.Check(t, errors.Join(err, decodeErr))
			if !slices.Equal(got, want) {
				t.Errorf("at -%s: got %v; want %v", level, got, want)
			}
		})
	}
}

func TestAnImageWithUntypedPointersListsItsInterface(t *testing.T) {
	code, err := os.ReadFile("testdata/untyped.O0.spv")
	testenv.Check(t, err)
	images, err := image.Parse(code)
	testenv.Check(t, err)
	sizes := map[string]int{}
	for _, g := range images[0].Globals {
		sizes[g.Name] = g.Size
	}
	if want := map[string]int{"first": 20, "counter": 4, "where": 8, "table": 16}; !reflect.DeepEqual(sizes, want) {
		t.Errorf("got the variables %v; want %v", sizes, want)
	}
	m, err := spirv.Parse(code)
	testenv.Check(t, err)
	face, err := m.Interface()
	testenv.Check(t, err)
	if p := face.Kernels[0].Params; p[0].Spelling != "global void*" || p[0].Type.Size != 8 || !p[1].Local() {
		t.Errorf("got the parameters %+v; want a global pointer and a local one", p)
	}
}

const untypedTypes = oddTypes + `
OpCapability UntypedPointersKHR
OpExtension "SPV_KHR_untyped_pointers"
%global = OpTypeUntypedPointerKHR CrossWorkgroup
%local = OpTypeUntypedPointerKHR Workgroup
%private = OpTypeUntypedPointerKHR Function
%event = OpTypeEvent
%noEvent = OpConstantNull %event
%long1 = OpConstant %i64 1 0
%long2 = OpConstant %i64 2 0
%quad = OpTypeArray %i32 %four
%values = OpConstantComposite %quad %one %two %three %four
%table = OpUntypedVariableKHR %global CrossWorkgroup %quad %values
`

// untypedKernel has the instructions that the fixtures lack.
var untypedKernel = oddKernel(untypedTypes+`
	OpCapability GenericPointer
	%generic = OpTypeUntypedPointerKHR Generic
	%pair = OpTypeArray %i32 %two
	%pairPointer = OpTypePointer Function %pair
	%third = OpSpecConstantOp %global OpUntypedAccessChainKHR %quad %table %two
	%holder = OpUntypedVariableKHR %global CrossWorkgroup %global %third
	%tile = OpUntypedVariableKHR %local Workgroup %quad`, `
	%own = OpVariable %pairPointer Function
	%events = OpUntypedVariableKHR %private Function %event
	%found = OpLoad %global %holder
	OpCopyMemory %own %found
	%copied = OpLoad %pair %own
	put %pair %copied
	%distance = OpPtrDiff %i64 %found %table
	put %i64 %distance
	%odd = OpLoad %i48 %found
	put %i48 %odd
	%strided = OpUntypedGroupAsyncCopyKHR %event %two %tile %table %four %long2 %long2 %noEvent
	%rest = OpUntypedInBoundsAccessChainKHR %local %quad %tile %two
	%packed = OpUntypedGroupAsyncCopyKHR %event %two %rest %found %three %long2 %long1 %strided
	OpStore %events %packed
	%list = OpPtrCastToGeneric %generic %events
	OpGroupWaitEvents %two %one %list
	%gathered = OpLoad %pair %tile
	put %pair %gathered
	%tail = OpLoad %i48 %rest
	put %i48 %tail`)

func TestUntypedConstantsCopiesAndComparisons(t *testing.T) {
	expectPuts(t, untypedKernel, "400000003 8 400000003 300000001 400000003")
}

func TestUntypedPointersWithNoInferableTypeAreRefused(t *testing.T) {
	for reason, code := range map[string][]byte{
		"kernel k takes parameter 1 by value": oddKernel(untypedTypes+"OpDecorate %arg1 FuncParamAttr 2", "", "%private"),
		"nothing tells how much it copies":    oddKernel(untypedTypes, "OpCopyMemory %arg1 %arg2", "%global", "%global"),
		"a strided copy":                      oddKernel(untypedTypes, "%e = OpUntypedGroupAsyncCopyKHR %event %two %arg1 %table %three %long2 %long2 %noEvent", "%local"),
		"its base type is wrong":              oddKernel(untypedTypes+"%inside = OpSpecConstantOp %global OpUntypedInBoundsPtrAccessChainKHR %quad %table %four", ""),
		"selects no member":                   oddKernel(untypedTypes, "%p = OpUntypedAccessChainKHR %global %i32 %table %one"),
	} {
		expectRefusal(t, code, reason)
	}
}
