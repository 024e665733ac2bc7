package vectormath

import (
	"fmt"
	"math"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/compiler/pass"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

// The conformance tests hold every function, in every type, to OpenCL's bounds.
// These check what is expanded, and which arguments still go to the C library.

func calling(t *testing.T, name, float string) *ir.Func {
	return irtest.Func(t, fmt.Sprintf("func f0 -> (%[2]s)\nb0(%%x:%[2]s):\n%%y:%[2]s = math[%[1]s] %%x\nreturn %%y", name, float))
}

func TestCommonArgumentsNeedNoCall(t *testing.T) {
	for name, c := range map[string]struct {
		reference    func(float64) float64
		common, rare []float64
	}{
		"exp":   {math.Exp, []float64{-700, -1, 1e-9, 30}, nil},
		"exp2":  {math.Exp2, []float64{-3.25, 1000}, nil},
		"expm1": {math.Expm1, []float64{-2, 1e-12, 50}, []float64{705}},
		"log":   {math.Log, []float64{1e-300, 0.75, 3}, []float64{0, -1, 1e-310, math.Inf(1)}},
		"log1p": {math.Log1p, []float64{1e-12, 5}, []float64{-1}},
		"sin":   {math.Sin, []float64{-2, 1e-5, 100}, []float64{1e18, math.NaN()}},
		"cos":   {math.Cos, []float64{-2, 0, 100}, []float64{1e18}},
		"sinh":  {math.Sinh, []float64{-3, 1e-7}, []float64{709}},
	} {
		f := calling(t, name, "f64")
		if !new(pass.Runner).Run(Expand, f) {
			t.Errorf("%s is not reported as expanded", name)
		}
		for _, x := range c.common {
			got, called := evaluate(f, x)
			if want := c.reference(x); called != "" || !(math.Abs(got/want-1) < 2e-15) {
				t.Errorf("%s(%g) is %g, and calls %q; want %g", name, x, got, called, want)
			}
		}
		for _, x := range c.rare {
			if _, called := evaluate(f, x); called != name {
				t.Errorf("%s(%g) is not left to the C library", name, x)
			}
		}
	}
}

func TestOtherFunctionsAreLeftAlone(t *testing.T) {
	for name, float := range map[string]string{"erf": "f32", "tanh": "f64"} {
		f := calling(t, name, float)
		if new(pass.Runner).Run(Expand, f) {
			t.Errorf("%s is reported as expanded", name)
		}
		irtest.Expect(t, f, calling(t, name, float).String())
	}
}

// evaluate interprets a function of doubles. It stops at a call of the C library, and returns its name.
func evaluate(f *ir.Func, x float64) (result float64, called string) {
	constants := map[*ir.Value]*ir.Value{f.Params()[0]: double(x)}
	known := func(values []*ir.Value) []*ir.Value {
		values = append([]*ir.Value(nil), values...)
		for i := range values {
			ir.Follow(constants, &values[i])
		}
		return values
	}
	for b := f.Blocks[0]; ; {
		for _, v := range b.Values {
			constants[v] = compute(v, known(v.Args))
			if constants[v] == nil {
				return 0, v.Name
			}
		}
		args := known(b.Exit.Args)
		if b.Exit.Kind == ir.Return {
			return math.Float64frombits(args[0].Imm), ""
		}
		edge := b.Exit.Edges[0]
		if b.Exit.Kind == ir.Branch && args[0].Is(0) {
			edge = b.Exit.Edges[1]
		}
		for i, arg := range known(edge.Args) {
			constants[edge.To.Params[i]] = arg
		}
		b = edge.To
	}
}

func double(x float64) *ir.Value { return ir.Bits(ir.F64, math.Float64bits(x)) }

func compute(v *ir.Value, args []*ir.Value) *ir.Value {
	var x [3]float64
	for i, arg := range args {
		x[i] = math.Float64frombits(arg.Imm)
	}
	switch v.Op.String() + v.Name {
	case "fadd":
		return double(x[0] + x[1])
	case "fsub":
		return double(x[0] - x[1])
	case "fmul":
		return double(x[0] * x[1])
	case "fdiv":
		return double(x[0] / x[1])
	case "fneg":
		return double(-x[0])
	case "stof":
		return double(float64(args[0].Int()))
	case "flt":
		if x[0] < x[1] {
			return ir.Bits(ir.Bool, 1)
		}
		return ir.Bits(ir.Bool, 0)
	case "mathfma":
		return double(math.FMA(x[0], x[1], x[2]))
	case "mathrint":
		return double(math.RoundToEven(x[0]))
	case "mathfabs":
		return double(math.Abs(x[0]))
	case "mathcopysign":
		return double(math.Copysign(x[0], x[1]))
	case "mathzx_scale":
		return double(math.Ldexp(x[0], int(x[1])))
	}
	return ir.Fold(&ir.Value{Op: v.Op, Type: v.Type, Args: args})
}
