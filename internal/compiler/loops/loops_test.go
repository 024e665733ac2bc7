package loops

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/opt"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

// reversing copies BOUND bytes of a's words to a private array, and returns the last two of them.
const reversing = `
func f0 -> (i32, i32)
  slot array size=512 align=4
entry(%a:ptr, %n:i64):
  jump loop(0:i64)
loop(%i:i64):
  %from:ptr = ptradd %a, %i
  %x:i32 = load %from
  %to:ptr = ptradd &array, %i
  store %to, %x
  %next:i64 = add %i, 4:i64
  %again:bool = ult %next, BOUND
  branch %again, loop(%next), done
done:
  %first:i32 = load &array
  return %x, %first`

func TestUnrollingMakesValuesOfAPrivateArray(t *testing.T) {
	f := irtest.Func(t, strings.Replace(reversing, "BOUND", "8:i64", 1))
	Unroll(new(pass.Runner), f)
	irtest.Expect(t, f, `
func f0 -> (i32, i32)
entry(%a:ptr, %n:i64):
  %first:i32 = load %a
  %from:ptr = ptradd %a, 4:i64
  %second:i32 = load %from
  return %second, %first`)
}

func TestALongOrUncountedLoopIsNotUnrolled(t *testing.T) {
	for _, bound := range []string{"512:i64", "%n"} {
		text := strings.Replace(reversing, "BOUND", bound, 1)
		f := irtest.Func(t, text)
		Unroll(new(pass.Runner), f)
		irtest.Expect(t, f, text)
	}
}

func TestALoopCarriesADistanceInPlaceOfAPointer(t *testing.T) {
	f := irtest.Func(t, `
func f0
entry(%a:ptr, %b:ptr):
  jump loop(%a, %b)
loop(%p:ptr, %node:ptr):
  store %p, %node
  %nextP:ptr = ptradd %p, 8:i64
  %nextNode:ptr = load %node
  %again:bool = ne %nextNode, %b
  branch %again, loop(%nextP, %nextNode), done
done:
  return`)
	r := new(pass.Runner)
	r.Run(RebasePointers, f)
	opt.Func(r, f)
	irtest.Expect(t, f, `
func f0
entry(%a:ptr, %b:ptr):
  jump loop(0:i64, %b)
loop(%distance:i64, %node:ptr):
  %p:ptr = ptradd %a, %distance
  store %p, %node
  %nextNode:ptr = load %node
  %again:bool = ne %nextNode, %b
  %next:i64 = add %distance, 8:i64
  branch %again, loop(%next, %nextNode), done
done:
  return`)
}

// Package conformance of the CPU back end runs such loops, on memory that overlaps and on memory that doesn't.
func TestWhichLoopsGetACopyThatDoesNotStore(t *testing.T) {
	const text = `
func f0
entry(%total:ptr, %a:ptr, %n:i64):
  jump loop(0:i64)
loop(%i:i64):
  ADDRESS
  %x:i32 = load %p
  %old:i32 = load %total
  %new:i32 = add %old, %x
  store %total, %new
  %next:i64 = add %i, 1:i64
  %again:bool = ult %next, %n
  branch %again, loop(%next), done
done:
  return`
	for address, want := range map[string]int{
		"%at:i64 = mul %i, %n\n%p:ptr = ptradd %a, %at": 1,
		"%at:i64 = mul %i, %i\n%p:ptr = ptradd %a, %at": 0, // its range is unknown
		"%p:ptr = load %a": 0,
		"%at:i64 = mul %i, %n\n%p:ptr = ptradd %a, %at\nfence": 0,
	} {
		f := irtest.Func(t, strings.Replace(text, "ADDRESS", address, 1))
		PromoteAccumulators(f, func([]*ir.Value) bool { return true })
		opt.Func(new(pass.Runner), f)
		got := 0
		for _, l := range find(f) {
			if !(&ir.Func{Blocks: l.blocks}).Has(ir.Store) {
				got++
			}
		}
		if got != want {
			t.Errorf("%d loops have no store; want %d:\n%v", got, want, f)
		}
	}
}

func TestWhichRetriedSwapsAreAtomicAdditions(t *testing.T) {
	const text = `
func f0 -> (f32)
entry(%p:ptr, %x:f32, %q:ptr):
  jump retry
retry:
  %old:i32 = load[volatile] %p
  %float:f32 = bitcast %old
  %sum:f32 = fsub %float, %x
  %new:i32 = bitcast %sum
  %found:i32 = atomic_cas %p, %old, %new
  %isDone:bool = eq %found, %old
  branch %isDone, done, retry
done:
  return %sum`
	recognize := func(text string) *ir.Func {
		f, r := irtest.Func(t, text), new(pass.Runner)
		r.Run(RecognizeAtomicAdds, f)
		opt.Func(r, f)
		return f
	}
	irtest.Expect(t, recognize(text), `
func f0 -> (f32)
entry(%p:ptr, %x:f32, %q:ptr):
  %negated:f32 = fneg %x
  %old:f32 = atomic_rmw[fadd] %p, %negated
  %sum:f32 = fsub %old, %x
  return %sum`)
	for from, to := range map[string]string{
		"load[volatile] %p": "load[volatile] %q", "fsub %float, %x": "fsub %x, %float", "done, retry": "retry, done", "eq %found, %old": "eq %found, %new",
	} {
		other := strings.Replace(text, from, to, 1)
		irtest.Expect(t, recognize(other), other)
	}
}

// The inner loop's length is the outer one's counter.
func TestATriangularNestOverAPrivateArrayIsUnrolled(t *testing.T) {
	f := irtest.Func(t, `
func f0 -> (i32)
  slot array size=12 align=4
entry(%x:i32):
  jump outer(4:i64)
outer(%end:i64):
  jump inner(0:i64)
inner(%i:i64):
  %to:ptr = ptradd &array, %i
  store %to, %x
  %next:i64 = add %i, 4:i64
  %again:bool = ult %next, %end
  branch %again, inner(%next), latch
latch:
  %longer:i64 = add %end, 4:i64
  %more:bool = ule %longer, 12:i64
  branch %more, outer(%longer), done
done:
  %last:i32 = load &array+8
  return %last`)
	Unroll(new(pass.Runner), f)
	irtest.Expect(t, f, "func f0 -> (i32)\nentry(%x:i32):\nreturn %x")
}
