package legalize_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/legalize"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// generous is a device that has every capability.
var generous = legalize.Target{Minor: 4, Has: func(spirv.Capability) bool { return true }, MaxBufferSize: 1 << 24}

// module assembles a module whose kernel "k" takes the pointer %out. notes are its decorations.
func module(notes, globals, body, functions string) []byte {
	header, types, _ := strings.Cut(spvtest.Preamble, "%void = ")
	return spvtest.Assemble(header + `OpEntryPoint Kernel %k "k"` + "\n" + notes + "\n%void = " + types + globals + `
%kernel = OpTypeFunction %void %ptr
%k = OpFunction %void None %kernel
%out = OpFunctionParameter %ptr
%start = OpLabel
` + body + "\nOpReturn\nOpFunctionEnd\n" + functions)
}

func rewrite(t *testing.T, code []byte) *legalize.Program {
	t.Helper()
	p, err := legalize.Rewrite([]legalize.Unit{{Code: code}}, generous)
	testenv.Check(t, err)
	return p
}

func validate(t *testing.T, code []byte) {
	t.Helper()
	validator := testenv.ToolPath("clang23", "bin", "spirv-val")
	if _, err := os.Stat(validator); err != nil {
		testenv.Missing(t, "spirv-val (scripts/tool clang23)")
	}
	cmd := exec.Command(validator, "-")
	cmd.Stdin = bytes.NewReader(code)
	if report, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("spirv-val: %v\n%s", err, report)
	}
}

// expectPlain checks that a module has nothing that the package promises to remove.
func expectPlain(t *testing.T, code []byte) {
	t.Helper()
	m, err := spirv.Parse(code)
	testenv.Check(t, err)
	for _, v := range m.Variables {
		if class := spirv.StorageClass(v.Args[0]); class != spirv.StorageClassInput && class != spirv.StorageClassWorkgroup {
			t.Errorf("a variable in %v is left", class)
		}
	}
	gone := []spirv.Op{
		spirv.OpFunctionPointerCallINTEL, spirv.OpConstantFunctionPointerINTEL, spirv.OpSpecConstantOp,
		spirv.OpUnreachable, spirv.OpUMulExtended, spirv.OpPtrEqual, spirv.OpPtrNotEqual, spirv.OpLine,
	}
	for _, in := range m.Insts {
		if slices.Contains(gone, in.Op) || in.Op == spirv.OpExtInst && in.Args[1] == spirv.Printf {
			t.Fatalf("%v is left", in.Op)
		}
	}
	finished := map[spirv.ID]bool{} // false while a function is on the path
	var visit func(id spirv.ID)
	visit = func(id spirv.ID) {
		if done, seen := finished[id]; seen {
			if !done {
				t.Fatal("a recursion is left")
			}
			return
		}
		finished[id] = false
		for in := range m.Function(id).All {
			if in.Op == spirv.OpFunctionCall {
				visit(in.ID(0))
			}
		}
		finished[id] = true
	}
	for _, k := range m.Kernels() {
		visit(k.ID)
	}
}

// Most of these are invalid SPIR-V as their compilers made them.
var images = []string{
	"testdata/images/hello.spv", "testdata/images/order.O0.spv", "testdata/programs/objects.O0.spv", "testdata/programs/objects.O2.spv",
	"testdata/programs/traps.O0.spv", "testdata/programs/inside.O2.spv", "testdata/programs/basics.O0.spv", "testdata/lines/faults.O2.spv",
	"testdata/checks/bugs.O0.spv", "testdata/kernels/barriers.llvm.O0.spv", "testdata/kernels/aggregates.llvm.O0.spv",
	"testdata/kernels/integers.khronos.O2.spv", "testdata/kernels/conversions.llvm.O2.spv",
	"internal/backend/opencl/testdata/language.spv", "internal/backend/opencl/testdata/exits.spv",
}

func prepared(t testing.TB, path string) []byte {
	t.Helper()
	code, err := os.ReadFile(testenv.Path(path))
	testenv.Check(t, err)
	changed, err := prepare.Module(code, openmp.Target{})
	testenv.Check(t, err)
	if changed == nil {
		return code
	}
	return changed
}

