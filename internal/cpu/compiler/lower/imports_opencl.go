package lower

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

var mangled = regexp.MustCompile(`^_Z(\d+)(.+)$`)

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
	for _, prefix := range []string{"atomic_", "atom_"} {
		if op, ok := strings.CutPrefix(name, prefix); ok {
			return legacyAtomic(op, signature[len(signature)-1])
		}
	}
	return supplied{}, false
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
		return supplied{params: params(ir.Ptr, t, t), body: func(f *function, x []*ir.Value) *ir.Value { return f.Emit(ir.AtomicCAS, t, x...) }}, ok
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
		return f.Named(ir.AtomicRMW, name, t, append(x, ir.Bits(t, 1))[:2]...)
	}
	return s, ok && name != ""
}
