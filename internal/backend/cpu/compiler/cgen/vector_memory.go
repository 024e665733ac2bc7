package cgen

import (
	"fmt"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// vectorAccess loads or stores part i of a value of type t.
func (s scope) vectorAccess(v *ir.Value, t ir.Type, i int) string {
	kind, p, rest := kindOf(t), v.Args[0], v.Args[1:]
	value := ""
	if v.Op == ir.Store {
		value = s.part(rest[0], i)
		rest = rest[1:]
	}
	address := fmt.Sprintf("(%s + %d)", s.operand(p), s.f.SizeOf(t)/uint64(s.parts(t))*uint64(i))
	switch {
	case v.Uncached:
		return fmt.Sprintf("ZX_STORE_UNCACHED(%s, %s)", address, value)
	case len(rest) == 0 && v.Op == ir.Store:
		return fmt.Sprintf("*(m_%s *)%s = %s", kind.name, address, value)
	case len(rest) == 0:
		return fmt.Sprintf("*(m_%s *)%s", kind.name, address)
	case v.Op == ir.Store:
		return fmt.Sprintf("ZX_STORE(%s, %s, %s, %s, %s, %s)", kind.memory, kind.name, kind.signed, address, value, s.lanesFor(rest[0], t, i))
	}
	return fmt.Sprintf("ZX_LOAD(%s, %s, %s, %s, %s)", kind.memory, kind.name, kind.signed, address, s.lanesFor(rest[0], t, i))
}

// scattered gathers or scatters part i of a value of type t.
func (s scope) gatherOrScatter(v *ir.Value, t ir.Type, i int) string {
	index := v.Args[1]
	form := fmt.Sprintf("u%d", t.Bits())
	indexes := s.part(index, i)
	switch {
	case index.Type.Size() == 4:
		form = "NEAR"
	case t.Size() < 8:
		indexes = s.part(index, 2*i) + ", " + s.part(index, 2*i+1)
	}
	operands := fmt.Sprintf("%s, %d, %s, %s", s.operand(v.Args[0]), v.Imm, s.lanesFor(v.Args[len(v.Args)-1], t, i), indexes)
	if v.Op == ir.Scatter {
		return fmt.Sprintf("ZX_SCATTER_%s((vu%d)%s, %s)", form, t.Bits(), s.part(v.Args[2], i), operands)
	}
	return fmt.Sprintf("(%s)ZX_GATHER_%s(%s)", kindOf(t).name, form, operands)
}
