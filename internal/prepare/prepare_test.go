package prepare_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// digits returns a module in which the function %N appends the digit N to the decimal number "trace".
func digits(declarations string) []byte { return digitsWith("Export", declarations) }

func digitsWith(linkage, declarations string) []byte {
	text := spvtest.Preamble + `
OpDecorate %trace LinkageAttributes "trace" ` + linkage + `
%trace = OpVariable %ptr CrossWorkgroup
%ten = OpConstant %i32 10
` + declarations + "\n"
	for n := 1; n <= 4; n++ {
		text += fmt.Sprintf(`
%%digit%[1]d = OpConstant %%i32 %[1]d
%%%[1]d = OpFunction %%void None %%proc
%%start%[1]d = OpLabel
%%old%[1]d = OpLoad %%i32 %%trace
%%shifted%[1]d = OpIMul %%i32 %%old%[1]d %%ten
%%new%[1]d = OpIAdd %%i32 %%shifted%[1]d %%digit%[1]d
OpStore %%trace %%new%[1]d
OpReturn
OpFunctionEnd`, n)
	}
	return spvtest.Assemble(text)
}

// table declares llvm.global_ctors or llvm.global_dtors. Each row is "PRIORITY FUNCTION", and the function
// "null" gives a null pointer.
func table(name string, rows ...string) string {
	text, ids := "", ""
	for i, row := range rows {
		priority, function, _ := strings.Cut(row, " ")
		id := fmt.Sprint("%", name, i)
		pointer := "OpConstantFunctionPointerINTEL %code %" + function
		if function == "null" {
			pointer = "OpConstantNull %code"
		}
		text += fmt.Sprintf("%[1]s.priority = OpConstant %%i32 %[2]s\n%[1]s.pointer = %[3]s\n%[1]s = OpConstantComposite %%row %[1]s.priority %[1]s.pointer\n", id, priority, pointer)
		ids += " " + id
	}
	return text + fmt.Sprintf(`%%%[1]s.length = OpConstant %%i32 %[2]d
%%%[1]s.type = OpTypeArray %%row %%%[1]s.length
%%%[1]s.address = OpTypePointer CrossWorkgroup %%%[1]s.type
%%%[1]s.rows = OpConstantComposite %%%[1]s.type%[3]s
OpDecorate %%%[1]s LinkageAttributes "llvm.global_%[1]s" Export
%%%[1]s = OpVariable %%%[1]s.address CrossWorkgroup %%%[1]s.rows
`, name, len(rows), ids)
}

const rowTypes = "%code = OpTypePointer CodeSectionINTEL %proc\n%row = OpTypeStruct %i32 %code\n"

// forms has one module for each form of constructors. Each must run the constructors 1 and 2, and then the
// destructors 3 and 4.
var forms = map[string]string{
	"Initializer and Finalizer": `
OpEntryPoint Kernel %2 "_GLOBAL__sub_I_a.cl"
OpEntryPoint Kernel %1 "_GLOBAL__I_000200"
OpEntryPoint Kernel %4 "last"
OpEntryPoint Kernel %3 "first"
OpExecutionMode %1 Initializer
OpExecutionMode %2 Initializer
OpExecutionMode %3 Finalizer
OpExecutionMode %4 Finalizer`,
	"LLVM's lists": rowTypes + table("ctors", "300 2", "200 1") + table("dtors", "200 4", "300 3"),
	"a list and the mode for one function": rowTypes + table("ctors", "200 1", "65535 2") + table("dtors", "65535 4", "65535 3") + `
OpName %2 "_GLOBAL__sub_I_a.cl"
OpEntryPoint Kernel %2 "_GLOBAL__sub_I_a.cl"
OpExecutionMode %2 Initializer`,
	"lists with no pointers": rowTypes + table("ctors", "101 null", "65535 null") + table("dtors", "65535 null", "65535 null") + `
OpName %1 "_GLOBAL__I_000101"
OpName %2 "_GLOBAL__sub_I_a.cpp"
OpName %3 "__dtor_object"
OpName %4 "_GLOBAL__D_a"
OpEntryPoint Kernel %2 "_GLOBAL__sub_I_a.cpp"`,
	"Intel's kernels": `
OpEntryPoint Kernel %1 "__omp_offloading_802_5f1_a_l3_ctor"
OpEntryPoint Kernel %4 "__omp_offloading_802_5f1_a_l3_dtor"
OpEntryPoint Kernel %2 "__omp_offloading_802_5f1_b_l4_ctor"
OpEntryPoint Kernel %3 "__omp_offloading_802_5f1_b_l4_dtor"`,
	"variables with no kernel": `
%code = OpTypePointer CodeSectionINTEL %proc
%slot = OpTypePointer CrossWorkgroup %code
` + variable("init", 2, 7) + variable("init", 1, 6) + variable("fini", 4, 6) + variable("fini", 3, 7),
}

