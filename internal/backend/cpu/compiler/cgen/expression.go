package cgen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// templates spell the operations. $0, $1 and $2 are the operands and $T is the
// result's type. Of the first operand, $A is the type, $N its bits, $S the
// signed type, and $W an unsigned type that C won't promote to a signed int.
var templates = map[ir.Op]string{
	ir.Add: "($W)$0 + $1", ir.Sub: "($W)$0 - $1", ir.Mul: "($W)$0 * $1",
	ir.UDiv: "(ZX_NONZERO($1), $0 / $1)", ir.URem: "(ZX_NONZERO($1), $0 % $1)",
	ir.SDiv: "(ZX_NONZERO($1), ($S)$1 == -1 ? -($W)$0 : ($W)(($S)$0 / ($S)$1))",
	ir.SRem: "(ZX_NONZERO($1), ($S)$1 == -1 ? 0 : ($S)$0 % ($S)$1)",
	ir.And:  "$0 & $1", ir.Or: "$0 | $1", ir.Xor: "$0 ^ $1",
	ir.Shl: "($W)$0 << ($1 & ($N - 1))", ir.LShr: "$0 >> ($1 & ($N - 1))", ir.AShr: "($S)$0 >> ($1 & ($N - 1))",
	ir.UMulHi:   "$N < 64 ? (u64)$0 * $1 >> $N % 64 : (u64)((unsigned __int128)$0 * $1 >> 64)",
	ir.SMulHi:   "$N < 64 ? (s64)($S)$0 * ($S)$1 >> $N % 64 : (s64)((__int128)($S)$0 * ($S)$1 >> 64)",
	ir.Clz:      "$0 ? __builtin_clzll($0) - (64 - $N) : $N",
	ir.Ctz:      "$0 ? __builtin_ctzll($0) : $N",
	ir.Popcount: "__builtin_popcountll($0)",

	ir.FAdd: "$0 + $1", ir.FSub: "$0 - $1", ir.FMul: "$0 * $1", ir.FDiv: "$0 / $1", ir.FNeg: "-$0",

	ir.Eq: "$0 == $1", ir.Ne: "$0 != $1", ir.ULt: "$0 < $1", ir.ULe: "$0 <= $1",
	ir.SLt: "($S)$0 < ($S)$1", ir.SLe: "($S)$0 <= ($S)$1",
	ir.FEq: "$0 == $1", ir.FNe: "$0 != $1", ir.FLt: "$0 < $1", ir.FLe: "$0 <= $1",
	ir.Select: "$0 ? $1 : $2",

	ir.UConvert: "($T)$0", ir.SConvert: "($T)($S)$0", ir.FConvert: "($T)$0",
	ir.UToF: "($T)$0", ir.SToF: "($T)($S)$0", ir.FToU: "($T)$0",

	ir.Divisible: "ZX_NONZERO($0)", ir.Independent: "$0",

	ir.PtrAdd: "$0 + (s64)$1", ir.SpaceOf: "zx_space_of(it, $0)",
	ir.Prefetch: "__builtin_prefetch($0)", ir.MemCopy: "__builtin_memmove($0, $1, $2)", ir.MemSet: "__builtin_memset($0, $1, $2)",

	// Every atomic write and fence is a locked instruction on x86. That is also what makes an uncached store visible to other threads.
	ir.AtomicLoad: "__atomic_load_n(($T *)$0, __ATOMIC_SEQ_CST)",
	ir.AtomicCAS:  "__sync_val_compare_and_swap(($T *)$0, $1, $2)",
	ir.Fence:      "__atomic_thread_fence(__ATOMIC_SEQ_CST)",
}

// updates are what the atomic operations make of the old value.
var updates = map[string]string{
	"add": "old + $1", "sub": "old - $1", "and": "old & $1", "or": "old | $1", "xor": "old ^ $1", "exchange": "$1",
	"mul": "(u64)old * $1", "fmul": "old * $1",
	"umin": "$1 < old ? $1 : old", "umax": "$1 > old ? $1 : old",
	"smin": "($R)$1 < ($R)old ? $1 : old", "smax": "($R)$1 > ($R)old ? $1 : old",
	"fmin": "$1 < old || old != old ? $1 : old", "fmax": "$1 > old || old != old ? $1 : old",
	"fadd": "old + $1",
}

func signedName(t ir.Type) string { return "s" + strconv.FormatUint(t.Bits(), 10) }

