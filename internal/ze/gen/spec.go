package main

import (
	"cmp"
	"strconv"
)

// writeTypes writes package spec.
func (a *api) writeTypes(out *output) {
	out.line("package spec")
	out.line(`import ("structs"; "unsafe")`)
	for _, t := range a.types {
		name := goName(t.name)
		out.line("")
		if t.origin == noHeader {
			out.line("// $ is an extension; see internal/ze/table/types.txt.", name)
		} else {
			out.line("// $ is $.", name, t.inC())
		}
		switch t.kind {
		case handleKind:
			out.line("type $ uintptr", name)
		case enumKind:
			writeEnum(out, t)
		case structKind:
			out.line("type $ struct {", name)
			out.line("_ structs.HostLayout")
			for _, f := range t.fields {
				out.line("$ $", capitalise(f.name), f.typ.inGo(""))
			}
			out.line("}")
		}
	}
	out.line("")
	out.line("var resultNames = map[Result]string{")
	for _, c := range a.byName["result"].constants {
		out.line(`$: "$",`, goName(c.name), c.name)
	}
	out.line("}")
}

func writeEnum(out *output, t *namedType) {
	out.line("type $ uint32", goName(t.name))
	if len(t.constants) == 0 {
		return
	}
	out.line("const (")
	for _, c := range t.constants {
		out.line("$ $ = $", goName(c.name), goName(t.name), c.value)
	}
	out.line(")")
}

// writeHeaderChecks writes C that compiles only if the table agrees with the system's header.
func (a *api) writeHeaderChecks(out *output) {
	out.line("#include <level_zero/ze_api.h>")
	out.line("#include <level_zero/zes_api.h>")
	out.line("#include <stddef.h>")
	out.line("")
	out.line(`#define CHECK(condition) _Static_assert(condition, "internal/ze/table differs from the header: " #condition);`)
	out.line("#define FIELD(type, name, offset, size) CHECK(offsetof(type, name) == offset && sizeof((type *)0)->name == size)")
	out.line("#define CALL(result, name, ...) CHECK(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)))")
	out.line("")
	a.writeChecksOf(out, everyHeader)
	out.line("")
	out.line("#if ZE_API_VERSION_CURRENT_M >= ZE_MAKE_VERSION(1, $)", strconv.Itoa(a.newestMinor()))
	out.line("#include <level_zero/zer_api.h>")
	a.writeChecksOf(out, newerHeaders)
	out.line("#endif")
}

func (a *api) writeChecksOf(out *output, from origin) {
	for _, t := range a.types {
		for _, c := range t.constants {
			if c.origin == from {
				out.line("CHECK($ == $)", c.name, c.value)
			}
		}
		if t.kind != structKind || t.origin != from {
			continue
		}
		offsets, size, _ := t.layout()
		out.line("CHECK(sizeof($) == $)", t.inC(), strconv.Itoa(size))
		for i, f := range t.fields {
			fieldSize, _ := f.typ.layout()
			out.line("FIELD($, $, $, $)", t.inC(), f.name, strconv.Itoa(offsets[i]), strconv.Itoa(fieldSize))
		}
	}
	for _, c := range a.calls {
		if c.origin == from {
			out.line("CALL($, $, $)", c.returnsInC(from), c.name, c.parameterTypes(func(t *typ) string { return t.inC(from) }))
		}
	}
}

// parameterTypes spells the call's C parameters.
func (c *call) parameterTypes(spell func(*typ) string) string {
	var types []string
	for _, p := range c.params {
		if p.typ.shape == slice {
			types = append(types, "uint32_t")
		}
		types = append(types, spell(p.typ))
	}
	return cmp.Or(commas(types), "void")
}
