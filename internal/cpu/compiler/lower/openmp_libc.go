package lower

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

// libcImports are the functions of the C library that OpenMP programs call
// beyond suppliedFunctions. Most are in cgen/openmp_libc.h.
var libcImports = map[string]supplied{}

func init() {
	inC := func(names string, result ir.Type, types ...ir.Type) {
		for name := range strings.FieldsSeq(names) {
			libcImports[name] = supplied{params: types, body: func(f *function, x []*ir.Value) *ir.Value {
				return f.Named(ir.OpenMP, name, result, x...)
			}}
		}
	}
	inC("strcmp", ir.I32, ir.Ptr, ir.Ptr)
	inC("strncmp", ir.I32, ir.Ptr, ir.Ptr, ir.I64)
	inC("strcpy strcat strstr", ir.Ptr, ir.Ptr, ir.Ptr)
	inC("strncpy", ir.Ptr, ir.Ptr, ir.Ptr, ir.I64)
	inC("strchr strrchr", ir.Ptr, ir.Ptr, ir.I32)
	inC("memchr", ir.Ptr, ir.Ptr, ir.I32, ir.I64)
	inC("calloc", ir.Ptr, ir.I64, ir.I64)
	inC("puts", ir.I32, ir.Ptr)
	inC("putchar", ir.I32, ir.I32)
	// glibc's putchar is putc(c, stdout), and there is no other stream to name.
	libcImports["putc"], importedVariables["stdout"] = libcImports["putchar"], 8

	for _, c := range []struct {
		t              ir.Type
		letter, suffix string
	}{{ir.F32, "s", "f"}, {ir.F64, "d", ""}} {
		each := func(names string) string { return strings.ReplaceAll(names+" ", " ", c.suffix+" ") }
		inC("__mul"+c.letter+"c3 __div"+c.letter+"c3", ir.Void, ir.Ptr, c.t, c.t, c.t, c.t)
		inC(each("cabs carg"), c.t, ir.Ptr)
		inC(each("cexp clog csqrt csin ccos ctan"), ir.Void, ir.Ptr, ir.Ptr)
		inC(each("cpow"), ir.Void, ir.Ptr, ir.Ptr, ir.Ptr)
		addMathWithIntegers(c.t, c.suffix)
	}

	for names, t := range map[string]ir.Type{"abs": ir.I32, "labs llabs": ir.I64} {
		for name := range strings.FieldsSeq(names) {
			libcImports[name] = supplied{params: params(t), body: func(f *function, x []*ir.Value) *ir.Value {
				return f.Do(ir.Select, f.DoImm(ir.SLt, x[0], 0), f.Do(ir.Sub, ir.Bits(t, 0), x[0]), x[0])
			}}
		}
	}

	// new and delete for a type with an alignment of its own.
	one, defaultAllocator := ompConstant(ir.I64, 1), ompConstant(ir.I64, 1)
	for _, kind := range [][2]string{{"nw", "dl"}, {"na", "da"}} {
		libcImports["_Z"+kind[0]+"mSt11align_val_t"] = supplied{
			params: params(ir.I64, ir.I64), body: laneOp(ompCall("alloc", ir.Ptr, ompLong(1), one, ompLong(0), defaultAllocator, ompZero)),
		}
		for _, size := range []string{"", "m"} {
			libcImports["_Z"+kind[1]+"Pv"+size+"St11align_val_t"] = supplied{params: params(ir.Ptr), body: laneOp(ompCall("free", ir.Void, ompPointer(0)))}
		}
	}
}

// addMathWithIntegers adds the maths functions that mathImport can't, as not all their operands are floats.
func addMathWithIntegers(t ir.Type, suffix string) {
	add := func(names string, body laneOp, types ...ir.Type) {
		for name := range strings.FieldsSeq(names) {
			libcImports[name+suffix] = supplied{params: types, body: body}
		}
	}
	rounded := func(how string) laneOp {
		return func(f *function, x []*ir.Value) *ir.Value { return f.Emit(ir.FToS, ir.I64, f.math(how, x...)) }
	}
	storing := func(result, output laneOp) laneOp {
		return func(f *function, x []*ir.Value) *ir.Value {
			last := len(x) - 1
			f.Store(x[last], output(f, x[:last]))
			return result(f, x[:last])
		}
	}
	add("lround llround", rounded("round"), t)
	add("lrint llrint", rounded("rint"), t)
	add("ldexp scalbn", libm("ldexp"), t, ir.I32)
	add("ilogb", intHelper("ilogb"), t)
	add("modf", storing(helper("modf"), libm("trunc")), t, ir.Ptr)
	add("frexp", storing(helper("frexp"), intHelper("frexp_exponent")), t, ir.Ptr)
	add("remquo", storing(libm("remainder"), intHelper("remquo_quotient")), t, t, ir.Ptr)
}
