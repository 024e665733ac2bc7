package ir_test

import (
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

const nestedLoops = `
func f0
  slot s size=4 align=4
entry(%c:bool):
  jump outer
done:
  return
outer:
  branch %c, inner, latch
inner:
  store &s, 1:i32
  branch %c, inner, latch
latch:
  branch %c, outer, done`

func TestDominatorsFrontiersAndLoops(t *testing.T) {
	m, names := irtest.Named(t, nestedLoops)
	b, g := names.Blocks, m.Funcs[0].Graph()
	for block, want := range map[string]string{"outer": "entry", "inner": "outer", "latch": "outer", "done": "latch"} {
		if g.Dominator(b[block]) != b[want] {
			t.Errorf("the immediate dominator of %s is not %s", block, want)
		}
	}
	if !g.Dominates(b["outer"], b["done"]) || g.Dominates(b["inner"], b["latch"]) {
		t.Error("outer should dominate done, and inner should not dominate latch")
	}
	if !slices.Equal(g.Frontiers()[b["inner"]], []*ir.Block{b["inner"], b["latch"]}) {
		t.Error("the frontier of inner is not inner and latch")
	}
	loops, ok := g.Loops()
	inner, outer := loops[b["inner"]], loops[b["latch"]]
	if !ok || inner.Header != b["inner"] || inner.Parent != outer || outer.Header != b["outer"] || loops[b["done"]] != nil {
		t.Errorf("the loops are %v", loops)
	}
}

func TestALoopWithTwoEntriesIsIrreducible(t *testing.T) {
	f := irtest.Func(t, "func f0\nb0(%c:bool):\nbranch %c, b1, b2\nb1:\njump b2\nb2:\njump b1")
	if _, ok := f.Graph().Loops(); ok {
		t.Error("it has natural loops")
	}
}

func TestACloneSharesNothingWithItsOriginal(t *testing.T) {
	f := irtest.Func(t, nestedLoops)
	// Verify rejects a value, a slot or a block of another function.
	irtest.Expect(t, f.Clone(), nestedLoops)
}

func TestPruneKeepsWhatKernelsAndGlobalsReach(t *testing.T) {
	m := irtest.Module(t, `
global g0 size=8
  chunk 0 &f2
kernel "k" f0()
func f0
b0:
  call[f1]
  return
func f1
b0:
  return
func f2
b0:
  return
func f3
b0:
  call[f0]
  return`)
	all := slices.Clone(m.Funcs)
	addressTaken := m.Prune()
	testenv.Check(t, m.Verify())
	if !slices.Equal(m.Funcs, all[:3]) || len(addressTaken) != 1 || !addressTaken[all[2]] {
		t.Errorf("%d have their address taken, of:\n%v", len(addressTaken), m)
	}
}