func variable(kind string, function, priority int) string {
	return fmt.Sprintf(`%%pointer%[2]d = OpConstantFunctionPointerINTEL %%code %%%[2]d
OpDecorate %%entry%[2]d LinkageAttributes "__%[1]s_array_object_f_%[3]d" Export
%%entry%[2]d = OpVariable %%slot CrossWorkgroup %%pointer%[2]d
`, kind, function, priority)
}

func parse(t testing.TB, code []byte) *image.Image {
	images, err := image.Parse(code)
	testenv.Check(t, err)
	return images[0]
}

// runLifeCycle loads an image, and returns the value of "trace" after the constructors and after the destructors.
func runLifeCycle(t *testing.T, img *image.Image) (trace [2]int32, err error) {
	p, err := plugin.Open()
	testenv.Check(t, err)
	defer func() { testenv.Check(t, p.Close()) }()
	d, err := p.Device(plugin.CPU)
	testenv.Check(t, err)
	program, err := d.Load(img)
	if err != nil {
		return trace, err
	}
	global, err := program.Global("trace")
	testenv.Check(t, err)
	testenv.Check(t, global.Read(device.Bytes(trace[:1])))
	if err := program.Destruct(); err != nil {
		return trace, err
	}
	testenv.Check(t, global.Read(device.Bytes(trace[1:])))
	return trace, nil
}

func TestEveryFormOfConstructorRunsInOrder(t *testing.T) {
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			img := parse(t, digits(form))
			want := [2]int32{12, 1234}
			if got, err := runLifeCycle(t, img); err != nil || got != want {
				t.Errorf("got %v, %v; want %v", got, err, want)
			}
			prepared, err := prepare.Module(img.Data, openmp.Target{})
			testenv.Check(t, err)
			if again, err := prepare.Module(prepared, openmp.Target{}); again != nil || err != nil {
				t.Errorf("a prepared module is changed again (%v)", err)
			}
		})
	}
}

func TestConstructorsThatCantBeRecoveredAreRefused(t *testing.T) {
	for want, form := range map[string]string{
		"lists 2 with no pointers, and 1 can be found by name": rowTypes + table("ctors", "65535 null", "65535 null") + `OpName %1 "_GLOBAL__sub_I_a.cpp"`,
		"no priority from 0 to 65535":                          rowTypes + table("ctors", "70000 1"),
		"llvm.global_dtors has no rows":                        `OpDecorate %list LinkageAttributes "llvm.global_dtors" Export` + "\n%list = OpVariable %ptr CrossWorkgroup",
	} {
		if _, err := runLifeCycle(t, parse(t, digits(form))); !errors.Is(err, plugin.ErrInvalidBinary) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestANativeBinaryOfAnUnpreparedImageIsRepaired(t *testing.T) {
	prepared, err := prepare.Structors(parse(t, testenv.Fixture(t, "images/order.cpu.v1.elf")))
	testenv.Check(t, err)
	var order []string
	for _, name := range prepared.GlobalNames() {
		if object, ok := strings.CutPrefix(name, "__fini_array_object___dtor_"); ok {
			order = append(order, strings.Split(object, "_")[0])
		}
	}
	if want := []string{"first", "second", "third", "last"}; !slices.Equal(order, want) {
		t.Errorf("the table has %q; want %q", order, want)
	}
}

func TestTiesRunInLinkOrder(t *testing.T) {
	unit := func(function int, linkage string) prepare.Unit {
		code := digitsWith(linkage, fmt.Sprintf("OpEntryPoint Kernel %%%d \"_GLOBAL__sub_I_a.cl\"", function))
		return prepare.Unit{Name: fmt.Sprint(function), Image: parse(t, code)}
	}
	linked, err := prepare.Link([]prepare.Unit{unit(3, "Import"), unit(1, "Export"), unit(2, "Import")})
	testenv.Check(t, err)
	if got, err := runLifeCycle(t, linked); err != nil || got[0] != 312 || len(linked.Kernels) != 1 {
		t.Errorf("got %v, %v, with the kernels %v; want 312, with one", got, err, linked.Kernels)
	}
}

// FuzzPrepare checks that nothing panics, and that what comes out can be read.
func FuzzPrepare(f *testing.F) {
	for _, form := range forms {
		f.Add(digits(form))
	}
	for _, name := range []string{"images/order.O0.spv", "images/order.O2.spv", "libraries/user.spv", "checks/runtime.spv"} {
		f.Add(testenv.Fixture(f, name))
	}
	other := parse(f, testenv.Fixture(f, "libraries/base.spv"))
	f.Fuzz(func(t *testing.T, code []byte) {
		images, err := image.Parse(code)
		if err != nil {
			return
		}
		_, loadErr := prepare.Image(images[0], openmp.Target{})
		_, linkErr := prepare.Link([]prepare.Unit{{Name: "a", Image: images[0]}, {Name: "b", Image: other}})
		_, swappedErr := prepare.Link([]prepare.Unit{{Name: "b", Image: other}, {Name: "a", Image: images[0]}})
		for _, err := range []error{loadErr, linkErr, swappedErr} {
			if err != nil && !errors.Is(err, plugin.ErrInvalidBinary) {
				t.Errorf("%v is not an invalid binary", err)
			}
		}
	})
}
