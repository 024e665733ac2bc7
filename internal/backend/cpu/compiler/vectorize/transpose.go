package vectorize

import "github.com/zeoffload/zeoffload/internal/compiler/ir"

// transposed exchanges x and y in f if that saves most of its gathers, as it does where x
// numbers the rows of a matrix. It returns the new analysis, or nil if f is left as it was.
// The driver then exchanges x and y in each launch.
func (a *analysis) transposed(f *ir.Func) *analysis {
	cost := a.gathering()
	if !a.hasRows || cost == 0 {
		return nil
	}
	exchangeAxes(f)
	other := analyse(a.plan.Reset(), a.lanes, a.facts)
	if asks(f, ir.LocalID, ir.GlobalID) && 2*other.gathering() <= cost {
		return other
	}
	exchangeAxes(f)
	return nil
}

func exchangeAxes(f *ir.Func) {
	for v := range f.Values {
		if fact, dimension := v.Queried(); v.Op == ir.Query && dimension < 2 {
			v.Imm = fact.Along(1 - dimension)
		}
	}
}

// gathering estimates the cost of the gathers and scatters. Each enclosing loop multiplies an access's.
func (a *analysis) gathering() (cost float64) {
	const iterations, windowGain = 8, 4
	for _, b := range a.plan.Blocks {
		weight := 1.0
		for l := a.plan.Loops[b]; l != nil; l = l.Parent {
			weight *= iterations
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
