package cgen

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

// entry prints a kernel's zecpu_entry: the loops over groups and strands.
func (p *printer) entry(i int, k *ir.Kernel) {
	p.printf("static void %s(const zecpu_environment *env, const zecpu_dispatch *d, const zecpu_groups *g) {\n", EntryName(i))
	lanes := "1"
	if k.Func.Lanes > 0 {
		lanes = "d->lanes"
	}
	p.printf("zx_item it;\nzx_start(&it, env, d, g, %d, %s, %d);\n", k.FrameSize, lanes, k.SubgroupSize)
	begin := "(void)0"
	if p.needsOpenMP {
		p.printf("zx_omp_thread thread;\nit.omp = &thread;\n")
		begin = "zx_omp_start(&it)"
	}
	var args strings.Builder
	for n, arg := range k.Args {
		t, source := k.Func.Params()[n].Type, fmt.Sprintf("((ptr)d->args + %d)", arg.Offset)
		switch {
		case arg.Kind == ir.ArgLocal:
			source = "g->local + *(m_u64 *)" + source
		case t == ir.Bool:
			source = "!!*" + source
		case arg.Kind == ir.ArgValue:
			source = "*(m_" + typeNames[t] + " *)" + source
		}
		p.printf("%s a%d = %s;\n", typeNames[t], n, source)
		fmt.Fprintf(&args, ", a%d", n)
	}
	if k.Fuse > 0 {
		p.printf("ZX_EACH_RUN(%d) {\n", k.Fuse)
	} else {
		p.printf("ZX_EACH_GROUP {\n")
	}
	if p.module.ZeroLocal {
		p.printf("__builtin_memset(it.local, 0, %d);\n", p.module.LocalSize)
	}
	switch call := fmt.Sprintf("fn%d(&it%s", k.Func.ID, &args); {
	case k.Schedule == ir.EachStrand:
		p.printf("ZX_EACH_STRAND { %s; %s); }\n", begin, call)
	case k.Schedule == ir.WholeGroup:
		p.printf("%s, it.frames);\n", call)
	case k.Func.Lanes > 0 || !p.module.Subgroups:
		p.printf("%s;\nZX_IN_ROUNDS(%d, %s, point, frame))\n", begin, k.FrameSize, call)
	default:
		p.printf("%s;\nZX_IN_SUBGROUPS(%d, %d, %s, point, frame))\n", begin, k.SubgroupSize, k.FrameSize, call)
	}
	p.printf("}\n}\n")
}
