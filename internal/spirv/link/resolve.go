package link

import (
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// binding says that every use of the symbol from is to be replaced by the symbol to.
type binding struct{ from, to *symbol }

// resolve chooses one definition for each name. It returns a binding for each of the other symbols, by id.
func resolve(e *spirv.Editor, symbols []*symbol) map[spirv.ID]binding {
	type key struct {
		name     string
		isKernel bool
	}
	var order []key
	groups := map[key][]*symbol{}
	for _, s := range symbols {
		if e.Def(s.id) == nil { // an import that nothing used
			continue
		}
		k := key{s.name, s.role == kernel}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], s)
	}
	bindings := map[spirv.ID]binding{}
	for _, k := range order {
		group := groups[k]
		if len(group) == 1 || !slices.ContainsFunc(group, func(s *symbol) bool { return s.role != hidden }) {
			continue
		}
		chosen := choose(group)
		for _, s := range group {
			if s.id == chosen.id || s.role == hidden {
				continue
			}
			problem := conflict(e, s, chosen)
			switch {
			case problem == "":
				bindings[s.id] = binding{s, chosen}
			case chosen.role != imported: // two imports may disagree, as whatever supplies them may accept both
				spirv.Refuse("%s", problem)
			}
		}
	}
	return bindings
}

// choose picks the symbol to which the other symbols of the same name are bound.
func choose(group []*symbol) *symbol {
	having := func(roles ...role) []*symbol {
		return slices.DeleteFunc(slices.Clone(group), func(s *symbol) bool { return !slices.Contains(roles, s.role) })
	}
	if definitions := slices.Concat(having(strong), having(inferredWeak), having(weak, kernel)); len(definitions) > 0 {
		return definitions[0]
	}
	candidates := having(hidden)
	if len(candidates) == 0 {
		return group[0]
	}
	// In C++, functions of one name are copies of one definition, so any will do. In C, all but one must be
	// static. The compiler would have removed a static function that its own file doesn't use, so an unused one is
	// the external definition.
	if len(candidates) == 1 || isMangled(group[0].name) {
		return candidates[0]
	}
	unused := slices.DeleteFunc(slices.Clone(candidates), func(s *symbol) bool { return s.isUsed })
	if len(unused) != 1 {
		spirv.Refuse("%s is defined %s, and the compiler has not said which is static; build with zeoffload cc",
			candidates[0].spelling(), both(candidates[0], candidates[1]))
	}
	return unused[0]
}

func (s *symbol) spelling() string { return fmt.Sprintf("%q", cxxname.Demangle(s.name)) }

// place describes a symbol's file for a message. An already linked module has lost its files' names, and
// unnamed is used instead.
func (s *symbol) place(unnamed string) string {
	if s.file == "" {
		return "in " + unnamed
	}
	return "in " + s.file
}

func both(first, second *symbol) string {
	return first.place("one file") + " and " + second.place("another")
}

// conflict says why s can't be bound to the chosen symbol, or returns "".
func conflict(e *spirv.Editor, s, chosen *symbol) string {
	differs := func(how, first, second string) string {
		return fmt.Sprintf("%s %s %s %s, but %s %s", s.spelling(), how, first, chosen.place("one file"), second, s.place("another"))
	}
	duplicate := fmt.Sprintf("%s is defined twice: %s", s.spelling(), both(chosen, s))
	function, chosenFunction := e.Function(s.id), e.Function(chosen.id)
	switch {
	case s.role == kernel && !s.repeats:
		return "the kernel " + duplicate
	case s.role == strong:
		return duplicate
	case function == nil && chosenFunction != nil:
		return differs("is", "a function", "a variable")
	case function != nil && chosenFunction == nil:
		return differs("is", "a variable", "a function")
	case function != nil:
		if first, second := signature(e, chosenFunction), signature(e, function); first != second {
			return differs("has the type", first, second)
		}
		return ""
	}
	variable, chosenVariable := e.Defined(s.id), e.Defined(chosen.id)
	if first, second := spirv.StorageClass(chosenVariable.Args[0]), spirv.StorageClass(variable.Args[0]); first != second {
		return differs("has the storage class", first.String(), second.String())
	}
	first, second := e.Layout(e.Layout(chosenVariable.Type).Pointee), e.Layout(e.Layout(variable.Type).Pointee)
	mayBeShort := s.role == imported || s.role == weak && second.Size < first.Size
	if first.Size != second.Size && (!mayBeShort || !isOpenEnded(second)) {
		return differs("has", fmt.Sprint(first.Size, " bytes"), fmt.Sprint(second.Size))
	}
	if s.role == inferredWeak && valuesDiffer(e, chosenVariable.ID(1), variable.ID(1), 0) {
		return duplicate + ", with different values"
	}
	return ""
}

// isOpenEnded reports whether a type may be a compiler's placeholder for one of unknown size: an array of
// unknown length, a structure that ends in such an array, or a structure that is declared but not defined.
func isOpenEnded(t *spirv.Type) bool {
	if t.Kind == spirv.Struct && t.Len > 0 {
		last := t.Fields[t.Len-1].Type
		return last.Kind == spirv.Array && isOpenEnded(last)
	}
	return t.Size == 0 || t.Kind == spirv.Array && t.Len == 1
}

// signature returns a function's type as text, with only the detail that must match for a call. All pointers
// are equal, as they can be cast to each other.
func signature(e *spirv.Editor, f *spirv.Function) string {
	spell := func(id spirv.ID) string {
		switch t := e.Layout(id); t.Kind {
		case spirv.Void:
			return "void"
		case spirv.Bool:
			return "bool"
		case spirv.Pointer:
			return "pointer"
		case spirv.Int:
			return fmt.Sprint("i", t.Bits)
		case spirv.Float:
			return fmt.Sprint("f", t.Bits)
		default:
			return fmt.Sprint(t.Size, " bytes")
		}
	}
	text := spell(f.Def.Type) + "("
	for i, param := range f.Params {
		if i > 0 {
			text += ", "
		}
		text += spell(param.Type)
	}
	return text + ")"
}

// valuesDiffer reports whether two initial values certainly differ. It doesn't compare addresses.
func valuesDiffer(e *spirv.Editor, a, b spirv.ID, depth int) bool {
	const deepest = 4 // constants may share their parts, so that a full walk could take exponential time
	first, second := e.Def(a), e.Def(b)
	if a == b || first == nil || second == nil || depth > deepest {
		return false
	}
	if first.Op == spirv.OpConstantNull {
		first, second = second, first
	}
	switch {
	case first.Op == spirv.OpConstant && second.Op == spirv.OpConstant:
		return !slices.Equal(first.Args, second.Args)
	case first.Op == spirv.OpConstant && second.Op == spirv.OpConstantNull:
		return first.Literal(0) != 0
	case first.Op != spirv.OpConstantComposite:
		return false
	}
	compared := map[[2]spirv.ID]bool{}
	for i := range first.Args {
		pair := [2]spirv.ID{first.ID(i), second.Result}
		if second.Op == spirv.OpConstantComposite && len(second.Args) == len(first.Args) {
			pair[1] = second.ID(i)
		} else if second.Op != spirv.OpConstantNull {
			return false
		}
		if !compared[pair] && valuesDiffer(e, pair[0], pair[1], depth+1) {
			return true
		}
		compared[pair] = true
	}
	return false
}
