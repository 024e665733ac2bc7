package ir_test

import (
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

func TestFold(t *testing.T) {
	for instruction, want := range map[string]string{
		"i8 = add 200:i8, 100:i8":      "44:i8",
		"i8 = udiv -2:i8, 3:i8":        "84:i8",
		"i8 = sdiv -7:i8, 2:i8":        "-3:i8",
		"i8 = sdiv -128:i8, -1:i8":     "-128:i8",
		"i8 = srem -7:i8, 2:i8":        "-1:i8",
		"i8 = shl 1:i8, 9:i8":          "2:i8",
		"i8 = lshr -128:i8, 7:i8":      "1:i8",
		"i8 = ashr -128:i8, 7:i8":      "-1:i8",
		"bool = ult -1:i8, 1:i8":       "0:bool",
		"bool = slt -1:i8, 1:i8":       "1:bool",
		"i32 = sconvert -1:i8":         "-1:i32",
		"i32 = uconvert -1:i8":         "255:i32",
		"f32 = bitcast 0x3fc00000:i32": "1.5:f32",
		"ptr = ptradd &g0+4, 8:i64":    "&g0+12",
		"i64 = bitcast &g0":            "&g0:i64",
		"i8 = select 0:bool, 1:i8, %x": "%x",
		"i8 = add 0:i8, %x":            "%x",
		"i8 = ashr %x, 0:i8":           "%x",
		"i8 = and %x, -1:i8":           "%x",
		"i8 = mul %x, 0:i8":            "0:i8",

		"i8 = udiv 1:i8, 0:i8":    "", // it must fail at run time
		"i8 = sub 0:i8, %x":       "",
		"f32 = fadd 1:f32, 2:f32": "",
		"f64 = fconvert 1:f32":    "",
	} {
		f := irtest.Func(t, "func f0\nb0(%x:i8):\n%r:"+instruction+"\ntrap \"\", %r")
		entry := f.Blocks[0]
		folded := ir.Fold(entry.Values[0])
		if (folded == nil) != (want == "") {
			t.Errorf("%s: got %v; want %q", instruction, folded, want)
		} else if folded != nil {
			entry.Values = nil
			entry.Exit.Args[0] = folded
			irtest.Expect(t, f, "func f0\nb0(%x:i8):\ntrap \"\", "+want)
		}
	}
}

func TestNoWrapIsExactForEveryByte(t *testing.T) {
	var b ir.Builder // with constants, it emits nothing
	for x := range int64(256) {
		for _, span := range []int64{-100, -1, 1, 31, 127} {
			unsigned, signed := x+span, int64(int8(x))+span
			if got := b.NoWrap(ir.Signed(ir.I8, x), span, false).Is(1); got != (0 <= unsigned && unsigned < 256) {
				t.Errorf("unsigned %d%+d: got %v", x, span, got)
			}
			if got := b.NoWrap(ir.Signed(ir.I8, x), span, true).Is(1); got != (-128 <= signed && signed < 128) {
				t.Errorf("signed %d%+d: got %v", int8(x), span, got)
			}
		}
	}
}
