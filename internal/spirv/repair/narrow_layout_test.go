package repair_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// oddKernel returns a module whose kernel k takes %out and any further parameters. In the body, the
// pseudo-instruction "put %type %value" stores the value in the next 48-byte slot of %out.
func oddKernel(globals, body string, params ...string) []byte {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n%s\n%%signature = OpTypeFunction %%void %%bytes %s\n", oddPreamble, globals, strings.Join(params, " "))
	var code strings.Builder
	for i, t := range params {
		fmt.Fprintf(&code, "%%arg%d = OpFunctionParameter %s\n", i+1, t)
	}
	code.WriteString("%entry = OpLabel\n")
	puts := 0
	for line := range strings.Lines(body) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] != "put" {
			code.WriteString(line)
			continue
		}
		fmt.Fprintf(&text, "%%offset%d = OpConstant %%i32 %d\n%%pointer%[1]d = OpTypePointer CrossWorkgroup %[3]s\n", puts, slotSize*puts, fields[1])
		fmt.Fprintf(&code, "%%byte%d = OpPtrAccessChain %%bytes %%out %%offset%[1]d\n", puts)
		fmt.Fprintf(&code, "%%at%d = OpBitcast %%pointer%[1]d %%byte%[1]d\n", puts)
		fmt.Fprintf(&code, "OpStore %%at%d %s 2 16\n", puts, fields[2])
		puts++
	}
	return spvtest.Assemble(text.String() + `OpEntryPoint Kernel %k "k"
		%k = OpFunction %void None %signature
		%out = OpFunctionParameter %bytes
		` + code.String() + "\nOpReturn\nOpFunctionEnd")
}

const slotSize = 48

// expectPuts runs a module from oddKernel, and compares its slots with the hexadecimal numbers in want.
func expectPuts(t *testing.T, code []byte, want string, args ...runner.Arg) {
	t.Helper()
	numbers := strings.Fields(want)
	onEachRuntime(t, code, func(t *testing.T, p runner.Program) {
		out := launch(t, p, "k", 1, append([]runner.Arg{{Buffer: make([]byte, slotSize*len(numbers))}}, args...)...)
		for i, want := range numbers {
			slot := out[slotSize*i:][:slotSize]
			slices.Reverse(slot)
			if got := new(big.Int).SetBytes(slot).Text(16); got != want {
				t.Errorf("value %d is %s; want %s", i, got, want)
			}
		}
	})
}

const oddTypes = `
%i4 = OpTypeInt 4 0
%i20 = OpTypeInt 20 0
%i24 = OpTypeInt 24 0
%i48 = OpTypeInt 48 0
%i96 = OpTypeInt 96 0
%i136 = OpTypeInt 136 0
%two = OpConstant %i32 2
%three = OpConstant %i32 3
%four = OpConstant %i32 4
`

// record declares a structure with odd members. LLVM lays it out for spirv64 in 80 bytes, with its members at
// the offsets 0, 4, 8, 40, 64 and 72.
const record = oddTypes + `
OpCapability Linkage
OpDecorate %record LinkageAttributes "record" Export
%pair = OpTypeArray %i96 %two
%nibbles = OpTypeVector %i4 3
%recordType = OpTypeStruct %i8 %i24 %pair %i136 %nibbles %i48
%recordPointer = OpTypePointer CrossWorkgroup %recordType
%p96 = OpTypePointer CrossWorkgroup %i96
%p48 = OpTypePointer CrossWorkgroup %i48
%p24 = OpTypePointer CrossWorkgroup %i24
%c8 = OpConstant %i8 0x11
%c24 = OpConstant %i24 0xa1a2a3
%c96 = OpConstant %i96 1 2 0xf0000003
%null96 = OpConstantNull %i96
%cPair = OpConstantComposite %pair %null96 %c96
%c136 = OpConstant %i136 4 5 6 7 0x88
%n1 = OpConstant %i4 1
%n9 = OpConstant %i4 9
%n15 = OpConstant %i4 15
%cNibbles = OpConstantComposite %nibbles %n1 %n9 %n15
%c48 = OpSpecConstantOp %i48 OpSConvert %c24
%five = OpConstant %i32 5
%initial = OpConstantComposite %recordType %c8 %c24 %cPair %c136 %cNibbles %c48
%record = OpVariable %recordPointer CrossWorkgroup %initial
`

var layoutKernel = oddKernel(record+`
	%quads = OpTypeArray %i64 %five
	%quadsPointer = OpTypePointer CrossWorkgroup %quads`, `
	%low = OpBitcast %quadsPointer %record
	%high = OpPtrAccessChain %quadsPointer %low %one
	%first = OpLoad %quads %low
	%second = OpLoad %quads %high
	put %quads %first
	put %quads %second
	%end = OpAccessChain %p96 %record %two %n1
	%before = OpPtrAccessChain %p96 %end %n15
	OpCopyMemory %before %end
	%copy = OpLoad %i96 %before
	put %i96 %copy
	%whole = OpLoad %recordType %record
	%changed = OpCompositeInsert %recordType %n15 %whole 4 0
	%vector = OpCompositeExtract %nibbles %changed 4
	%lane = OpCompositeExtract %i4 %changed 4 1
	put %nibbles %vector
	put %i4 %lane`)

