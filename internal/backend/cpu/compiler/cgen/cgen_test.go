package cgen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

// The conformance tests run the generated C. These check how it is put together.

func oneFile(t *testing.T, text string, options Options) (string, *abi.Lines) {
	t.Helper()
	files, lines := Files(irtest.Module(t, text), options)
	if len(files) != 1 {
		t.Fatalf("it has %d files", len(files))
	}
	return string(files[0].Text), lines
}

func expectText(t *testing.T, c string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(c, want) {
			_, code, _ := strings.Cut(c, prelude)
			t.Errorf("%q is not in:\n%s", want, code)
		}
	}
}

func TestParametersThatSwapGoThroughTemporaries(t *testing.T) {
	c, _ := oneFile(t, `
kernel "k" f0(value 0, value 4)
func f0
entry(%x:i16, %y:i16):
  jump loop(%x, %y)
loop(%a:i16, %b:i16):
  %product:i16 = mul %a, %b
  jump loop(%b, %a)`, Options{})
	expectText(t, c,
		"b1:v2 = pv2;v3 = pv3;",
		"v4 = (u32)v2 * v3;", // C would multiply two u16 as ints, which may not overflow
		"{ pv2 = v3; pv3 = v2; goto b1; }",
		"u16 a1 = *(m_u16 *)((ptr)args + 4);")
}

func TestAVectorHasAVariableForEachRegister(t *testing.T) {
	c, _ := oneFile(t, `
kernel "k" f0(value 0)
func f0 lanes=8
entry(%p:ptr):
  %x:<i64> = iota[3]
  store %p, %x
  return`, Options{Lanes: 4})
	expectText(t, c, "#define ZX_L 4\n", "v1_0 = (vu64){0,3};", "v1_3 = (vu64){18,21};", "*(m_vu64 *)(v0 + 48) = v1_3;")
}

func TestNoNameOfTheUsersIsInTheC(t *testing.T) {
	c, _ := oneFile(t, `
global g0 name="usersVariable" size=4 align=4
export g0
kernel "usersKernel" f0()
func f0 name="usersFunction"
  slot s name="usersSlot" size=4 align=4
entry:
  store &g0, &s at "usersFile":1
  trap "\"??/\n"`, Options{})
	if _, name, found := strings.Cut(c, "users"); found {
		t.Errorf("it has users%.10s", name)
	}
	expectText(t, c, `fail("\042\077\077/\012")`)
}

func TestAFileGetsOnlyTheHeadersThatItUses(t *testing.T) {
	for header, instruction := range map[*string]string{
		&maths: "%x:f64 = math[zx_cbrt] 1:f64", &checks: "check[barrier] 0:i32",
	} {
		c, _ := oneFile(t, "kernel \"k\" f0()\nfunc f0\nb0:\n"+instruction+"\nreturn", Options{})
		for _, other := range []*string{&maths, &simd, &checks} {
			if strings.Contains(c, *other) != (other == header) {
				t.Errorf("%s: wrong about %.40q", instruction, *other)
			}
		}
	}
}

func TestLinesAreNumbersInATableExceptForADebugger(t *testing.T) {
	const text = "kernel \"k\" f0(value 0)\nfunc f0\nb0(%p:ptr):\nstore %p, 1:i32 at \"a.cl\":12\nreturn"
	c, lines := oneFile(t, text, Options{})
	// Statement 1 is the function's start.
	expectText(t, c, "#line 2 \""+abi.StatementFile+"\"\n*(m_u32 *)v0 =")
	if got := lines.Statements[1].Accesses.String(); got != "a.cl:12" {
		t.Errorf("statement 2 accesses %q", got)
	}
	c, _ = oneFile(t, text, Options{Path: "/kept.c"})
	expectText(t, c, "#line 12 \"a.cl\"\n*(m_u32 *)v0 =", "#line 2 \"/kept.c\"\n")
}

func TestLargeKernelsAreSpreadOverFilesAndColdCodeIsApart(t *testing.T) {
	text := "kernel \"constructors\" f9() once\nfunc f9\nb0:\n" + strings.Repeat("fence\n", 2000) + "return\n"
	for i := range 3 {
		text += fmt.Sprintf("kernel \"k\" f%d()\nfunc f%[1]d\nb0:\n%sreturn\n", i, strings.Repeat("fence\n", 500))
	}
	files, _ := Files(irtest.Module(t, text), Options{Files: 2})
	var got []string
	for _, f := range files {
		c := string(f.Text)
		got = append(got, fmt.Sprint(f.Cold, strings.Count(c, "ZX_SHARED void k"), strings.Count(c, "const zecpu_library ")))
	}
	// Whether each is cold, its entry points, and its tables of the module.
	if want := "[true 1 1 false 2 0 false 1 0]"; fmt.Sprint(got) != want {
		t.Errorf("got %v; want %s", got, want)
	}
}

func TestALittleColdCodeEndsAnotherFile(t *testing.T) {
	c, _ := oneFile(t, `
kernel "constructors" f0() once
kernel "k" f1()
func f0
b0:
  call[f2]
  call[f3]
  return
func f1
b0:
  call[f3]
  return
func f2
b0:
  return
func f3
b0:
  return`, Options{Files: 2})
	_, cold, _ := strings.Cut(c, "\nZX_BEGIN_COLD\n")
	cold, _, _ = strings.Cut(cold, "ZX_END_COLD\n")
	for name, want := range map[string]bool{"k0": true, "fn0": true, "fn2": true, "k1": false, "fn1": false, "fn3": false} {
		if got := strings.Contains(cold, "void "+name+"("); got != want {
			t.Errorf("that %s is cold is %v; want %v", name, got, want)
		}
	}
}

// An operation without a template would print as an empty statement.
func TestEveryScalarOperationHasItsC(t *testing.T) {
	inExpression := map[ir.Op]bool{
		ir.Query: true, ir.FToS: true, ir.Bitcast: true, ir.Load: true, ir.Store: true, ir.AtomicRMW: true, ir.Math: true, ir.Result: true,
	}
	neverScalar := map[ir.Op]bool{ir.Param: true, ir.Gather: true, ir.Scatter: true, ir.Each: true, ir.Barrier: true}
	for op := range ir.OpCount {
		if templates[op] == "" && !inExpression[op] && !neverScalar[op] && !op.IsCall() && !op.IsConstant() && !op.IsCrossLane() && !op.IsCollective() {
			t.Errorf("%v has no template", op)
		}
	}
}

func TestALongBlockOfVectorsIsCutIntoRuns(t *testing.T) {
	text := "kernel \"k\" f0(value 0)\nfunc f0 lanes=8\nentry(%p:ptr):\n" + strings.Repeat("store %p, 0:<i32>\n", 250) + "return"
	c, _ := oneFile(t, text, Options{Lanes: 8})
	if runs := strings.Count(c, "ZX_END_OF_RUN;"); runs != 2 {
		t.Errorf("%d runs have an end; want 2", runs)
	}
}
