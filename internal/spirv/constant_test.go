package spirv_test

import (
	"fmt"
	"testing"
)

// arrayOf returns a module that exports an array of %n bytes. text must define %n.
func arrayOf(text string) []byte {
	return module(`
		%seven = OpSpecConstant %i32 7
		%two = OpConstant %i32 2
		%-7 = OpConstant %i32 -7
		%byte = OpConstant %i8 -2
		%half = OpConstant %f32 0x3f000000
		%yes = OpSpecConstantTrue %bool
		%t = OpTypeArray %i8 %n
		%p = OpTypePointer CrossWorkgroup %t
		OpDecorate %v LinkageAttributes "v" Export
		%v = OpVariable %p CrossWorkgroup
	` + text)
}

func TestAnArraysLengthMayBeCalculated(t *testing.T) {
	for operation, want := range map[string]uint64{
		"%i32 OpIAdd %seven %-7":                0,
		"%i32 OpISub %two %-7":                  9,
		"%i8 OpIMul %byte %byte":                4,
		"%i32 OpUDiv %-7 %two":                  1<<31 - 4,
		"%i32 OpSDiv %-7 %two":                  1<<32 - 3,
		"%i32 OpUMod %-7 %seven":                4,
		"%i32 OpSRem %-7 %two":                  1<<32 - 1,
		"%i32 OpSMod %-7 %two":                  1,
		"%i32 OpSNegate %-7":                    7,
		"%i32 OpNot %-7":                        6,
		"%i32 OpBitwiseAnd %-7 %seven":          1,
		"%i32 OpBitwiseOr %one %two":            3,
		"%i32 OpBitwiseXor %seven %two":         5,
		"%i32 OpShiftLeftLogical %seven %two":   28,
		"%i8 OpShiftRightLogical %byte %one":    127,
		"%i8 OpShiftRightArithmetic %byte %one": 255,
		"%i32 OpUConvert %byte":                 254,
		"%i32 OpSConvert %byte":                 1<<32 - 2,
		"%i8 OpUConvert %-7":                    249,
	} {
		if got := mustList(t, arrayOf("%n = OpSpecConstantOp "+operation)).Variables[0].Size; got != want {
			t.Errorf("%s: got %d; want %d", operation, got, want)
		}
	}
	for condition, want := range map[string]uint64{
		"OpULessThan %-7 %two": 2, "OpSLessThan %-7 %two": 7, "OpUGreaterThan %-7 %two": 7, "OpSGreaterThan %-7 %two": 2,
		"OpULessThanEqual %two %two": 7, "OpSLessThanEqual %two %-7": 2, "OpUGreaterThanEqual %two %-7": 2, "OpSGreaterThanEqual %two %two": 7,
		"OpIEqual %two %two": 7, "OpINotEqual %two %two": 2, "OpLogicalNot %yes": 2, "OpLogicalAnd %yes %yes": 7,
	} {
		text := fmt.Sprintf("%%c = OpSpecConstantOp %%bool %s\n%%n = OpSpecConstantOp %%i32 OpSelect %%c %%seven %%two", condition)
		if got := mustList(t, arrayOf(text)).Variables[0].Size; got != want {
			t.Errorf("%s ? 7 : 2: got %d", condition, got)
		}
	}
}

func TestALengthWithNoValueIsRefusedAtOnce(t *testing.T) {
	doubling := "%i32 OpIAdd %d0 %d0\n%d100 = OpConstant %i32 0\n" + repeat(100, "%%d%[1]s = OpSpecConstantOp %%i32 OpIAdd %%d%[2]s %%d%[2]s")
	for _, operation := range []string{
		"%i32 OpUDiv %one %zero", "%i32 OpShiftLeftLogical %one %-7", "%i32 OpIAdd %n %one", "%i32 OpIAdd %one", "%i32 OpConvertFToU %half", doubling,
	} {
		refuses(t, arrayOf("%n = OpSpecConstantOp "+operation), "not an integer constant")
	}
}