func TestRealImagesBecomePlainAndValid(t *testing.T) {
	for _, path := range images {
		t.Run(path, func(t *testing.T) {
			code := prepared(t, path)
			p := rewrite(t, code)
			if len(p.Unresolved) > 0 {
				t.Fatalf("unresolved: %q", p.Unresolved)
			}
			expectPlain(t, p.Code)
			validate(t, p.Code)
			if !bytes.Equal(rewrite(t, code).Code, p.Code) {
				t.Error("a second rewrite gave other code, which a runtime's cache would miss")
			}
		})
	}
}

func TestAKernelTakesOnlyTheBuffersThatItUses(t *testing.T) {
	for name, c := range map[string]struct {
		path, kernel string
		want         []legalize.Buffer
	}{
		"none":      {"testdata/programs/basics.O2.spv", "axpy", nil},
		"variables": {"testdata/programs/basics.O2.spv", "bump", []legalize.Buffer{0}},
		"printf":    {"testdata/images/hello.spv", "entry", []legalize.Buffer{legalize.Report, 0}},
		"malloc":    {"internal/backend/opencl/testdata/language.spv", "allocate", []legalize.Buffer{legalize.Heap, legalize.Report, 0}},
	} {
		code := prepared(t, c.path)
		m, err := spirv.Parse(code)
		testenv.Check(t, err)
		index := slices.IndexFunc(m.Kernels(), func(k spirv.Symbol) bool { return k.Name == c.kernel })
		if got := rewrite(t, code).Kernels[index].Buffers; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v; want %v", name, got, c.want)
		}
	}
}

func TestInitialValuesBecomeDataAndRelocations(t *testing.T) {
	const types = `
%four = OpConstant %i32 4
%row = OpTypeArray %i32 %four
%rowptr = OpTypePointer CrossWorkgroup %row
%ptrptr = OpTypePointer CrossWorkgroup %ptr
`
	library := module(`OpDecorate %table LinkageAttributes "table" Export`, types+`
%values = OpConstantComposite %row %one %four %zero %four
%table = OpVariable %rowptr CrossWorkgroup %values`, "", "")
	user := module(`
OpDecorate %table LinkageAttributes "table" Import
OpDecorate %blank LinkageAttributes "blank" Export
OpDecorate %own LinkageAttributes "own" Export
OpDecorate %far LinkageAttributes "far" Export
OpDecorate %near LinkageAttributes "near" Export`, types+`
%table = OpVariable %rowptr CrossWorkgroup
%blank = OpVariable %rowptr CrossWorkgroup
%own = OpVariable %ptr CrossWorkgroup %four
%second = OpSpecConstantOp %ptr OpInBoundsPtrAccessChain %table %zero %one
%far = OpVariable %ptrptr CrossWorkgroup %second
%near = OpVariable %ptrptr CrossWorkgroup %own`, "", "")

	if got := rewrite(t, user).Unresolved; !slices.Equal(got, []string{"table"}) {
		t.Errorf("by itself it lacks %q", got)
	}
	p, err := legalize.Rewrite([]legalize.Unit{{Code: user, Exporters: map[string]int{"table": 1}}, {Code: library}}, generous)
	testenv.Check(t, err)
	s, exporter := p.Segment, rewrite(t, library).Segment
	blank, own, far, near, table := s.Variables[0], s.Variables[1], s.Variables[2], s.Variables[3], exporter.Variables[0]
	if got := exporter.Data[table:][:16]; !bytes.Equal(got, []byte{1, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0}) {
		t.Errorf("the library's table holds %v", got)
	}
	if s.Data[own] != 4 || blank < uint64(len(s.Data)) || blank+16 > s.Size || far%8 != 0 {
		t.Errorf("own holds %d, blank is at %d and far at %d, in %d bytes of which %d are data", s.Data[own], blank, far, s.Size, len(s.Data))
	}
	if want := []legalize.Relocation{{Offset: far, Unit: 1, Addend: table + 4}, {Offset: near, Unit: 0, Addend: own}}; !reflect.DeepEqual(s.Relocations, want) {
		t.Errorf("the relocations are %+v; want %+v", s.Relocations, want)
	}
}

