package testcase

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// head is lines 1 to 5 of a case. It has no header, so text that follows it is at the top level.
const head = `version = 1
images = ["a.spv"]
buffers = { n = "i8[2]", x = "f32[2]" }
launch = [{ kernel = "k", args = ["n", "x"] }]

`

func mustParse(t testing.TB, text string) *Case {
	t.Helper()
	c, err := parse("dir/c.toml", []byte(text))
	testenv.Check(t, err)
	return c
}

func TestMistakesGiveTheirLine(t *testing.T) {
	const least = "version = 1\nimages = 'a'\n"
	const global = head + "[[expect]]\nglobal = 'g'\nafter = 'init'\ntype = '{a: i8, b: f32[2]}'\nvalues = "
	for text, want := range map[string]string{
		"":                                                   "1: not a test case",
		"[project]\nversion = 1":                             "1: not a test case",
		"\nnovelty = 1\nversion = 2":                         "3: format version 2; this release reads version 1",
		"version = '1'":                                      "1: version: expected an integer, but got a string",
		"version = 1":                                        "1: images is missing",
		"version = 1\nimages = [\n'a',\n7]":                  "4: images: expected a string, but got an integer",
		least + "images = 'b'":                               "3: toml: key images is already defined",
		least + "output = \"open\n":                          "3: toml: ",
		least + "check =\u00a0true":                          `3: toml: unexpected character U+00C2 'Â' at start of value, in "check =\u00a0true"`,
		least + "Output = ''":                                `3: unknown key "Output"`,
		least + "[launch.more]":                              `3: unknown key "more"`,
		least + "check = 'yes'":                              "3: check: expected true or false, but got a string",
		least + "timeout = 5":                                "3: timeout: expected a string",
		least + "timeout = '5'":                              "3: timeout: expected a duration",
		least + "error = ''":                                 "3: error: it is empty",
		least + "output = 2020-01-01":                        "3: output: expected a string, but got a date",
		least + "launch = ['k']":                             "3: launch: expected a table",
		least + "[[launch]]":                                 "3: kernel is missing",
		least + "[buffers]\nb = 'i32[1]'":                    "3: buffers, but no [[launch]]",
		least + "[buffers]\nb = 'i32=1'":                     "4: b: expected a buffer",
		least + "[buffers]\n'../b' = 'i8[1]'":                `4: "../b" can't name a buffer`,
		least + "[[launch]]\nkernel = 'k'\nargs = [5]":       "5: args: expected a string such as",
		least + "[[launch]]\nkernel = 'k'\nargs = ['b']":     `5: no buffer "b"`,
		least + "[[launch]]\nkernel = 'k'\nargs = 'i8=999'":  "5: args: 999 is out of range",
		least + "[[launch]]\nkernel = 'k'\ngroups = 0":       `5: groups: "0" is not a whole number from 1`,
		least + "[[launch]]\nkernel = 'k'\ngroups = []":      "5: groups: expected one, two or three",
		least + "[[launch]]\nkernel = 'k'\nimage = 'b'":      `5: image: "b" is not one of images`,
		least + "[[launch]]\nkernel = 'k'\noutput = 'late'":  `5: unknown key "output"`,
		least + "[types]\nf32 = '{a: i8}'":                   "4: f32: this name has a meaning already",
		least + "[types]\nA = '{b: B}'\nB = '{a: i8}'":       `4: A: unknown type "B"`,
		least + "compile_flags = '-D\"a'":                    "3: compile_flags: Unterminated",
		head + "expect={buffer='x', format='raw'}":           "6: format, but no file",
		head + "expect={buffer='x', file='f', format='xml'}": `6: format: unknown format "xml"`,
		global + "[1, 2]":                                    "10: values: expected a table such as { a = ... }",
		global + "{a = 1}":                                   "10: b is missing",
		global + "{a = 1, b = [1, 2], c = 3}":                `10: unknown key "c"`,
		global + "{a = 1, b = [1]}":                          "10: b: expected 2 values, but got 1",
		global + "{a = 1.5, b = [1, 2]}":                     `10: a: "1.5" is not a value of type i8`,
		head + "[[expect]]":                                  "6: buffer or global is missing",
		head + "[[expect]]\nglobal = 'g'\nafter = 'init'":    "6: type is missing",
		head + "[[expect]]\nbuffer = 'n'\nafter = 'init'":    `8: unknown key "after"`,
		head + "[[expect]]\nbuffer = 'n'\nvalues=[1,\n1.5]":  `9: values: "1.5" is not a value of type i8`,
		head + "[[expect]]\nbuffer = 'n'\nvalues=[[1]]":      "8: values: expected a number, but got an array",
		head + "[[expect]]\nbuffer = 'n'\nulps = 1":          "6: a tolerance is for floats",
		head + "[[expect]]\nbuffer = 'x'\ntolerance = inf":   "8: tolerance: expected a finite number",
		head + "[[expect]]\nbuffer = 'x'\nulps = -1":         "8: ulps: it is negative",
		head + "expect={buffer='x', file='f', values=1}":     "6: both values and file",
		head + "expect={global='g', type='i8', after='end'}": `6: after: expected "init"`,
	} {
		if _, err := parse("c.toml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "c.toml:"+want) {
			t.Errorf("%q:\n got %v\nwant c.toml:%s", text, err, want)
		}
	}
}

