// Package devicelib holds the C and C++ library for device code, as SPIR-V.
// The sources are in src, and `make devicelib` rebuilds the image from them.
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

// Image returns the library. The caller must not change it.
func Image() []byte { return image }

// Supplies reports whether the library defines a function or a variable of that linkage name.
func Supplies(name string) bool { return exports()[name] }

// exports reads only the decorations, as most loads need nothing else of the library.
var exports = sync.OnceValue(func() map[string]bool {
	const wordSize, headerWords, importType = 4, 5, 1
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(image[wordSize*i:]) }
	names := map[string]bool{}
	for at := headerWords; spirv.Op(word(at)&0xffff) != spirv.OpFunction; {
		op, end := spirv.Op(word(at)&0xffff), at+int(word(at)>>16)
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
