package image

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

const spirvMagic = "\x03\x02\x23\x07" // little-endian

// isSYCLTarget reports whether name is one of DPC++'s targets. Its new offload
// driver names a section after the target alone.
func isSYCLTarget(name string) bool {
	return slices.Contains([]string{"spir64", "spirv64", "nvptx64", "amdgcn"}, name) || strings.HasPrefix(name, "spir64_")
}

// visitTargetSection reads a section that holds the code for one target. In an object, the section has one
// image. In a linked DPC++ binary it has many, with zeros in between for alignment. Each of those is SPIR-V, or
// a zstd frame of SPIR-V.
//
// The end of each image is found by parsing the image. DPC++'s table of images can't be used for that, as it
// gives a compressed image's size before compression.
func (p *parser) visitTargetSection(data []byte, outer scope) error {
	switch {
	case outer.language == sycl && !isSPIRVTriple(outer.Triple):
		return p.refuse(finding{what: "ahead-of-time code"}, outer)
	case !startsImage(data):
		return p.visit(data, outer)
	}
	for rest := data; len(rest) > 0; {
		at := len(data) - len(rest)
		if !startsImage(rest) {
			return invalidf("damaged device code: neither SPIR-V nor zstd at byte %d", at)
		}
		size, err := p.visitFirstImage(rest, outer)
		if err != nil {
			return locate(err, "image", at)
		}
		rest = skipPadding(rest[size:])
	}
	return nil
}

func startsImage(data []byte) bool {
	return bytes.HasPrefix(data, []byte(spirvMagic)) || bytes.HasPrefix(data, []byte(zstdMagic))
}

// visitFirstImage reads the image at the start of data, and returns the number of bytes that it occupies.
func (p *parser) visitFirstImage(data []byte, outer scope) (size int, err error) {
	if bytes.HasPrefix(data, []byte(spirvMagic)) {
		size = moduleSize(data)
		return size, p.visit(data[:size:size], outer)
	}
	plain, size, err := p.decompressor.bareZstd(data)
	if err != nil {
		return 0, err
	}
	return size, p.visitDecompressed(plain, outer.inside("zstd"))
}

// moduleSize returns the size of the SPIR-V module at the start of data. The module ends where padding or
// another image's magic number appears instead of an instruction. That is unambiguous, because neither magic
// number is a valid instruction. For a truncated module it returns len(data).
func moduleSize(data []byte) int {
	const headerSize = 20
	at := headerSize
	for at+4 <= len(data) && !startsImage(data[at:]) {
		words := int(binary.LittleEndian.Uint16(data[at+2:]))
		if words == 0 {
			break
		}
		at += 4 * words
	}
	if at+4 > len(data) {
		return len(data)
	}
	return at
}
