package lower

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

var (
	mangled         = regexp.MustCompile(`^_Z(\d+)(.+)$`)
	floatConversion = regexp.MustCompile(`^convert_(half|float|double)\d*(?:_rt([ezpn]))?$`)
)

// openCLImport recognises the built-ins of OpenCL C that LLVM's back end leaves
// as calls, under their mangled names, for the driver to supply.
func openCLImport(symbol string) (supplied, bool) {
	m := mangled.FindStringSubmatch(symbol)
	if m == nil {
		return supplied{}, false
	}
	length, err := strconv.Atoi(m[1])
	if err != nil || length >= len(m[2]) {
		return supplied{}, false
	}
	name, signature := m[2][:length], m[2][length:]
	if m := floatConversion.FindStringSubmatch(name); m != nil {
		return convertImport(m[1], m[2], signature[len(signature)-1]), true
	}
	switch name := strings.TrimSuffix(name, "_explicit"); name {
	case "mem_fence", "read_mem_fence", "write_mem_fence":
		return supplied{body: func(f *function, _ []*ir.Value) *ir.Value {
			f.markFence(f.semanticsOfFlags)
			return f.Emit(ir.Fence, ir.Void)
		}}, true
	case "sub_group_barrier":
		return supplied{body: func(f *function, _ []*ir.Value) *ir.Value {
			f.markBarrier(true, f.semanticsOfFlags)
			f.barrier(true)
			return nil
		}}, true
	case "get_fence":
		return supplied{params: params(ir.Ptr), body: func(f *function, x []*ir.Value) *ir.Value {
			const localFence, globalFence = 1, 2
			return f.Do(ir.Select, f.isIn(ir.SpaceLocal, x[0]), ir.Bits(ir.I32, localFence), ir.Bits(ir.I32, globalFence))
		}}, true
	case "atomic_fetch_min", "atomic_fetch_max":
		_, pointee, _ := strings.Cut(signature, "_Atomic")
		t, ok := map[string]ir.Type{"ff": ir.F32, "dd": ir.F64, "Dh": ir.F16}[pointee[:min(len(pointee), 2)]]
		return supplied{params: params(ir.Ptr, t), body: func(f *function, x []*ir.Value) *ir.Value {
			return f.Named(ir.AtomicRMW, "f"+strings.TrimPrefix(name, "atomic_fetch_"), t, x...)
		}}, ok
	}
	for _, prefix := range []string{"atomic_", "atom_"} {
		if op, ok := strings.CutPrefix(name, prefix); ok {
			return legacyAtomic(op, signature[len(signature)-1])
		}
	}
	return supplied{}, false
}

// convertImport takes a type's name, the letter of a rounding mode or none, and
// the letter that mangles the operand's type.
func convertImport(to, mode string, letter byte) supplied {
	c := conversion{to: map[string]ir.Type{"half": ir.F16, "float": ir.F32, "double": ir.F64}[to], rounding: rounding(strings.Index("ezpn", mode))}
	return supplied{vector: true, body: func(f *function, x []*ir.Value) *ir.Value {
		if x[0].Type.IsFloat() {
			return f.floatToFloat(c, x[0])
		}
		return f.intToFloat(c, f.asInt(x[0]), strings.IndexByte("acsil", letter) >= 0)
	}}
}

// legacyAtomic supplies an atomic of OpenCL 1.2, whose last parameter has the
// type that the letter mangles.
func legacyAtomic(op string, letter byte) (supplied, bool) {
	t, ok := map[byte]ir.Type{'i': ir.I32, 'j': ir.I32, 'f': ir.I32, 'l': ir.I64, 'm': ir.I64}[letter]
	sign := "u"
	if letter == 'i' || letter == 'l' {
		sign = "s"
	}
	if op == "cmpxchg" {
		return supplied{params: params(ir.Ptr, t, t), body: func(f *function, x []*ir.Value) *ir.Value {
			f.markRelaxed()
			return f.Emit(ir.AtomicCAS, t, x...)
		}}, ok
	}
	name := map[string]string{
		"add": "add", "sub": "sub", "inc": "add", "dec": "sub", "and": "and", "or": "or", "xor": "xor",
		"xchg": "exchange", "min": sign + "min", "max": sign + "max",
	}[op]
	s := supplied{params: params(ir.Ptr, t)}
	if op == "inc" || op == "dec" {
		s.params = params(ir.Ptr)
	}
	s.body = func(f *function, x []*ir.Value) *ir.Value {
		f.markRelaxed()
		return f.Named(ir.AtomicRMW, name, t, append(x, ir.Bits(t, 1))[:2]...)
	}
	return s, ok && name != ""
}
