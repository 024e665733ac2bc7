package omptarget

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// A class's type_info is defined with its first virtual function. Every other file that needs it has
// a stand-in, whose first word is zero, and which must give way if another library has the real one.

func (l *library) readStandIns() (names []string) {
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

// completes reports whether one library has the type_info for which another has a stand-in.
func (p *planner) completes(other, n *node, name string) bool {
	return isTypeInfo(name) && p.offers(other, n, name) && slices.Contains(n.standIns(), name) && !slices.Contains(other.standIns(), name)
}
