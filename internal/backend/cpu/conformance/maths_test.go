package conformance

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// function is an instruction of OpenCL.std, the error that the OpenCL
// specification allows it in units in the last place, and its definition in C
// on long doubles. Its operands are floats x, y and z, an integer n or 7, and a
// pointer to a second result, which is the one checked if it is written F or I.
type function struct {
	name, operands string
	bound          float64
	definition     string
}

var functions = []function{
	{"acos", "x", 4, ""}, {"acosh", "x", 4, ""}, {"asin", "x", 4, ""}, {"asinh", "x", 4, ""}, {"atan", "x", 5, ""}, {"atanh", "x", 5, ""},
	{"atan2", "xy", 6, ""}, {"cbrt", "x", 2, ""}, {"ceil", "x", 0, ""}, {"copysign", "xy", 0, "isnan(y) ? SKIP : copysignl(x, y)"},
	{"cos", "x", 4, ""}, {"cosh", "x", 4, ""}, {"erf", "x", 16, ""}, {"erfc", "x", 16, ""},
	{"exp", "x", 3, ""}, {"exp2", "x", 3, ""}, {"exp10", "x", 3, ""}, {"expm1", "x", 3, ""},
	{"fabs", "x", 0, ""}, {"fdim", "xy", 0.5, ""}, {"floor", "x", 0, ""}, {"fma", "xyz", 0.5, ""}, {"fmod", "xy", 0, ""},
	{"hypot", "xy", 4, ""}, {"ldexp", "xn", 0.5, ""}, {"log", "x", 3, ""}, {"log2", "x", 3, ""}, {"log10", "x", 3, ""},
	{"log1p", "x", 2, ""}, {"logb", "x", 0, ""}, {"pow", "xy", 16, ""}, {"remainder", "xy", 0, ""}, {"rint", "x", 0, ""},
	{"round", "x", 0, ""}, {"sin", "x", 4, ""}, {"sinh", "x", 4, ""}, {"sqrt", "x", 0.5, ""}, {"tan", "x", 5, ""},
	{"tanh", "x", 5, ""}, {"tgamma", "x", 16, ""}, {"trunc", "x", 0, ""},
	{"lgamma", "x", 16, "x > 0 ? lgammal(x) : SKIP"}, // the specification sets no bound
	{"acospi", "x", 5, "acosl(x) / M_PIl"}, {"asinpi", "x", 5, "asinl(x) / M_PIl"},
	{"atanpi", "x", 5, "atanl(x) / M_PIl"}, {"atan2pi", "xy", 6, "atan2l(x, y) / M_PIl"},
	{"sinpi", "x", 4, "sine(x)"}, {"cospi", "x", 4, "cosine(x)"}, {"tanpi", "x", 6, "sine(x) / cosine(x)"},
	{"degrees", "x", 2, "x * 180 / M_PIl"}, {"radians", "x", 2, "x * M_PIl / 180"}, {"rsqrt", "x", 2, "1 / sqrtl(x)"},
	{"fmax", "xy", 0, "x == y ? SKIP : fmaxl(x, y)"}, {"fmin", "xy", 0, "x == y ? SKIP : fminl(x, y)"},
	{"maxmag", "xy", 0, "x == y ? SKIP : fabsl(x) > fabsl(y) ? x : fabsl(y) > fabsl(x) ? y : fmaxl(x, y)"},
	{"minmag", "xy", 0, "x == y ? SKIP : fabsl(x) < fabsl(y) ? x : fabsl(y) < fabsl(x) ? y : fminl(x, y)"},
	{"nextafter", "xy", 0, "isinf(x) ? SKIP : x == y ? y : isnan(y) ? y : next(x, y > x ? 1 : -1)"},
	{"pown", "xn", 16, "powl(x, n)"}, {"pown", "x7", 16, "powl(x, 7)"}, {"powr", "xy", 16, "x > 0 && x != 1 && isfinite(x) ? powl(x, y) : expl(y * logl(x))"},
	{"rootn", "xn", 16, "!n || x < 0 && n % 2 == 0 ? NAN : copysignl(powl(fabsl(x), 1.0L / n), n % 2 ? x : 1)"},
	{"sincos", "xf", 4, "sinl(x)"}, {"sincos", "xF", 4, "cosl(x)"},
	{"fract", "xf", 1, "isinf(x) || x == 0 ? copysignl(0, x) : x - floorl(x)"}, {"fract", "xF", 0, "floorl(x)"},
	{"modf", "xf", 0, "modfl(x, &z)"}, {"modf", "xF", 0, "truncl(x)"},
	{"frexp", "xi", 0, "frexpl(x, &n)"}, {"frexp", "xI", 0, "isfinite(x) ? frexpl(x, &n), n : 0"},
	{"lgamma_r", "xI", 0, "isfinite(x) && x != truncl(x) ? lgammal_r(x, &n), n : SKIP"},
	{"remquo", "xyi", 0, "remainderl(x, y)"},
	{"remquo", "xyI", 0, "fabsl(x / y) < 1e9 && isfinite(y) ? (long)rintl((x - remainderl(x, y)) / y) % 128 : SKIP"},
	{"native_exp", "x", 3, "expl(x)"}, {"half_recip", "x", 8192, "1 / x"}, {"native_divide", "xy", 2.5, "x / y"},
}

