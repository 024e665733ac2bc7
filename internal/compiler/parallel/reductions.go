package parallel

import (
	"errors"
	"math"
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// A reduction is a value that the loop only adds to, or multiplies, and so on, and doesn't otherwise look at.
// Each lane keeps a partial result, and those are combined after the loop. That changes the rounding of floats,
// as OpenMP allows: it leaves open the order in which a reduction's values are combined.

// reduction is one of the header's parameters.
type reduction struct {
	param, next *ir.Value
	name        string // one that ir.Builder.Combine knows, or flag
	raised      *ir.Value
}

// flag names the reduction of an integer that iterations may set to one constant, which is then raised.
const flag = "flag"

func (l *Loop) findReductions() error {
	for i, p := range l.Header().Params {
		if l.counters[p] != nil {
			continue
		}
		r := reduction{param: p, next: l.back.Args[i]}
		if !r.recognize(l) {
			return errors.New("it carries a value that is neither a counter nor a simple reduction")
		}
		l.reductions = append(l.reductions, r)
	}
	return nil
}

// dependents returns p and all that the loop computes from it.
func (l *Loop) dependents(p *ir.Value) map[*ir.Value]bool {
	found := map[*ir.Value]bool{p: true}
	for before := 0; before < len(found); {
		before = len(found)
		for _, b := range l.blocks {
			for _, v := range b.Values {
				if slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return found[arg] }) {
					found[v] = true
				}
			}
			for _, e := range b.Exit.Edges {
				for i, arg := range e.Args {
					if found[arg] && l.defines[e.To.Params[i]] {
						found[e.To.Params[i]] = true
					}
				}
			}
		}
	}
	return found
}

// recognize reports whether every use of a partial result is a step of the same reduction.
func (r *reduction) recognize(l *Loop) bool {
	partial := l.dependents(r.param)
	tests := map[*ir.Value]bool{} // the conditions of minimums and maximums
	ok := partial[r.next] && r.param.Type != ir.Ptr
	for _, b := range slices.Backward(l.blocks) {
		for _, e := range b.Exit.Edges {
			for i, p := range e.To.Params {
				switch arg := e.Args[i]; {
				case !partial[p]:
				case e.To == l.Header():
					ok = ok && p == r.param
				case !partial[arg]:
					ok = ok && r.raises(arg)
				default:
					ok = ok && p.Type == r.param.Type
				}
			}
		}
		ok = ok && !slices.ContainsFunc(b.Exit.Args, func(arg *ir.Value) bool { return partial[arg] })
		for _, v := range slices.Backward(b.Values) {
			ok = ok && (!partial[v] || tests[v] || v.Type == r.param.Type && r.step(v, partial, tests))
		}
	}
	return ok && r.name != ""
}

// is reports whether the reduction can have a name, and gives it that.
func (r *reduction) is(name string) bool {
	if r.name == "" {
		r.name = name
	}
	return r.name == name
}

func (r *reduction) raises(to *ir.Value) bool {
	if to.Op != ir.Const || to.Type.IsFloat() || r.raised != nil && r.raised.Imm != to.Imm {
		return false
	}
	r.raised = to
	return r.is(flag)
}

var reductionNames = map[ir.Op]string{
	ir.Add: "add", ir.Sub: "add", ir.Mul: "mul", ir.And: "and", ir.Or: "or", ir.Xor: "xor", ir.FAdd: "fadd", ir.FSub: "fadd", ir.FMul: "fmul",
}

// step reports whether v makes a partial result from another.
func (r *reduction) step(v *ir.Value, partial, tests map[*ir.Value]bool) bool {
	x := v.Args
	switch {
	case v.Op == ir.Sub || v.Op == ir.FSub:
		return !partial[x[1]] && r.is(reductionNames[v.Op])
	case reductionNames[v.Op] != "":
		return partial[x[0]] != partial[x[1]] && r.is(reductionNames[v.Op])
	case v.Op == ir.Math && (v.Name == "fma" || v.Name == "zx_mad"):
		return !partial[x[0]] && !partial[x[1]] && r.is("fadd")
	case v.Op != ir.Select:
		return false
	case partial[x[0]]:
		return partial[x[1]] != partial[x[2]] && r.isExtremum(x[0], x[1], x[2], tests)
	case !partial[x[1]]:
		return r.raises(x[1])
	}
	return partial[x[2]] || r.raises(x[2])
}

// isExtremum reports whether a condition chooses the lesser of two values, or the greater.
func (r *reduction) isExtremum(condition, yes, no *ir.Value, tests map[*ir.Value]bool) bool {
	tests[condition] = true
	if condition.Op == ir.Or { // fmin and fmax also pass over a NaN
		isNaN := condition.Args[1]
		tests[isNaN] = true
		return isNaN.Op == ir.FNe && isNaN.Args[0] == no && isNaN.Args[1] == no && r.isExtremum(condition.Args[0], yes, no, tests)
	}
	kind := map[ir.Op]string{ir.ULt: "u", ir.ULe: "u", ir.SLt: "s", ir.SLe: "s", ir.FLt: "f", ir.FLe: "f"}[condition.Op]
	switch {
	case kind == "":
		return false
	case condition.Args[0] == yes && condition.Args[1] == no:
		return r.is(kind + "min")
	}
	return condition.Args[0] == no && condition.Args[1] == yes && r.is(kind+"max")
}

// identity returns the value that changes nothing, or nil if combining a value with itself changes nothing.
func (r *reduction) identity(b *ir.Builder, t ir.Type) *ir.Value {
	switch r.name {
	case "add", "xor":
		return ir.Bits(t, 0)
	case "mul":
		return ir.Bits(t, 1)
	case "fadd":
		return b.Float(t, math.Copysign(0, -1))
	case "fmul":
		return b.Float(t, 1)
	}
	return nil
}

// begin returns each lane's first partial result.
func (r *reduction) begin(b *ir.Builder, start, lane *ir.Value) *ir.Value {
	if identity := r.identity(b, start.Type); identity != nil {
		return b.Do(ir.Select, b.DoImm(ir.Eq, lane, 0), start, identity)
	}
	return start
}

// finish combines the lanes' partial results. All lanes take part, so the collective's identity is never used.
func (r *reduction) finish(b *ir.Builder, start, partial *ir.Value) *ir.Value {
	t := partial.Type
	convert, wide := ir.UConvert, max(t, ir.I32)
	switch {
	case t.IsFloat():
		convert, wide = ir.FConvert, max(t, ir.F32)
	case r.name == "smin" || r.name == "smax":
		convert = ir.SConvert
	}
	combine := func(name string, x *ir.Value) *ir.Value {
		return b.Emit(convert, t, b.Named(ir.SubgroupReduce, name, wide, b.Emit(convert, wide, x), ir.Bits(wide, 0)))
	}
	if r.name == flag { // the lanes that have changed all agree
		return b.Do(ir.Xor, start, combine("or", b.Do(ir.Xor, partial, start)))
	}
	return combine(r.name, partial)
}
