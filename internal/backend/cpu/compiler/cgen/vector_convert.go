package cgen

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// convert prints part i of a conversion. A narrow type is only ever converted
// to or from its kind's 32 bits.
func (s scope) convert(v *ir.Value, i int) string {
	x := v.Args[0]
	from := kindOf(x.Type).name
	to := kindOf(v.Type).name
	sign := "zx"
	switch v.Op {
	case ir.SConvert:
		from = kindOf(x.Type).signed
		to = kindOf(v.Type).signed
		sign = "sx"
	case ir.SToF:
		from = kindOf(x.Type).signed
	case ir.FToS:
		to = kindOf(v.Type).signed
	}
	half := func(name string) string { return "h" + name[1:] }
	source := func(i int) string { return fmt.Sprintf("(%s)%s", from, s.part(x, i)) }
	letter := func(t ir.Type) string { return map[uint64]string{1: "b", 2: "w", 4: "d", 8: "q"}[t.Size()] }
	via := strings.TrimRight(to, "0123456789") + "16"
	var text string
	switch narrow, wide := min(x.Type.Size(), v.Type.Size()), max(x.Type.Size(), v.Type.Size()); {
	case x.Type.Lane() == ir.F16:
		text = fmt.Sprintf("ZX_FROM_HALVES(%s)", s.part(x, i))
	case v.Type.Lane() == ir.F16:
		text = fmt.Sprintf("ZX_TO_HALVES(%s)", s.part(x, i))
	case narrow == wide:
		text = fmt.Sprintf("ZX_AS(%s, %s)", to, source(i))
	case v.Type.Size() < 4:
		text = fmt.Sprintf("ZX_RESIZE(pmovd%s, %s, %s, %s)", letter(v.Type), to, via, source(i))
	case wide == 4:
		text = fmt.Sprintf("ZX_RESIZE(pmov%s%sd, %s, %s, %s)", sign, letter(x.Type), to, via, source(i))
	case x.Type.Size() == 8 && (v.Op == ir.UConvert || v.Op == ir.SConvert):
		text = fmt.Sprintf("ZX_EVENS(%s, %s)", s.part(x, 2*i), s.part(x, 2*i+1))
	case x.Type.Size() == 8:
		text = fmt.Sprintf("ZX_CONCAT(%s, ZX_AS(%s, %s), ZX_AS(%[2]s, %[4]s))", to, half(to), source(2*i), source(2*i+1))
	default:
		lanes := fmt.Sprintf("ZX_HALF(%s, %s, %d)", half(from), s.part(x, i/2), i%2)
		mnemonic := map[ir.Op]string{ir.UConvert: "pmovzxdq", ir.SConvert: "pmovsxdq", ir.SToF: "cvtdq2pd", ir.UToF: "cvtudq2pd"}[v.Op]
		switch {
		case v.Op == ir.FConvert:
			text = "ZX_TO_DOUBLE(" + lanes + ")"
		case mnemonic != "":
			text = fmt.Sprintf("ZX_RESIZE(%s, %s, %[2]s, %s)", mnemonic, to, lanes)
		default:
			text = fmt.Sprintf("ZX_AS(%s, %s)", to, lanes)
		}
	}
	return fmt.Sprintf("(%s)%s", kindOf(v.Type).name, text)
}