const referenceStart = `#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>
#define SKIP 12345.678L
typedef long double real;
static real sine(real x) {
  real r = remainderl(x, 2);
  return r == truncl(r) ? copysignl(0, x) : sinl(M_PIl * (fabsl(r) > 0.5 ? copysignl(1, r) - r : r));
}
static real cosine(real x) { return sine(0.5L - fabsl(remainderl(x, 2))); }
static real next(real x, int way) {
  real step = ldexpl(way, fmaxl(logbl(nextafterl(x, way * INFINITY)) + 1, MIN_EXP) - DIGITS);
  return x + step ?: copysignl(0, x);
}
static void put(real exact) {
  double parts[2] = {exact, exact - (double)exact};
  fwrite(parts, 8, 2, stdout);
}
int main(void) {
  for (double in[4]; fread(in, 8, 4, stdin) == 4;) {
`

// reference computes every function for each four inputs, as the sum of two doubles.
func (f format) reference(t *testing.T, inputs []float64) []float64 {
	source := fmt.Sprintf("#define DIGITS %d\n#define MIN_EXP %d\n", f.digits, f.minExponent) + referenceStart
	program := filepath.Join(t.TempDir(), "reference")
	for _, f := range functions {
		if f.definition == "" {
			f.definition = f.name + "l(" + strings.Join(strings.Split(f.operands, ""), ", ") + ")"
		}
		source += "{ real x = in[0], y = in[1], z = in[2]; int n = in[3]; put((" + f.definition + ")); }\n"
	}
	output := func(cmd *exec.Cmd, input []byte) []byte {
		var log strings.Builder
		cmd.Stdin = bytes.NewReader(input)
		cmd.Stderr = &log
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, &log)
		}
		return out
	}
	output(exec.Command("gcc", "-x", "c", "-", "-o", program, "-lm"), []byte(source+"}}"))
	results := make([]float64, len(inputs)/4*len(functions)*2)
	_, err := binary.Decode(output(exec.Command(program), bytesOf(inputs...)), binary.LittleEndian, results)
	testenv.Check(t, err)
	return results
}

// format is a type of float.
type format struct {
	name                string
	digits, minExponent int // as C's MANT_DIG and MIN_EXP
}

func (f format) ulp(x float64) float64 {
	_, exponent := math.Frexp(x)
	if x == 0 {
		exponent = f.minExponent
	}
	return math.Ldexp(1, max(exponent, f.minExponent)-f.digits)
}

func (f format) greatest() float64 { return math.Ldexp(2-math.Ldexp(1, 1-f.digits), 2-f.minExponent) }

func (f format) round(x float64) float64 {
	x = math.RoundToEven(x/f.ulp(x)) * f.ulp(x)
	if math.Abs(x) > f.greatest() {
		return math.Inf(int(math.Copysign(1, x)))
	}
	return x
}

// inputs has every pair of special values, and then random ones of all sizes.
func (f format) inputs() (inputs []float64) {
	var special []float64
	for _, x := range []float64{0, 0.5, 1, 1.5, 2, 3, math.Pi, f.ulp(0), f.greatest(), math.Inf(1)} {
		special = append(special, f.round(x), -f.round(x))
	}
	special = append(special, math.NaN())
	random := rand.New(rand.NewPCG(3, 4))
	anySize := func() float64 {
		span := []int{1, 3, 8, -f.minExponent + f.digits}[random.IntN(4)]
		return f.round(math.Ldexp(2*random.Float64()-1, random.IntN(2*span+1)-span) + float64(random.IntN(8)/7))
	}
	count := 4096
	if *thorough {
		count = 1 << 17
	}
	for i := range count {
		x, y := anySize(), anySize()
		switch {
		case i < len(special)*len(special):
			x = special[i%len(special)]
			y = special[i/len(special)]
		case i/64%2 == 0: // whole vectors of arguments that take no rare path
			x = math.Abs(f.round(1 + random.NormFloat64()/float64(1+i%5)))
			y = f.round(random.NormFloat64() * float64(1+i%40))
		case i%8 == 0: // where reducing the argument loses most
			x = f.round(float64(random.IntN(1<<random.IntN(30))) * math.Pi / 2)
		}
		inputs = append(inputs, x, y, anySize(), float64(random.IntN(41)-20))
	}
	return inputs
}

