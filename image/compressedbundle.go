package image

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"fmt"
)

// A compressed offload bundle is a header and a zlib or zstd stream.
//
//	field                   version 1   2   3
//	magic, version, method          8   8   8 bytes
//	total size                      -   4   8
//	decompressed size               4   4   8
//	hash                            8   8   8
const (
	compressedBundleMagic = "CCOB"

	methodZlib = 0
	methodZstd = 1
)

var compressedHeaderSizes = map[uint16]int{1: 20, 2: 24, 3: 32}

type compressedBundle struct {
	version, method  uint16
	headerSize       int
	decompressedSize uint64
	hash             uint64 // the first half of the decompressed bytes' MD5
	// stream is the compressed data. Version 1 has no total size, so there it extends to the end of the input.
	stream []byte
}

func isCompressedBundle(data []byte) bool {
	return bytes.HasPrefix(data, []byte(compressedBundleMagic))
}

// visitCompressedBundle reads the bundle that data starts with, and returns its size.
func (p *parser) visitCompressedBundle(data []byte, outer scope) (size int, err error) {
	b, err := readCompressedBundle(data)
	if err != nil {
		return 0, err
	}
	method := "zlib"
	decompress := p.decompressor.zlib
	if b.method == methodZstd {
		method = "zstd"
		decompress = p.decompressor.zstd
	}
	plain, used, err := decompress(b.stream, b.decompressedSize)
	if err != nil {
		return 0, fmt.Errorf("compressed offload bundle: %w", err)
	}
	// LLVM's zstd streams have no checksum, so check the bundle's hash. LLVM's own reader ignores the hash, so
	// other writers may leave it 0.
	sum := md5.Sum(plain)
	if b.hash != 0 && b.hash != binary.LittleEndian.Uint64(sum[:]) {
		return 0, invalidf("damaged compressed offload bundle: its contents don't match its hash")
	}
	if b.version > 1 {
		used = len(b.stream)
	}
	inner := outer.inside(fmt.Sprintf("CCOB v%d (%s)", b.version, method))
	return b.headerSize + used, p.visitDecompressed(plain, inner)
}

func readCompressedBundle(data []byte) (b compressedBundle, err error) {
	le := binary.LittleEndian
	if len(data) < 8 {
		return b, invalidf("truncated compressed offload bundle: %d bytes is less than a header", len(data))
	}
	b.version = le.Uint16(data[4:])
	b.method = le.Uint16(data[6:])
	b.headerSize = compressedHeaderSizes[b.version]
	switch {
	case b.headerSize == 0:
		return b, invalidf("compressed offload bundle version %d; expected 1, 2 or 3", b.version)
	case b.method != methodZlib && b.method != methodZstd:
		return b, invalidf("compressed offload bundle with method %d; expected 0 (zlib) or 1 (zstd)", b.method)
	case len(data) < b.headerSize:
		return b, invalidf("truncated compressed offload bundle: %d bytes, but the header alone takes %d", len(data), b.headerSize)
	}
	total := uint64(len(data))
	switch b.version {
	case 1:
		b.decompressedSize = uint64(le.Uint32(data[8:]))
	case 2:
		total = uint64(le.Uint32(data[8:]))
		b.decompressedSize = uint64(le.Uint32(data[12:]))
	case 3:
		total = le.Uint64(data[8:])
		b.decompressedSize = le.Uint64(data[16:])
	}
	switch {
	case total < uint64(b.headerSize):
		return b, invalidf("damaged compressed offload bundle: it claims %d bytes, less than its header", total)
	case total > uint64(len(data)):
		return b, invalidf("truncated compressed offload bundle: it takes %d bytes, but %d remain", total, len(data))
	}
	b.hash = le.Uint64(data[b.headerSize-8:])
	b.stream = data[b.headerSize:total]
	return b, nil
}
