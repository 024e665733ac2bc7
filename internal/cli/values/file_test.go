package values_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/cli/values"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// read gives contents to the file that a spec names. It returns the values that are read, any warning, or the error.
func read(t testing.TB, folder, spec, contents string) string {
	s, err := values.ParseSpec(spec, nil)
	testenv.Check(t, err)
	s.File.Path = filepath.Join(folder, s.File.Path)
	testenv.Check(t, os.WriteFile(s.File.Path, []byte(contents), 0o600))
	a, warning, err := s.File.Read(s.Type)
	switch {
	case err != nil:
		return "error: " + strings.TrimPrefix(err.Error(), s.File.Path+": ")
	case warning != "":
		return "warning: " + a.String()
	}
	return a.String()
}

type fileCase struct{ spec, contents, want string }

// checkFiles compares values exactly, and an error by its start.
func checkFiles(t *testing.T, cases []fileCase) {
	folder := t.TempDir()
	for _, c := range cases {
		got := read(t, folder, c.spec, c.contents)
		if got != c.want && (!strings.HasPrefix(c.want, "error: ") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s of %q:\n got %s\nwant %s", c.spec, c.contents, got, c.want)
		}
	}
}

func TestTextGivesItsNumbers(t *testing.T) {
	const floats, integers, points = "f32[]=@a.csv", "i64[]=@a.txt", "{x:f32,id:i32}[]=@a.csv"
	checkFiles(t, []fileCase{
		{floats, "1.5,2\n3,4", "1.5 2 3 4"},
		{floats, "\ufeffa,b\r\n\"1.5\",\"2\"\r\n,\r\n3,-4E+2\r\n\r\n", "1.5 2 3 -400"},
		{floats, "\xff\xfe1\x00\t\x002\x00\r\x00\n\x00", "1 2"},
		{floats, "a;b, in m\n1,5;2\n1,234;4\n", "1.5 2 1.234 4"},
		{floats, "\"1,5\",2\n", "1.5 2"},
		{floats, "1,5\t2\r3\t4\r", "1.5 2 3 4"},
		{floats, "1.5;2.125\n", "1.5 2.125"},
		{floats, "sep=;\n1,5\n2\n", "1.5 2"},
		{floats, "sep=,\n1,5\n", "1 5"},
		{floats, "a,b\n1,5\n", "1 5"},
		{floats, "mass in kg\n1.5\nnan\n", "1.5 NaN"},
		{floats, "inf\n1\n", "+Inf 1"},
		{floats, "1.0, 2.0,\n3.0, 4.0,\n", "1 2 3 4"},
		{"f32[]=decimal-comma@a.csv", "1,5\n2\n1,234\n", "1.5 2 1.234"},
		{"f32[]=decimal-point@a.csv", "1,5\n2,3\n", "1 5 2 3"},
		{integers, "# made by hand\n  1  2 0x10\n4 5 6\n7\n", "1 2 16 4 5 6 7"},
		{integers, "1,5\n", "1 5"},
		{integers, "3.000000000000000000e+00 1e+05 9007199254740993.0", "3 100000 9007199254740993"},
		{points, "ID,X\n2,1\n", "{x=1,id=2}"},
		{"f32[]=@a.txt", "1.250 2.000\n", "1.25 2"},
		{points, "1.5,2\n3,4\n", "{x=1.5,id=2} {x=3,id=4}"},
		{points, ",id,name,x\n0,2,\"a, b\",1.5\n", "{x=1.5,id=2}"},
		{points, "id,name,x\n2,Smith; J,1.5\n", "{x=1.5,id=2}"},
		{points, "id;version;x\n2;1.2.3;1,5\n", "{x=1.5,id=2}"},
	})
}

