package cgen

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// EndSection is a byte that the linker can put far past the variables, to make the binary reach that far.
const EndSection = ".zeoffload.end"

// globals declares all before it defines any, as they may point at each other.
// Each is a packed structure with a member for each chunk of its value.
func (p *printer) globals() {
	definitions := make([]string, 0, len(p.module.Globals))
	for _, g := range p.module.Globals {
		p.declared[GlobalName(g)] = g.Extern == ""
	}
	for _, g := range p.module.Globals {
		if g.Extern != "" {
			continue
		}
		var members, values strings.Builder
		end := uint64(0)
		pad := func(to uint64) {
			if to > end {
				fmt.Fprintf(&members, " char z%d[%d];", end, to-end)
			}
		}
		for i, c := range g.Chunks {
			pad(c.Offset)
			if c.Address != nil {
				fmt.Fprintf(&members, " ptr m%d;", i)
				fmt.Fprintf(&values, " .m%d = %s,", i, p.address(c.Address))
				end = c.Offset + ir.Ptr.Size()
			} else {
				fmt.Fprintf(&members, " char m%d[%d];", i, len(c.Bytes))
				fmt.Fprintf(&values, " .m%d = %s,", i, quote(c.Bytes))
				end = c.Offset + uint64(len(c.Bytes))
			}
		}
		pad(max(g.Size+p.module.RedZone(), 1))
		storage := "ZX_SHARED"
		if g.ReadOnly {
			storage = "ZX_SHARED const"
		}
		p.printf("%s struct __attribute__((packed)) t%d {%s } %s __attribute__((aligned(%d)));\n", storage, g.ID, &members, GlobalName(g), g.Align)
		if len(g.Chunks) > 0 {
			definitions = append(definitions, fmt.Sprintf("%s struct t%d %s = {%s };\n", storage, g.ID, GlobalName(g), &values))
		}
	}
	for _, d := range definitions {
		p.body.WriteString(d)
	}
	p.printf("__asm__(%q);\n", ".pushsection "+EndSection+`,"a"; .byte 0; .popsection`)
}

// global declares a variable that the file doesn't define, and returns its name.
func (p *printer) global(g *ir.Global) string {
	switch name := GlobalName(g); {
	case p.declared[name]:
	case g.Extern != "":
		p.declare(name, fmt.Sprintf("extern char %s[] __asm__(%q) __attribute__((weak));\n", name, g.Extern))
	default:
		p.declare(name, fmt.Sprintf("extern ZX_SHARED char %s[] __attribute__((aligned(%d)));\n", name, g.Align))
	}
	return GlobalName(g)
}

// address returns a global's or a function's address as a ptr.
func (p *printer) address(v *ir.Value) string {
	if v.Op == ir.FuncAddr {
		return offset("(ptr)"+p.prototype(v.Func), v.Imm)
	}
	return offset("(ptr)&"+p.global(v.Global), v.Imm)
}

func offset(base string, n uint64) string {
	if n == 0 {
		return "(" + base + ")"
	}
	return fmt.Sprintf("(%s + (s64)%#xull)", base, n)
}
