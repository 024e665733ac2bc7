package cgen

import (
	"cmp"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// unit is what one file defines for the others: entry points, and functions
// whose address is taken. It gets its own copy of whatever else they call.
type unit struct {
	kernels    []int
	funcs      []*ir.Func
	cost       int
	vectorCost int // the part of that which is for vectorized kernels
	kind
	coldTail *unit // cold code that shares the file of a unit that is not cold, or nil
}

// kind is what all the code in one file has in common.
type kind struct {
	cold  bool
	lanes int // of 32 bits, in a register
}

func (u *unit) add(other unit) {
	u.kernels = append(u.kernels, other.kernels...)
	u.funcs = append(u.funcs, other.funcs...)
	u.cost += other.cost
	u.vectorCost += other.vectorCost
}

// isBulky reports whether the unit has only long vectorized kernels. The narrowest vectors leave too much to the C compiler to count.
func (u *unit) isBulky() bool {
	const least, leastEach, fewestLanes = 2000, 1200, 8
	return u.cost >= max(least, leastEach*len(u.kernels)) && u.vectorCost == u.cost && u.lanes >= fewestLanes
}

// partition divides the module's code among about as many files as can be
// compiled at once. The first is the cheapest, and is to hold the data.
func partition(m *ir.Module, addressTaken map[*ir.Func]bool, options Options) (units []*unit) {
	// Less than this is not worth starting a compiler for.
	const leastHot, leastCold = 400, 4000
	isStructor := map[*ir.Func]bool{}
	for _, f := range m.Structors {
		isStructor[f] = true
	}
	s := survey{addressTaken, map[*ir.Func]weight{}}
	var roots []unit
	for i, k := range m.Kernels {
		w := s.weigh(k.Func)
		lanes := min(options.Lanes, cmp.Or(int(k.Func.Lanes), options.Lanes))
		root := unit{kernels: []int{i}, cost: w.cost, kind: kind{k.Once, lanes}}
		if k.Func.Lanes > 0 {
			root.vectorCost = w.cost
		}
		roots = append(roots, root)
	}
	for _, f := range m.Funcs {
		if addressTaken[f] {
			w := s.weigh(f)
			roots = append(roots, unit{funcs: []*ir.Func{f}, cost: w.cost, kind: kind{isStructor[f] && !w.repeats, options.Lanes}})
		}
	}
	if options.Files == 0 || len(roots) == 0 {
		all := &unit{kind: kind{len(roots) == 0, options.Lanes}}
		for _, root := range roots {
			all.add(root)
		}
		return []*unit{all}
	}
	slices.SortStableFunc(roots, func(a, b unit) int { return cmp.Compare(b.cost, a.cost) })
	kinds := []kind{{true, options.Lanes}}
	for _, root := range roots {
		if !slices.Contains(kinds, root.kind) {
			kinds = append(kinds, root.kind)
		}
	}
	for _, kind := range kinds {
		first, least := len(units), leastHot
		if kind.cold {
			least = leastCold
		}
		for _, root := range roots {
			if root.kind != kind {
				continue
			}
			var lightest *unit
			if len(units) > first {
				lightest = slices.MinFunc(units[first:], func(a, b *unit) int { return cmp.Compare(a.cost, b.cost) })
			}
			if lightest == nil || lightest.cost >= least && len(units)-first < options.Files {
				lightest = &unit{kind: kind}
				units = append(units, lightest)
			}
			lightest.add(root)
		}
	}
	return foldCold(units)
}

// foldCold moves a little cold code to the end of the cheapest other file.
// Starting a compiler, an assembler and a separate linker for it would take longer than compiling it.
func foldCold(units []*unit) []*unit {
	const mostFolded = 1000
	cold, rest := units[0], units[1:]
	if !cold.cold || cold.cost > mostFolded || len(rest) == 0 {
		return units
	}
	slices.SortStableFunc(rest, func(a, b *unit) int { return cmp.Compare(a.cost, b.cost) })
	if rest[0].cold {
		return units
	}
	rest[0].coldTail = cold
	return rest
}

// weight is what a function brings into a file, with its callees.
type weight struct {
	cost    int
	repeats bool // it has a loop or a recursion
}

// survey weighs functions, and remembers their weights.
type survey struct {
	addressTaken map[*ir.Func]bool
	known        map[*ir.Func]weight
}

func (s survey) weigh(f *ir.Func) weight {
	const overhead, most = 20, 1 << 20
	if w, ok := s.known[f]; ok {
		return w
	}
	s.known[f] = weight{repeats: true}
	w := weight{cost: overhead + f.Size()}
	seen := map[*ir.Block]bool{}
	f.Order()
	for _, b := range f.Blocks {
		seen[b] = true
		w.repeats = w.repeats || slices.ContainsFunc(b.Exit.Edges, func(e ir.Edge) bool { return seen[e.To] })
		for _, v := range b.Values {
			if v.Type.IsVector() {
				w.cost += int(f.SizeOf(v.Type)) / 32
			}
			if v.Op == ir.Call && !s.addressTaken[v.Func] {
				callee := s.weigh(v.Func)
				w = weight{min(w.cost+callee.cost, most), w.repeats || callee.repeats}
			}
		}
	}
	s.known[f] = w
	return w
}
