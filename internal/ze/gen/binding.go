package main

import (
	"strconv"
	"strings"
)

// writeWrappers writes the C half of the binding: a table of function pointers, and
// for each a function that calls it, as cgo can't call through a pointer.
func (a *api) writeWrappers(out *output) {
	out.line("#include <level_zero/ze_api.h>")
	out.line("#include <level_zero/zes_api.h>")
	out.line("")
	a.writeStandIns(out, "")
	out.line("")
	out.line("typedef struct {")
	for _, c := range a.calls {
		out.line("  $ (*$)($);", c.returnsInC(everyHeader), c.shortName(), c.parameterTypes(spellForBinding))
	}
	out.line("} zo_table;")
	for _, c := range a.calls {
		params := []string{"uintptr_t table"}
		var args []string
		for _, p := range c.params {
			if p.typ.shape == slice {
				params = append(params, "uint32_t "+p.name+"Count")
				args = append(args, p.name+"Count")
			}
			params = append(params, p.typ.word().inC+" "+p.name)
			if p.typ.is(structKind) {
				args = append(args, "*("+p.typ.standIn()+"*)"+p.name)
			} else {
				args = append(args, "("+p.typ.inC(everyHeader)+")"+p.name)
			}
		}
		returns, cast, failure := "ze_result_t", "", "ZE_RESULT_ERROR_UNSUPPORTED_FEATURE"
		if c.returns != nil {
			returns, cast, failure = c.returns.word().inC, "("+c.returns.word().inC+")", c.failure()
		}
		name := c.shortName()
		out.line("")
		out.line("static inline $ zo$($) {", returns, name, commas(params))
		out.line("  const zo_table *t = (const zo_table *)table;")
		out.line("  return t->$ ? $t->$($) : $;", name, cast, name, commas(args), failure)
		out.line("}")
	}
}

func spellForBinding(t *typ) string {
	if t.is(structKind) {
		return t.standIn()
	}
	return t.inC(everyHeader)
}

// writeBinding writes the Go half: a method of Table for each call.
func (a *api) writeBinding(out *output) {
	out.line("package ze")
	out.line("")
	out.line(`// #include "calls.h"`)
	out.line(`import "C"`)
	out.line(`import ("runtime"; "unsafe"`)
	out.line("")
	out.line(`"github.com/zeoffload/zeoffload/internal/ze/spec")`)
	out.line("// Table holds the address of each call, or zero. It has the layout of C's zo_table.")
	out.line("type Table struct {")
	for _, c := range a.calls {
		out.line("$ uintptr", c.name)
	}
	out.line("}")
	out.line("// callNames are the names of Table's fields, in order.")
	out.line("var callNames = [...]string{")
	for _, c := range a.calls {
		out.line(`"$",`, c.name)
	}
	out.line("}")
	out.line("// requiredCalls are those that package device can't do without.")
	out.line("var requiredCalls = [...]string{")
	for _, c := range a.calls {
		if c.required {
			out.line(`"$",`, c.name)
		}
	}
	out.line("}")
	for _, c := range a.calls {
		var params []string
		args := []string{"t.address()"}
		for _, p := range c.params {
			params = append(params, p.name+" "+p.typ.inGo("spec."))
			args = append(args, p.argumentsForC()...)
		}
		returns := "spec.Result"
		if c.returns != nil {
			returns = c.returns.inGo("spec.")
		}
		out.line("")
		out.line("// $ is $.", c.shortName(), c.name)
		out.line("func (t *Table) $($) $ {", c.shortName(), commas(params), returns)
		out.line("result := C.zo$($)", c.shortName(), commas(args))
		out.line("runtime.KeepAlive(t)")
		out.line("return $(result)", returns)
		out.line("}")
	}
}

// argumentsForC converts a Go parameter to the words that its wrapper takes.
func (p field) argumentsForC() []string {
	switch p.typ.shape {
	case slice:
		return []string{"C.uint32_t(len(" + p.name + "))", "unsafe.Pointer(unsafe.SliceData(" + p.name + "))"}
	case cString:
		return []string{"unsafe.Pointer(cString(" + p.name + "))"}
	case pointer:
		return []string{"unsafe.Pointer(" + p.name + ")"}
	}
	if p.typ.is(structKind) {
		return []string{"unsafe.Pointer(&" + p.name + ")"}
	}
	return []string{"C." + p.typ.word().inC + "(" + p.name + ")"}
}

func (a *api) newestMinor() (minor int) {
	for _, table := range a.tables {
		for _, s := range table.slots {
			minor = max(minor, s.minor)
		}
	}
	return minor
}

// writeDispatchTables writes the layout of the tables, for ddi.h.
func (a *api) writeDispatchTables(out *output) {
	longest := 0
	var rows []string
	for _, table := range a.tables {
		longest = max(longest, len(table.slots))
		var slots []string
		for _, s := range table.slots {
			slots = append(slots, "{"+strconv.Itoa(s.minor)+", "+strconv.Quote(s.name)+"}")
		}
		rows = append(rows, "  X("+table.getter+", "+commas(slots)+")")
	}
	out.line("enum { ZO_DDI_NEWEST_MINOR = $, ZO_DDI_MOST_SLOTS = $ };", strconv.Itoa(a.newestMinor()), strconv.Itoa(longest))
	out.line("")
	out.line("/* X(getter, each zo_ddi_slot) */")
	out.line(`#define ZO_DDI_TABLES(X) \`)
	out.line("$", strings.Join(rows, " \\\n"))
	var valued []string
	for _, c := range a.calls {
		if c.returns != nil {
			valued = append(valued, "  X("+strconv.Quote(c.name)+", "+c.failure()+")")
		}
	}
	out.line("")
	out.line("/* X(a call that returns a handle or a number, what it returns if it fails) */")
	out.line(`#define ZO_DDI_VALUE_CALLS(X) \`)
	out.line("$", strings.Join(valued, " \\\n"))
}
