package lower

import (
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// findStructors lists the constructors and destructors, and has the kernels
// that run them say which is next, so that a fault can name it.
func (m *module) findStructors(face *spirv.Interface) {
	for i, v := range face.Variables {
		listed := strings.HasPrefix(v.Name, "__init_array_object_") || strings.HasPrefix(v.Name, "__fini_array_object_")
		if chunks := m.out.Exports[i].Chunks; listed && len(chunks) == 1 && chunks[0].Address != nil && chunks[0].Address.Op == ir.FuncAddr {
			m.out.Structors = append(m.out.Structors, chunks[0].Address.Func)
		}
	}
	for _, k := range m.out.Kernels {
		k.Constructs = k.Name == "spirv$device$init"
		k.Once = k.Constructs || k.Name == "spirv$device$fini"
		if !k.Once {
			continue
		}
		k.Func.Rewrite(func(b *ir.Builder, v *ir.Value) *ir.Value {
			if v.Op == ir.CallIndirect {
				b.Named(ir.Host, "enter", ir.Void, v.Args[0])
			}
			return nil
		})
	}
}
