package omptarget

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// A class's type_info is defined in the file that defines its first virtual function. An image
// that needs it and lacks that file has a placeholder, whose first word is zero. If another
// library has the real one, that has to override the placeholder.

// readPlaceholders returns the names of the image's placeholders.
func (l *library) readPlaceholders() (names []string) {
	// An image that can't be read fails when it is loaded.
	_, _ = prepare.Edit(l.image.Data, func(e *spirv.Editor) bool {
		for _, v := range e.Variables {
			name, linkage := e.Linkage(v.Result)
			if isTypeInfo(name) && linkage != spirv.Imported && startsWithZero(e, v.ID(1)) {
				names = append(names, name)
			}
		}
		return false
	})
	return names
}

func isTypeInfo(name string) bool { return strings.HasPrefix(name, "_ZTI") }

func startsWithZero(e *spirv.Editor, composite spirv.ID) bool {
	def := e.Def(composite)
	if def == nil {
		return false
	}
	first, isNumber := e.Literal(def.ID(0))
	return isNumber && first == 0
}

// completes reports whether other has the real type_info for which n has a placeholder.
func (p *planner) completes(other, n *node, name string) bool {
	return isTypeInfo(name) && p.offers(other, n, name) &&
		slices.Contains(n.placeholders(), name) && !slices.Contains(other.placeholders(), name)

}
