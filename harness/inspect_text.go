package harness

import (
	"cmp"
	"fmt"
	"strings"
)

func (r *inspectReport) text() string {
	var out strings.Builder
	for i, e := range r.Images {
		if i > 0 {
			out.WriteString("\n")
		}
		fmt.Fprintf(&out, "image %d: %s, %d bytes\n", i, e.Description, e.Size)
		container := "none"
		if len(e.Containers) > 0 {
			container = strings.Join(e.Containers, " > ")
		}
		for _, field := range [][2]string{
			{"container", container}, {"triple", e.Triple}, {"arch", e.Arch},
			{"compile options", e.CompileOptions}, {"link options", e.LinkOptions},
		} {
			if field[1] != "" {
				fmt.Fprintf(&out, "%s: %s\n", field[0], printable(field[1]))
			}
		}
		section(&out, "kernels", e.Kernels)
		section(&out, "globals", e.Globals)
		section(&out, "imports", e.Imports)
		section(&out, "constructors, in running order", e.Constructors)
		section(&out, "destructors, in running order", e.Destructors)
	}
	return out.String()
}

// section prints a titled list. A nil list is unknown, which differs from an empty one.
func section[T fmt.Stringer](out *strings.Builder, title string, entries []T) {
	switch {
	case entries == nil:
		fmt.Fprintf(out, "%s: unknown, as the binary has no symbol table\n", title)
	case len(entries) == 0:
		fmt.Fprintf(out, "%s: none\n", title)
	default:
		fmt.Fprintf(out, "%s:\n", title)
		for _, e := range entries {
			fmt.Fprintf(out, "  %s\n", e)
		}
	}
}

// demangledComment returns the demangled name as a trailing comment, or "" if the name is not mangled.
func (s symbol) demangledComment() string {
	if s.Demangled == s.Name {
		return ""
	}
	return "  // " + printable(s.Demangled)
}

func (s symbol) String() string { return printable(s.Name) + s.demangledComment() }

func (k kernelEntry) String() string {
	params := make([]string, len(k.Params))
	for i, p := range k.Params {
		params[i] = strings.TrimSpace(printable(cmp.Or(p.Declared, p.Type)) + " " + printable(p.Name))
	}
	if k.Params == nil {
		params = []string{"?"}
	}
	return printable(k.Name) + "(" + strings.Join(params, ", ") + ")" + k.demangledComment()
}

func (g globalEntry) String() string {
	what := fmt.Sprintf("%d bytes", g.Size)
	if g.Type != "" {
		what = printable(g.Type) + ", " + what
	}
	return printable(g.Name) + ": " + what + g.demangledComment()
}

func (c callEntry) String() string { return fmt.Sprintf("%5d  %s", c.Priority, printable(c.Function)) }
