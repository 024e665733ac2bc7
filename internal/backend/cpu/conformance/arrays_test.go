package conformance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// arrayKernels take (int *out, long length, long index).
var arrayKernels = spvtest.Assemble(spvtest.Preamble + `
OpCapability Int8
OpCapability Int64
OpCapability GenericPointer
OpCapability VariableLengthArrayINTEL
OpExtension "SPV_INTEL_variable_length_array"
%ids = OpTypeVector %i64 3
%input = OpTypePointer Input %ids
%gid = OpVariable %input Input
OpDecorate %gid BuiltIn GlobalInvocationId
%private = OpTypePointer Function %i32
%generic = OpTypePointer Generic %i32
%mark = OpTypePointer Function %i8
%kernel = OpTypeFunction %void %ptr %i64 %i64
%pokeType = OpTypeFunction %void %private %i64
%useType = OpTypeFunction %i32 %i64 %i64
%two = OpConstant %i32 2
%long0 = OpConstant %i64 0 0
%long1 = OpConstant %i64 1 0
OpDecorate %place.array Alignment 256
%low = OpConstant %i64 255 0
` +
	// Each work-item keeps one array while it makes and frees another in each of index rounds,
	// with a barrier in between. It gives the sum of id + round, plus its id.
	arrayKernel("rounds", `
		%.xyz = OpLoad %ids %gid
		%.x = OpCompositeExtract %i64 %.xyz 0
		%.id = OpUConvert %i32 %.x
		%.kept = OpVariableLengthArrayINTEL %private %.length
		OpStore %.kept %.id 1
		OpBranch %.loop
		%.loop = OpLabel
		%.round = OpPhi %i64 %long0 %.entry %.next %.loop
		%.saved = OpSaveMemoryINTEL %mark
		%.next = OpIAdd %i64 %.round %long1
		%.array = OpVariableLengthArrayINTEL %private %.next
		%.last = OpPtrAccessChain %private %.array %.round
		%.narrow = OpUConvert %i32 %.round
		%.value = OpIAdd %i32 %.narrow %.id
		OpStore %.last %.value 1
		OpControlBarrier %two %two %zero
		%.back = OpLoad %i32 %.last 1
		%.old = OpLoad %i32 %.kept 1
		%.sum = OpIAdd %i32 %.old %.back
		OpStore %.kept %.sum 1
		OpRestoreMemoryINTEL %.saved
		%.more = OpULessThan %bool %.next %.index
		OpBranchConditional %.more %.loop %.done
		%.done = OpLabel
		%.total = OpLoad %i32 %.kept 1
		%.to = OpPtrAccessChain %ptr %.out %.x
		OpStore %.to %.total`) +
	arrayKernel("place", `
		%.array = OpVariableLengthArrayINTEL %private %.length
		%.address = OpConvertPtrToU %i64 %.array
		%.offset = OpBitwiseAnd %i64 %.address %low
		%.any = OpPtrCastToGeneric %generic %.array
		%.found = OpGenericCastToPtrExplicit %private %.any Function
		%.again = OpConvertPtrToU %i64 %.found
		%.moved = OpBitwiseXor %i64 %.address %.again
		%.either = OpBitwiseOr %i64 %.offset %.moved
		%.right = OpIEqual %bool %.either %long0
		%.result = OpSelect %i32 %.right %one %zero
		OpStore %.out %.result`) +
	arrayKernel("direct", `
		%.array = OpVariableLengthArrayINTEL %private %.length
		%.element = OpPtrAccessChain %private %.array %.index
		OpStore %.element %one 1`) +
	arrayKernel("stale", `
		%.saved = OpSaveMemoryINTEL %mark
		%.array = OpVariableLengthArrayINTEL %private %.length
		%.first = OpFunctionCall %void %poke %.array %.index
		OpRestoreMemoryINTEL %.saved
		%.second = OpFunctionCall %void %poke %.array %.index`) +
	arrayKernel("calls", `
		%.array = OpVariableLengthArrayINTEL %private %.length
		%.result = OpFunctionCall %i32 %use %.length %.index
		OpStore %.out %.result`) + `
%poke = OpFunction %void None %pokeType
%base = OpFunctionParameter %private
%at = OpFunctionParameter %i64
%pokeEntry = OpLabel
%poked = OpPtrAccessChain %private %base %at
OpStore %poked %one 1
OpReturn
OpFunctionEnd

%use = OpFunction %i32 None %useType
%count = OpFunctionParameter %i64
%choice = OpFunctionParameter %i64
%useEntry = OpLabel
%own = OpVariableLengthArrayINTEL %private %count
%ignored = OpFunctionCall %void %poke %own %choice
OpSwitch %choice %fails 0 0 %early 1 0 %late
%early = OpLabel
OpReturnValue %zero
%late = OpLabel
%another = OpVariableLengthArrayINTEL %private %count
OpReturnValue %one
%fails = OpLabel
OpUnreachable
OpFunctionEnd`)