func TestOnlyTheImportsThatAreNeededAreUnresolved(t *testing.T) {
	code := module(`
OpDecorate %init LinkageAttributes "__kmpc_target_init" Import
OpDecorate %spare LinkageAttributes "spare" Import
OpDecorate %abort LinkageAttributes "abort" Import`, "", `
%a = OpFunctionCall %void %init
%b = OpFunctionCall %void %abort`, `
%init = OpFunction %void None %proc
OpFunctionEnd
%spare = OpFunction %void None %proc
OpFunctionEnd
%abort = OpFunction %void None %proc
OpFunctionEnd
%unused = OpFunction %void None %proc
%entry = OpLabel
%c = OpFunctionCall %void %spare
OpReturn
OpFunctionEnd`)
	if p := rewrite(t, code); !slices.Equal(p.Unresolved, []string{"__kmpc_target_init"}) || p.Code != nil {
		t.Errorf("got %q, and %d bytes of code", p.Unresolved, len(p.Code))
	}
}

func TestWhatCantRunIsRefusedWithTheReason(t *testing.T) {
	plain := generous
	plain.Has = func(spirv.Capability) bool { return false }
	for reason, code := range map[string][]byte{
		"lacks: Float64":                 module("", "%f64 = OpTypeFloat 64", "%x = OpConvertUToF %f64 %one", ""),
		"lacks: Pipes":                   module("OpCapability Pipes", "", "", ""),
		`instruction set "GLSL.std.450"`: module(`%glsl = OpExtInstImport "GLSL.std.450"`, "", "%x = OpExtInst %i32 %glsl 5 %one", ""),
		"used but not defined":           module("", "", "OpStore %out %nothing", ""),
		"in another function":            module("", "", "OpStore %out %x", "%f = OpFunction %void None %proc\n%l = OpLabel\n%x = OpIAdd %i32 %one %one\nOpReturn\nOpFunctionEnd"),
		"doesn't end with":               module("", "", "OpReturn", ""),
		"contains itself":                module("", "%x = OpSpecConstantOp %i32 OpIAdd %x %one", "", ""),
		"other than zero":                module("", "%lp = OpTypePointer Workgroup %i32\n%v = OpVariable %lp Workgroup %one", "OpStore %v %one", ""),
		"over the device's limit":        module("", "%n = OpConstant %i32 100000000\n%a = OpTypeArray %i32 %n\n%p = OpTypePointer CrossWorkgroup %a\n%v = OpVariable %p CrossWorkgroup", "", ""),
		"may call itself and has a barrier": module("", "%two = OpConstant %i32 2", "%c = OpFunctionCall %void %f", `
%f = OpFunction %void None %proc
%l = OpLabel
OpControlBarrier %two %two %zero
%d = OpFunctionCall %void %f
OpReturn
OpFunctionEnd`),
	} {
		_, err := legalize.Rewrite([]legalize.Unit{{Code: code}}, plain)
		if !errors.Is(err, errkind.ErrInvalidBinary) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v; want a refusal that says %q", err, reason)
		}
	}
}

func TestAnOlderDeviceGetsItsOwnVersion(t *testing.T) {
	older := generous
	older.Minor = 0
	p, err := legalize.Rewrite([]legalize.Unit{{Code: prepared(t, "testdata/programs/objects.O2.spv")}}, older)
	testenv.Check(t, err)
	m, err := spirv.Parse(p.Code)
	testenv.Check(t, err)
	if m.Minor != 0 {
		t.Errorf("the version is 1.%d", m.Minor)
	}
	validate(t, p.Code)
}

func FuzzRewrite(f *testing.F) {
	for _, path := range []string{"testdata/images/hello.spv", "testdata/programs/traps.O2.spv", "testdata/programs/inside.O2.spv", "testdata/programs/basics.O2.spv"} {
		f.Add(prepared(f, path))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		_, err := legalize.Rewrite([]legalize.Unit{{Code: code}}, generous)
		if err != nil && !errors.Is(err, errkind.ErrInvalidBinary) {
			t.Errorf("the error has no kind: %v", err)
		}
	})
}