// kernel reads and writes doubles, which hold every format exactly.
func (f format) kernel() []byte {
	a := &assembly{}
	a.kernel("all", func(p params) {
		item := a.builtin("GlobalInvocationId", 0)
		second := a.variable(8)
		operands := map[rune]string{'f': second, 'F': second, 'i': second, 'I': second, '7': a.constant("i32", 7)}
		for i, name := range "xyzn" {
			x := a.op("Load", "f64", a.at(p.in, "f64", a.plus(a.op("IMul", "i64", item, a.constant("i64", 4)), i)))
			operands[name] = a.op("FConvert", f.name, x)
			if name == 'n' {
				operands[name] = a.op("ConvertFToS", "i32", x)
			}
		}
		for i, fn := range functions {
			words := []string{"%std", fn.name}
			for _, name := range fn.operands {
				words = append(words, operands[name])
			}
			result := a.op("FConvert", "f64", a.op("ExtInst", f.name, words...))
			if strings.HasSuffix(fn.operands, "F") {
				result = a.op("FConvert", "f64", a.op("Load", f.name, second))
			} else if strings.HasSuffix(fn.operands, "I") {
				result = a.op("ConvertSToF", "f64", a.op("Load", "i32", second))
			}
			start := a.op("IMul", "i64", a.builtin("GlobalSize", 0), a.constant("i64", uint64(i)))
			a.do("OpStore", a.at(p.out, "f64", a.op("IAdd", "i64", start, item)), result)
		}
	})
	return a.bytes()
}

// miss returns the error in units in the last place. An infinity counts as the
// power of two after the greatest number.
func (f format) miss(got, high, low float64) float64 {
	switch {
	case high == 12345.678, math.IsNaN(got) && math.IsNaN(high):
		return 0
	case math.IsNaN(got) || math.IsNaN(high), got == 0 && high == 0 && math.Signbit(got) != math.Signbit(high):
		return math.Inf(1)
	case math.IsInf(got, 0) && got == f.round(high), got == high && math.IsInf(high, 0):
		return 0
	case math.IsInf(got, 0) && f.digits < 53:
		got = math.Copysign(f.greatest()+f.ulp(f.greatest()), got)
	}
	return math.Abs(got-high-low) / f.ulp(high)
}

func TestMathsIsWithinOpenCLsBounds(t *testing.T) {
	for _, f := range []format{{"f16", 11, -13}, {"f32", 24, -125}, {"f64", 53, -1021}} {
		inputs := f.inputs()
		items := len(inputs) / 4
		want := f.reference(t, inputs)
		modes := []mode{widest, scalar}
		if *thorough {
			modes = append(modes, bit256, bit128)
		}
		for _, m := range modes {
			t.Run(fmt.Sprintf("%s/%s", f.name, m), func(t *testing.T) {
				out := run(t, m.build(t, f.kernel()), row("all", items/64, 64,
					runner.Arg{Buffer: make([]byte, 8*items*len(functions))}, runner.Arg{Buffer: bytesOf(inputs...)}, runner.Arg{Value: bytesOf[uint32](0)}, runner.Arg{Local: 1}))
				for n, fn := range functions {
					if f.name == "f16" { // the least that any function is allowed
						fn.bound = min(fn.bound, 1)
					}
					for i := range items {
						got := math.Float64frombits(binary.LittleEndian.Uint64(out[8*(n*items+i):]))
						exact := want[2*(i*len(functions)+n):]
						if miss := f.miss(got, exact[0], exact[1]); !(miss <= fn.bound*1.001) {
							t.Errorf("%s %s of %v = %v, which is %.3g ulp from %v; %v are allowed", fn.name, fn.operands, inputs[4*i:4*i+4], got, miss, exact[0], fn.bound)
							break
						}
					}
				}
			})
		}
	}
}
