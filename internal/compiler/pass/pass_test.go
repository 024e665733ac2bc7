package pass

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

const doubling = `func f0 -> (i32)
b0(%0:i32):
  %1:i32 = add %0, %0
  return %1
`

func TestInATestEveryPassIsVerified(t *testing.T) {
	// It even says that it has changed nothing.
	careless := Pass{Name: "careless", Run: func(f *ir.Func) bool {
		f.Blocks[0].Values = nil
		return false
	}}
	m := irtest.Module(t, doubling)
	var r Runner
	for _, run := range []func(){
		func() { r.Run(careless, m.Funcs[0]) },
		func() { r.Did("careless", "", m.Funcs[0]) },
		func() { r.VerifyModule("careless", m) },
	} {
		const want = "the IR is broken after careless: f0: b0: return ?: operand 0: it is not defined"
		if got := panicOf(run); !strings.HasPrefix(got, want) {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}

func panicOf(run func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	run()
	return ""
}

func TestTheTraceShowsOnlyThePassesThatChangeSomething(t *testing.T) {
	var trace strings.Builder
	r, f := Runner{Trace: &trace}, irtest.Func(t, doubling)
	idle := r.Run(Pass{Name: "idle", Run: func(*ir.Func) bool { return false }}, f)
	busy := r.Run(Pass{Name: "square", Does: "multiplies", Run: func(f *ir.Func) bool {
		f.Blocks[0].Values[0].Op = ir.Mul
		return true
	}}, f)
	want := "; after square, which multiplies\n" + strings.Replace(doubling, "add", "mul", 1) + "\n"
	if idle || !busy || trace.String() != want {
		t.Errorf("they reported %v and %v, and the trace is:\n%s", idle, busy, &trace)
	}
}
