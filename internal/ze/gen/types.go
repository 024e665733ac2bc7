package main

import (
	"regexp"
	"strconv"
	"strings"
)

type kind int

const (
	handleKind kind = iota
	enumKind
	structKind
)

// namedType is a declaration of types.txt.
type namedType struct {
	name      string
	kind      kind
	origin    origin
	constants []constant // of an enum
	fields    []field    // of a struct
	takes     []string   // for a descriptor, the stype of each extension that the core reads
}

// inC returns the type's name in the headers.
func (t *namedType) inC() string {
	if strings.HasPrefix(t.name, "zes_") {
		return t.name + "_t"
	}
	return "ze_" + t.name + "_t"
}

type constant struct {
	name, value string
	origin      origin
}

// shape is how a type is made from another.
type shape int

const (
	named   shape = iota
	pointer       // *T
	address       // @T
	slice         // []T
	array         // [N]T
	cString       // string
)

// typ is a type as a row spells it.
type typ struct {
	shape   shape
	element *typ // nil if it is named
	length  int  // of an array
	name    string
	isConst bool
	api     *api
}

// primitive is a type that types.txt needn't declare.
type primitive struct {
	inC, inGo string
	size      int
}

var primitives = map[string]primitive{
	"void": {"void", "", 0},
	"char": {"char", "byte", 1},
	"bool": {"uint8_t", "uint8", 1},
	"u8":   {"uint8_t", "uint8", 1},
	"u32":  {"uint32_t", "uint32", 4},
	"u64":  {"uint64_t", "uint64", 8},
	"size": {"size_t", "uintptr", 8},
}

var typePrefix = regexp.MustCompile(`^(\*|@|\[(\d*)\])(.+)$`)

func (a *api) readType(text string) *typ {
	if text == "string" {
		return &typ{shape: cString, element: a.readType("const char")}
	}
	parts := typePrefix.FindStringSubmatch(text)
	if parts == nil {
		name, isConst := strings.CutPrefix(text, "const ")
		return &typ{name: name, isConst: isConst, api: a}
	}
	t := &typ{element: a.readType(parts[3])}
	switch parts[1] {
	case "*":
		t.shape = pointer
	case "@":
		t.shape = address
	case "[]":
		t.shape = slice
	default:
		t.shape = array
		t.length, _ = strconv.Atoi(parts[2]) // it is all digits
	}
	return t
}

// base returns the named type that t is made from.
func (t *typ) base() *typ {
	if t.shape == named {
		return t
	}
	return t.element.base()
}

// declaration returns nil unless t is a name from types.txt.
func (t *typ) declaration() *namedType {
	if t.shape != named {
		return nil
	}
	return t.api.byName[t.name]
}

func (t *typ) isKnown() bool {
	_, isPrimitive := primitives[t.name]
	return isPrimitive || t.declaration() != nil
}

func (t *typ) is(k kind) bool {
	d := t.declaration()
	return d != nil && d.kind == k
}

// goName turns "command_list_desc" and "ZE_COMMAND_LIST_DESC" into CommandListDesc, and "zes_mem_state" into SysmanMemState.
func goName(cName string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(strings.TrimPrefix(cName, "ZE_"), "_") {
		word = strings.ToLower(word)
		if word == "zes" {
			word = "sysman"
		}
		name.WriteString(capitalise(word))
	}
	return name.String()
}

func capitalise(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// inGo spells the type for Go. qualifier is "spec." outside that package.
func (t *typ) inGo(qualifier string) string {
	switch t.shape {
	case pointer:
		if t.element.name == "void" {
			return "unsafe.Pointer"
		}
		return "*" + t.element.inGo(qualifier)
	case address:
		return "uintptr"
	case slice:
		return "[]" + t.element.inGo(qualifier)
	case array:
		return "[" + strconv.Itoa(t.length) + "]" + t.element.inGo(qualifier)
	case cString:
		return "string"
	}
	if t.declaration() != nil {
		return qualifier + goName(t.name)
	}
	return primitives[t.name].inGo
}

// inC spells a parameter's type for a header that has the types of origins up to known. For a slice it is the pointer's.
func (t *typ) inC(known origin) string {
	if t.shape != named {
		return t.element.inC(known) + "*"
	}
	qualifier := ""
	if t.isConst {
		qualifier = "const "
	}
	d := t.declaration()
	switch {
	case d == nil:
		return qualifier + primitives[t.name].inC
	case d.origin <= known:
		return qualifier + d.inC()
	case d.kind == enumKind:
		return qualifier + "uint32_t"
	case d.kind == handleKind:
		return "void*"
	}
	return qualifier + "void"
}

// standIn names a C structure that is passed by value as t is, whether or not the header has t. Only its size matters.
func (t *typ) standIn() string {
	size, _ := t.layout()
	return "zo_value" + strconv.Itoa(size)
}

// writeStandIns declares those of every structure that a call takes by value.
func (a *api) writeStandIns(out *output, prefix string) {
	declared := map[string]bool{}
	for _, c := range a.calls {
		for _, p := range c.params {
			if p.typ.is(structKind) && !declared[p.typ.standIn()] {
				declared[p.typ.standIn()] = true
				size, _ := p.typ.layout()
				out.line("$typedef struct { uint32_t words[$]; } $;", prefix, strconv.Itoa(size/4), p.typ.standIn())
			}
		}
	}
}

// word is the type of the machine word in which a parameter passes between Go and C.
func (t *typ) word() primitive {
	switch {
	case t.shape == address || t.is(handleKind):
		return primitive{"uintptr_t", "uintptr", 8}
	case t.shape != named || t.is(structKind): // the binding passes C the address of a structure
		return primitive{"void*", "unsafe.Pointer", 8}
	case t.is(enumKind):
		return primitives["u32"]
	}
	return primitives[t.name]
}

// layout returns a type's size and alignment, which C and Go agree on for 64-bit processors.
func (t *typ) layout() (size, align int) {
	switch {
	case t.shape == array:
		size, align = t.element.layout()
		return size * t.length, align
	case t.is(structKind):
		_, size, align = t.declaration().layout()
		return size, align
	}
	return t.word().size, t.word().size
}

// layout returns the offset of each field of a structure, and the structure's size and alignment.
func (t *namedType) layout() (offsets []int, size, align int) {
	roundUp := func(n, to int) int { return (n + to - 1) / to * to }
	for _, f := range t.fields {
		fieldSize, fieldAlign := f.typ.layout()
		offset := roundUp(size, fieldAlign)
		offsets = append(offsets, offset)
		size = offset + fieldSize
		align = max(align, fieldAlign)
	}
	return offsets, roundUp(size, align), align
}
