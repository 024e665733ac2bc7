// Package devicelib embeds the C and C++ library for device code, as SPIR-V. A GPU's driver supplies almost
// none of that library, so package prepare copies what an image needs from here into the image. For example, a
// kernel that calls snprintf gets this library's snprintf, on every device.
//
// It also embeds OpenMP's device runtime. The sources are in the folders src and openmp, and `make devicelib`
// rebuilds library.spv and openmp.spv from them.
package devicelib

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"sync"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

//go:embed library.spv
var image []byte

//go:embed openmp.spv
var openMP []byte

// OpenMP returns OpenMP's device runtime, for package openmp. The caller must not change it.
func OpenMP() []byte { return openMP }

// Image returns the library. The caller must not change it.
func Image() []byte { return image }

// Supplies reports whether the library defines a function or a variable of that linkage name.
func Supplies(name string) bool { return exports()[name] }

// exports returns the names that the library defines. It scans only the decorations instead of parsing the
// module, as most loads need nothing else from the library.
var exports = sync.OnceValue(func() map[string]bool {
	const wordSize, headerWords, importType = 4, 5, 1
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(image[wordSize*i:]) }
	names := map[string]bool{}
	for at := headerWords; spirv.Op(word(at)&0xffff) != spirv.OpFunction; {
		op := spirv.Op(word(at) & 0xffff)
		end := at + int(word(at)>>16)
		// The operands are the target, the decoration, the name and the type of linkage.
		isLinkage := op == spirv.OpDecorate && spirv.Decoration(word(at+2)) == spirv.DecorationLinkageAttributes
		if isLinkage && word(end-1) != importType {
			name, _, _ := bytes.Cut(image[wordSize*(at+3):], []byte{0})
			names[string(name)] = true
		}
		at = end
	}
	return names
})
