package barrier

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// split takes the functions of a module whose kernel is f0(ptr).
func split(t *testing.T, functions string) (*ir.Module, *ir.Kernel) {
	t.Helper()
	m := irtest.Module(t, "kernel \"k\" f0(value 0)\n"+functions)
	Split(new(pass.Runner), m)
	testenv.Check(t, m.Kernels[0].Refusal)
	testenv.Check(t, m.Verify())
	if text := m.String(); strings.Contains(text, "\n  barrier") {
		t.Errorf("a barrier is left:\n%s", text)
	}
	return m, m.Kernels[0]
}

func TestALoadIsSpilledAndAnAddressIsComputedAgain(t *testing.T) {
	_, k := split(t, `
func f0
entry(%p:ptr):
  %id:i64 = query[local_id x]
  %own:ptr = ptradd %p, %id
  %x:i32 = load %own
  barrier
  store %own, %x
  return`)
	// The frame has the caller's four bytes, and then x.
	if k.Schedule != ir.InRounds || k.FrameSize != 8 {
		t.Errorf("the schedule is %v, with a frame of %d", k.Schedule, k.FrameSize)
	}
	irtest.Expect(t, k.Func, `
func f1 -> (i32)
entry(%p:ptr, %point:i32, %frame:ptr):
  switch %point, before, 2: after
before:
  %id:i64 = query[local_id x]
  %own:ptr = ptradd %p, %id
  %x:i32 = load %own
  %spill:ptr = ptradd %frame, 4:i64
  store %spill, %x
  return 2:i32
after:
  %spilled:ptr = ptradd %frame, 4:i64
  %restored:i32 = load %spilled
  %idAgain:i64 = query[local_id x]
  %ownAgain:ptr = ptradd %p, %idAgain
  store %ownAgain, %restored
  return 0xfffffffe:i32`)
}

func TestPrivateMemoryMovesToTheFrame(t *testing.T) {
	_, k := split(t, `
func f0
  slot s size=16 align=16
entry(%p:ptr):
  barrier
  store %p, &s+4
  return`)
	if k.FrameSize != 32 {
		t.Errorf("the frame has %d bytes", k.FrameSize)
	}
	irtest.Expect(t, k.Func, `
func f1 -> (i32)
entry(%p:ptr, %point:i32, %frame:ptr):
  switch %point, before, 2: after
before:
  return 2:i32
after:
  %s:ptr = ptradd %frame, 20:i64
  store %p, %s
  return 0xfffffffe:i32`)
}

func TestAKernelWithoutABarrierIsUntouched(t *testing.T) {
	const text = "func f0\nb0(%p:ptr):\nstore %p, 1:i32\nreturn"
	_, k := split(t, text)
	irtest.Expect(t, k.Func, text)
}

func TestABarrierBehindAPointerIsInlinedBesideTheIndirectCall(t *testing.T) {
	m, k := split(t, `
global g0 size=8
  chunk 0 &f1
func f0
entry(%p:ptr):
  call_indirect %p
  return
func f1
entry:
  barrier
  return`)
	text := k.Func.String()
	if !strings.Contains(text, "eq %0, &f1") || !strings.Contains(text, "return 2:i32") || !k.Func.Has(ir.CallIndirect) {
		t.Errorf("got:\n%v", m)
	}
}

func TestARecursionIsUnrolledAndThenTraps(t *testing.T) {
	m, k := split(t, `
func f0
entry(%p:ptr):
  call[f1]
  return
func f1
entry:
  barrier
  call[f1]
  return`)
	if cases := len(k.Func.Blocks[0].Exit.Cases); cases != maxDepth || !strings.Contains(m.String(), "trap \"a barrier is deeper") {
		t.Errorf("it resumes at %d points:\n%v", cases, m)
	}
}

// vectorKernel has a barrier behind a test of the given fact.
func vectorKernel(fact string) string {
	return `
func f0 lanes=8
entry(%p:ptr):
  %id:i64 = query[` + fact + ` x]
  %first:bool = eq %id, 0:i64
  branch %first, wait, done
wait:
  %own:i64 = query[local_id x]
  %q:ptr = ptradd %p, %own
  %x:<i32> = load %q
  %uniform:i64 = load %p
  barrier
  store %q, %x
  store %p, %uniform
  jump done
done:
  return`
}

func TestBatchesThatReachTheSameBarriersGetOneFunctionForTheGroup(t *testing.T) {
	_, k := split(t, vectorKernel("group_id"))
	loopOf, _ := k.Func.Graph().Loops()
	loops := map[*ir.Loop]bool{}
	for _, l := range loopOf {
		loops[l] = true
	}
	// Each of the two regions has a loop over rows and one over batches. Only %x is in each batch's frame.
	if k.Schedule != ir.WholeGroup || len(loops) != 4 || k.FrameSize != 32 || strings.Contains(k.Func.String(), "local_id") {
		t.Errorf("the schedule is %v, with %d loops and a frame of %d:\n%v", k.Schedule, len(loops), k.FrameSize, k.Func)
	}
}

func TestBatchesThatMayDivergeRunInRounds(t *testing.T) {
	if _, k := split(t, vectorKernel("local_id")); k.Schedule != ir.InRounds {
		t.Errorf("the schedule is %v", k.Schedule)
	}
}

func TestABatchPastTheBoundSaysThatTheRestOfItsRowIsIdle(t *testing.T) {
	const region = `
func f0 -> (RESULTS) lanes=8
entry(%bound:i64, %frame:ptr, %in:ptr, %out:ptr, %x:i64):
  %beyond:bool = ult %bound, %x
  %count:i64 = select %beyond, 0:i64, 8:i64
  %mask:<bool> = first_lanes %count
  %some:bool = any %mask
`
	m, names := irtest.Named(t, strings.Replace(region, "RESULTS", "i32", 1)+`
  branch %some, work, idle
work:
  store %frame, 1:i32
  return 2:i32
idle:
  return 2:i32`)
	f, v := m.Funcs[0], names.Values
	noteIdleness(f, v["frame"], v["in"], v["out"], v["x"])
	opt.Func(new(pass.Runner), f)
	irtest.Expect(t, f, strings.Replace(region, "RESULTS", "i32, bool", 1)+`
  branch %some, work, idle
work:
  store %frame, 1:i32
  return 2:i32, 0:bool
idle:
  return 2:i32, %beyond`)
}
