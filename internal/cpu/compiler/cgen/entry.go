package cgen

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cpu/compiler/barrier"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
)

// entry prints a kernel's zecpu_entry: the loops over groups and work-items.
func (p *printer) entry(i int, k *ir.Kernel) {
	p.printf("static void %s(const zecpu_environment *env, const zecpu_dispatch *d, const zecpu_groups *g) {\n", EntryName(i))
	p.printf("zx_item it;\nzx_start(&it, env, d, g, %d);\n", k.FrameSize)
	each := "ZX_EACH_ITEM"
	if p.needsOpenMP {
		p.printf("zx_omp_thread thread;\nit.omp = &thread;\n")
		each += " if (zx_omp_start(&it), 1)"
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
	p.printf("ZX_EACH_GROUP {\n")
	if p.module.ZeroLocal {
		p.printf("__builtin_memset(it.local, 0, %d);\n", p.module.LocalSize)
	}
	if k.FrameSize == 0 {
		p.printf("%s fn%d(&it%s);\n", each, k.Func.ID, &args)
	} else {
		if p.needsOpenMP {
			p.printf("zx_omp_start(&it);\n")
		}
		p.printf(rounds, k.Func.ID, &args, k.FrameSize, barrier.Done)
	}
	p.printf("}\n}\n")
}

// rounds takes every work-item to its next barrier until all have returned. One
// that returns early no longer counts, as on most GPUs.
const rounds = `for (int again = 1, first = 1; again; first = 0) {
  ptr frame = it.frames;
  again = 0;
  ZX_EACH_ITEM {
    u32 point = first ? 0 : *(m_u32 *)frame;
    if (point != %#[4]x) *(m_u32 *)frame = point = fn%[1]d(&it%[2]s, point, frame);
    again |= point != %#[4]x;
    frame += %[3]d;
  }
}
`
