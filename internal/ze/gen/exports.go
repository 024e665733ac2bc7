package main

import "strings"

// exportPrefix keeps the driver's symbols apart from those of a loader in the same process.
const exportPrefix = "zedriver"

func (a *api) servedCalls() (served []*call) {
	for _, c := range a.calls {
		if c.server != "client" {
			served = append(served, c)
		}
	}
	return served
}

// writeEntries writes the list in which capi finds a function by its name.
func (a *api) writeEntries(out *output) {
	out.line(`#include "_cgo_export.h"`)
	out.line("")
	out.line("const zedriver_entry zedriver_entries[] = {")
	for _, c := range a.servedCalls() {
		out.line(`    {"$", (void *)$$},`, c.name, exportPrefix, c.shortName())
	}
	out.line("    {NULL, NULL},")
	out.line("};")
}

// writeExports writes a function for C to call for each call that the driver serves.
func (a *api) writeExports(out *output) {
	out.line("package capi")
	out.line("")
	out.line("// #include <stdint.h>")
	out.line(`// #include "capi.h"`)
	a.writeStandIns(out, "// ")
	out.line(`import "C"`)
	out.line(`import ("unsafe"`)
	out.line("")
	out.line(`"github.com/zeoffload/zeoffload/internal/driver/core"`)
	out.line(`"github.com/zeoffload/zeoffload/internal/ze/spec")`)
	for _, c := range a.servedCalls() {
		c.writeExport(out)
	}
}

// objectOf names the core's type for a handle: that of a command_list_handle is CommandList.
func objectOf(handle *typ) string { return goName(strings.TrimSuffix(handle.name, "_handle")) }

func (p field) isRequiredHandle() bool { return p.typ.is(handleKind) && !p.optional }

// writeExport makes its checks in the order in which the specification lists the results:
// handles, pointers, sizes, and last the extensions.
func (c *call) writeExport(out *output) {
	var params, args []string
	for _, p := range c.params {
		if p.typ.shape == slice {
			params = append(params, p.name+"Count uint32")
		}
		if p.typ.is(structKind) {
			params = append(params, p.name+" C."+p.typ.standIn())
		} else {
			params = append(params, p.name+" "+p.typ.word().inGo)
		}
		args = append(args, p.argumentForGo())
	}
	out.line("")
	out.line("//export $$", exportPrefix, c.shortName())
	returns, refusal := "uint32", "if $ { return uint32(spec.$) }"
	if c.returns != nil {
		returns, refusal = c.returns.word().inGo, "if $ { fail(spec.$); return "+c.failure()+" }"
	}
	out.line("func $$($) $ {", exportPrefix, c.shortName(), commas(params), returns)
	refuseIf := func(condition, result string) { out.line(refusal, condition, result) }
	for _, p := range c.params {
		if p.isRequiredHandle() {
			out.line("$Object := core.Find$(spec.$($))", p.name, objectOf(p.typ), goName(p.typ.name), p.name)
			refuseIf(p.name+"Object == nil", "ResultErrorInvalidNullHandle")
		}
	}
	for _, p := range c.params {
		switch {
		case p.optional:
		case p.typ.shape == address:
			refuseIf(p.name+" == 0", "ResultErrorInvalidNullPointer")
		case p.typ.shape == pointer || p.typ.shape == cString:
			refuseIf(p.name+" == nil", "ResultErrorInvalidNullPointer")
		case p.typ.shape == slice:
			refuseIf(p.name+" == nil && "+p.name+"Count > 0", "ResultErrorInvalidNullPointer")
		}
	}
	for _, p := range c.params {
		if p.typ.shape == slice && p.optional {
			refuseIf(p.name+" == nil && "+p.name+"Count > 0", "ResultErrorInvalidSize")
		}
	}
	for _, p := range c.params {
		// Without a handle there is no driver yet, and the call reads its own extensions.
		if c.hasReceiver() && p.typ.shape == pointer && strings.HasSuffix(p.typ.element.name, "_desc") {
			p.writeDescriptorCheck(out)
		}
	}
	if c.returns == nil {
		out.line("return finish($)", c.invocation(args))
	} else {
		out.line("value, err := $", c.invocation(args))
		out.line("if err != nil { fail(err); return $ }", c.failure())
		out.line("return $(value)", returns)
	}
	out.line("}")
}

func (c *call) hasReceiver() bool { return len(c.params) > 0 && c.params[0].isRequiredHandle() }

func (p field) writeDescriptorCheck(out *output) {
	args := []string{p.argumentForGo() + ".PNext"}
	for _, stype := range p.typ.element.declaration().takes {
		args = append(args, "spec."+goName(stype))
	}
	if p.optional {
		out.line("if $ != nil {", p.name)
		defer out.line("}")
	}
	out.line("if err := core.CheckDescriptor($); err != nil { return finish(err) }", commas(args))
}

// invocation spells the call of the Go function that serves it. A method's name leaves out its receiver's.
func (c *call) invocation(args []string) string {
	switch {
	case c.server == "capi":
		return "serve" + c.shortName() + "(" + commas(args) + ")"
	case !c.hasReceiver():
		return "core." + c.shortName() + "(" + commas(args) + ")"
	}
	method := strings.TrimPrefix(c.shortName(), objectOf(c.params[0].typ))
	if method != capitalise(method) { // it was cut within a word
		method = c.shortName()
	}
	return args[0] + "." + method + "(" + commas(args[1:]) + ")"
}

// argumentForGo converts an export's words to what the core takes.
func (p field) argumentForGo() string {
	inGo := p.typ.inGo("spec.")
	switch {
	case p.isRequiredHandle():
		return p.name + "Object"
	case p.typ.shape == slice:
		return "unsafe.Slice((*" + p.typ.element.inGo("spec.") + ")(" + p.name + "), " + p.name + "Count)"
	case p.typ.shape == cString:
		return "spec.GoString((*byte)(" + p.name + "))"
	case p.typ.is(structKind):
		return "*(*" + inGo + ")(unsafe.Pointer(&" + p.name + "))"
	case inGo == p.typ.word().inGo:
		return p.name
	}
	return "(" + inGo + ")(" + p.name + ")"
}