func TestDoubtfulTextIsRefused(t *testing.T) {
	const floats, integers, points = "f32[]=@a.csv", "i64[]=@a.txt", "{x:f32,id:i32}[]=@a.csv"
	checkFiles(t, []fileCase{
		{floats, "1,5\n2,25\n", `error: line 1: "1,5" may be one number or two`},
		{floats, "x\n3\n2,25\n", `error: line 3: "2,25" may be one number or two`},
		{floats, "mass, in kg\n1,5\n", `error: line 2: "1,5" may be one number or two`},
		{integers, "1,00\n2,00\n", `error: line 1: "1,00" may be one number or two`},
		{floats, "1.234\n5\n", `error: line 1: the mark in "1.234" may be`},
		{floats, "1.234;5\n", `error: line 1: the mark in "1.234" may be decimal or separate thousands`},
		{floats, "\"1,234\",5\n", `error: line 1: the mark in "1,234" may be`},
		{floats, "1,5;1.234\n", `error: line 1, column 2: "1.234" has a point`},
		{floats, "\"1,234.5\"\n", `error: line 1, column 1: "1,234.5" is not`},
		{floats, "1.5,,3\n", "error: line 1, column 2: the cell is empty"},
		{floats, "1.5,2\n3\n", "error: line 2 has 1 values, but line 1 has 2"},
		{floats, "1\n\n3\n", "error: line 2 is empty"},
		{floats, "x\n\"\"\n3\n", "error: line 2 is empty"},
		{floats, "#N/A\n1\n", `error: line 1, column 1: "#N/A" is not`},
		{floats, "NA\n1\n", `error: line 1, column 1: "NA" is not`},
		{floats, "a,2020\n1.5,2\n", `error: line 1, column 1: "a" is not`},
		{floats, ",a\n0,1.5\n", "error: column 1 has no name"},
		{floats, "5%\n", `error: line 1, column 1: "5%" is not`},
		{floats, "1\u00a0234\n", "error: line 1, column 1:"},
		{floats, "1 234\n5 678\n", "error: line 1, column 1:"},
		{floats, "a,b\n", "error: it holds no numbers"},
		{floats, "\x00\x00\x80\x3f", "error: it is not text"},
		{integers, "1.000\n", `error: line 1: the mark in "1.000" may be`},
		{integers, "1.23457E+11\n", `error: line 1, column 1: "1.23457E+11" is not`},
		{points, "1,2.5\n", `error: line 1, column 2: "2.5" is not a value of type i32, for member id`},
		{points, "x,n\n1,2\n", "error: expected one column named id"},
		{points, "1,2,3\n", "error: line 1 has 3 values; expected 2"},
	})
}

func TestBytesAreRawUnlessTextIsAskedFor(t *testing.T) {
	checkFiles(t, []fileCase{
		{"u8[]=@a.txt", "hi\n", "104 105 10"},
		{"u8[]=@a.npy", "hi", "104 105"},
		{"u8[]=@a.txt", "1 2", "warning: 49 32 50"},
		{"u16[]=@a.dat", "1 2\n", "warning: 8241 2610"},
		{"u16[]=@a.npz", "PK", "warning: 19280"},
		{"u8[]=raw@a.csv", "1,2", "49 44 50"},
		{"u8[]=text@a.dat", "1,2", "1 2"},
		{"u8[]=raw@a.npy", "\x93NUMPY", "147 78 85 77 80 89"},
		{"u16[]=@a.npy", "hi", "error: it doesn't start as a .npy file does"},
	})
}

// npy returns a file of version 1, as NumPy's specification of the format lays it out.
func npy(descr, fortranOrder, shape, digits string) string {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }", descr, fortranOrder, shape)
	header += strings.Repeat(" ", 63-(10+len(header))%64) + "\n"
	data, _ := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	return "\x93NUMPY\x01\x00" + string(binary.LittleEndian.AppendUint16(nil, uint16(len(header)))) + header + string(data)
}

