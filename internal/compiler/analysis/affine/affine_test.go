package affine

import (
	"fmt"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/analysis/divergence"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

// Builder folds constants, so a rule's check can be evaluated at every byte that a run may start from.
func TestWhereverACheckPassesTheStrideIsRight(t *testing.T) {
	run := Run{Points: 4, Odds: 2}
	passed, failed := map[Condition]int{}, map[Condition]int{}
	for _, op := range []ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Xor, ir.And, ir.LShr, ir.AShr, ir.UDiv, ir.SDiv, ir.URem, ir.SRem, ir.UConvert, ir.SConvert} {
		for _, n := range []int64{1, 2, 3, 5, 12, 15, 56, 100, 127, -128, -16, -3, -1} {
			y := ir.Signed(ir.I8, n)
			for _, second := range []*ir.Value{y, {Op: ir.Param, Type: ir.I8}} {
				v := &ir.Value{Op: op, Type: ir.I8, Args: []*ir.Value{{Op: ir.Param, Type: ir.I8}, second}}
				if op.IsConversion() {
					v = &ir.Value{Op: op, Type: ir.I32, Args: v.Args[:1]}
				}
				for _, stride := range []int64{1, 2, 4, 7, 31, 100, -1, -4} {
					if rule, ok := Derive(v, stride, 0, run); ok {
						passes := tryEveryStart(t, v, y, stride, rule, run)
						passed[rule.Condition] += passes
						failed[rule.Condition] += 256 - passes
					}
				}
			}
		}
	}
	for _, c := range []Condition{NoWrap, SameResult, WithinMask, WithinVariableMask, SameQuotient} {
		if passed[c] == 0 || failed[c] == 0 {
			t.Errorf("condition %d held %d times, and failed %d times", c, passed[c], failed[c])
		}
	}
}

// tryEveryStart returns for how many values of v's first operand the rule's check passes.
func tryEveryStart(t *testing.T, v, y *ir.Value, stride int64, rule Rule, run Run) (passes int) {
	var b ir.Builder
	operands := func(x int64) []*ir.Value { return []*ir.Value{ir.Signed(ir.I8, x), y}[:len(v.Args)] }
	at := func(x int64) *ir.Value { return b.Emit(v.Op, v.Type, operands(x)...) }
	for x := range int64(256) {
		holds := rule.Check(&b, operands(x), nil).Is(1)
		if holds != rule.Check(&b, operands(x), at(x)).Is(1) {
			t.Fatalf("%v %d, %d: the check depends on whether it is given the result", v.Op, x, y.Int())
		}
		if !holds {
			continue
		}
		passes++
		for k := range int64(run.Points) {
			if got := at(x + k*stride); !got.Is(at(x).Imm + uint64(k*rule.Stride)) {
				t.Fatalf("%v (%d + %d×%d), %d is %d, which is off the stride %d", v.Op, x, k, stride, y.Int(), got.Int(), rule.Stride)
			}
		}
	}
	return passes
}

func TestAZeroDivisorFailsTheCheck(t *testing.T) {
	var b ir.Builder
	x, zero := ir.Bits(ir.I32, 5), ir.Bits(ir.I32, 0)
	for _, op := range []ir.Op{ir.UDiv, ir.SDiv, ir.URem, ir.SRem} {
		unknown := &ir.Value{Op: ir.Param, Type: ir.I32}
		rule, ok := Derive(&ir.Value{Op: op, Type: ir.I32, Args: []*ir.Value{unknown, unknown}}, 1, 0, Run{Points: 32, Odds: 2})
		// Strip-mining divides by one instead.
		if !ok || !rule.Check(&b, []*ir.Value{x, zero}, b.DoImm(op, x, 1)).Is(0) {
			t.Errorf("%v has no rule, or its check passes", op)
		}
	}
}

