package widen

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// transposed exchanges x and y in f and returns its new analysis, if that saves
// most of its gathers, as it does where x is the row of a matrix. The driver then
// exchanges them in the launch. Otherwise it returns nil.
func (a *analysis) transposed(f *ir.Func) *analysis {
	cost := a.gathering()
	if !a.hasRows || cost == 0 {
		return nil
	}
	exchangeAxes(f)
	if other := analyse(a.plan.Afresh(), a.lanes, a.streams); asks(f, ir.LocalID, ir.GlobalID) && 2*other.gathering() <= cost {
		return other
	}
	exchangeAxes(f)
	return nil
}

func exchangeAxes(f *ir.Func) {
	for v := range f.Values {
		if fact, dimension := v.Queried(); v.Op == ir.Query && dimension < 2 && fact != ir.SubgroupSize {
			v.Imm = 3*uint64(fact) + uint64(1-dimension)
		}
	}
}

// gathering weighs the accesses whose lanes are apart, those in loops the more.
func (a *analysis) gathering() (cost float64) {
	const turns, windowGain = 8, 4
	for _, b := range a.plan.Blocks {
		weight := 1.0
		for l := a.plan.Loops[b]; l != nil; l = l.Parent {
			weight *= turns
		}
		for _, v := range b.Values {
			switch {
			case a.hasWindow(v):
				cost += weight / windowGain
			case (v.Op == ir.Load || v.Op == ir.Store) && a.apart(v):
				cost += weight
			}
		}
	}
	return cost
}
