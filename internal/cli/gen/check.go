package gen

// The types come from one run of clang, and the image from another that goes on through the optimiser and the
// back end. A driver lays memory out by the image's types alone. So the two must agree, or the host and the
// kernel would see different bytes.

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/zeoffload/zeoffload/internal/cli/gen/debuginfo"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

func disagreement(t *debuginfo.Type, format string, args ...any) error {
	return fmt.Errorf("clang and its SPIR-V disagree on the layout of %s: %s", describe(t), fmt.Sprintf(format, args...))
}

// checkValue checks a parameter that is passed by value.
func checkValue(t *debuginfo.Type, compiled *spirv.Type) error {
	if compiled.Kind == spirv.Pointer {
		return fmt.Errorf("clang passes %s by address, as it has a copy constructor or a destructor", describe(t))
	}
	return checkLayout(t, compiled)
}

// structName matches the name that LLVM gives a structure's type. It adds a number to a name that is taken.
var structName = regexp.MustCompile(`^(?:struct|class)\.(.*?)(?:\.\d+)?$`)

// checkPointer checks a pointer, and what it points to if the SPIR-V says. LLVM's back end guesses that from the
// pointer's uses, and often settles for a byte or the first member.
func checkPointer(m *spirv.Module, t *debuginfo.Type, compiled *spirv.Type) error {
	if compiled.Kind != spirv.Pointer {
		return disagreement(t.Elem, "only clang passes a pointer to it")
	}
	match := structName.FindStringSubmatch(m.Name(compiled.Pointee))
	if t.Elem.Kind != debuginfo.Struct || match == nil || match[1] != t.Elem.Name {
		return nil
	}
	pointee, err := m.Type(compiled.Pointee)
	if err != nil {
		return err
	}
	return checkLayout(t.Elem, pointee)
}

func checkVariable(m *spirv.Module, t *debuginfo.Type, v spirv.Variable) error {
	contents, err := m.Contents(m.Def(v.ID))
	if err != nil {
		return err
	}
	return checkLayout(t, contents)
}

func checkLayout(t *debuginfo.Type, compiled *spirv.Type) error {
	if uint64(t.Size) != compiled.Size {
		return disagreement(t, "it has %d bytes for clang, and %d in the SPIR-V", t.Size, compiled.Size)
	}
	if offset, found := firstMismatch(t, 0, compiled); found {
		return disagreement(t, "they have different types at byte %d", offset)
	}
	return nil
}

// firstMismatch looks for a scalar of t, which is at an offset in whole, that the SPIR-V doesn't have there.
func firstMismatch(t *debuginfo.Type, offset int, whole *spirv.Type) (at int, found bool) {
	var parts []debuginfo.Field
	switch t.Kind {
	case debuginfo.Struct:
		parts = slices.DeleteFunc(slices.Clone(t.Fields), func(f debuginfo.Field) bool { return f.BitField })
	case debuginfo.Array, debuginfo.Vector:
		if t.Len > 0 { // the first element and the last fix the stride
			parts = []debuginfo.Field{{Type: t.Elem}, {Type: t.Elem, Offset: (t.Len - 1) * t.Elem.Size}}
		}
	case debuginfo.Complex:
		half := &debuginfo.Type{Kind: debuginfo.Float, Size: t.Size / 2}
		parts = []debuginfo.Field{{Type: half}, {Type: half, Offset: half.Size}}
	case debuginfo.Union: // the SPIR-V has only one of its members, of clang's choosing
	case debuginfo.Other: // it is refused anyway, unless it is in work-group memory
	default:
		return offset, !hasScalar(whole, uint64(offset), t)
	}
	for _, part := range parts {
		if at, found := firstMismatch(part.Type, offset+part.Offset, whole); found {
			return at, true
		}
	}
	return 0, false
}

// hasScalar reports whether a SPIR-V type has a scalar like want at an offset.
func hasScalar(t *spirv.Type, offset uint64, want *debuginfo.Type) bool {
	switch {
	case offset >= t.Size:
		return false
	case t.Kind == spirv.Struct:
		return slices.ContainsFunc(t.Fields, func(f spirv.Field) bool { return offset >= f.Offset && hasScalar(f.Type, offset-f.Offset, want) })
	case t.Kind == spirv.Array && t.Elem.Kind == spirv.Int && t.Elem.Size == 1:
		// Clang writes some zeros of an initial value as plain bytes, which can hold anything.
		return offset+uint64(want.Size) <= t.Size
	case t.Kind == spirv.Array || t.Kind == spirv.Vector:
		return hasScalar(t.Elem, offset%t.Elem.Size, want)
	}
	return offset == 0 && t.Size == uint64(want.Size) && (t.Kind == spirv.Float) == (want.Kind == debuginfo.Float)
}
