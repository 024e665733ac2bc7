package worksharing

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/vectorize"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

// These tests are of the choices. The results of real loops are checked by lanes.cpp, in package omptarget.

// kernel has a worksharing loop with a body, which makes %more of %sum.
const kernel = `
module
kernel "k" f0(value 0, value 8, value 16, value 24)

func f0
  slot own size=64 align=8
entry(%a:ptr, %b:ptr, %n:i64, %w:i64):
  %region:i64 = independent 1:i64, 0:i64
  %first:i64 = independent[1] 0:i64, %region
  jump loop(%first, 0:f32)
loop(%i:i64, %sum:f32):
  %at:i64 = mul %i, 4:i64
  %p:ptr = ptradd %a, %at
  %x:f32 = load %p
BODY
  %next:i64 = add %i, 1:i64
  %again:bool = ult %next, %n
  branch %again, loop(%next, %more), done
done:
  store %b, %more
  return
`

const adds = "%more:f32 = fadd %sum, %x\n"

// vectorized returns the outcomes of a kernel's loops, and the functions that it then calls.
func vectorized(t *testing.T, text string) (outcomes string, callees []*ir.Func) {
	m := irtest.Module(t, text)
	outcomes = fmt.Sprint(Module(new(pass.Runner), m, vectorize.Target{Lanes: 16, Registers: 32, FMA: true})[m.Kernels[0]])
	for _, call := range irtest.Find(m.Kernels[0].Func, ir.Call) {
		callees = append(callees, call.Func)
	}
	return outcomes, callees
}

func TestWhichLoopsGetLanes(t *testing.T) {
	const inLanes, carries, outlasts = "iterations at a time", "neither a counter nor", "outlasts an iteration"
	const usesOwn = adds + "%cell:i64 = and %at, 60:i64\n%q:ptr = ptradd &own, %cell\nstore %q, %x\n"
	readsOwnLater := []string{"store %b, %more", "store %b, %more\nmemcopy %a, &own, %n"}
	for _, c := range []struct {
		name, body string
		edits      []string
		want       string
	}{
		{"a sum", adds, nil, inLanes},
		{"a maximum", "%less:bool = flt %sum, %x\n%more:f32 = select %less, %x, %sum", nil, inLanes},
		{"a simd loop", adds, []string{"[1] 0:i64, %region", "[4] 0:i64, 1:i64"}, inLanes},
		{"a team's array", usesOwn, append(readsOwnLater, "align=8", "align=8 shared"), inLanes},

		{"a running sum", adds + "store %p, %more", nil, carries},
		{"an alternating sum", "%more:f32 = fsub %x, %sum", nil, carries},
		{"a sum and a product", "%t:f32 = fadd %sum, %x\n%more:f32 = fmul %t, %x", nil, carries},
		{"a choice by another test", "%less:bool = flt %sum, 1:f32\n%more:f32 = select %less, %x, %sum", nil, carries},
		{"a thread's array", usesOwn, readsOwnLater, outlasts},
		{"an array in a simd loop", usesOwn, []string{"[1] 0:i64, %region", "[4] 0:i64, 1:i64"}, outlasts},
		{"a bound in memory", adds + "%bound:i64 = load %b", []string{"%next, %n", "%next, %bound"}, "not known on entry"},
		{"a permutation", adds + "%k:i64 = load %p\n%q:ptr = ptradd %b, %k\n%j:i64 = load %q\n%r:ptr = ptradd %a, %j\nstore %r, %x", nil, "scatter too much"},
		{"a loop with no mark", adds, []string{"loop(%first", "loop(%w"}, "[]"},
		{"a region of one thread", adds, []string{"independent 1:i64", "independent 0:i64"}, "[]"},
		{"a kernel with real threads", adds + "%id:i64 = query[local_id x]\nstore %b, %id", nil, "[]"},
	} {
		got, callees := vectorized(t, strings.NewReplacer(append(c.edits, "BODY", c.body)...).Replace(kernel))
		if !strings.Contains(got, c.want) || len(callees) > 0 != (c.want == inLanes) {
			t.Errorf("%s: got %s and %d calls, want %q", c.name, got, len(callees), c.want)
		}
	}
}

func TestOnlyTheLastBatchIsMasked(t *testing.T) {
	_, callees := vectorized(t, strings.Replace(kernel, "BODY", adds, 1))
	var operands []int
	for _, load := range irtest.Find(callees[0], ir.Load) {
		operands = append(operands, len(load.Args))
	}
	slices.Sort(operands)
	if !slices.Equal(operands, []int{1, 1, 2}) { // the last batch tests whether it needs its mask
		t.Errorf("want one load with a mask, and the rest without:\n%v", callees[0])
	}
}

func TestACollapsedLoopRunsByRows(t *testing.T) {
	_, callees := vectorized(t, strings.Replace(kernel, "BODY", adds+`
  %column:i64 = urem %i, %w
  %offset:i64 = mul %column, 4:i64
  %q:ptr = ptradd %b, %offset
  store %q, %x`, 1))
	if !slices.ContainsFunc(callees, func(f *ir.Func) bool { return !f.Has(ir.Scatter) && !f.Has(ir.Each) }) {
		t.Errorf("every version scatters, or divides lane by lane:\n%v", callees)
	}
}

// Each iteration of the outer loop fills a row of its own, so the outer loop's lanes would scatter.
func TestASimdLoopMayTakeTheLanesOfTheLoopAroundIt(t *testing.T) {
	got, _ := vectorized(t, strings.Replace(kernel, "BODY", adds+`
  %start:i64 = independent[4] 0:i64, 1:i64
  %down:i64 = mul %i, 40000:i64
  %row:ptr = ptradd %b, %down
  jump inner(%start)
inner(%j:i64):
  %across:i64 = mul %j, 4:i64
  %q:ptr = ptradd %row, %across
  %old:f32 = load %q
  %new:f32 = math[exp] %old
  store %q, %new
  %after:i64 = add %j, 1:i64
  %goes:bool = ult %after, %w
  branch %goes, inner(%after), rest
rest:`, 1))
	if !strings.Contains(got, "inside it makes better use") || !strings.Contains(got, "iterations at a time") {
		t.Errorf("got %s", got)
	}
}

// A batch of 16 costs 10 cycles, and starting a row 15. So 13 iterations at 2 cycles are the fewest that cost more,
// but 17 need two batches, which cost 35.
func TestShortestRow(t *testing.T) {
	if got := shortestRow(16, 10, 2); got != 18 {
		t.Errorf("got %d, want 18", got)
	}
}