// arrayKernel makes the names that start with a dot the kernel's own.
func arrayKernel(name, body string) string {
	return strings.ReplaceAll(`
		OpEntryPoint Kernel %.kernel "`+name+`"
		%.kernel = OpFunction %void None %kernel
		%.out = OpFunctionParameter %ptr
		%.length = OpFunctionParameter %i64
		%.index = OpFunctionParameter %i64
		%.entry = OpLabel`+body+"\nOpReturn\nOpFunctionEnd\n", "%.", "%"+name+".")
}

func arrayJob(kernel string, groups int, length, index uint64) runner.Job {
	return row(kernel, groups, 8, runner.Arg{Buffer: make([]byte, 32*groups)}, runner.Arg{Value: bytesOf(length)}, runner.Arg{Value: bytesOf(index)})
}

func TestVariableLengthArraysKeepTheirValuesAcrossBarriers(t *testing.T) {
	const rounds = 20
	for _, m := range []mode{widest, plain, checked} {
		p := m.build(t, arrayKernels)
		for id, got := range wordsOf(run(t, p, arrayJob("rounds", 3, 1, rounds))) {
			if want := uint32(id*(rounds+1) + rounds*(rounds-1)/2); got != want {
				t.Errorf("%s: work-item %d gave %d; want %d", m, id, got, want)
			}
		}
		if wordsOf(run(t, p, arrayJob("place", 1, 3, 0)))[0] != 1 {
			t.Errorf("%s: an array is misaligned, or doesn't count as private memory", m)
		}
	}
}

func addressSpaceInUse(t *testing.T) (bytes int) {
	text, err := os.ReadFile("/proc/self/statm")
	testenv.Check(t, err)
	_, err = fmt.Sscan(string(text), &bytes)
	testenv.Check(t, err)
	return bytes * os.Getpagesize()
}

func TestVariableLengthArraysAreFreedOnEveryWayOut(t *testing.T) {
	const length, launches = 16 << 20, 100 // a leak of one array a launch comes to 6 GB
	for _, m := range []mode{widest, checked} {
		p := m.build(t, arrayKernels)
		allowed := 3 << 30
		if m == checked {
			allowed += 22 * 256 << 20 // the quarantine, with the address space of its shadow; a leak would have a shadow too
		}
		for way, name := range []string{"an early return", "a late return", "a failed launch"} {
			before := addressSpaceInUse(t)
			for range launches {
				if _, err := runner.Once(p, arrayJob("calls", 1, length, uint64(way))); (err != nil) != (way == 2) {
					t.Fatalf("%s: %s: got %v", m, name, err)
				}
			}
			if growth := addressSpaceInUse(t) - before; growth > allowed {
				t.Errorf("%s: %s: the process grew by %d bytes", m, name, growth)
			}
		}
	}
}

func TestAVariableLengthArrayThatIsTooLargeFailsTheLaunch(t *testing.T) {
	p := widest.build(t, arrayKernels)
	for _, length := range []uint64{1 << 50, 1 << 62, 1<<64 - 1} { // the second one's size wraps to zero
		_, err := runner.Once(p, arrayJob("direct", 1, length, 0))
		expectError(t, err, fmt.Sprintf("no memory for a variable-length array of %d elements of 4 bytes", length))
	}
	run(t, p, arrayJob("direct", 1, 1, 0))
}

func TestChecksKnowTheBoundsOfAVariableLengthArray(t *testing.T) {
	p := checked.build(t, arrayKernels)
	run(t, p, arrayJob("direct", 1, 5, 4))
	for _, c := range []struct {
		kernel        string
		length, index uint64
		want          []string
	}{
		{"direct", 5, 5, []string{"out of bounds: write of 4", "0 bytes past the end of the variable-length array of 20 bytes"}},
		{"direct", 5, 1<<64 - 1, []string{"out of bounds", "4 bytes before the variable-length array of 20 bytes"}},
		{"direct", 5, 100005, []string{"out of bounds", "400000 bytes past the end of the variable-length array of 20 bytes"}},
		{"calls", 1, 1, []string{"out of bounds", "0 bytes past the end of the variable-length array of 4 bytes"}},
		{"stale", 5, 1, []string{"use after free", "4 bytes into the variable-length array of 20 bytes"}},
	} {
		_, err := runner.Once(p, arrayJob(c.kernel, 1, c.length, c.index))
		expectError(t, err, c.want...)
	}
}