const whole = `version = 1
images = ["a.spv", "/b.spv"]
each_image = ["é.spv"]
libraries = "lib.spv"
check = true
output = """
one
two
"""
[buffers]
in = "u8[]=@in.bin"
[[launch]]
kernel = "k"
image = "/b.spv"
groups = [0x10, 1_000]
args = ["in", "null", "i16[3]"]
[[expect]]
global = "g"
type = "u64"
after = "fini"
values = ["18446744073709551615", 0b11]
`

func TestACaseReadsTheSameInEveryEncoding(t *testing.T) {
	u8, i16, u64 := values.Type{Class: 'u', Size: 1}, values.Type{Class: 'i', Size: 2}, values.Type{Class: 'u', Size: 8}
	buffer := values.Spec{Kind: values.Buffer}
	want := []job.Job{{
		Check: true, Libraries: []string{"dir/lib.spv"},
		Images: []job.Image{{Path: "dir/a.spv", Index: job.Any}, {Path: "/b.spv", Index: job.Any}, {Path: "dir/é.spv", Index: job.Any}},
		Buffers: []job.Buffer{
			{Name: "in", Read: true, Spec: values.Spec{Kind: values.Buffer, Array: values.Array{Type: u8}, File: values.File{Path: "dir/in.bin"}}},
			{Name: "arg2", Spec: values.Spec{Kind: values.Buffer, Array: values.Array{Type: i16}, Size: 6}},
		},
		Launches: []job.Launch{{
			Kernel: job.Symbol{Name: "k", Image: "/b.spv", Where: "dir/c.toml:12"}, Groups: [3]int{16, 1000},
			Args: []job.Arg{{Spec: buffer}, {Spec: values.Spec{Kind: values.Null}}, {Spec: buffer, Buffer: 1}},
		}},
		Watches: []job.Watch{{Global: job.Symbol{Name: "g", Where: "dir/c.toml:17"}, Type: u64, After: job.Fini}},
	}}
	result := &Result{Output: "one\ntwo\n", Values: []*job.Value{{Array: array(t, "u64[]=18446744073709551615,3")}}}
	crlf := strings.ReplaceAll(whole, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	testenv.Check(t, err)
	for _, text := range []string{whole, strings.TrimSpace(whole), crlf, bom + crlf, utf16} {
		c := mustParse(t, text)
		if diff := cmp.Diff(want, c.Jobs()); diff != "" || c.Judge(result, false) != nil {
			t.Errorf("%.20q: problems %q; jobs (-want +got):\n%s", text, c.Judge(result, false), diff)
		}
	}
}

func array(t testing.TB, spec string) values.Array {
	s, err := values.ParseSpec(spec, nil)
	testenv.Check(t, err)
	return s.Array
}

func TestJudge(t *testing.T) {
	x := []*job.Value{{Buffer: true, Index: 1, Array: array(t, "f32[]=1,100")}}
	for _, c := range []struct {
		text   string
		result Result
		want   string
	}{
		{"", Result{Output: "anything"}, ""},
		{"output = ''", Result{Output: "a"}, `dir/c.toml:6: output: line 1: got "a", want the end (1 of 1 differ)`},
		{`output = "a\n"`, Result{Output: "a"}, `dir/c.toml:6: output: line 1: got "a", want "a\n" (1 of 1 differ)`},
		{`output = "a\nb\n"` + "\noutput_any_order = true", Result{Output: "b\na\n"}, ""},
		{`output = "a\nb\n"` + "\noutput_any_order = true", Result{Output: "a\na\n"}, `dir/c.toml:6: output: sorted line 2: got "a\n", want "b\n" (1 of 2 differ)`},
		{"expect = {buffer = 'x', values = [1, 101], relative_tolerance = 0.01}", Result{Values: x}, ""},
		{"expect = {buffer = 'x', values = [1, 101], tolerance = 0.01}", Result{Values: x}, "dir/c.toml:6: buffer x: index 1: got 100, want 101 (1 of 2 differ)"},
		{"expect = {buffer = 'x', file = 'absent'}", Result{Values: x}, "dir/c.toml:6: buffer x: open dir/absent: no such file or directory"},
		{"expect = {buffer = 'x', values = 1}", Result{Error: "boom"}, "boom"},
		{"error = 'oo'", Result{Error: "boom"}, ""},
		{"error = 'oo'\nexpect = {buffer = 'x', values = 1}", Result{Error: "boom"}, "dir/c.toml:7: buffer x: the error came first"},
		{"error = 'race'", Result{Error: `boom (buffer "race")`}, "dir/c.toml:6: want an error with \"race\", but got:\nboom (buffer \"race\")"},
		{`error = 'buffer "race"'`, Result{Error: `boom (buffer "race")`}, ""},
		{"error = 'a.spv'", Result{Error: "load dir/a.spv: boom"}, "dir/c.toml:6: want an error with \"a.spv\", but got:\nload dir/a.spv: boom"},
	} {
		if got := strings.Join(mustParse(t, head+c.text).Judge(&c.result, false), "\n"); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", c.text, got, c.want)
		}
	}
}

