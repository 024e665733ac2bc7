package cgen

import (
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// entry prints a kernel's zecpu_entry, which loops over a group's batches.
func (p *printer) entry(i int, k *ir.Kernel) {
	p.startEntry(k)
	p.printf("ZX_SHARED void %s(const zx_item *group, const char *args) {", EntryName(i))
	p.endOfSource()
	p.printf("zx_item it = *group;\n")
	step, begin, end := "1", "(void)0", "(void)0"
	if k.Func.Lanes > 0 {
		step = "it.facts[ZX_ROW][1]"
	}
	if p.module.Checks != nil {
		p.headers[checks] = true
		begin = "zx_check_resume(&it)"
		end = "zx_check_round(&it)"
	}
	var args strings.Builder
	for n, arg := range k.Args {
		t := k.Func.Params()[n].Type
		source := fmt.Sprintf("((ptr)args + %d)", arg.Offset)
		switch {
		case arg.Kind == ir.ArgLocal:
			source = "it.local + *(m_u64 *)" + source
		case t == ir.Bool:
			source = "!!*" + source
		case arg.Kind == ir.ArgValue:
			source = "*(m_" + typeNames[t] + " *)" + source
		}
		p.printf("%s a%d = %s;\n", typeNames[t], n, source)
		fmt.Fprintf(&args, ", a%d", n)
	}
	switch call := fmt.Sprintf("%s(&it%s", p.callee(k.Func), &args); k.Schedule {
	case ir.EachBatch:
		p.printf("ZX_EACH_BATCH(%s, %s, %s), %s)\n", step, begin, call, end)
	case ir.WholeGroup:
		p.printf("%s, it.frames);\n", call)
	case ir.InRounds:
		p.printf("ZX_IN_ROUNDS(%s, %d, %s, %s, point, frame), %s)\n", step, k.FrameSize, begin, call, end)
	default:
		p.printf("ZX_IN_SUBGROUPS(%d, %d, %s, %s, point, frame), %s)\n", k.SubgroupSize, k.FrameSize, begin, call, end)
	}
	p.printf("}\n")
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// library prints the binary's zecpu_library.
func (p *printer) library() {
	m := p.module
	for i := range m.Kernels {
		p.printf("ZX_SHARED zecpu_entry %s;\n", EntryName(i))
	}
	p.printf("static const zecpu_kernel kernels[] = {\n")
	for i, k := range m.Kernels {
		zeroed := uint64(0)
		if m.ZeroLocal {
			zeroed = m.LocalSize
		}
		p.printf("{%s, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d},\n", EntryName(i), k.FrameSize, max(k.Func.Lanes, 1), k.SubgroupSize,
			k.Fuse, zeroed, k.Fallback, flag(k.Transposed), flag(k.Flat), flag(k.TakesAnyID), flag(k.Constructs), flag(k.Reshapable))
	}
	p.printf("{0}};\nstatic void *const globals[] = {\n")
	for _, g := range m.Exports {
		p.printf("&%s,\n", p.global(g))
	}
	p.printf("0};\nstatic const zecpu_structor structors[] = {\n")
	for _, f := range m.Structors {
		p.printf("{%s, %s},\n", p.address(&ir.Value{Op: ir.FuncAddr, Func: f}), quote([]byte(f.Name)))
	}
	checks := "0"
	if m.Checks != nil {
		checks = quote(m.Checks)
	}
	p.printf("{0}};\nconst zecpu_library %s = {ZECPU_ABI_VERSION, %d, %d, %d, kernels, globals, structors, %s};\n",
		abi.Library, m.LocalSize, len(m.Kernels), len(m.Exports), checks)
}
