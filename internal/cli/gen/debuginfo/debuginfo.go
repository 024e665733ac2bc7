// Package debuginfo reads the source-level types of kernels and globals from clang's debug information.
//
// SPIR-V has no signedness, and usually no names of members or parameters. Clang's textual LLVM IR has them all,
// as metadata, with the layout that clang chose:
//
//	define spir_kernel void @scale(ptr addrspace(1) %0) !dbg !7
//	!7 = distinct !DISubprogram(name: "scale", type: !8)
//	!9 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !10, size: 64)
//	!10 = !DIBasicType(name: "unsigned int", size: 32, encoding: DW_ATE_unsigned)
//
// The package reads only the lines of those shapes, so it doesn't depend on the rest of the IR's syntax.
package debuginfo

import (
	"cmp"
	"regexp"
	"strings"
)

// Unit is what one source file defines. The keys are linkage names, as the SPIR-V has them.
type Unit struct {
	Kernels map[string]Kernel
	Globals map[string]Global
}

// Defines reports whether a kernel or a global has this name in the source.
func (u *Unit) Defines(name string) bool {
	for _, k := range u.Kernels {
		if k.Name == name {
			return true
		}
	}
	for _, g := range u.Globals {
		if g.Name == name {
			return true
		}
	}
	return false
}

// Kernel is an entry point.
type Kernel struct {
	Name   string // with its namespaces
	Params []Param
}

// Param is a kernel's parameter.
type Param struct {
	Name string // "" if it has none
	Type *Type
}

// Global is a variable at namespace or class scope.
type Global struct {
	Name     string // with its namespaces
	File     string
	Type     *Type
	ReadOnly bool
}

const symbol = `@("[^"]*"|[-\w$.]+)`

var (
	kernelLine = regexp.MustCompile(`^define .*?\bspir_kernel .*?` + symbol + `\(.* !dbg (!\d+)`)
	globalLine = regexp.MustCompile(`^` + symbol + ` = .*?\b(global|constant) .*, !dbg (!\d+)`)
)

// Parse reads the output of clang -g -fstandalone-debug -S -emit-llvm. It leaves out what has no debug information.
func Parse(ir string) *Unit {
	r := &reader{metadata: parseMetadata(ir), types: map[string]*Type{}}
	u := &Unit{Kernels: map[string]Kernel{}, Globals: map[string]Global{}}
	for line := range strings.Lines(ir) {
		if match := kernelLine.FindStringSubmatch(line); match != nil {
			u.Kernels[unquote(match[1])] = r.kernel(match[2])
		}
		match := globalLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		variable := r.node(r.node(match[3]).fields["var"])
		if variable.text("name") == "" || r.isInFunction(variable) { // a string literal, or a static local
			continue
		}
		u.Globals[unquote(match[1])] = Global{
			Name:     r.variableName(variable),
			File:     r.node(variable.fields["file"]).text("filename"),
			Type:     r.typeOf(variable.fields["type"]),
			ReadOnly: match[2] == "constant",
		}
	}
	return u
}

type reader struct {
	*metadata
	types map[string]*Type // by the reference to their node
}

func (r *reader) kernel(ref string) Kernel {
	subprogram := r.node(ref)
	k := Kernel{Name: r.qualifiedName(subprogram)}
	signature := r.list(r.node(subprogram.fields["type"]).fields["types"])
	for i := 1; i < len(signature); i++ { // the first is the result
		k.Params = append(k.Params, Param{r.paramNames[paramKey{ref, i}], r.typeOf(signature[i])})
	}
	return k
}

func (r *reader) isInFunction(n node) bool {
	kind := r.node(n.fields["scope"]).kind
	return kind == "DISubprogram" || kind == "DILexicalBlock"
}

// variableName names a static member after its class, which only its declaration refers to.
func (r *reader) variableName(variable node) string {
	return r.qualifiedName(r.node(cmp.Or(variable.fields["declaration"], variable.ref)))
}

// qualifiedName returns a name such as geo::Point, or "" for something that has no name of its own.
func (r *reader) qualifiedName(n node) string {
	name := n.text("name")
	if name == "" {
		return ""
	}
	for scope := r.node(n.fields["scope"]); scope.kind == "DINamespace" || scope.kind == "DICompositeType"; scope = r.node(scope.fields["scope"]) {
		isInline := scope.fields["exportSymbols"] == "true"
		if outer := scope.text("name"); outer != "" && !isInline {
			name = outer + "::" + name
		}
	}
	return name
}
