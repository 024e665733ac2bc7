package image_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/zeoffload/zeoffload/internal/elffile/elftest"
	"github.com/zeoffload/zeoffload/internal/spirv/spvtest"
)

// Writers of the containers, for the shapes that LLVM's tools can't be asked for.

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
		at, out = len(out), append(out, data...)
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
	put(0, 0xad10ff10|version<<32, len(out), 32, map[int]int{1: 40, 2: len(entries)}[version])
	return out
}

func oneOMPNote(kind uint32, text string) []byte {
	note := le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, 19), uint32(len(text))), kind)
	return append(append(note, "INTELONEOMPOFFLOAD\x00\x00"+text...), make([]byte, -len(text)&3)...)
}

func oneOMPOf(notes []byte, sections ...elftest.Section) []byte {
	return elftest.Build(205, append(sections, elftest.Section{Name: ".note.inteloneompoffload", Type: elf.SHT_NOTE, Data: notes})...)
}

// oneOMP writes LLVM 22's container, its sections in reverse.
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

// kernelNamed returns the least module with that kernel.
func kernelNamed(name string) []byte {
	return spvtest.Assemble(spvtest.Preamble + fmt.Sprintf(`OpEntryPoint Kernel %%k %q
		%%k = OpFunction %%void None %%proc
		%%entry = OpLabel
		OpReturn
		OpFunctionEnd`, name))
}
