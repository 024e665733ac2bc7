package compiler

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Shape is a kernel, by its index in the interface, and the size of group to build it for.
type Shape struct {
	Kernel    int
	GroupSize [3]uint32
}

// CanReshape reports whether ForShape may be called. It may not for a saved binary, whose users expect no compiler to run.
func (b *Binary) CanReshape() bool { return b.input != nil }

// ForShape builds one of b's kernels again, as if it required a size of group. The result has only that kernel, and no
// variables. It is for a kernel that the first build marked as Reshapable.
func (b *Binary) ForShape(shape Shape) (*Binary, error) {
	in, o := *b.input, *b.options
	in.shape = &shape
	return in.build(&o)
}

// keepOnly leaves m with the one kernel that a shape names.
func (s *Shape) keepOnly(m *ir.Module) {
	k := m.Kernels[s.Kernel]
	for d, size := range s.GroupSize {
		k.GroupSize[d] = uint64(size)
	}
	m.Kernels = []*ir.Kernel{k}
	m.Exports = nil
	m.Structors = nil
	m.Globals = slices.DeleteFunc(m.Globals, func(g *ir.Global) bool { return !g.IsPlainTable() })
}