func TestShapesAcrossLanes(t *testing.T) {
	m, names := irtest.Named(t, `
func f0
entry(%p:ptr, %n:i32):
  %id:i64 = query[global_id x]
  %row:i64 = query[global_id y]
  %short:i32 = uconvert %id
  %again:i64 = sconvert %short
  %bytes:i64 = mul %again, 4:i64
  %element:ptr = ptradd %p, %bytes
  %loaded:i32 = load %element
  %shared:i32 = load %p
  %ticket:i32 = atomic_rmw[add] %p, 1:i32
  %square:i32 = mul %short, %short
  %mirrored:i32 = sub %n, %short
  %mayWrap:i64 = sconvert %mirrored
  %column:i32 = urem %short, %n
  %line:i32 = udiv %short, %n
  %parity:i32 = urem %short, 2:i32
  %inside:bool = slt %short, %n
  %clamped:i32 = select %inside, %short, %n
  %half:i32 = select %inside, 0:i32, %n
  %isFirst:bool = eq %short, 0:i32
  %edge:i32 = select %isFirst, 1:i32, -1:i32
  %isLow:bool = slt %short, 4:i32
  %low:i32 = select %isLow, 1:i32, -1:i32
  %reflected:i32 = select %inside, %mirrored, %short
  branch %inside, then, join(1:i32)
then:
  jump join(2:i32)
join(%chosen:i32):
  jump loop(0:i32)
loop(%count:i32):
  %next:i32 = add %count, 1:i32
  %more:bool = ult %next, %loaded
  branch %more, loop(%next), done
done:
  %after:i32 = add %count, 1:i32
  return`)
	plan, _ := divergence.New(m.Funcs[0])
	lanes := AcrossLanes(plan, Batch{Lanes: 8, MaxGroupSize: 1024, MaxID: 1 << 30})
	for name, want := range map[string]Shape{
		"id": {Stride: 1}, "row": Uniform, "short": {Stride: 1},
		"again":   {Stride: 1}, // MaxID proves that it doesn't wrap
		"element": {Stride: 4}, "loaded": Varying, "shared": Uniform, "ticket": Varying, "square": Varying,
		"mirrored": {Stride: -1}, "mayWrap": {Stride: -1, Speculative: true},
		"column": {Stride: 1, Speculative: true}, "line": {Speculative: true},
		"parity": Varying, "inside": Varying, "clamped": {Stride: 1, Speculative: true},
		"half": {Speculative: true}, "edge": {Speculative: true}, "low": Varying, "reflected": {Stride: 1, Speculative: true},
		"chosen": Varying, // each edge passes a uniform value, but lanes come by both
		"count":  Uniform,
		"after":  Varying, // lanes leave the loop with different counts
	} {
		if got := lanes.Shape(names.Values[name]); got != want {
			t.Errorf("%%%s is %+v; want %+v", name, got, want)
		}
	}
	if lanes.Rule(names.Values["mayWrap"]).Condition != NoWrap || lanes.Rule(names.Values["again"]).Condition != Always {
		t.Error("of the two extensions, just the one that may wrap should need a check")
	}

	unbounded := AcrossLanes(plan.Reset(), Batch{Lanes: 8, MaxGroupSize: 1024, MaxID: 1 << 40})
	if !unbounded.Shape(names.Values["again"]).Speculative {
		t.Error("a 32-bit copy of an id is taken to be exact, though ids may have 40 bits")
	}
}

func TestStridesInALoop(t *testing.T) {
	m, names := irtest.Named(t, `
func f0
entry(%p:ptr, %n:i32):
  jump loop(0:i32, 1:i32)
loop(%i:i32, %power:i32):
  %long:i64 = sconvert %i
  %bytes:i64 = mul %long, 4:i64
  %element:ptr = ptradd %p, %bytes
  %loaded:i32 = load %element
  %invariant:i32 = mul %n, %n
  %low:i32 = and %i, 1023:i32
  %twice:i32 = mul %power, 2:i32
  %next:i32 = add %i, 3:i32
  %more:bool = slt %next, %n
  branch %more, loop(%next, %twice), done
done:
  return`)
	loops := InnermostLoops(m.Funcs[0])
	if len(loops) != 1 {
		t.Fatalf("it has %d loops", len(loops))
	}
	l := loops[0]
	l.FindStrides(32, (*ir.Value).Extends)
	for name, want := range map[string]string{
		"i": "3 true", "long": "3 true", "element": "12 true", "n": "0 true", "invariant": "0 true",
		"loaded": "0 false", "power": "0 false",
		"low": "0 false", // the caller won't check its condition
	} {
		if got := fmt.Sprint(l.Stride(names.Values[name])); got != want {
			t.Errorf("%%%s has %s; want %s", name, got, want)
		}
	}
	if counter, bound := l.Counter(); counter != names.Values["next"] || bound != names.Values["n"] {
		t.Error("the counter and the bound are not those of the exit test")
	}
}

func TestOnlyInnermostLoopsWithOneExitAreFound(t *testing.T) {
	m, names := irtest.Named(t, `
func f0
entry(%c:bool):
  jump outer
outer:
  jump inner
inner:
  branch %c, latch, inner
latch:
  branch %c, outer, twoExits
twoExits:
  branch %c, done, second
second:
  branch %c, twoExits, done
done:
  return`)
	loops := InnermostLoops(m.Funcs[0])
	if len(loops) != 1 || loops[0].Exiting != names.Blocks["inner"] || loops[0].Stay != 1 {
		t.Errorf("got %+v", loops)
	}
}
