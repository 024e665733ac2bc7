package image_test

import (
	"bytes"
	"compress/zlib"
	"crypto/md5"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
)

// This file writes containers, for the cases that LLVM's tools can't be made to produce.

var le = binary.LittleEndian

type keys = map[string]string

type entry struct {
	kind    uint16
	flags   uint32
	strings keys
	payload []byte
}

// offload writes an OffloadBinary. Version 1 takes one entry.
func offload(version int, entries ...entry) []byte {
	out := make([]byte, 32+40*len(entries))
	put := func(at int, values ...int) {
		for i, v := range values {
			le.PutUint64(out[at+8*i:], uint64(v))
		}
	}
	add := func(data []byte) (at int) {
		at = len(out)
		out = append(out, data...)
		return at
	}
	for i, e := range entries {
		stride := 8 + 8*version
		table := add(make([]byte, stride*len(e.strings)))
		for j, key := range slices.Sorted(maps.Keys(e.strings)) {
			fields := []int{add([]byte(key + "\x00")), add([]byte(e.strings[key] + "\x00")), len(e.strings[key])}
			put(table+j*stride, fields[:stride/8]...)
		}
		add(make([]byte, -len(out)&7))
		put(32+40*i, int(e.kind)|1<<16|int(e.flags)<<32, table, len(e.strings), add(e.payload), len(e.payload))
	}
	entriesField := len(entries)
	if version == 1 {
		entriesField = 40 // the size of the one entry
	}
	put(0, 0xad10ff10|version<<32, len(out), 32, entriesField)
	return out
}

func oneOMPNote(kind uint32, text string) []byte {
	note := le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, 19), uint32(len(text))), kind)
	return append(append(note, "INTELONEOMPOFFLOAD\x00\x00"+text...), make([]byte, -len(text)&3)...)
}

func oneOMPOf(notes []byte, sections ...elftest.Section) []byte {
	return elftest.Build(205, append(sections, elftest.Section{Name: ".note.inteloneompoffload", Type: elf.SHT_NOTE, Data: notes})...)
}

// oneOMP writes LLVM 22's container, with its sections in reverse order.
func oneOMP(entries ...entry) []byte {
	notes := oneOMPNote(1, "1.0")
	var sections []elftest.Section
	for i, e := range slices.Backward(entries) {
		notes = append(notes, oneOMPNote(3, fmt.Sprintf("%d\x001\x00%s\x00%s", i, e.strings["compile-opts"], e.strings["link-opts"]))...)
		sections = append(sections, elftest.Section{Name: fmt.Sprint("__openmp_offload_spirv_", i), Type: elf.SHT_PROGBITS, Data: e.payload})
	}
	return oneOMPOf(append(notes, oneOMPNote(2, strconv.Itoa(len(entries)))...), sections...)
}

func hostObject(section []byte) []byte {
	return elftest.Build(elf.EM_AARCH64, elftest.Section{Name: ".llvm.offloading", Type: 0x6fff4c0b, Data: section})
}

// kernelNamed returns a minimal module with a kernel of that name.
func kernelNamed(name string) []byte {
	return spvtest.Assemble(spvtest.Preamble + fmt.Sprintf(`OpEntryPoint Kernel %%k %q
		%%k = OpFunction %%void None %%proc
		%%entry = OpLabel
		OpReturn
		OpFunctionEnd`, name))
}

// part is an archive's member or a bundle's entry.
type part struct {
	name string
	data []byte
}

const hipTarget = "hip-spirv64----generic"

// bundle writes a plain offload bundle.
func bundle(parts ...part) []byte {
	out := le.AppendUint64([]byte("__CLANG_OFFLOAD_BUNDLE__"), uint64(len(parts)))
	at := len(out)
	for _, p := range parts {
		at += 24 + len(p.name)
	}
	var code []byte
	for _, p := range parts {
		for _, field := range []int{at + len(code), len(p.data), len(p.name)} {
			out = le.AppendUint64(out, uint64(field))
		}
		out = append(out, p.name...)
		code = append(code, p.data...)
	}
	return append(out, code...)
}

func hipBundle(kernel string) []byte { return bundle(part{hipTarget, kernelNamed(kernel)}) }

// The compression methods, by their numbers in a compressed bundle's header.
const (
	withZlib = iota
	withZstd
)

var zstdEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithSingleSegment(true)) // the options are valid

func compress(method int, plain []byte) []byte {
	if method == withZstd {
		return zstdEncoder.EncodeAll(plain, nil)
	}
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(plain) // a buffer doesn't fail
	_ = w.Close()
	return out.Bytes()
}

// ccob writes a compressed offload bundle.
func ccob(version, method int, plain []byte) []byte {
	sum := md5.Sum(plain)
	return ccobOf(version, method, len(plain), le.Uint64(sum[:]), compress(method, plain))
}

// ccobOf puts a header on a compressed stream. The size and the hash need not be correct.
func ccobOf(version, method, size int, hash uint64, stream []byte) []byte {
	out := le.AppendUint16(le.AppendUint16([]byte("CCOB"), uint16(version)), uint16(method))
	switch version {
	case 1:
		out = le.AppendUint32(out, uint32(size))
	case 2:
		out = le.AppendUint32(le.AppendUint32(out, uint32(24+len(stream))), uint32(size))
	default:
		out = le.AppendUint64(le.AppendUint64(out, uint64(32+len(stream))), uint64(size))
	}
	return append(le.AppendUint64(out, hash), stream...)
}

// zstdZeros writes a zstd frame that expands to size zeros, with no size in its header (RFC 8878). size must be
// a multiple of 128 KiB.
func zstdZeros(size int) []byte {
	const window128K = 7 << 3
	out := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, window128K}
	out = append(out, bytes.Repeat([]byte{0x02, 0x00, 0x10, 0}, size>>17)...) // run-length blocks
	out[len(out)-4] |= 1                                                      // the last one
	return out
}

// aligned concatenates parts with padding between them, as a linker does.
func aligned(alignment int, parts ...[]byte) (out []byte) {
	for _, p := range parts {
		out = append(append(out, make([]byte, -len(out)&(alignment-1))...), p...)
	}
	return out
}

// hostWith writes a host object with those sections.
func hostWith(parts ...part) []byte {
	var sections []elftest.Section
	for _, p := range parts {
		sections = append(sections, elftest.Section{Name: p.name, Type: elf.SHT_PROGBITS, Data: p.data})
	}
	return elftest.Build(elf.EM_X86_64, sections...)
}

func entrySection(id string, data []byte) part { return part{"__CLANG_OFFLOAD_BUNDLE__" + id, data} }

// syclBinary lays images out as DPC++ does when it links.
func syclBinary(images ...[]byte) []byte {
	return hostWith(entrySection("sycl-spir64", aligned(16, images...)))
}

// library writes an archive whose members have short names.
func library(members ...part) []byte {
	out := []byte("!<arch>\n")
	for _, m := range members {
		out = fmt.Appendf(out, "%-48s%-10d`\n%s%s", m.name+"/", len(m.data), m.data, "\n"[:len(m.data)%2])
	}
	return out
}
