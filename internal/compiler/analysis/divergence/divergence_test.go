package divergence

import (
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// analysed plans a function in which %varies differs between work-items, and %same doesn't.
func analysed(t *testing.T, body string) (*Plan, irtest.Names) {
	t.Helper()
	m, names := irtest.Named(t, "func f0\nentry(%varies:bool, %same:bool):\n"+body)
	plan, ok := New(m.Funcs[0])
	if !ok {
		t.Fatal("it has no plan")
	}
	testenv.Check(t, m.Verify())
	plan.Update(func(condition *ir.Value, _ *ir.Block) bool { return condition == names.Values["varies"] })
	return plan, names
}

// expectBlocks checks which of the named blocks have a property, in the plan's order.
func expectBlocks(t *testing.T, plan *Plan, names irtest.Names, property string, has func(*ir.Block) bool, want string) {
	t.Helper()
	var got []string
	for _, b := range plan.Blocks {
		for name, named := range names.Blocks {
			if named == b && has(b) {
				got = append(got, name)
			}
		}
	}
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("%s: got %s; want [%s]", property, got, want)
	}
}

const diamond = `
  branch CONDITION, left, right
left:
  jump join
right:
  jump join
join:
  return`

func TestADivergentBranchReconvergesWhereItsArmsJoin(t *testing.T) {
	plan, names := analysed(t, strings.Replace(diamond, "CONDITION", "%varies", 1))
	expectBlocks(t, plan, names, "diverges", plan.Diverges, "entry")
	expectBlocks(t, plan, names, "reconverges", plan.Reconverges, "join")
	expectBlocks(t, plan, names, "converged", plan.Converged, "entry join")
	b := names.Blocks
	if plan.Next(b["left"], b["join"]) != b["right"] || plan.Direct(b["left"], b["join"]) {
		t.Error("left may jump to join, past those that wait at right")
	}
	expectBlocks(t, plan, names, "converged after a reset", plan.Reset().Converged, "entry left right join")
}

func TestAUniformBranchStaysAnOrdinaryOne(t *testing.T) {
	plan, names := analysed(t, strings.Replace(diamond, "CONDITION", "%same", 1))
	expectBlocks(t, plan, names, "reconverges", plan.Reconverges, "")
	expectBlocks(t, plan, names, "converged", plan.Converged, "entry left right join")
	if !plan.Direct(names.Blocks["left"], names.Blocks["join"]) {
		t.Error("left can't jump to join")
	}
}

func TestALoopsExitIsDivergentIfOnlySomeCanTakeIt(t *testing.T) {
	for _, c := range []struct {
		name, outer, inner string
		divergent          bool
	}{
		{"a divergent test", "%same", "%varies", true},
		{"a uniform test under a divergent one", "%varies", "%same", true},
		{"uniform tests", "%same", "%same", false},
	} {
		plan, names := analysed(t, `
			jump header(0:i32)
		header(%n:i32):
			branch `+c.outer+`, test, next
		test:
			branch `+c.inner+`, done, next
		next:
			%more:i32 = add %n, 1:i32
			jump header(%more)
		done:
			return`)
		n, done := names.Values["n"], names.Blocks["done"]
		loop := plan.Loops[names.Blocks["header"]]
		if plan.HasDivergentExit(loop) != c.divergent || plan.TemporallyDivergent(n, done) != c.divergent || (plan.CommonExit(loop) == done) != c.divergent {
			t.Errorf("with %s, divergent should be %v", c.name, c.divergent)
		}
		if plan.TemporallyDivergent(n, names.Blocks["next"]) || !plan.Converged(done) {
			t.Errorf("with %s, the counter differs within the loop, or not all run the block after it", c.name)
		}
	}
}

func TestNewGivesAFunctionItsNormalForm(t *testing.T) {
	f := irtest.Func(t, `
func f0 -> (i32)
entry(%x:i32):
  jump header(%x)
header(%n:i32):
  switch %n, header(0:i32), 1: one, 2: two
one:
  return 10:i32
two:
  return 20:i32`)
	New(f)
	irtest.Expect(t, f, `
func f0 -> (i32)
entry(%x:i32):
  jump preheader(%x)
preheader(%start:i32):
  jump header(%start)
header(%n:i32):
  %is1:bool = eq %n, 1:i32
  branch %is1, one, not1
one:
  jump exit(10:i32)
not1:
  %is2:bool = eq %n, 2:i32
  branch %is2, two, default
two:
  jump exit(20:i32)
default:
  jump latch(0:i32)
latch(%next:i32):
  jump header(%next)
exit(%result:i32):
  return %result`)
}

func TestALoopWithTwoEntriesHasNoPlan(t *testing.T) {
	if _, ok := New(irtest.Func(t, "func f0\nb0(%c:bool):\nbranch %c, b1, b2\nb1:\njump b2\nb2:\njump b1")); ok {
		t.Error("it has one")
	}
}

func TestABlockRejoinsUnlessSomeMayGoPastIt(t *testing.T) {
	plan, names := analysed(t, `
		branch %varies, left, right
	left:
		branch %varies, middle, end
	right:
		jump middle
	middle:
		jump end
	end:
		return`)
	expectBlocks(t, plan, names, "rejoins", plan.Rejoins, "end")
}
