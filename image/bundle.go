package image

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"
)

// A clang offload bundle starts with this magic and the number of entries. Each entry then has a bundleEntry
// and an ID. In a host object, each entry is instead a section, whose name is the magic followed by the ID.
const bundleMagic = "__CLANG_OFFLOAD_BUNDLE__"

type bundleEntry struct {
	Offset, Size uint64 // of the code, from the bundle's first byte
	IDSize       uint64
}

var bundleKinds = map[string]language{"openmp": openMP, "cuda": cuda, "hip": hip, "hipv4": hip, "sycl": sycl}

func isBundle(data []byte) bool { return bytes.HasPrefix(data, []byte(bundleMagic)) }

// visitBundles reads a sequence of plain or compressed bundles. A linker concatenates them, with zeros in
// between for alignment.
func (p *parser) visitBundles(data []byte, outer scope) error {
	for rest := skipPadding(data); len(rest) > 0; {
		at := len(data) - len(rest)
		var size int
		var err error
		switch {
		case isBundle(rest):
			size, err = p.visitBundle(rest, outer.inside("offload bundle"))
		case isCompressedBundle(rest):
			size, err = p.visitCompressedBundle(rest, outer)
		default:
			return invalidf("damaged offload bundle: no header at byte %d", at)
		}
		if err != nil {
			return locate(err, "bundle", at)
		}
		rest = skipPadding(rest[size:])
	}
	return nil
}

func skipPadding(data []byte) []byte { return bytes.TrimLeft(data, "\x00") }

// locate adds the offset of one of several concatenated parts to an error, unless the part is the first.
func locate(err error, part string, at int) error {
	if at == 0 {
		return err
	}
	return fmt.Errorf("%s at byte %d: %w", part, at, err)
}

// visitBundle reads the bundle at the start of data, and returns its size. The format has no field for the
// size, so the bundle is taken to end where its last entry's code ends.
func (p *parser) visitBundle(data []byte, outer scope) (size int, err error) {
	var count uint64
	n, err := binary.Decode(data[len(bundleMagic):], binary.LittleEndian, &count)
	if err != nil {
		return 0, invalidf("truncated offload bundle: it ends before its number of entries")
	}
	at := len(bundleMagic) + n
	total := uint64(len(data))
	for i := range count {
		var e bundleEntry
		n, err := binary.Decode(data[at:], binary.LittleEndian, &e)
		at += n
		if err != nil || e.IDSize > total-uint64(at) {
			return 0, invalidf("truncated offload bundle: it ends within the header of entry %d of %d", i, count)
		}
		id := string(data[at : at+int(e.IDSize)])
		at += len(id)
		if e.Size == 0 {
			continue
		}
		if e.Offset > total || e.Size > total-e.Offset {
			return 0, invalidf("truncated offload bundle: entry %.100q takes %d bytes from byte %d of %d", id, e.Size, e.Offset, total)
		}
		end := int(e.Offset + e.Size)
		size = max(size, end)
		if isHostEntry(id) {
			continue
		}
		if err := p.visit(data[e.Offset:end:end], outer.forEntry(id)); err != nil {
			return 0, fmt.Errorf("offload bundle entry %.100q: %w", id, err)
		}
	}
	return max(size, at), nil
}

func isHostEntry(id string) bool { return strings.HasPrefix(id, "host-") }

// forEntry returns the scope with the information in a bundle entry's ID added. An ID has an offload kind, a
// triple of up to four fields, and optionally a processor: "hipv4-amdgcn-amd-amdhsa--gfx90a".
func (s scope) forEntry(id string) scope {
	const tripleFields = 4
	kind, target, _ := strings.Cut(id, "-")
	fields := strings.SplitN(target, "-", tripleFields+1)
	if len(fields) > tripleFields {
		s.Arch = cmp.Or(fields[tripleFields], s.Arch)
		fields = fields[:tripleFields]
	}
	s.Triple = cmp.Or(strings.TrimRight(strings.Join(fields, "-"), "-"), s.Triple)
	s.language = cmp.Or(bundleKinds[kind], s.language)
	return s
}
