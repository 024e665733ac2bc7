package spirv

import "strings"

// SPIR-V loses the sign of an integer and, often, what a pointer points to. So a compiler may record the types of
// a kernel's parameters as the source spells them, in a text such as
//
//	kernel_arg_type.blur.const float*,uint,
//
// The Khronos translator puts that in an OpString, and zeoffload's clang plugin puts it in a stamp.
const declaredPrefix = "kernel_arg_type."

// DeclareTypes records the source's types of a kernel's parameters. One that is unknown is "".
func (e *Editor) DeclareTypes(kernel string, types []string) {
	const longest = 1 << 16 // an instruction has at most that many words
	if text := declaredPrefix + kernel + "." + strings.Join(types, ",") + ","; len(text) < longest {
		e.Stamp(text)
	}
}

// declaredTypes returns the recorded types of each kernel that has them.
func (m *Module) declaredTypes() map[string][]string {
	all := map[string][]string{}
	for i := range m.Insts {
		in := &m.Insts[i]
		if in.Op != OpString && in.Op != OpSourceExtension {
			continue
		}
		text, _ := in.Text(0)
		if rest, found := strings.CutPrefix(text, declaredPrefix); found {
			kernel, list, _ := strings.Cut(rest, ".")
			all[kernel] = splitTypes(list)
		}
	}
	return all
}

// splitTypes splits a list in which a comma follows each type. A template's arguments have commas too.
func splitTypes(list string) (types []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '<' || c == '(':
			depth++
		case c == '>' || c == ')':
			depth--
		case c == ',' && depth == 0:
			types = append(types, list[start:i])
			start = i + 1
		}
	}
	return types
}

// declare gives a kernel's parameters their recorded types, with the address space of each pointer.
func (k *Kernel) declare(types []string) {
	if len(types) != len(k.Params) {
		return
	}
	for i, text := range types {
		p := &k.Params[i]
		p.Declared = text
		switch {
		case p.Type.Kind == Image: // the record lacks the access qualifier
			p.Declared = p.Spelling
		case text != "" && p.Type.Kind == Pointer:
			p.Declared = addressSpaces[p.Type.Storage] + text
		}
	}
}
