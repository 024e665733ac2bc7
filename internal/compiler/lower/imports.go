package lower

import (
	"math"
	"regexp"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// importedVariables are those that C++ code names but never reads, with sizes
// that cover the addresses taken in them.
var importedVariables = map[string]uint64{
	"_ZSt7nothrow":                              8,
	"__dso_handle":                              8,
	"_ZTVN10__cxxabiv117__class_type_infoE":     32,
	"_ZTVN10__cxxabiv120__si_class_type_infoE":  32,
	"_ZTVN10__cxxabiv121__vmi_class_type_infoE": 32,
}

// supplied is a function that the device gives to images that import it.
type supplied struct {
	params []ir.Type // the leading ones; the rest are ignored
	body   laneOp    // returns the result, or nil
	vector bool      // body takes one parameter, and is applied to each lane of it
	trap   string    // without a body: the message that fails the launch, a format for the parameters

	// whole stands for all the above. It takes every parameter, and returns every result.
	whole func(f *function, x []*ir.Value) []*ir.Value
}

func params(types ...ir.Type) []ir.Type { return types }

// host calls a function of the driver's zecpu_environment.
func host(name string, t ir.Type) laneOp {
	return func(f *function, x []*ir.Value) *ir.Value { return f.Named(ir.Host, name, t, x...) }
}

// libraryPrimitives replace the portable bodies that the device library brings.
// Its src/device.cpp has their contracts. translator.go adds functions that other compilers bring.
var libraryPrimitives = map[string]supplied{
	"__zeoffload_write":      {params: params(ir.I32, ir.Ptr, ir.I64, ir.I32), body: host("write", ir.Void)},
	"__zeoffload_exit":       {params: params(ir.I32), trap: "called exit(%d)"},
	"__zeoffload_fail":       {params: params(ir.Ptr), trap: "%s"},
	"__zeoffload_reallocate": {params: params(ir.Ptr, ir.I64, ir.I64), body: host("reallocate", ir.Ptr)},
	"__zeoffload_thread":     {body: host("thread", ir.I32)},
	"__zeoffload_try_lock":   {params: params(ir.Ptr), body: host("try_lock", ir.I32)},

	// These are in OpenMP's runtime.h, but for the last, which the clang plugin writes.
	"__zeoffload_mark_region":      independent(ir.RegionStart),
	"__zeoffload_mark_loop":        independent(ir.LoopStart),
	"__zeoffload_mark_chunk_start": independent(ir.ChunkStart),
	"__zeoffload_mark_chunk_end":   independent(ir.ChunkEnd),
	"__zeoffload_mark_simd":        independent(ir.SimdStart),
}

func independent(kind uint64) supplied {
	return supplied{params: params(ir.I64, ir.I64), body: func(f *function, x []*ir.Value) *ir.Value { return f.With(ir.Independent, kind, ir.I64, x...) }}
}

var suppliedFunctions = map[string]supplied{}

func init() {
	add := func(s supplied, names ...string) {
		for _, name := range names {
			suppliedFunctions[name] = s
		}
	}
	block := func(op ir.Op) laneOp {
		return func(f *function, x []*ir.Value) *ir.Value {
			f.Emit(op, ir.Void, x...)
			return x[0]
		}
	}
	add(supplied{params: params(ir.I64), body: host("malloc", ir.Ptr)}, "malloc", "_Znwm", "_Znam", "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t")
	add(supplied{params: params(ir.Ptr), body: host("free", ir.Void)}, "free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm")
	add(supplied{params: params(ir.Ptr, ir.Ptr, ir.I64), body: block(ir.MemCopy)}, "memcpy", "memmove")
	add(supplied{params: params(ir.Ptr, ir.I8, ir.I64), body: block(ir.MemSet)}, "memset")
	add(supplied{params: params(ir.Ptr, ir.Ptr, ir.I64), body: compareBytes}, "memcmp", "bcmp")
	add(supplied{params: params(ir.Ptr), body: stringLength}, "strlen")
	add(supplied{params: params(ir.Ptr), body: host("acquire_guard", ir.I32)}, "__cxa_guard_acquire")
	add(supplied{params: params(ir.Ptr), body: releaseGuard}, "__cxa_guard_release")
	add(supplied{trap: "called a pure virtual function"}, "__cxa_pure_virtual", "__cxa_deleted_virtual")
	for name, space := range map[string]uint64{"__to_global": ir.SpaceGlobal, "__to_local": ir.SpaceLocal, "__to_private": ir.SpacePrivate} {
		add(supplied{params: params(ir.Ptr), body: func(f *function, x []*ir.Value) *ir.Value { return f.onlyIn(space, x[0]) }}, name)
	}
	// OpenMP's device runtime has no clock of its own, as SPIR-V has none that counts time.
	add(supplied{body: host("time", ir.F64)}, "omp_get_wtime")
	add(supplied{body: func(*function, []*ir.Value) *ir.Value { return ir.Bits(ir.F64, math.Float64bits(1e-9)) }}, "omp_get_wtick")
	add(supplied{trap: "called abort"}, "abort")
	add(supplied{trap: "called std::terminate"}, "_ZSt9terminatev")
	add(supplied{params: params(ir.Ptr, ir.I32, ir.Ptr, ir.Ptr), trap: "%1$s:%2$u: %3$s: assertion failed: %4$s"},
		"_ZSt21__glibcxx_assert_failPKciS0_S0_")
	add(supplied{params: params(ir.Ptr, ir.Ptr, ir.I32), trap: "%2$s:%3$u: assertion failed: %1$s"}, "__assert_fail")
}

// libraryThrow matches such as std::__throw_length_error(char const*).
var libraryThrow = regexp.MustCompile(`^_ZSt\d+__throw_([a-z_]+)(?:v|i|PKcz?)$`)

// supply gives a body to the imported function id.
func (f *function) supply(id spirv.ID) {
	name := f.src.Name(id)
	switch present, listed := f.link.Host[name]; {
	case present:
		f.callHost(name)
		return
	case listed:
		f.callAbsent()
		return
	}
	s, ok := suppliedFunctions[name]
	if !ok {
		s, ok = mathImport(name)
	}
	if !ok {
		s, ok = openCLImport(name)
	}
	if m := libraryThrow.FindStringSubmatch(name); !ok && m != nil {
		s = supplied{trap: "the C++ library threw " + m[1] + ", and a device has no exceptions"}
		ok = true
	}
	if !ok {
		f.noteUnresolved(id)
		f.callAbsent()
		return
	}
	f.define(s)
}

// define gives the function the body of s.
func (f *function) define(s supplied) {
	all := f.Func.Params()
	if s.whole != nil {
		f.Block.Exit = ir.Exit{Kind: ir.Return, Args: f.asAll(f.Func.Results, s.whole(f, all))}
		return
	}
	if s.vector {
		f.Block.Exit = ir.Exit{Kind: ir.Return, Args: f.asAll(f.Func.Results, each(all, func(x *ir.Value) *ir.Value { return s.body(f, one(x)) }))}
		return
	}
	args := f.asAll(s.params, all[:min(len(all), len(s.params))])
	if s.body == nil {
		f.Block.Exit = ir.Exit{Kind: ir.Trap, Text: s.trap, Args: args}
		return
	}
	results := zeros(f.Func.Results)
	if v := s.body(f, args); v != nil && v.Type != ir.Void && len(results) == 1 {
		results[0] = f.as(results[0].Type, v)
	}
	f.Block.Exit = ir.Exit{Kind: ir.Return, Args: results}
}

// mathImport recognises those of C's maths functions that OpenCL.std has too.
func mathImport(name string) (supplied, bool) {
	t := ir.F64
	op, ok := floatFunctions[name]
	if base, single := strings.CutSuffix(name, "f"); !ok && single {
		t = ir.F32
		op, ok = floatFunctions[base]
	}
	return supplied{params: params(t, t, t)[:op.arity], body: op.lane}, ok
}

func compareBytes(f *function, x []*ir.Value) *ir.Value {
	zero := ir.Bits(ir.I32, 0)
	byteAt := func(p, i *ir.Value) *ir.Value { return f.as(ir.I32, f.load(ir.I8, f.element(p, i, 1), false)) }
	return f.While([]*ir.Value{ir.Bits(ir.I64, 0), zero},
		func(s []*ir.Value) *ir.Value { return f.Do(ir.And, f.Do(ir.ULt, s[0], x[2]), f.Do(ir.Eq, s[1], zero)) },
		func(s []*ir.Value) []*ir.Value {
			return []*ir.Value{f.DoImm(ir.Add, s[0], 1), f.Do(ir.Sub, byteAt(x[0], s[0]), byteAt(x[1], s[0]))}
		})[1]
}

func stringLength(f *function, x []*ir.Value) *ir.Value {
	return f.While(one(ir.Bits(ir.I64, 0)),
		func(s []*ir.Value) *ir.Value { return f.load(ir.Bool, f.element(x[0], s[0], 1), false) },
		func(s []*ir.Value) []*ir.Value { return one(f.DoImm(ir.Add, s[0], 1)) })[0]
}

// releaseGuard sets the first byte of a static local's guard, which by the Itanium
// ABI says that the object is built. It clears the next three, which named the builder.
func releaseGuard(f *function, x []*ir.Value) *ir.Value {
	return f.Named(ir.AtomicRMW, "exchange", ir.I32, x[0], ir.Bits(ir.I32, 1))
}
