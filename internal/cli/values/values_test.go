package values_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/zeoffload/zeoffload/internal/cli/values"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func array(t testing.TB, spec string) values.Array {
	t.Helper()
	s, err := values.ParseSpec(spec, nil)
	testenv.Check(t, err)
	return s.Array
}

func TestSpecsGiveTheirBytes(t *testing.T) {
	for spec, want := range map[string]string{
		"i8=-128":                  "80",
		" i16 = -2 ":               "feff",
		"i32=010":                  "0a000000",
		"i32=-0x10":                "f0ffffff",
		"u8=+0b101":                "05",
		"u64=18446744073709551615": "ffffffffffffffff",
		"f32=1":                    "0000803f",
		"f64=-inf":                 "000000000000f0ff",
		// This is just over half way between two floats. Parsing it as a double first would round it down.
		"f32=1.00000005960464477539062500001": "0100803f",
		"u8[]=1, 2,3,":                        "010203",
		"u16x3=1,2,3":                         "0100020003000000",
		"f16[]=1,-2,65519,6e-8,nan":           "003c00c0ff7b0100007e",
		"bf16[]=1,-2,3.14159,inf":             "803f00c04940807f",
		// 2049 and 257 are ties, which go to the even neighbour. A double can't tell the longer numbers from the ties.
		"f16[]=2049,2051,2049.0000000000000000001,2050.9999999999999999999": "0068026801680168",
		"bf16[]=257,259,257.0000000000000000001":                            "804382438143",
		"{a:u8, b:u32, c:u16}=1,2,3":                                        "010000000200000003000000",
		"packed{a:u8, b:u32}[]=1,2,3,4":                                     "01020000000304000000",
		"{a:u8, v:u16x3, b:u8[2]}=1,2,3,4,5,6":                              "010000000000000002000300040000000506000000000000",
		"{a:u8, s:{b:u16,c:u8}[2]}=1,2,3,4,5":                               "01000200030004000500",
		"bytes=01 ff":                                                       "01ff",
	} {
		if got := fmt.Sprintf("%x", array(t, spec).Data); got != want {
			t.Errorf("%s: got %s; want %s", spec, got, want)
		}
	}
}

func TestBadSpecsSayWhy(t *testing.T) {
	for spec, want := range map[string]string{
		"5":                        "expected TYPE=VALUE",
		"i32[]":                    "expected TYPE=VALUE",
		"i32[2]=1,2":               "expected TYPE=VALUE",
		"int=5":                    `unknown type "int"`,
		"f8[2]":                    `unknown type "f8"`,
		"f16=65520":                "65520 is out of range for f16",
		"bf16=3.4e38":              "3.4e38 is out of range for bf16",
		"i32[]=csv@a":              `unknown format "csv"`,
		"{}[1]":                    "expected a member's name",
		"{a:i8,a:i8}[1]":           `two members are named "a"`,
		"{a:i8 b:i8}[1]":           `expected "}" but got "b"`,
		"{a:i8,b:f32}[]=1,2,3":     "got 3 numbers, but each {a:i8,b:f32} holds 2",
		"{a:i8,b:u8}[]=1,2,3,.5":   `index 1, member b: ".5" is not a value of type u8`,
		"{a:i8}=1,2":               "expected one structure, but got 2",
		"{a:{b:i8[999]}[999]}[1]":  "may hold up to 65536 numbers",
		"i8=128":                   "128 is out of range for i8",
		"f32=1e39":                 "1e39 is out of range for f32",
		"u8=-1":                    `"-1" is not a value of type u8`,
		"i32=1.5":                  `"1.5" is not a value of type i32`,
		"f32=1,5":                  `"1,5" is not a value of type f32`,
		"i32[]=1,,2":               `"" is not a value`,
		"i32[0]":                   `"0" is not a whole number from 1`,
		"i64[2305843009213693952]": "is not a whole number from 1",
		"local=-4":                 `"-4" is not a whole number from 1`,
		"i32x4=1,2":                "expected 4 values, but got 2",
		"i32x5=1,2,3,4,5":          "a vector has",
		"bytes=1":                  "pairs of hexadecimal digits",
	} {
		if _, err := values.ParseSpec(spec, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", spec, err, want)
		}
	}
}

func TestWhatIsPrintedReadsBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ, _ := values.ParseType(rapid.SampledFrom(strings.Fields("i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64")).Draw(t, "type"), nil)
		a := values.Array{Type: typ, Data: rapid.SliceOfN(rapid.Byte(), typ.Size, typ.Size).Draw(t, "bytes")}
		data, err := typ.Append(nil, a.Format(0))
		text, _ := a.MarshalJSON()
		if err != nil || !bytes.Equal(data, a.Data) && a.Format(0) != "NaN" || !json.Valid(text) {
			t.Fatalf("%x prints as %s and %s, which reads as %x: %v", a.Data, a.Format(0), text, data, err)
		}
	})
}

func TestDifferFollowsTheTolerance(t *testing.T) {
	type tolerance = values.Tolerance
	for _, c := range []struct {
		got, want string
		tolerance tolerance
		text      string
	}{
		{"i32[]=1,5,3,-7", "i32[]=1,2,3,4", tolerance{}, "index 1: got 5, want 2 (2 of 4 differ)"},
		{"i32[]=1", "i32[]=1,2", tolerance{}, "got 1 values, want 2"},
		{"u64=9007199254740993", "u64=9007199254740992", tolerance{}, "index 0: got 9007199254740993, want 9007199254740992 (1 of 1 differ)"},
		{"f32[]=nan,inf,-0", "f32[]=nan,inf,0", tolerance{}, ""},
		{"f32[]=nan,1,inf,3e38", "f32[]=1,nan,-inf,inf", tolerance{Absolute: math.MaxFloat64, Relative: 9, ULPs: 1 << 40}, "index 0: got NaN, want 1 (4 of 4 differ)"},
		{"f64[]=1.5,1.75", "f64[]=1,1", tolerance{Absolute: 0.5}, "index 1: got 1.75, want 1 (1 of 2 differ)"},
		{"f64[]=-10,100", "f64[]=-8,50", tolerance{Relative: 0.5}, "index 1: got 100, want 50 (1 of 2 differ)"},
		{"f32[]=16777220,-1e-45,16777222", "f32[]=16777216,1e-45,16777216", tolerance{ULPs: 2}, "index 2: got 1.6777222e+07, want 1.6777216e+07 (1 of 3 differ)"},
		{"f16[]=2052,2054", "f16[]=2048,2048", tolerance{ULPs: 2}, "index 1: got 2054, want 2048 (1 of 2 differ)"},
		{"{x:f32,n:i32}[]=1,5,2,7", "{x:f32,n:i32}[]=1.5,5,2,8", tolerance{Absolute: 9, ULPs: 9}, "index 1, member n: got 7, want 8 (1 of 2 differ)"},
		{"{s:{v:bf16[2]}}=1,2", "{s:{v:bf16[2]}}=1,2.5", tolerance{}, "index 0, member s.v[1]: got 2, want 2.5 (1 of 1 differ)"},
		{"f64=1e308", "f64=-1e308", tolerance{ULPs: math.MaxInt64}, "index 0: got 1e+308, want -1e+308 (1 of 1 differ)"},
	} {
		if got := values.Differ(array(t, c.got), array(t, c.want), c.tolerance); got != c.text {
			t.Errorf("%s against %s:\n got %q\nwant %q", c.got, c.want, got, c.text)
		}
	}
}

func TestPaddingIsNotCompared(t *testing.T) {
	want := array(t, "{a:u8,b:u16}=1,2")
	got := values.Array{Type: want.Type, Data: []byte{1, 0xcc, 2, 0}}
	if text := values.Differ(got, want, values.Tolerance{}); text != "" {
		t.Error(text)
	}
}

func FuzzParseSpec(f *testing.F) {
	for line := range strings.Lines(values.SpecForms) {
		f.Add(strings.Fields(line)[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := values.ParseSpec(text, nil)
		if err == nil && (s.Size < 0 || len(s.Data) > 128*len(text) || s.Kind == values.Scalar && s.Len() != 1) {
			t.Fatalf("got %#v", s)
		}
	})
}
