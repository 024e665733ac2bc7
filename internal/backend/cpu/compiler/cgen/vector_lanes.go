package cgen

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// acrossLanes prints an instruction that goes through the lanes one by one. It copies its vectors to arrays.
func (s scope) acrossLanes(v *ir.Value) {
	array := func(name string, t ir.Type, parts ...string) {
		s.printf("union { %s parts[%d]; %s lanes[%d]; } %s = {{%s}};",
			kindOf(t).name, s.parts(t), typeNames[t.Lane()], s.f.Lanes, name, strings.Join(parts, ", "))
	}
	s.printf("{")
	scalar := *v
	scalar.Type = v.Type.Lane()
	scalar.Args = nil
	var bits []string
	for i, arg := range v.Args {
		switch name := fmt.Sprintf("x%d", i); {
		case arg.Type == ir.LaneMask:
			for n, part := range s.allParts(arg) {
				bits = append(bits, fmt.Sprintf("ZX_BITS(%s) << %d", part, n*s.options.Lanes))
			}
			continue
		case v.Unshared && baseAndIndex(arg) != nil: // so the vectors of whole addresses are not needed
			at := baseAndIndex(arg)
			array(name, at.index.Type, s.allParts(at.index)...)
			arg = &ir.Value{Op: ir.Param, Type: ir.Ptr}
			s.aliases[arg] = fmt.Sprintf("(%s + (s64)(%s)%s.lanes[l] * %d)", s.operand(at.base), at.indexType, name, at.scale)
		case arg.Type.IsVector():
			array(name, arg.Type, s.allParts(arg)...)
			arg = &ir.Value{Op: ir.Param, Type: arg.Type.Lane()}
			s.aliases[arg] = name + ".lanes[l]"
		}
		scalar.Args = append(scalar.Args, arg)
	}
	if v.Type.IsVector() {
		array("r", v.Type, "{0}")
	}
	switch lanes := strings.Join(bits, " | "); v.Op {
	case ir.Pick:
		s.printf("u64 l = __builtin_ctzll(%s); v%d = %s;", lanes, s.values[v], s.operand(scalar.Args[0]))
	case ir.LaneBits:
		s.printf("v%d = %s;", s.values[v], lanes)
	default:
		scalar.Op = ir.Op(v.Imm)
		if scalar.Op == ir.MemCopy && v.Args[0].Type.IsVector() && v.Args[1].Type.IsVector() && !v.Args[2].Type.IsVector() {
			s.printf("zx_copy_each(x0.lanes, x1.lanes, %s, %s);", s.operand(v.Args[2]), lanes)
			break
		}
		statement := s.expression(&scalar) + ";"
		if v.Type != ir.Void {
			statement = "r.lanes[l] = " + statement
		}
		if scalar.Op.IsCheap() && !scalar.Op.IsConversion() { // harmless in masked-off lanes, and the C compiler may have vectors for them
			s.printf("for (int l = 0; l < %d; l++) %s", s.f.Lanes, statement)
			break
		}
		switch atomic := scalar.Op == ir.AtomicRMW || scalar.Op == ir.AtomicCAS; {
		case atomic && v.Unshared: // so cheap that the loop would be most of the work
			if v.Args[0].Type.IsVector() {
				s.printf("ZX_IN_MEMORY(x0);")
			}
			s.printf(`if ((%s) == ~0ull >> %d) { _Pragma("GCC unroll 16") for (int l = 0; l < %d; l++) %s } else `, lanes, 64-s.f.Lanes, s.f.Lanes, statement)
		case atomic && v.Args[0].Type.IsVector(): // locked operations would miss the cache one after another
			s.printf("ZX_FOR_LANES(l, %s) __builtin_prefetch(x0.lanes[l], 1);", lanes)
			// A load can't be reordered before a locked operation, so each address is read an iteration ahead.
			statement = strings.ReplaceAll(statement, "x0.lanes[l]", "at")
			s.printf("ptr next = x0.lanes[__builtin_ctzll(%s | 1ull << %d)];", lanes, s.f.Lanes-1)
			statement = fmt.Sprintf("{ ptr at = next; next = x0.lanes[__builtin_ctzll(left_ & left_ - 1 | 1ull << %d)]; %s }", s.f.Lanes-1, statement)
		}
		s.printf("ZX_FOR_LANES(l, %s) %s", lanes, statement)
	}
	for i := 0; v.Type.IsVector() && i < s.parts(v.Type); i++ {
		s.printf("%s = r.parts[%d];", s.part(v, i), i)
	}
	s.printf("}")
}

// indexed is a vector of addresses that are base + index × scale.
type indexed struct {
	base, index *ir.Value
	indexType   string
	scale       int64
}

// baseAndIndex takes a vector of addresses apart, if they have one base and indexes of 32 bits. Otherwise it returns nil.
func baseAndIndex(p *ir.Value) *indexed {
	if p.Op != ir.PtrAdd || !p.Type.IsVector() || p.Args[0].Op != ir.Splat {
		return nil
	}
	offset, scale := p.Args[1], int64(1)
	if offset.Op == ir.Mul && offset.Args[1].Op == ir.Const && uint64(offset.Args[1].Int()) < 1<<16 {
		offset, scale = offset.Args[0], offset.Args[1].Int()
	}
	if !offset.Extends() || offset.Args[0].Type != ir.Vector|ir.I32 {
		return nil
	}
	return &indexed{p.Args[0].Args[0], offset.Args[0], map[ir.Op]string{ir.UConvert: "u32", ir.SConvert: "s32"}[offset.Op], scale}
}
