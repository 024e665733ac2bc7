package pass

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// The back end drops source lines. So wherever the line changes, markLines adds a call of a marker, a function
// that is declared but doesn't exist. Its argument is the line's index in a table. restoreLines turns each such
// call into an OpLine:
//
//	store ..., !dbg a.c:7   =>   call @__zeoffload_line(3)   =>   OpLine "a.c" 7
//	                             store ...                        OpStore ...
//
// The markers are added after the optimiser has run, so -g doesn't change the optimised code.

const (
	lineMarker = "__zeoffload_line"
	lineTag    = "zeoffload.line"
)

// positions assigns an index to each source position. The zero Position means "no line".
type positions struct {
	list    []llvm.Position
	indexes map[llvm.Position]uint64
}

func (p *positions) index(at llvm.Position) uint64 {
	if p.indexes == nil {
		p.indexes = map[llvm.Position]uint64{}
	}
	if _, listed := p.indexes[at]; !listed {
		p.indexes[at] = uint64(len(p.list))
		p.list = append(p.list, at)
	}
	return p.indexes[at]
}

// tagLines records the line of each instruction that can fault in a tag, as a backup for its debug location.
// The optimiser drops the debug location of an instruction that it hoists out of a loop, so that stepping in a
// debugger doesn't jump around.
func (u *unit) tagLines() {
	mayFault := []llvm.Opcode{llvm.Load, llvm.Store, llvm.UDiv, llvm.SDiv, llvm.URem, llvm.SRem}
	for _, in := range u.Instructions() {
		if !slices.Contains(mayFault, in.Opcode()) {
			continue
		}
		if at := userPosition(in); at.Line > 0 && !spirv.IsSystemHeader(at.File) {
			u.SetTag(in, lineTag, u.positions.index(at))
		}
	}
}

func (u *unit) markLines() {
	for _, f := range u.Functions() {
		for _, block := range f.Blocks() {
			var current llvm.Position
			for _, in := range block {
				at := u.positionOf(in)
				if at == current || in.Opcode() == llvm.Phi || in.Opcode() == llvm.Alloca {
					continue
				}
				current = at
				marker := u.Function(lineMarker, llvm.Signature(u.Void(), u.Int(32)))
				u.Before(in, func(b llvm.Builder) { b.Call(marker, b.Int(32).Const(u.positions.index(at))) })
			}
		}
	}
	u.StripDebugInfo()
}

// positionOf returns an instruction's line, from its tag if it has lost its debug location.
func (u *unit) positionOf(in llvm.Value) llvm.Position {
	if index, tagged := u.Tag(in, lineTag); tagged && len(in.Positions()) == 0 {
		return u.positions.list[index]
	}
	return userPosition(in)
}

// userPosition returns an instruction's line. For code that was inlined from a system header, it returns the
// line of the user's call.
func userPosition(in llvm.Value) llvm.Position {
	chain := in.Positions()
	if len(chain) == 0 {
		return llvm.Position{}
	}
	firstOfUser := slices.IndexFunc(chain, func(p llvm.Position) bool { return !spirv.IsSystemHeader(p.File) })
	at := chain[max(firstOfUser, 0)]
	if at.Line == 0 {
		return llvm.Position{}
	}
	return llvm.Position{File: at.File, Line: at.Line}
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
				block.Insts[i] = lineInstruction(e, u.positions.list[index])
			}
		}
	}
}

func lineInstruction(e *spirv.Editor, at llvm.Position) spirv.Inst {
	if at.Line == 0 {
		return spirv.Inst{Op: spirv.OpNoLine}
	}
	return spirv.Inst{Op: spirv.OpLine, Args: []uint32{uint32(e.String(at.File)), uint32(at.Line), 0}}
}
