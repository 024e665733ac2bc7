package pass

import (
	"fmt"
	"math"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// expansion emits the code for an intrinsic on scalar operands. It returns one value for each member of the
// result.
type expansion func(b llvm.Builder, result llvm.Type, x []llvm.Value) []llvm.Value

// expansions has the intrinsics that the back end of clang 22 or 23 fails on, or miscompiles.
var expansions = map[string]expansion{
	"exp10":        builtins("exp10"),
	"ldexp":        builtins("ldexp"),
	"minimumnum":   builtins("fmin"),
	"maximumnum":   builtins("fmax"),
	"sincos":       builtins("sin", "cos"),
	"sincospi":     builtins("sinpi", "cospi"),
	"frexp":        withSecondResult("frexp"),
	"modf":         withSecondResult("modf"),
	"minimum":      extremum(llvm.FloatLess, llvm.Or),
	"maximum":      extremum(llvm.FloatGreater, llvm.And),
	"lrint":        roundToInteger,
	"llrint":       roundToInteger,
	"canonicalize": func(_ llvm.Builder, _ llvm.Type, x []llvm.Value) []llvm.Value { return x },
	"fptosi.sat":   saturate(true),
	"fptoui.sat":   saturate(false),

	"bitreverse":         reverseBits,
	"fshl":               funnelShift(llvm.Shl),
	"fshr":               funnelShift(llvm.LShr),
	"sshl.sat":           shiftAndSaturate(llvm.AShr),
	"ushl.sat":           shiftAndSaturate(llvm.LShr),
	"uadd.with.overflow": addWithOverflow(llvm.Add, false),
	"sadd.with.overflow": addWithOverflow(llvm.Add, true),
	"usub.with.overflow": addWithOverflow(llvm.Sub, false),
	"ssub.with.overflow": addWithOverflow(llvm.Sub, true),
	"umul.with.overflow": multiplyWithOverflow(llvm.ZExt),
	"smul.with.overflow": multiplyWithOverflow(llvm.SExt),

	"ptrmask":  maskPointer,
	"prefetch": func(llvm.Builder, llvm.Type, []llvm.Value) []llvm.Value { return nil },
	"get.rounding": func(_ llvm.Builder, result llvm.Type, _ []llvm.Value) []llvm.Value {
		const toNearest = 1
		return one(result.Const(toNearest))
	},
}

func one(v llvm.Value) []llvm.Value { return []llvm.Value{v} }

// expandIntrinsics replaces each call of an intrinsic in expansions by simpler operations:
//
//	{%s, %o} = llvm.uadd.with.overflow(%a, %b)   =>   %s = add %a, %b
//	                                                  %o = icmp ult %s, %b
//
// Each expansion computes the result that LLVM's Language Reference defines for the intrinsic.
func (u *unit) expandIntrinsics() {
	for _, f := range u.Functions() {
		expand := expansionOf(f)
		if expand == nil {
			continue
		}
		for _, call := range f.Users() {
			u.Replace(call, func(b llvm.Builder) llvm.Value { return expandCall(b, call, expand) })
		}
		f.Erase()
	}
}

// expansionOf returns an intrinsic's expansion, or nil. It ignores the name's type suffixes, as in
// llvm.ldexp.f32.i32.
func expansionOf(f llvm.Value) expansion {
	name, ok := strings.CutPrefix(f.Name(), "llvm.")
	if !ok {
		return nil
	}
	for ok && expansions[name] == nil {
		end := strings.LastIndexByte(name, '.')
		name = name[:max(end, 0)]
		ok = end > 0
	}
	return expansions[name]
}

// expandCall applies an expansion to a call, lane by lane if the call is on vectors.
func expandCall(b llvm.Builder, call llvm.Value, expand expansion) llvm.Value {
	types := []llvm.Type{call.Type()}
	if call.Type().Kind() == llvm.StructKind {
		types = call.Type().Members()
	}
	var results []llvm.Value
	if types[0].Kind() != llvm.VectorKind {
		results = expand(b, types[0], call.Args())
	} else {
		results = eachLane(b, types, call.Args(), expand)
	}
	switch len(results) {
	case 0:
		return llvm.Value{}
	case 1:
		return results[0]
	}
	// The back end mishandles structures in registers, so each extractvalue is replaced by the member itself.
	for _, user := range call.Users() {
		if user.Opcode() == llvm.ExtractValue {
			user.ReplaceUses(results[user.Indexes()[0]])
			user.Erase()
		}
	}
	whole := call.Type().Undef()
	for i := 0; i < len(results) && len(call.Users()) > 0; i++ {
		whole = b.WithMember(whole, i, results[i])
	}
	return whole
}

func eachLane(b llvm.Builder, types []llvm.Type, args []llvm.Value, expand expansion) (vectors []llvm.Value) {
	for _, t := range types {
		vectors = append(vectors, t.Undef())
	}
	for lane := range types[0].Lanes() {
		var scalars []llvm.Value
		for _, arg := range args {
			if arg.Type().Kind() == llvm.VectorKind {
				arg = b.Lane(arg, lane)
			}
			scalars = append(scalars, arg)
		}
		for i, result := range expand(b, types[0].Element(), scalars) {
			vectors[i] = b.WithLane(vectors[i], lane, result)
		}
	}
	return vectors
}

// builtin calls an OpenCL.std instruction, through the mangled name that the back end recognises.
func builtin(b llvm.Builder, name string, args ...llvm.Value) llvm.Value {
	return callBuiltin(b, name, "", args)
}

// callBuiltin is like builtin. If an argument is a pointer, pointee is the mangling of the type that it points
// to.
func callBuiltin(b llvm.Builder, name, pointee string, args []llvm.Value) llvm.Value {
	symbol := fmt.Sprintf("_Z%d__spirv_ocl_%s", len("__spirv_ocl_"+name), name)
	var types []llvm.Type
	for _, arg := range args {
		types = append(types, arg.Type())
		if arg.Type().Kind() == llvm.PointerKind {
			symbol += "P" + pointee
		} else {
			symbol += letterOf(arg.Type())
		}
	}
	return b.Call(b.Function(symbol, llvm.Signature(types[0], types...)), args...)
}

// manglings has the Itanium C++ mangling of each scalar type that a built-in takes.
var manglings = map[llvm.TypeKind]string{llvm.HalfKind: "Dh", llvm.FloatKind: "f", llvm.DoubleKind: "d", llvm.IntKind: "i"}

func letterOf(t llvm.Type) string {
	return manglings[t.Kind()]
}

// builtins computes each member of the result with its own OpenCL.std instruction.
func builtins(names ...string) expansion {
	return func(b llvm.Builder, _ llvm.Type, x []llvm.Value) (results []llvm.Value) {
		for _, name := range names {
			results = append(results, builtin(b, name, x...))
		}
		return results
	}
}

// withSecondResult expands frexp and modf, which return their second result through a pointer in OpenCL.std.
// frexp's is an int, and modf's has the type of its first.
func withSecondResult(name string) expansion {
	return func(b llvm.Builder, result llvm.Type, x []llvm.Value) []llvm.Value {
		second := result
		if name == "frexp" {
			second = b.Int(32)
		}
		variable := b.Local(b.CurrentFunction(), second)
		first := callBuiltin(b, name, letterOf(second), []llvm.Value{x[0], variable})
		return []llvm.Value{first, b.Load(second, variable)}
	}
}

// extremum expands IEEE 754's minimum or maximum. Unlike fmin and fmax, these propagate a NaN, and order -0
// below +0.
func extremum(wins llvm.Predicate, joinZeros llvm.Opcode) expansion {
	return func(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
		bits := b.Int(8 * int(b.Size(t)))
		joined := b.Binary(joinZeros, b.Cast(llvm.BitCast, x[0], bits), b.Cast(llvm.BitCast, x[1], bits))
		result := b.Select(b.Compare(wins, x[0], x[1]), x[0], x[1])
		result = b.Select(b.Compare(llvm.FloatEqual, x[0], x[1]), b.Cast(llvm.BitCast, joined, t), result)
		return one(b.Select(b.Compare(llvm.Unordered, x[0], x[1]), t.Real(math.NaN()), result))
	}
}

func roundToInteger(b llvm.Builder, result llvm.Type, x []llvm.Value) []llvm.Value {
	return one(b.Cast(llvm.FPToSI, builtin(b, "rint", x[0]), result))
}

// saturate expands a saturating conversion from a float. It rounds towards zero, clamps to the integer's range,
// and turns a NaN into zero.
func saturate(signed bool) expansion {
	return func(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
		value := x[0]
		if value.Type().Kind() == llvm.HalfKind {
			value = b.Cast(llvm.FPExt, value, b.Float())
		}
		op := llvm.FPToUI
		magnitude := t.Bits()
		least := t.Const(0)
		low := 0.0
		if signed {
			op = llvm.FPToSI
			magnitude = t.Bits() - 1
			least = signBit(b, t)
			low = -math.Ldexp(1, magnitude)
		}
		float := value.Type()
		isBelowLimit := b.Compare(llvm.FloatLess, value, float.Real(math.Ldexp(1, magnitude)))
		result := b.Select(isBelowLimit, b.Cast(op, value, t), not(b, least))
		result = b.Select(b.Compare(llvm.FloatGreater, value, float.Real(low)), result, least)
		return one(b.Select(b.Compare(llvm.Unordered, value, value), t.Const(0), result))
	}
}

func signBit(b llvm.Builder, t llvm.Type) llvm.Value {
	return b.Binary(llvm.Shl, t.Const(1), t.Const(uint64(t.Bits()-1)))
}

func not(b llvm.Builder, v llvm.Value) llvm.Value {
	return b.Binary(llvm.Xor, v, b.Binary(llvm.Sub, v.Type().Const(0), v.Type().Const(1)))
}

// reverseBits swaps adjacent bits, adjacent pairs, and so on up to halves. It works in a type whose width is a
// power of two.
func reverseBits(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
	wide := b.Int(32)
	for wide.Bits() < t.Bits() {
		wide = b.Int(2 * wide.Bits())
	}
	value := b.Cast(llvm.ZExt, x[0], wide)
	mask := not(b, wide.Const(0))
	for distance := wide.Bits() / 2; distance > 0; distance /= 2 {
		shift := wide.Const(uint64(distance))
		mask = b.Binary(llvm.Xor, mask, b.Binary(llvm.Shl, mask, shift)) // the lower half of each run of 2×distance bits
		up := b.Binary(llvm.Shl, b.Binary(llvm.And, value, mask), shift)
		value = b.Binary(llvm.Or, up, b.Binary(llvm.And, b.Binary(llvm.LShr, value, shift), mask))
	}
	return one(b.Cast(llvm.Trunc, b.Binary(llvm.LShr, value, wide.Const(uint64(wide.Bits()-t.Bits()))), t))
}

// shiftAndSaturate expands a saturating left shift. The shift has overflowed if shifting back doesn't restore
// the operand.
func shiftAndSaturate(back llvm.Opcode) expansion {
	return func(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
		shifted := b.Binary(llvm.Shl, x[0], x[1])
		limit := not(b, t.Const(0))
		if back == llvm.AShr {
			limit = b.Select(b.Compare(llvm.SLess, x[0], t.Const(0)), signBit(b, t), not(b, signBit(b, t)))
		}
		return one(b.Select(b.Compare(llvm.Equal, b.Binary(back, shifted, x[1]), x[0]), shifted, limit))
	}
}

func addWithOverflow(op llvm.Opcode, signed bool) expansion {
	return func(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
		result := b.Binary(op, x[0], x[1])
		sum, left := result, x[0]
		if op == llvm.Sub { // a - b = c overflows exactly when c + b = a does
			sum, left = x[0], result
		}
		if !signed {
			return []llvm.Value{result, b.Compare(llvm.ULess, sum, x[1])}
		}
		differsFromBoth := b.Binary(llvm.And, b.Binary(llvm.Xor, sum, left), b.Binary(llvm.Xor, sum, x[1]))
		return []llvm.Value{result, b.Compare(llvm.SLess, differsFromBoth, t.Const(0))}
	}
}

// multiplyWithOverflow detects overflow by comparing the full product with the extension of its low half.
func multiplyWithOverflow(extend llvm.Opcode) expansion {
	return func(b llvm.Builder, t llvm.Type, x []llvm.Value) []llvm.Value {
		if t.Bits() != 64 {
			wide := b.Int(max(64, 2*t.Bits()))
			product := b.Binary(llvm.Mul, b.Cast(extend, x[0], wide), b.Cast(extend, x[1], wide))
			low := b.Cast(llvm.Trunc, product, t)
			return []llvm.Value{low, b.Compare(llvm.NotEqual, b.Cast(extend, low, wide), product)}
		}
		low := b.Binary(llvm.Mul, x[0], x[1])
		symbol := "_Z20__spirv_ocl_u_mul_himm"
		expected := t.Const(0)
		if extend == llvm.SExt {
			symbol = "_Z20__spirv_ocl_s_mul_hill"
			expected = b.Binary(llvm.AShr, low, t.Const(63))
		}
		high := b.Call(b.Function(symbol, llvm.Signature(t, t, t)), x...)
		return []llvm.Value{low, b.Compare(llvm.NotEqual, high, expected)}
	}
}

// maskPointer expands ptrmask as an offset from the original pointer.
func maskPointer(b llvm.Builder, _ llvm.Type, x []llvm.Value) []llvm.Value {
	address := b.Cast(llvm.PtrToInt, x[0], x[1].Type())
	return one(b.Element(b.Int(8), x[0], b.Binary(llvm.Sub, b.Binary(llvm.And, address, x[1]), address)))
}
