package pass

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// The back end drops source lines. So each change of line becomes a call of a function that
// doesn't exist, with the line's index, and each such call in the SPIR-V becomes an OpLine.
// The optimiser has run by then, so -g doesn't change what it does.

const lineMarker = "__zeoffload_line"

func (u *unit) markLines() {
	indexes := map[llvm.Position]int{}
	for _, f := range u.Functions() {
		for _, block := range f.Blocks() {
			var current llvm.Position
			for _, in := range block {
				at, known := userPosition(in)
				if !known || at == current || in.Opcode() == llvm.Phi || in.Opcode() == llvm.Alloca {
					continue
				}
				current = at
				if _, listed := indexes[at]; !listed {
					indexes[at] = len(u.positions)
					u.positions = append(u.positions, at)
				}
				marker := u.Function(lineMarker, llvm.Signature(u.Void(), u.Int(32)))
				u.Before(in, func(b llvm.Builder) { b.Call(marker, b.Int(32).Const(uint64(indexes[at]))) })
			}
		}
	}
	u.StripDebugInfo()
}

// userPosition returns an instruction's line. For code that was inlined from a system header, it is the user's call.
func userPosition(in llvm.Value) (at llvm.Position, known bool) {
	positions := in.Positions()
	if len(positions) == 0 {
		return at, false
	}
	at = positions[max(slices.IndexFunc(positions, func(p llvm.Position) bool { return !isSystemHeader(p.File) }), 0)]
	at.Column = 0
	return at, at.Line > 0
}

func isSystemHeader(path string) bool {
	return slices.ContainsFunc([]string{"/usr/include/", "/include/c++/", "/lib/clang/"}, func(part string) bool { return strings.Contains(path, part) })
}

func (u *unit) restoreLines(e *spirv.Editor) {
	i := slices.IndexFunc(e.Functions, func(f *spirv.Function) bool { return e.Name(f.Def.Result) == lineMarker })
	if i < 0 {
		return
	}
	marker := e.Functions[i].Def.Result
	for _, f := range e.Functions {
		for _, block := range f.Blocks {
			for i, in := range block.Insts {
				if in.Op != spirv.OpFunctionCall || in.ID(0) != marker {
					continue
				}
				index, _ := e.Literal(in.ID(1))
				at := u.positions[index]
				block.Insts[i] = spirv.Inst{Op: spirv.OpLine, Args: []uint32{uint32(e.String(at.File)), uint32(at.Line), 0}}
			}
		}
	}
}
