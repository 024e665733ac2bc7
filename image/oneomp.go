package image

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
)

// LLVM 22 wraps SPIR-V in a "ONEOMP" ELF file. It has one section for each image, and notes that describe them.
const (
	oneOMPOwner   = "INTELONEOMPOFFLOAD"
	oneOMPSection = "__openmp_offload_spirv_"

	noteVersion = 1
	noteCount   = 2
	noteAux     = 3 // "index\0format\0compile options\0link options"
)

type note struct {
	kind uint32
	text string
}

func isOneOMP(f *elffile.File) bool {
	return len(oneOMPNotes(f)) > 0 ||
		slices.ContainsFunc(f.Sections, func(s *elf.Section) bool { return strings.HasPrefix(s.Name, oneOMPSection) })
}

// oneOMPNotes returns a file's ONEOMP notes. It stops reading a note section at the first malformed note,
// without an error, because Intel's native binaries have a note section that contains other data.
func oneOMPNotes(f *elffile.File) (notes []note) {
	padded := func(n uint64) uint64 { return (n + 3) &^ 3 }
	for _, s := range f.Sections {
		if s.Type != elf.SHT_NOTE {
			continue
		}
		data, err := f.Contents(s)
		for err == nil && len(data) >= 12 {
			nameSize, textSize := uint64(f.ByteOrder.Uint32(data)), uint64(f.ByteOrder.Uint32(data[4:]))
			textAt := 12 + padded(nameSize)
			if textAt+textSize > uint64(len(data)) {
				break
			}
			if string(data[12:12+nameSize]) == oneOMPOwner+"\x00" {
				notes = append(notes, note{f.ByteOrder.Uint32(data[8:]), string(data[textAt : textAt+textSize])})
			}
			data = data[min(textAt+padded(textSize), uint64(len(data))):]
		}
	}
	return notes
}

// oneOMPHeader is the information in the notes.
type oneOMPHeader struct {
	count   int
	options map[int][2]string // compile and link options, by index
}

func readOneOMPHeader(f *elffile.File) (oneOMPHeader, error) {
	h := oneOMPHeader{count: -1, options: map[int][2]string{}}
	for _, n := range oneOMPNotes(f) {
		switch n.kind {
		case noteVersion:
			if n.text != "1.0" {
				return h, invalidf("ONEOMP ELF version %q; expected 1.0", n.text)
			}
		case noteCount:
			if count, err := strconv.Atoi(n.text); err == nil {
				h.count = count
			}
		case noteAux:
			fields := strings.SplitN(n.text, "\x00", 4)
			index, err := strconv.Atoi(fields[0])
			if err != nil || len(fields) != 4 {
				return h, invalidf("damaged ONEOMP ELF: image record %q", n.text)
			}
			if _, repeated := h.options[index]; !repeated {
				h.options[index] = [2]string{fields[2], strings.TrimRight(fields[3], "\x00")}
			}
		}
	}
	if h.count < 0 {
		return h, invalidf("damaged ONEOMP ELF: no note gives the number of images")
	}
	return h, nil
}

func (p *parser) visitOneOMP(f *elffile.File, outer scope) error {
	h, err := readOneOMPHeader(f)
	if err != nil {
		return err
	}
	type part struct {
		index   int
		section *elf.Section
	}
	var parts []part
	present := map[int]bool{}
	for _, s := range f.Sections {
		// A native image may come in several parts, named <index>_<part>.
		suffix, ok := strings.CutPrefix(s.Name, oneOMPSection)
		digits, _, _ := strings.Cut(suffix, "_")
		if index, err := strconv.Atoi(digits); ok && err == nil && index >= 0 && index < h.count {
			parts = append(parts, part{index, s})
			present[index] = true
		}
	}
	if len(present) < h.count {
		return invalidf("damaged ONEOMP ELF: it lists %d images but holds %d", h.count, len(present))
	}
	slices.SortStableFunc(parts, func(a, b part) int { return a.index - b.index })
	for _, part := range parts {
		img := outer.inside("ONEOMP ELF")
		options := h.options[part.index]
		img.Triple = cmp.Or(img.Triple, "spirv64-intel")
		img.CompileOptions = cmp.Or(options[0], img.CompileOptions)
		img.LinkOptions = cmp.Or(options[1], img.LinkOptions)
		payload, err := f.Contents(part.section)
		if err == nil {
			err = p.visit(payload, img)
		}
		if err != nil {
			return fmt.Errorf("ONEOMP ELF image %d: %w", part.index, err)
		}
	}
	return nil
}
