// Package abi is the contract between compiled kernels and the CPU driver:
// abi.h, and the rules that both sides compute in Go.
//
// A binary exports one symbol, a table of its kernels and variables. The driver calls a kernel's
// entry point once for each work-group, with the group's ids, the argument block and a table of
// the driver's own functions. Keeping all of that here lets the compiler and the code that runs
// its output depend on this package, and not on each other.
package abi

import (
	_ "embed"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Header is the text of abi.h.
//
//go:embed abi.h
var Header string

const (
	// Library is the name of a binary's zecpu_library.
	Library = "zecpu_module"
	// MaxGroupSize is the most work-items that a group may have.
	MaxGroupSize = 8192
	// MaxLocalSize is the most work-group memory that a launch may use.
	MaxLocalSize = 16 << 20
	// SubgroupSize is for the kernels that require none. It is the same on every processor, so that results are.
	SubgroupSize = 16
	// MaxSubgroupSize is the largest sub-group that a kernel may require.
	MaxSubgroupSize = 64
	// MaxWideID bounds the global ids of a launch whose work-items may share a
	// vector. It lets the compiler take a 32-bit copy of an id to be exact.
	MaxWideID = 1<<31 - 1<<16
	// Align is the alignment of work-group memory and of frames: that of the
	// largest vector, 16 doubles.
	Align = 128
	// Margin is how many bytes are readable on each side of work-group memory, so that a vector
	// can be loaded from it whole, whichever of its lanes are wanted.
	Margin = 4096
)

// ArgOffsets lays out the argument block of a kernel. It returns each
// parameter's offset, and after them the size of the block.
func ArgOffsets(params []spirv.Param) []uint64 {
	offsets := make([]uint64, len(params)+1)
	for i, p := range params {
		offsets[i+1] = spirv.AlignUp(offsets[i]+p.Type.Size, 8)
	}
	return offsets
}
