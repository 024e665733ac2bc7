package attribution

import (
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

func TestWhichLinesAFaultInAnInstructionMayComeFrom(t *testing.T) {
	m, names := irtest.Named(t, `
func f0 -> (i32)
entry(%p:ptr):
  %x:i32 = load %p at system "header.h":90
  return %x

func f1
  slot s size=4 align=4
entry(%p:ptr, %q:ptr, %c:bool):
  %loaded:i32 = load %p at "a.c":1
  %private:i32 = load &s at "a.c":2
  %folded:i32 = sub %private, %loaded at "a.c":3
  %registers:i32 = mul %folded, %folded at "a.c":4
  %call:(i32) = call[f0] %q at "a.c":5
  %result:i32 = result[0] %call at "a.c":5
  %inlined:i32 = xor %result, %registers at "a.c":6
  branch %c, left, right
left:
  %merged:i32 = load %q at "a.c":7
  %alone:i64 = load %p at "a.c":8
  return
right:
  %other:i32 = load %q at "a.c":9
  return`)
	a := New(m)
	for name, want := range map[string]string{
		"loaded":    "a.c:1",
		"private":   "", // a slot can't fault
		"folded":    "a.c:1",
		"registers": "",
		"inlined":   "a.c:5", // the library's load has the line of its call
		"merged":    "a.c:7 or a.c:9",
		"other":     "a.c:9 or a.c:7",
		"alone":     "a.c:8",
	} {
		if got := a.Value(names.Values[name]).Accesses.String(); got != want {
			t.Errorf("%%%s: got %q; want %q", name, got, want)
		}
	}
	if s := a.Value(names.Values["call"]); !s.Calls || !s.UsesParams || s.Line.String() != "a.c:5" {
		t.Errorf("the call is %+v", s)
	}
}

func TestAModuleWithOnlyLibraryLinesHasNoAnalysis(t *testing.T) {
	if New(irtest.Module(t, "func f0\nb0:\nfence at system \"header.h\":1\nreturn")) != nil {
		t.Error("it has one")
	}
}