func TestOddMembersHaveLLVMsLayout(t *testing.T) {
	expectPuts(t, layoutKernel, "f00000030000000200000001"+strings.Repeat("00", 16)+"00a1a2a300000011 "+
		"ffffffa1a2a3"+"0000000000000f91"+"0000000000000088"+"0000000700000006"+"0000000500000004 "+
		"f00000030000000200000001 f9f 9")

	images, err := image.Parse(layoutKernel)
	testenv.Check(t, err)
	if got := images[0].Globals; len(got) != 1 || got[0].Size != 80 {
		t.Errorf("the image lists %+v; want a variable of 80 bytes", got)
	}
}

func TestPaddingDoesNotReachAnOddMember(t *testing.T) {
	code := oddKernel(oddTypes+`
		%padded = OpTypeStruct %i20 %i96
		%paddedPointer = OpTypePointer CrossWorkgroup %padded`, `
		%whole = OpLoad %padded %arg1
		%small = OpCompositeExtract %i20 %whole 0
		%large = OpCompositeExtract %i96 %whole 1
		%a = OpUConvert %i32 %small
		%b = OpUConvert %i136 %large
		put %i32 %a
		put %i136 %b`, "%paddedPointer")
	expectPuts(t, code, "fffff "+strings.Repeat("f", 24), runner.Arg{Buffer: bytes.Repeat([]byte{0xff}, 24)})
}

var vectorKernel = oddKernel(oddTypes+`
	%v3i8 = OpTypeVector %i8 3
	%v3i32 = OpTypeVector %i32 3
	%v3f32 = OpTypeVector %f32 3
	%v4i24 = OpTypeVector %i24 4
	%v4i32 = OpTypeVector %i32 4
	%v4bool = OpTypeVector %bool 4
	%v2i24 = OpTypeVector %i24 2
	%nothing = OpConstantNull %v4i24`, `
	%lanes = OpBitcast %v4i24 %arg1
	%doubled = OpIAdd %v4i24 %lanes %lanes
	put %v4i24 %doubled
	%extended = OpSConvert %v4i32 %lanes
	put %v4i32 %extended
	%negative = OpSLessThan %v4bool %lanes %nothing
	%mask = OpBitcast %i4 %negative
	put %i4 %mask
	%inverse = OpNot %i4 %mask
	%others = OpBitcast %v4bool %inverse
	%selected = OpSelect %v4i24 %others %lanes %nothing
	put %v4i24 %selected
	%shuffled = OpVectorShuffle %v2i24 %lanes %doubled 3 4
	%joined = OpBitcast %i48 %shuffled
	put %i48 %joined
	%third = OpVectorExtractDynamic %i24 %lanes %arg2
	%octets = OpBitcast %v3i8 %third
	%middle = OpCompositeExtract %i8 %octets 1
	put %i8 %middle
	%back = OpBitcast %i24 %octets
	%built = OpCompositeConstruct %v4i24 %back %shuffled %back
	%index = OpISub %i32 %arg2 %one
	%inserted = OpVectorInsertDynamic %v4i24 %built %third %index
	put %v4i24 %inserted
	%floats = OpBitcast %v3f32 %arg1
	%again = OpBitcast %i96 %floats
	put %i96 %again`, "%i96", "%i32")

func TestVectorsOfOddLanesAndBitcasts(t *testing.T) {
	argument, _ := new(big.Int).SetString("400004"+"c0ab03"+"000002"+"800001", 16)
	expectPuts(t, vectorKernel, "800008815606000004000002 400004ffc0ab0300000002ff800001 5 400004000000000002000000 2400004 ab "+
		"c0ab03000002c0ab03c0ab03 400004c0ab03000002800001", runner.Arg{Value: width(128).bytes(argument)}, runner.Arg{Value: []byte{2, 0, 0, 0}})
}