// expand fills in a template. $R is the signed form of $T.
func (s scope) expand(template string, v *ir.Value) string {
	var out strings.Builder
	for {
		text, rest, found := strings.Cut(template, "$")
		out.WriteString(text)
		if !found {
			return out.String()
		}
		switch key := rest[0]; key {
		case 'T':
			out.WriteString(typeNames[v.Type])
		case 'R':
			out.WriteString(signedName(v.Type))
		case 'A':
			out.WriteString(typeNames[v.Args[0].Type])
		case 'N':
			out.WriteString(strconv.FormatUint(v.Args[0].Type.Bits(), 10))
		case 'S':
			out.WriteString(signedName(v.Args[0].Type))
		case 'W':
			out.WriteString(typeNames[max(v.Args[0].Type, ir.I32)])
		default:
			out.WriteString(s.operand(v.Args[key-'0']))
		}
		template = rest[1:]
	}
}

func (s scope) expression(v *ir.Value) string {
	switch v.Op {
	case ir.Query:
		fact, dimension := v.Queried()
		if fact == ir.GlobalID {
			return fmt.Sprintf("zx_global_id(it, %d)", dimension)
		}
		return fmt.Sprintf("it->facts[%d][%d]", fact, dimension)
	case ir.UDiv, ir.URem, ir.SDiv, ir.SRem:
		if v.Type == ir.I64 && v.Args[1].Op != ir.Const { // many processors take thrice as long over 64 bits
			return s.expand("(($0 | $1) >> 32 ? "+templates[v.Op]+" : (ZX_NONZERO($1), (u32)$0 "+infix[v.Op]+" (u32)$1))", v)
		}
	case ir.UConvert, ir.SConvert:
		if v.Type == ir.Bool { // it has one bit, though its C type has eight
			return s.expand("$0 & 1", v)
		}
	case ir.FToS:
		return s.expand("($T)($R)$0", v)
	case ir.Bitcast:
		if v.Type.IsFloat() || v.Args[0].Type.IsFloat() {
			return s.expand("ZX_BITCAST($A, $T, $0)", v)
		}
		return s.expand("($T)$0", v)
	case ir.Load:
		return s.place(v, v.Type)
	case ir.Store:
		return s.place(v, v.Args[1].Type) + " = " + s.operand(v.Args[1])
	case ir.AtomicRMW:
		return s.expand(atomicTemplate(v), v)
	case ir.AtomicCAS:
		if v.Unshared {
			return s.expand("ZX_UPDATE_UNSHARED($T, $0, old == $1 ? $2 : old)", v)
		}
	case ir.Math:
		return s.mathName(v) + "(" + s.list(v.Args)[2:] + ")"
	case ir.Host:
		return "it->env->" + v.Name + "(" + strings.TrimPrefix(s.list(v.Args), ", ") + ")"
	case ir.Check:
		s.headers[checks] = true
		return "zx_check_" + v.Name + "(it" + s.list(v.Args) + ")"
	case ir.Call:
		return s.callee(v.Func) + "(it" + s.list(v.Args) + ")"
	case ir.CallIndirect:
		var params strings.Builder
		for _, arg := range v.Args[1:] {
			params.WriteString(", " + typeNames[arg.Type])
		}
		return fmt.Sprintf("((%s (*)(const zx_item *%s))%s)(it%s)", s.resultType(v.Results), &params, s.operand(v.Args[0]), s.list(v.Args[1:]))
	case ir.Result:
		if len(v.Args[0].Results) == 1 {
			return s.operand(v.Args[0])
		}
		return fmt.Sprintf("%s.m%d", s.operand(v.Args[0]), v.Imm)
	}
	return s.expand(templates[v.Op], v)
}

func (s scope) place(access *ir.Value, t ir.Type) string {
	qualifier := ""
	if access.Volatile {
		qualifier = "volatile "
	}
	return fmt.Sprintf("*(%sm_%s *)%s", qualifier, typeNames[t], s.operand(access.Args[0]))
}

func atomicTemplate(v *ir.Value) string {
	if v.Unshared {
		return "ZX_UPDATE_UNSHARED($T, $0, " + updates[v.Name] + ")"
	}
	switch v.Name {
	case "exchange":
		return "__atomic_exchange_n(($T *)$0, $1, __ATOMIC_SEQ_CST)"
	case "add", "sub", "and", "or", "xor":
		return "__atomic_fetch_" + v.Name + "(($T *)$0, $1, __ATOMIC_SEQ_CST)"
	}
	return "ZX_UPDATE($T, $0, " + updates[v.Name] + ")"
}

func (s scope) mathName(v *ir.Value) string {
	name := v.Name
	s.callsMaths = true
	if v.Type == ir.F32 {
		name += "f"
	}
	if strings.HasPrefix(name, "zx_") {
		s.headers[maths] = true
		return name
	}
	return "__builtin_" + name
}