func TestDevicesAreComparedWithinTheTolerance(t *testing.T) {
	c := mustParse(t, head+"expect = {buffer = 'x', tolerance = 0.5}")
	result := func(n, x, output string) *Result {
		return &Result{Output: output, Values: []*job.Value{{Buffer: true, Array: array(t, n)}, {Buffer: true, Index: 1, Array: array(t, x)}}}
	}
	base := result("i8[]=1,2", "f32[]=1,2", "")
	if problems := append(c.Judge(base, true), c.Compare(result("i8[]=1,2", "f32[]=1.5,2", ""), base)...); problems != nil {
		t.Errorf("got %q", problems)
	}
	if problems := c.Compare(result("i8[]=1,3", "f32[]=1,3", "x"), base); len(problems) != 3 {
		t.Errorf("got %q; want one each for n, x and the output", problems)
	}
}

func TestWhateverIsRecordedThenPassesExactly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.toml")
	rapid.Check(t, func(t *rapid.T) {
		typ, _ := values.ParseType(rapid.SampledFrom(strings.Fields("i8 i64 u8 u64 f16 bf16 f32 f64 {é:u64,s:{v:f16x3}[2]}")).Draw(t, "type"), nil)
		count := rapid.SampledFrom([]int{1, 3, 40, maxInline + 1}).Draw(t, "count")
		result := &Result{
			Output: rapid.OneOf(rapid.String(), rapid.StringMatching(`["'\\\r\n a\t]*`)).Draw(t, "output"),
			Values: []*job.Value{{Buffer: true, Array: values.Array{Type: typ, Data: rapid.SliceOfN(rapid.Byte(), count*typ.Size, count*typ.Size).Draw(t, "data")}}},
		}
		text := fmt.Sprintf("version = 1\nimages = 'a'\nbuffers.b = '%v[%d]'\nlaunch.kernel = 'k'\n", typ, count) +
			rapid.SampledFrom([]string{"", "output = '''\nold'''\n"}).Draw(t, "old output") +
			rapid.SampledFrom([]string{
				"", "# the end", "expect = [{buffer = 'b'}]", "expect.buffer = 'b'", "[expect]\nbuffer = 'b' # it",
				"[[expect]]\nvalues = []\nbuffer = 'b'\n", "expect = {buffer = 'b', file = 'b.bin'}",
				"expect = {buffer = 'b', file = 'b.npy'}", "expect = {buffer = 'b', file = 'b.csv'}",
				"expect = {buffer = 'b', file = 'b.csv', format = 'decimal-comma'}", "expect = {buffer = 'b', file = 'b.txt', format = 'text'}",
			}).Draw(t, "expect")
		if rapid.Bool().Draw(t, "windows") {
			text = bom + strings.ReplaceAll(text, "\n", "\r\n")
		}
		err := os.WriteFile(path, []byte(text), 0o600)
		c, parseErr := Read(path)
		if err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		_, err = c.Update(result)
		c, parseErr = Read(path)
		if err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		if problems := c.Judge(result, false); problems != nil || len(c.expects) != 1 || result.Output != "" && c.output == nil {
			t.Fatalf("problems %q with\n%s", problems, c.doc.text)
		}
	})
}

func TestTooManyKeysAreRefused(t *testing.T) {
	for text, line := range map[string]int{
		strings.Repeat("[[k]]\n", 10_001):                10_001,
		"x = [" + strings.Repeat("{k=1},", 10_000) + "]": 1,
		strings.Repeat("k.", 10_000) + "k = 1":           1,
	} {
		if _, err := parse("c.toml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("c.toml:%d: over the limit", line)) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestMemoryGrowsLinearly(t *testing.T) {
	testenv.Linear(t, 300, func(n int) func() {
		text := head + strings.Repeat("[[expect]]\nbuffer = 'x'\nvalues = [1, 2]\n", n)
		return func() { mustParse(t, text) }
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(whole))
	f.Add([]byte(head + "expect = [{buffer = 'x', values = [nan, 1e3], ulps = 2}]\ntimeout = '1s'\nerror = 'e'"))
	located := regexp.MustCompile(`^c\.toml:\d+: `)
	f.Fuzz(func(t *testing.T, data []byte) {
		testenv.InProportion(t, len(data), func() {
			if c, err := parse("c.toml", data); err == nil && len(c.Jobs()[0].Images) == 0 || err != nil && !located.MatchString(err.Error()) {
				t.Fatalf("got %v", err)
			}
		})
	})
}
