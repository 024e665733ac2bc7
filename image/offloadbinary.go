package image

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
)

// offloadSection is where clang puts OffloadBinaries in a host binary.
const offloadSection = ".llvm.offloading"

// The records of LLVM's OffloadBinary. Offsets count from the header.
type (
	offloadHeader struct {
		Magic, Version      uint32
		Size, EntriesOffset uint64
		Entries             uint64 // in version 1, the size of the only entry; in version 2, the number of entries
	}
	offloadEntry struct {
		ImageKind, OffloadKind uint16
		Flags                  uint32
		StringsOffset, Strings uint64
		ImageOffset, ImageSize uint64
	}
)

const (
	offloadHeaderSize = 32
	offloadEntrySize  = 40
	metadataOnly      = 1 << 0
)

// foreignKinds are the image kinds that only CUDA's toolchain makes.
var foreignKinds = map[uint16]string{3: "a CUDA cubin", 4: "a CUDA or HIP fat binary", 5: "CUDA PTX"}

// offloadKinds maps an entry's offload kind to its language. Older releases of LLVM use 3 for HIP.
var offloadKinds = map[uint16]language{1: openMP, 2: cuda, 3: hip, 4: hip, 8: sycl}

func isOffloadBinary(data []byte) bool { return bytes.HasPrefix(data, []byte{0x10, 0xff, 0x10, 0xad}) }

// visitOffloadBinaries reads a sequence of OffloadBinaries. A linker concatenates them, with zeros in between
// for alignment.
func (p *parser) visitOffloadBinaries(data []byte, outer scope) error {
	total := len(data)
	for data = skipPadding(data); len(data) > 0; data = skipPadding(data) {
		at := total - len(data)
		if !isOffloadBinary(data) {
			return invalidf("damaged OffloadBinary: no header at byte %d", at)
		}
		var h offloadHeader
		if _, err := binary.Decode(data, binary.LittleEndian, &h); err != nil {
			return invalidf("truncated OffloadBinary at byte %d: %d bytes, but the header alone takes %d", at, len(data), offloadHeaderSize)
		}
		switch {
		case h.Version != 1 && h.Version != 2:
			return invalidf("OffloadBinary version %d; expected 1 or 2", h.Version)
		case h.Size < offloadHeaderSize:
			return invalidf("damaged OffloadBinary at byte %d: it claims %d bytes, less than its header", at, h.Size)
		case h.Size > uint64(len(data)):
			return invalidf("truncated OffloadBinary at byte %d: it takes %d bytes, but %d remain", at, h.Size, len(data))
		}
		b := offloadBinary{data[:h.Size], h}
		if err := p.visitEntries(b, outer.inside(fmt.Sprintf("OffloadBinary v%d", h.Version))); err != nil {
			return err
		}
		data = data[h.Size:]
	}
	return nil
}

type offloadBinary struct {
	data []byte
	offloadHeader
}

func (p *parser) visitEntries(b offloadBinary, outer scope) error {
	count := b.Entries
	if b.Version == 1 {
		count = 1
	}
	table, err := b.span("entry table", b.EntriesOffset, count, offloadEntrySize)
	if err != nil {
		return err
	}
	for i := range count {
		var e offloadEntry
		_, err = binary.Decode(table[i*offloadEntrySize:], binary.LittleEndian, &e)
		if err == nil {
			err = p.visitEntry(b, e, outer)
		}
		if err != nil {
			return fmt.Errorf("OffloadBinary entry %d: %w", i, err)
		}
	}
	return nil
}

func (p *parser) visitEntry(b offloadBinary, e offloadEntry, img scope) error {
	if b.Version == 2 && e.Flags&metadataOnly != 0 {
		return nil
	}
	keys, err := p.readStrings(b, e)
	if err != nil {
		return err
	}
	img.Triple = cmp.Or(keys["triple"], img.Triple)
	img.Arch = cmp.Or(keys["arch"], img.Arch)
	img.CompileOptions = cmp.Or(keys["compile-opts"], img.CompileOptions)
	img.LinkOptions = cmp.Or(keys["link-opts"], img.LinkOptions)
	img.language = cmp.Or(offloadKinds[e.OffloadKind], img.language)
	payload, err := b.span("image", e.ImageOffset, e.ImageSize, 1)
	if err != nil {
		return err
	}
	if what, ok := foreignKinds[e.ImageKind]; ok {
		return p.refuse(finding{what: what}, img)
	}
	// The other image kinds are unreliable, as clang labels SPIR-V with 0, 1 or 6. Go by the content instead.
	return p.visit(payload, img)
}

// readStrings returns an entry's table of keys and values.
func (p *parser) readStrings(b offloadBinary, e offloadEntry) (map[string]string, error) {
	size := uint64(16)
	if b.Version == 2 {
		size = 24 // the value has a length too
	}
	table, err := b.span("string table", e.StringsOffset, e.Strings, size)
	if err != nil {
		return nil, err
	}
	keys := map[string]string{}
	for ; len(table) > 0; table = table[size:] {
		field := func(i int) uint64 { return binary.LittleEndian.Uint64(table[8*i:]) }
		key, err := b.terminated(field(0))
		if err != nil {
			return nil, err
		}
		var value []byte
		if b.Version == 2 {
			value, err = b.span("string", field(1), field(2), 1)
		} else {
			value, err = b.terminated(field(1))
		}
		if err != nil {
			return nil, err
		}
		if err := p.spend(int(size) + len(key) + len(value)); err != nil {
			return nil, err
		}
		keys[string(key)] = string(value)
	}
	return keys, nil
}

// span returns the bytes of count records of the given size, at an offset. what names them for the error.
func (b offloadBinary) span(what string, offset, count, size uint64) ([]byte, error) {
	if offset > b.Size || count > (b.Size-offset)/size {
		return nil, invalidf("damaged OffloadBinary: its %s at byte %d runs past its end at %d", what, offset, b.Size)
	}
	end := offset + count*size
	return b.data[offset:end:end], nil
}

// terminated returns the NUL-terminated string at an offset.
func (b offloadBinary) terminated(offset uint64) ([]byte, error) {
	text, _, ok := bytes.Cut(b.data[min(offset, b.Size):], []byte{0})
	if !ok {
		return nil, invalidf("damaged OffloadBinary: its string at byte %d runs past its end at %d", offset, b.Size)
	}
	return text, nil
}