// controlKernel computes 60! in a loop. A switch on a 96-bit value ends the loop at 2⁶⁴ + 60.
func controlKernel(padding string) []byte {
	return oddKernel(oddTypes+fmt.Sprintf(`
		%%i300 = OpTypeInt 300 0
		%%first = OpConstant %%i300 %s
		%%high = OpConstant %%i96 0 0 1
		%%step = OpConstant %%i20 1
		%%timesType = OpTypeFunction %%i300 %%i300 %%i20
		OpDecorate %%factor FuncParamAttr 0
		OpDecorate %%left FuncParamAttr 0
		%%times = OpFunction %%i300 None %%timesType
		%%left = OpFunctionParameter %%i300
		%%factor = OpFunctionParameter %%i20
		%%start = OpLabel
		%%right = OpUConvert %%i300 %%factor
		%%result = OpIMul %%i300 %%left %%right
		OpReturnValue %%result
		OpFunctionEnd`, width(300).literal(number(1))), `
		OpBranch %loop
		%loop = OpLabel
		%product = OpPhi %i300 %first %entry %next %again
		%i = OpPhi %i20 %step %entry %j %again
		%next = OpFunctionCall %i300 %times %product %i
		%j = OpIAdd %i20 %i %step
		%widened = OpUConvert %i96 %i
		%key = OpBitwiseOr %i96 %widened %high
		OpSwitch %key %again 30 0 0`+padding+` %done 60 0 1`+padding+` %done
		%again = OpLabel
		OpBranch %loop
		%done = OpLabel
		put %i300 %next
		%root = OpUConvert %i300 %key
		%quotient = OpUDiv %i300 %next %root
		put %i300 %quotient
		%negated = OpSNegate %i20 %i
		OpSwitch %negated %wrong 60 %wrong 0xfffc4 %middle
		%middle = OpLabel
		%longer = OpSConvert %i48 %negated
		OpSwitch %longer %wrong 0xffffffc4 0 %wrong 0xffffffc4 0xffff %good
		%wrong = OpLabel
		OpReturn
		%good = OpLabel
		put %i48 %longer`)
}

func TestOddIntegersInLoopsSwitchesAndCalls(t *testing.T) {
	factorial := new(big.Int).MulRange(1, 60)
	want := fmt.Sprintf("%x %x ffffffffffc4", factorial, new(big.Int).Quo(factorial, plus(power(64), number(60))))
	expectPuts(t, controlKernel(""), want)
	expectPuts(t, controlKernel(" 0"), want) // LLVM 22 writes four words for a case of 96 bits
}

func TestWideIntegersConvertToHalf(t *testing.T) {
	// 65519 is the greatest integer that rounds to the greatest half, 0x7bff.
	code := oddKernel(oddTypes+`
		OpCapability Float16
		%f16 = OpTypeFloat 16
		%unit = OpConstant %i96 1 0 0`, `
		%greatest = OpConvertUToF %f16 %arg1
		%more = OpIAdd %i96 %arg1 %unit
		%negated = OpSNegate %i96 %more
		%infinite = OpConvertSToF %f16 %negated
		%back = OpConvertFToU %i96 %greatest
		put %f16 %greatest
		put %f16 %infinite
		put %i96 %back`, "%i96")
	expectPuts(t, code, "7bff fc00 ffe0", runner.Arg{Value: width(128).bytes(number(65519))})
}

func TestWhatCannotBeNarrowedIsRefused(t *testing.T) {
	for reason, code := range map[string][]byte{
		"OpAtomicIAdd at byte": oddKernel(record, "%p = OpAccessChain %p24 %record %one\n%old = OpAtomicIAdd %i24 %p %one %zero %c24"),
		"OpenCL.std's ldexp":   oddKernel(record, "%x = OpExtInst %f32 %std ldexp %arg1 %c24", "%f32"),
		"has no address":       oddKernel(record+"%p4 = OpTypePointer CrossWorkgroup %i4", "%p = OpAccessChain %p4 %record %four %one"),
		"only at run time":     oddKernel(record+"%address = OpSpecConstantOp %i48 OpConvertPtrToU %record", ""),
		"casts 24 bits to 32":  oddKernel(record, "%x = OpBitcast %i32 %c24"),
		"the limit is 4096":    oddKernel("%huge = OpTypeInt 65560 0", ""),
		"1024 bits in all":     oddKernel(oddTypes+"%long = OpTypeVector %i96 16", ""),
		"can't have over 64":   oddKernel(oddTypes+"%setting = OpSpecConstant %i96 1 0 0", ""),
	} {
		expectRefusal(t, code, reason)
	}
}

func TestAConstantThatLLVM22MayHaveCutIsRefused(t *testing.T) {
	code := oddKernel(oddTypes+"%minusOne = OpConstant %i96 -1 -1 0 0", "put %i96 %minusOne")
	binary.LittleEndian.PutUint32(code[8:], 43<<16|22)
	expectRefusal(t, code, "zeoffload cc")
	binary.LittleEndian.PutUint32(code[8:], 43<<16|23)
	repaired(t, code)
}

func TestAModuleWithoutTheExtensionsIsLeftAlone(t *testing.T) {
	code, err := prepare.Module(spvtest.Assemble(spvtest.Preamble+"%v4 = OpTypeVector %i8 4\n%i1 = OpTypeInt 1 0"), openmp.Target{})
	if code != nil || err != nil {
		t.Errorf("got %d bytes and %v; want neither", len(code), err)
	}
}
