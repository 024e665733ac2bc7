package compiler

import (
	"fmt"
	"os/exec"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// layoutFlags have the linker leave a gap on each side of a module's writable variables.
// The dynamic loader makes the gaps inaccessible, so an overrun of a variable faults
// before it gets to whatever the host has mapped next to the binary.
//
// Only GNU ld is asked to: gold crashes on these flags, and lld moves the code as well.
func layoutFlags(m *ir.Module) []string {
	const (
		gap = 32 << 20
		// What is before the variables must end before them, and is only estimated.
		perInstruction, perRelocation, mostCode = 256, 32, 64 << 20
	)
	var code, constant, writable uint64
	for _, f := range m.Funcs {
		code += perInstruction * uint64(f.Size())
	}
	for _, g := range m.Globals {
		constant += perRelocation * uint64(len(g.Chunks))
		switch size := g.Size + g.Align + m.RedZone(); {
		case g.Extern != "":
		case g.ReadOnly:
			constant += size
		default:
			writable += size
		}
	}
	if _, err := exec.LookPath("ld.bfd"); err != nil || writable == 0 {
		return nil
	}
	const largestPage = 64 << 10
	start := spirv.AlignUp(min(code, mostCode)+constant+gap, largestPage)
	end := spirv.AlignUp(start+writable+gap, largestPage)
	return []string{"-fuse-ld=bfd", fmt.Sprintf("-Wl,-Tdata=%#x,--section-start=%s=%#x", start, cgen.EndSection, end)}
}