func TestNPYIsConvertedExactlyOrRefused(t *testing.T) {
	const members = "[('id', '>i2'), ('', '|V2'), ('v', '<f2', (2,))]"
	record := npy(members, "False", "(1,)", "0102 cccc 003c 00c0")
	checkFiles(t, []fileCase{
		{"u8[]=@a.npy", npy("'|u1'", "False", "(2,)", "01 02"), "1 2"},
		{"u8[]=@any.name", npy("'<i4'", "False", "()", "ff000000"), "255"},
		{"f32[]=@a.npy", npy("'>f8'", "False", "(2L,)", "3ff8000000000000 7ff8000000000000"), "1.5 NaN"},
		{"i8[]=@a.npy", npy("'>i2'", "True", "(2, 3)", "0001 0004 0002 0005 0003 ff80"), "1 2 3 4 5 -128"},
		{"bf16[]=@a.npy", npy("'<V2'", "False", "(1,)", "c03f"), "1.5"},
		{"f32[]=@a.npy", npy("'<c8'", "False", "(1,)", "0000803f 00000040"), "1 2"},
		{"{a:i8,b:f16}[]=@a.npy", npy("'|b1'", "False", "(1, 2)", "01 00"), "{a=1,b=0}"},
		{"{v:f32[2],id:u32}[]=@a.npy", record, "{v=[1,-2],id=258}"},

		{"{v:f32[2],id:u8}[]=@a.npy", record, "error: index 0, member id: the i16 value 258 is not exactly a value of type u8"},
		{"{v:f32[2],n:u32}[]=@a.npy", record, "error: it has no member n"},
		{"{id:u32}[]=@a.npy", record, "error: its members"},
		{"f32[]=@a.npy", record, "error: it holds structures"},
		{"f32[]=@a.npy", npy("'>f8'", "False", "(1, 1)", "3fb999999999999a"), "error: index 0 [0, 0]: the f64 value 0.1 is not exactly"},
		{"f64[]=@a.npy", npy("'>u8'", "False", "(1,)", "ffffffffffffffff"), "error: index 0: the u64 value 18446744073709551615 is not"},
		{"f16[]=@a.npy", npy("'>i4'", "False", "(1,)", "00010000"), "error: index 0: the i32 value 65536 is not"},
		{"u64[]=@a.npy", npy("'|i1'", "False", "(1,)", "ff"), "error: index 0: the i8 value -1 is not"},
		{"i8[]=@a.npy", npy("'|u1'", "False", "(1,)", "80"), "error: index 0: the u8 value 128 is not"},
		{"i32[]=@a.npy", npy("'<f2'", "False", "(1,)", "0038"), "error: index 0: the f16 value 0.5 is not"},
		{"u8[]=@a.npy", npy("'|O'", "False", "(1,)", "00"), `error: its type "|O" is not supported`},
		{"u8[]=@a.npy", npy("'|u1'", "False", "(2,)", "010203"), "error: it has 3 bytes of data"},
		{"u8[]=@a.npy", npy("'|u1'", "False", "(4294967296, 4294967296)", "01"), "error: the shape"},
		{"u8[]=@a.npy", npy("'|u1'", "False", "(0,)", ""), "error: the array is empty"},
		{"u8[]=@a.npy", record[:40], "error: its header is damaged"},
	})
}

func TestFilesAreWrittenInTheFormThatTheirNamesImply(t *testing.T) {
	grid := array(t, "f32[]=1,2.125,1e30,4")
	grid.Shape = []int{2, 2}
	pair := array(t, "{id:u8,v:bf16[2]}=7,1,-2")
	for _, c := range []struct {
		file values.File
		a    values.Array
		want string
	}{
		{values.File{Path: "a.npy"}, array(t, "i16[]=1,-1"), npy("'<i2'", "False", "(2,)", "0100 ffff")},
		{values.File{Path: "a.npy"}, pair, npy("[('id', '|u1'), ('v', '<f4', (2,))]", "False", "(1,)", "07 0000803f 000000c0")},
		{values.File{Path: "a.csv"}, grid, "1.0,2.1250\n1.0e+30,4.0\n"},
		{values.File{Path: "a.csv", Format: values.DecimalComma}, grid, "1,0;2,1250\n1,0e+30;4,0\n"},
		{values.File{Path: "a.tsv"}, pair, "id\tv[0]\tv[1]\n7\t1.0\t-2.0\n"},
		{values.File{Path: "a.bin"}, array(t, "i16[]=1,-1"), "\x01\x00\xff\xff"},
	} {
		if got, err := c.file.Encode(c.a); err != nil || string(got) != c.want {
			t.Errorf("%v: %v\n got %q\nwant %q", c.file, err, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("x;id\n1,5;2\n# end\n")
	f.Add("sep=,\n\"1\",2\n")
	f.Add(npy("[('x', '>f8'), ('', '|V1'), ('id', '|i1', (1,))]", "True", "(1, 1)", "0000000000000000 00 01"))
	f.Add(npy("'<c8'", "False", "(1,)", "0000803f 00000040"))
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, contents string) {
		for _, spec := range []string{"f16[]=@a.csv", "i64[]=@a.txt", "{x:f32,id:i32}[]=@a.csv"} {
			if read(t, folder, spec, contents) == "" {
				t.Errorf("%s gave neither values nor an error", spec)
			}
		}
	})
}
